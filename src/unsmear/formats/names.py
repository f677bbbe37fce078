"""What people call their columns."""

import re
from functools import lru_cache

_UNITS = (
    r"[nuµμ]m|aa|å|ang(stroms?)?|[km]?ev|[kmgt]?hz|(rel\. )?(cm\^?-1|1/cm|cm⁻¹)|k?m ?/ ?s|ppm|"
    r"deg(rees?)?|°|[mu]?jy|a\.? ?u\.?|arb\.?( ?u(nits?)?\.?)?"
)
_BARE_UNIT = re.compile(
    rf"[(\[].*[)\]]|{_UNITS}|[%K]|(ccd )?cts|(?-i:counts|cps)|.*erg.*/.*", re.IGNORECASE
)
_NAME_AND_UNIT = (
    re.compile(r"(?P<name>.+?)\s*\((?P<unit>.*)\)"),
    re.compile(r"(?P<name>.+?)\s*\[(?P<unit>.*)\]"),
    re.compile(rf"(?P<name>.+?)[_,\s]+(in )?(?P<unit>{_UNITS})\.?", re.IGNORECASE),
    re.compile(r"(?P<name>\D.*?)\s*/\s*(?P<unit>.+)"),
)

ERROR = "e|err|errs|errors?|sig|sigma|std|stdev|stddev|sd|esd|unc|uncert|uncertainty|noise|rms"
SIDES = {"l|lo|low|lower|min|minus": -1, "u|hi|high|up|upper|max|plus": 1}
REDSHIFT_STEM = r"\w*?(?:z|redshift|zphoto?|zpdf)"  # What one photo-z code's columns begin with.
_TRANSMITTANCE = "(percent)?(transmittance|transmission|trans)|percenttr?|tpercent"
_SIGNAL = (
    "y|i|f|flux(density)?|flam(bda)?|fnu|(raw|net|rel|relative|norm|normali[sz]ed)?intensit.{1,3}|"
    "int|counts?|cts|cps|countrate|counts?pers(ec(ond)?)?|signal|abs(orbance|orption)?|amplitude|"
    "reflectance|spectrum|spec|(raw)?data|sci|values?|response|tmb|ta|tb|[iy]obs"
)
_PHOTO_Z = "z|redshift|z(phot|photo|p|b|best|peak|mean|median|med|mode)|photo?z|pz"
_SHARE = "n|counts?|number|fraction|frac|mass|mean"

# Each pattern must match the whole of a name, as `simplify` writes it.
_ROLES = {
    "x": (
        "x|(obs|rest|vac|air)?(wave(lengths?|numbers?)?|lambda)(obs|rest|vac|air)?|wav|wl|wvl|lam|"
        "loglam|wn|wellenl.{1,2}nge|wellenzahl|(raman|chemical)?shift|freq(uency)?|"
        "(binding|kinetic|photon)?energ(y|ie)|[bk]e|e(kin|bin|b|k)|vel(ocity|o)?|v(lsr|rad|opt)|"
        "(pos)?(2|two)theta|2th|tth|angle|q|mz|(retention)?time|position|(spectral|x)axis|"
        "nm|cm1|1cm|k?ev|ppm|[kmgt]?hz"
    ),
    "index": r"pix(el)?s?|ch|chan(nel)?s?|index|idx|row|no|points?|bin|unnamed\d*|id",
    "y": rf"({_SIGNAL}|{_TRANSMITTANCE})\d*",
    "transmittance": rf"({_TRANSMITTANCE})\d*",
    # E, Ei and Ef are often energies, and Fe is iron.
    "sigma": f"(?!([fi]?e|e[fi])$)(({_SIGNAL})?({ERROR})|({ERROR}|d)({_SIGNAL})|sy)",
    "variance": f"(?!ivar)({_SIGNAL})?(var|variance)|var({_SIGNAL})|stat",
    "ivar": f"({_SIGNAL})?(ivar|invvar|inversevariance)|ivar({_SIGNAL})",
    "flag": r"\w*(mask|flags?)|qual(ity)?|dq",
    "id": "(obj|object|gal|galaxy|source|target|coaddobjects?|ls)?id|ident|name|number",
    "z": _PHOTO_Z,
    "plain_z": "z|redshifts?",
    "true_z": "z(true|spec|s|sp)|(true|spec)(z|redshift)|redshift(true|spec)",
    "z_err": f"({_PHOTO_Z})?({ERROR})|({ERROR}|d|s)({_PHOTO_Z})",
    "z_low": "z(lo|low|min|left)",
    "z_high": "z(hi|high|max|right)",
    "grid": "(z|redshift)?(grid|bins?|edges|nodes|axis|values|mid|cent(er|re)s?)|z|redshifts?",
    "pdf": r"\w*(pdfs?|pdz|pofz|pz|pzfull|probs?|probability|posteriors?|likelihoods?)",
    "samples": r"\w*(samples|draws)",
    "density": f"{_SHARE}|density|n?of?z|nz|dndz|pdf|pz|p|prior|prob(ability)?",
    "share": _SHARE,
}


@lru_cache(maxsize=10_000)
def split_unit(label: str) -> tuple[str, str]:
    """`Energy (eV)` as `("Energy", "eV")`."""
    match = next(filter(None, (pattern.fullmatch(label) for pattern in _NAME_AND_UNIT)), None)
    # In n(z), dN/dz and m/z, there is no unit.
    if match is None or match["unit"] in ("z", "dz"):
        return label, ""
    return match["name"], match["unit"].strip()


@lru_cache(maxsize=10_000)
def simplify(label: str) -> str:
    """A name without case, spacing or punctuation."""
    return re.sub(r"[\W_]", "", label.casefold().replace("%", "percent").replace("θ", "theta"))


def bare(label: str) -> str:
    """A simplified name without its unit."""
    return simplify(split_unit(label)[0])


def words_of(label: str) -> list[str]:
    """The runs of letters and of digits in a name, without its case or unit."""
    return re.findall(r"[^\W\d_]+|\d+", split_unit(label)[0].casefold())


def means(role: str, label: str) -> bool:
    """Whether a column called `label` usually holds `role`."""
    return re.fullmatch(_ROLES[role], bare(label)) is not None


def is_familiar(label: str) -> bool:
    return re.fullmatch("|".join(_ROLES.values()), bare(label)) is not None


def is_unit(label: str) -> bool:
    return _BARE_UNIT.fullmatch(label) is not None
