"""The page of a redshift distribution."""

from unsmear.formats.results.record import NzRecord
from unsmear.report import figures
from unsmear.report import nz as words
from unsmear.report.page.sections import Blocks, Page, facts, in_words, picture

_MEANINGS = {
    "likelihood": "Each PDF is the galaxy's likelihood: it holds no prior.",
    "posterior": "Each PDF is a posterior, and the interim prior that it holds was divided out.",
}


def page(record: NzRecord) -> Page:
    sections = {
        "In detail": _detail(record),
        "Diagnostics": _diagnostics(record),
        "Input": _input(record),
        "Assumptions and notes": _assumptions(record),
    }
    answer = words.verdict(record.answers)
    return Page("The redshift distribution", answer, record.warnings, _answer(record), sections)


def _answer(record: NzRecord) -> Blocks:
    summary = record.answers
    yield from words.against_stack(summary)
    yield picture("The share of galaxies per unit redshift.", figures.nz, record)
    if summary["groups"]:
        yield picture("Each group, of unit area, with 68% and 95% bands.", figures.groups, record)
    if summary["strata"]:
        caption = "Each stratum, of unit area, with 68% and 95% bands."
        yield picture(caption, figures.groups, record, strata=True)
    yield from words.parts(summary)


def _detail(record: NzRecord) -> Blocks:
    yield words.bins(record.answers, record.draws)
    if (outside := record.answers["outside"]["value"]) >= 5e-5:
        yield f"Shares are of the galaxies within the edges; {outside:.2%} lie outside."
    caption = "How the bins' errors go together. Use the draws to carry this into later analysis."
    yield picture(caption, figures.correlations, record)


def _diagnostics(record: NzRecord) -> Blocks:
    summary = record.answers
    if found := summary["diagnostics"]:
        chains, draws, _ = record.draws.shape
        yield facts(
            {
                "draws kept": f"{draws:,} from each of {chains} chains",
                "largest R-hat": f"{found['max_rhat']:.3f}",
                "least effective sample size": f"{found['min_ess']:,.0f}",
                "divergences": f"{found['divergences']:,}",
            }
        )
        caption = "One colour to a chain. Chains that have converged overlap and do not drift."
        if summary["calibration"]:
            caption += " They step together where they move on to another draw of the calibration."
        yield picture(caption, figures.traces, record)
    if words.coverages(summary):
        yield from words.honesty(summary)
        caption = "Honest PDFs give a flat line (grey: 95%). A U means too narrow, a hump too wide."
        yield picture(caption, figures.pit, record)
    else:
        yield "No true redshifts were given, so the PDFs themselves could not be checked."


def _input(record: NzRecord) -> Blocks:
    catalog = record.provenance["catalog"]
    yield f"{record.answers['galaxies']:,} of the catalog's {catalog['rows']:,} rows were used."
    yield from catalog["findings"] or ["The audit found no odd row."]
    yield from catalog["notes"]
    caption = "Galaxies picked at random, with their PDFs as the catalog states them."
    if "true_z" in record.arrays("gallery"):
        caption += " A dashed line is the true redshift."
    yield picture(caption, figures.gallery, record)


def _assumptions(record: NzRecord) -> Blocks:
    catalog, settings = record.provenance["catalog"], record.provenance["settings"]
    if record.answers["method"] != "stack":
        yield _MEANINGS[catalog["pdfs"]]
        prior = settings.get("prior")
        yield (
            f"The prior on n(z) is {in_words(prior)}."
            if prior and prior["type"] != "Smooth"
            else "The prior takes ln n(z) to be smooth, to a degree that is inferred."
        )
        if settings.get("reference"):
            yield "The reference redshifts are a fair draw from the same population."
        if record.answers["groups"]:
            yield "Groups are cuts on the photo-z, and say no more about redshift than the PDFs do."
    yield from words.group_cuts(catalog["group_edges"])
    yield "Galaxies count by their weights." if catalog["weighted"] else "All galaxies count alike."
    yield from (note for note in record.answers["notes"] if note not in catalog["notes"])
