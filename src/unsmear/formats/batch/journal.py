"""The record from which a stopped run resumes: a line of JSON for the run, and one for each fit."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from unsmear.base.errors import InputError
from unsmear.batch.line_rows import LINE_COLUMNS
from unsmear.batch.outcome import Outcome
from unsmear.formats.columns import listing
from unsmear.formats.files import reading
from unsmear.formats.writing import replacing, writing

_MARK = "unsmear_journal"


class Journal:
    """Nothing is ever cut from it. It begins with the first fit, so a false start binds nobody.

    Only fits are kept: what is blank or failed costs little, and may have failed by accident.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.run: dict[str, Any] | None = None
        self.is_begun = path.exists()
        if self.is_begun:
            with reading(path), path.open("rb") as file, suppress(ValueError, TypeError, KeyError):
                self.run = json.loads(file.readline())[_MARK]
            if self.run is None:
                raise InputError(f"{path} is not the journal of a run. Choose another --out.")

    def resume(self, run: Mapping[str, Any]) -> dict[str, Outcome]:
        """The fits so far, by key, provided that `run` has the same settings and inputs."""
        before, self.run = self.run, json.loads(json.dumps(run))
        if before is None:
            return {}
        if changes := _changes(before, self.run):
            raise InputError(
                f"{self.path.parent} holds a run that cannot be resumed: {'; '.join(changes)}. "
                "It is left as it was. Undo the change, or choose another --out."
            )
        outcomes = {}
        with reading(self.path), self.path.open("rb") as file:
            for line in file:
                with suppress(ValueError, TypeError, KeyError):  # The first, or one that is torn.
                    record = json.loads(line)
                    outcomes[record["key"]] = _decoded(**record["outcome"])
        return outcomes

    def add(self, key: str, outcome: Outcome) -> None:
        if outcome.status != "fitted":
            return
        if not self.is_begun:
            if self.path.exists():
                raise InputError(f"Another run is writing to {self.path.parent}.")
            with replacing(self.path) as draft:
                draft.write_text(json.dumps({_MARK: self.run}), encoding="utf-8")
            self.is_begun = True
        record = {"key": key, "outcome": asdict(outcome) | {"lines": outcome.lines.tolist()}}
        # The line feed comes first, and so ends whatever a killed run left half written.
        with writing(self.path), self.path.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps(record))


def _decoded(
    lines: list[list[float]], warnings: list[str], notes: list[str], **rest: Any
) -> Outcome:
    rows = np.array(lines, dtype=np.float64).reshape(-1, len(LINE_COLUMNS))
    return Outcome(lines=rows, warnings=tuple(warnings), notes=tuple(notes), **rest)


def _changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    old, new = before["settings"], now["settings"]
    changes = [
        f"{name} was {_shown(old.get(name))} and is now {_shown(new.get(name))}"
        for name in old | new
        if old.get(name) != new.get(name)
    ]
    old, new = before["inputs"], now["inputs"]
    inputs = {  # A name without a checksum opened no file, and may be dropped.
        "the input no longer has {}": [name for name in old if old[name] and name not in new],
        "the input now also has {}": [name for name in new if name not in old],
        "the content of {} has changed": [n for n in old if n in new and old[n] != new[n]],
    }
    return changes + [change.format(listing(names, 5)) for change, names in inputs.items() if names]


def _shown(value: Any) -> str:
    text = "not set" if value is None else json.dumps(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
