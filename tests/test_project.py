"""The compilation cache, and the direction of imports."""

import ast
from pathlib import Path

import numba

import unsmear
from unsmear.kernels.jit import _cache_folder

# A layer may import its own and those before it.
LAYERS = [
    {"base"},
    {"kernels"},
    {"lines", "nz"},
    {"batch"},
    {"formats", "report"},
    {"results"},
    {"cli", "rail"},
]


def test_the_cache_follows_every_file_of_a_kernel_package(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "callee.py").write_text("one")
    before = _cache_folder.__wrapped__(tmp_path)
    assert before.is_dir() and before == _cache_folder.__wrapped__(tmp_path)
    (tmp_path / "callee.py").write_text("two")
    assert _cache_folder.__wrapped__(tmp_path) != before


def test_no_cache_where_none_can_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "file" / "cache"))
    assert _cache_folder.__wrapped__(tmp_path) is None


def test_imports_point_one_way():
    rank = {name: k for k, layer in enumerate(LAYERS) for name in layer}
    root = Path(unsmear.__file__).parent
    for path in root.glob("*/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("unsmear."):
                own, used = path.relative_to(root).parts[0], node.module.split(".")[1]
                assert rank[used] <= rank[own], f"{path} imports {node.module}"
