"""Write api.md and commands.md from the docstrings: python docs/reference.py"""

import inspect
from itertools import groupby
from pathlib import Path

import unsmear
from unsmear.cli.app import app
from unsmear.results.batch_result import BatchResult
from unsmear.results.result import Result

NOTICE = "`python docs/reference.py` writes this page from the docstrings."
SUBJECTS = ("Counting lines", "Redshift distributions", "Both")
OF_LINES = ("lines", "batch", "spectra", "model_file")
# Methods that other modules call, and users do not.
INTERNAL = ("continued", "described", "file_names", "on_bins", "pieces", "raised", "record")
INTERNAL += ("relative_covariance", "size", "whitened")


def pages():
    return {"api.md": "\n".join(api()), "commands.md": "\n".join(commands())}


def api():
    yield "# Python reference\n"
    yield f"Every name in `unsmear`. `help()` says more of each. {NOTICE}\n"
    names = sorted(unsmear.__all__, key=lambda name: (subject(name), name[0].isupper(), name))
    for number, members in groupby(names, subject):
        rows = [row for name in members for row in entries(name, getattr(unsmear, name))]
        yield from table(f"## {SUBJECTS[number]}", "Name", rows)
    yield from table("## Methods of any fit, fresh or loaded", "Name", methods("fit", Result))
    yield from table(
        "## What `count_lines_in_each` returns", "Name", methods("result", BatchResult)
    )


def subject(name):
    if name in ("InputError", "figures", "load"):
        return 2
    return 0 if set(getattr(unsmear, name).__module__.split(".")) & set(OF_LINES) else 1


def entries(name, thing):
    if inspect.ismodule(thing):
        return [(name, f"{summary(thing)} They are {', '.join(f'`{n}`' for n in thing.__all__)}.")]
    # Users make neither fits nor errors.
    is_called = not name.endswith(("Fit", "Error"))
    own = (name + (parameters(thing) if is_called else ""), summary(thing))
    return [own, *(methods(name, thing) if inspect.isclass(thing) else [])]


def methods(owner, kind):
    found = ((name, getattr(kind, name)) for name in vars(kind) if not name.startswith("_"))
    fields = getattr(kind, "__dataclass_fields__", ())
    return [
        (f"{owner}.{name}{parameters(member) if callable(member) else ''}", summary(member))
        for name, member in found
        if name not in (*fields, *INTERNAL) and member.__doc__
    ]


def parameters(function):
    found = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    bare = [one.replace(annotation=one.empty) for one in found]
    return str(inspect.Signature(bare))


def summary(thing):
    return " ".join(inspect.getdoc(thing).split("\n\n")[0].split())


def commands():
    yield "# Command reference\n"
    yield (
        "Results go to standard output; progress, notes and warnings to standard error. Bad input "
        f"exits 2.\n`python -m unsmear` is the same as `unsmear`. {NOTICE}\n"
    )
    for words, command in leaves("unsmear", app):
        yield f"## {words}\n\n{summary(command.default_command)}\n"
        shown = [a for a in command.assemble_argument_collection(parse_docstring=True) if a.show]
        for group, members in groupby(shown, heading):
            yield from table(group, "Option", map(option, members))


def leaves(words, parent):
    for name in (name for name in parent if not name.startswith("-")):
        if parent[name].default_command:
            yield f"{words} {name}", parent[name]
        else:
            yield from leaves(f"{words} {name}", parent[name])


def heading(argument):
    name = argument.parameter.group[0].name
    return "" if name in ("Arguments", "Parameters") else f"### {name}"


def option(argument):
    choices, default = argument.get_choices(), argument.field_info.default
    words = [" ".join(argument.parameter.help.split())]
    if choices:
        words.append(f"One of {', '.join(f'`{choice}`' for choice in choices)}.")
    if argument.required:
        words.append("Required.")
    elif default not in (None, inspect.Parameter.empty) and default is not False:
        words.append(
            f"Default: {' '.join(map(str, default)) if type(default) is tuple else default}."
        )
    return ", ".join(argument.names), " ".join(words)


def table(title, label, rows):
    if title:
        yield f"{title}\n"
    yield f"| {label} | Meaning |\n|---|---|"
    for name, meaning in rows:
        yield "| " + " | ".join(cell.replace("|", r"\|") for cell in (f"`{name}`", meaning)) + " |"
    yield ""


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
