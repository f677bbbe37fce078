"""What people call their columns."""

import re

_UNIT = re.compile(r"(.+?)\s*(?:\((.*)\)|\[(.*)\]|\s/\s*(.+)|/([^\W\d].*))")
_WRITTEN_UNIT = re.compile(
    r"(.+?)(?:[_\s]+|,\s*)(?:in )?"
    r"([nuµμ]m|aa|å|ang(?:stroms?)?|[km]?ev|[kmgt]?hz|cm\^?-1|km/?s|ppm|deg|[mu]?jy|a\.?u\.?)",
    re.IGNORECASE,
)

_SIGNAL = (
    "y|i|f|flux(density)?|flam(bda)?|fnu|(raw|net|rel|relative|norm|normali[sz]ed)?intensit.{1,3}|"
    "int|counts?|cts|cps|countrate|counts?pers(ec(ond)?)?|signal|abs(orbance|orption)?|amplitude|"
    "reflectance|spectrum|spec|data|sci|value|response|tmb|ta|tb|[iy]obs|darksubtracted\\d*"
)
_TRANSMITTANCE = "transmittance|transmission|trans|(percent|pct)t\\w*"
ERROR = "e|err|errs|errors?|sig|sigma|std|stdev|stddev|sd|esd|unc|uncert|uncertainty|noise|rms"
_SHARE = "n|counts?|number|fraction|frac|mass|mean"
_PHOTO_Z = "z|redshift|z(phot|photo|p|b|best|peak|mean|median|med|mode)|photo?z|pz"

# Each pattern must match the whole of a name, as `simplify` writes it.
_ROLES = {
    "x": (
        "x|(obs|rest|vac|air)?(wave(lengths?|numbers?)?|lambda)(obs|rest|vac|air)?|wav|wl|wvl|lam|"
        "loglam|wn|wellenl.{1,2}nge|wellenzahl|(raman|chemical)?shift|freq(uency)?|"
        "(binding|kinetic|photon)?energ(y|ie)|[bk]e|e(kin|bin|b|k)|vel(ocity|o)?|v(lsr|rad|opt)|"
        "(pos)?(2|two)theta|2th|tth|angle|q|mz|(retention)?time|position|spectralaxis|"
        "nm|cm1|1cm|k?ev|ppm|[kmgt]?hz"
    ),
    "index": "pix(el)?s?|ch|chan(nel)?s?|index|idx|row|no|n|points?|bin|unnamed\\d*|id",
    "y": f"{_SIGNAL}|{_TRANSMITTANCE}",
    "transmittance": _TRANSMITTANCE,
    "sigma": f"(?!e$)({_SIGNAL})?({ERROR})|({ERROR}|d|s)({_SIGNAL})",
    "variance": f"({_SIGNAL})?(var|variance)|var({_SIGNAL})|stat",
    "ivar": f"({_SIGNAL})?(ivar|invvar|inversevariance)|ivar({_SIGNAL})",
    "flag": "\\w*(mask|flags?)|qual(ity)?|dq",
    "id": "(obj|object|gal|galaxy|source|target|coaddobjects?|ls)?id|ident|name|number",
    "z": _PHOTO_Z,
    "z_err": f"({_PHOTO_Z})?({ERROR})|({ERROR}|d|s)({_PHOTO_Z})",
    "true_z": "z(true|spec|s|sp)|(true|spec)(z|redshift)|redshift(true|spec)",
    "pdf": "\\w*(pdfs?|pdz|pofz|pz|pzfull|probs?|probability|posterior|likelihood)",
    "plain_z": "z|redshifts?",
    "z_low": "z(lo|low|min|left)",
    "z_high": "z(hi|high|max|right)",
    "density": f"{_SHARE}|density|n?of?z|nz|dndz|pdf|pz|p|prior|prob(ability)?",
    "share": _SHARE,
    "samples": "\\w*(samples|draws)",
    "grid": "(z|redshift)?(grid|bins?|edges|nodes|axis|values|mid|cent(er|re)s?)|z|redshifts?",
}


def split_unit(label: str) -> tuple[str, str]:
    """`Energy (eV)` as `("Energy", "eV")`."""
    match = _UNIT.fullmatch(label) or _WRITTEN_UNIT.fullmatch(label)
    # In n(z) and m/z, z is no unit.
    if match is None or (unit := match[match.lastindex or 0].strip()) == "z":
        return label, ""
    return match[1], unit


def simplify(label: str) -> str:
    """A name without case, spacing or punctuation."""
    return re.sub(r"[\W_]", "", label.casefold().replace("%", "percent").replace("θ", "theta"))


def means(role: str, label: str) -> bool:
    """Whether a column called `label` usually holds `role`."""
    return re.fullmatch(_ROLES[role], simplify(split_unit(label)[0])) is not None


def is_familiar(label: str) -> bool:
    return any(means(role, label) for role in _ROLES)
