"""The options of `unsmear lines` that state the model."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cyclopts import Parameter

from unsmear.cli.kinds import Numbers, Pairs

if TYPE_CHECKING:
    from unsmear.lines.model import LineModel


@Parameter(group="The model")
@dataclass(kw_only=True)
class ModelOptions:
    model: Path | None = None
    """A TOML file of these options. Those given here override it."""
    shape: str | None = None
    """auto, gaussian, lorentzian, voigt, or a file that tabulates the profile."""
    fwhm: Numbers = None
    """The lines' width: one number, or its bounds."""
    widths: Literal["pooled", "shared", "free"] | None = None
    """Whether widths agree unless the data object, are all the same, or are independent."""
    height: Numbers = None
    """The bounds of a line's height."""
    area: Numbers = None
    """The bounds of a line's area."""
    position: Numbers = None
    """The bounds of a line's position."""
    sign: Literal["emission", "absorption", "both"] | None = None
    """Which way lines point; up by default."""
    multiplet: Pairs = None
    """OFFSET RATIO of each member of a pattern that counts as one line."""
    opacity: bool | None = None
    """Whether lines may be optically thick; by default, those of a multiplet may."""
    anomalies: bool | None = None
    """Whether the ratios of a multiplet may be off, as they may by default."""
    known: Numbers = None
    """Positions of lines that are there for certain."""
    wings: bool | None = None
    """Whether a line may have uncounted shoulders and broad wings."""
    baseline: Literal["smooth", "none", "constant", "linear", "quadratic", "cubic"] | None = None
    """The form of the baseline; smooth by default."""
    level: Numbers = None
    """The baseline's level: one number, or its bounds."""
    knots: int | None = None
    """The number of pieces of a smooth baseline."""
    step: bool | None = None
    """Whether the baseline may step under each line."""
    noise: Literal["auto", "white", "known", "poisson"] | None = None
    """Infer all of the noise, or only its scale; take the errors as they are; or take counts."""
    transmittance: bool | None = None
    """Whether y is a transmittance, to be fitted as absorbance."""
    exclude: Pairs = None
    """LO HI of each range of x to leave out."""
    seams: Numbers = None
    """Where to cut a long spectrum into sections; with no values, nowhere."""
    count_prior: Numbers = None
    """The mean of a geometric prior on the count, or a weight for each count from 0."""

    def build(self) -> LineModel:
        from unsmear.formats.model_file import read_model, read_shape
        from unsmear.lines.model import SIZES, LineModel

        stated = {name: value for name, value in asdict(self).items() if value is not None}
        model = read_model(stated.pop("model")) if self.model else LineModel()
        if self.shape:
            stated["shape"] = read_shape(self.shape)
        if self.count_prior and len(self.count_prior) == 1:
            stated["count_prior"] = self.count_prior[0]
        if self.height or self.area:
            stated = dict.fromkeys(SIZES) | stated
        return replace(model, **stated)
