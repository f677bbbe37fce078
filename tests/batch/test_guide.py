"""The guide's example runs, and its tables have the columns that the guide names."""

import re
from pathlib import Path

GUIDE = (Path(__file__).parents[2] / "docs/many-spectra.md").read_text(encoding="utf-8")


def test_the_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", GUIDE, flags=re.DOTALL)[1], names := {})
    result = names["result"]
    assert result.spectra["count"].tolist() == [0, 1, 1]
    for column in (*result.spectra, *result.lines):
        assert f"`{re.sub('_(sd|low|high)$', '', column)}`" in GUIDE
