"""The package as it is shipped, and its documentation."""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from retrieval.cli.reference import reference
from tests.making import protolens

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_imports_go_one_way():
    forbidden = {"prototypes": {"indexers", "retrieval"}, "indexers": {"retrieval"}}
    for package, banned in forbidden.items():
        for path in (ROOT / package).rglob("*.py"):
            nodes = [
                n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.ImportFrom)
            ]
            assert not {node.module.split(".")[0] for node in nodes} & banned, path


def test_the_wheel_works_outside_the_checkout(tmp_path, photos, clip):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    env = {"PYTHONPATH": str(tmp_path / "site"), "PROTOLENS_LIBRARY": str(tmp_path / "library")}
    where = [sys.executable, "-c", "import indexers; print(indexers.__file__)"]
    assert "site/indexers" in subprocess.check_output(where, env=env, cwd=photos, text=True)
    found = protolens("search", "a cat", "--in", ".", "--model", "openai", env=env, cwd=photos)
    assert "chelsea" in found.stdout.splitlines()[0]


def test_the_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text("utf-8") == reference(), "run `make docs`"


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if re.search("```(python|console)", p.read_text())],
    ids=lambda p: p.name,
)
def test_the_examples_run(page, tmp_path, photos, clip):
    """Runs ```python blocks and the `$ protolens` lines of ```console blocks, in order."""
    photos.rename(tmp_path / "Pictures")
    shutil.copy(tmp_path / "Pictures/chelsea.png", tmp_path / "rex.jpg")
    hub = os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
    env = {"HOME": str(tmp_path), "HF_HOME": hub, "PROTOLENS_LIBRARY": str(tmp_path / "library")}
    protolens("index", tmp_path / "Pictures", "--model", "openai", env=env)
    for kind, block in re.findall(r"```(python|console)\n(.*?)```", page.read_text(), re.DOTALL):
        if kind == "python":
            subprocess.run(
                [sys.executable, "-c", block], check=True, env=os.environ | env, cwd=tmp_path
            )
        for line in re.findall(r"^\$ protolens (.*)", block, re.MULTILINE):
            protolens(*shlex.split(line, comments=True), env=env, cwd=tmp_path)
