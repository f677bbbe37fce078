"""The `unsmear` command."""

import atexit
import gc
import sys

from cyclopts import App, CycloptsError

from unsmear.base.errors import InputError
from unsmear.cli import output

app = App(
    name="unsmear",
    help="Bayesian deconvolution: redshift distributions and spectral line counts.",
)
app.command("unsmear.cli.lines:lines", help="Count the lines in a spectrum, or in each of many.")
app.command("unsmear.cli.nz:nz", help="Infer a redshift distribution from per-galaxy PDFs.")
app.command("unsmear.cli.demo:demo", help="Run the two reference analyses on generated data.")
app.command("unsmear.cli.report:report", help="Show a saved result again, and write its report.")
app.command("unsmear.cli.export:export", help="Write a saved result for another program.")
simulate = App(name="simulate", help="Write mock data, with the truth beside it.")
simulate.command("unsmear.cli.simulate_lines:lines", help="A spectrum of Gaussian lines.")
simulate.command("unsmear.cli.simulate_nz:nz", help="A survey of galaxies with noisy redshifts.")
app.command(simulate)


def main(arguments: list[str] | None = None) -> None:
    # Or Python's last act is to sweep all that Numba and matplotlib have made, for nobody's good.
    atexit.register(gc.freeze)
    output.arguments.set(sys.argv[1:] if arguments is None else arguments)
    try:
        app(arguments, exit_on_error=False, print_error=False, result_action="return_value")
    except (InputError, CycloptsError) as error:
        print(f"unsmear: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
