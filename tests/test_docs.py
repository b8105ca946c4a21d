"""Runs the examples of the README and the docs: each page in order, in a folder with a copy of examples/.

A `python` block is executed, and so is each `monmdp` command of an `sh` block. A block whose info string
also has a file name is written to that file.
"""

import re
import shlex
import shutil
import subprocess
import sys
import textwrap
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^ *```(\w*) *(\S*)\n(.*?)^ *```$", re.M | re.S)
MONMDP = shlex.join([sys.executable, "-c", "from monmdp.cli import main; raise SystemExit(main())"])


def page_id(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page):
    """Language, file name, text and first line number of each block."""
    text = page.read_text(encoding="utf-8")
    for match in BLOCK.finditer(text):
        yield match[1], match[2], textwrap.dedent(match[3]), text.count("\n", 0, match.start(3))


def commands(text):
    return [line for line in text.replace("\\\n", " ").splitlines() if line.startswith("monmdp ")]


def has_examples(page):
    return any(kind == "python" or (kind == "sh" and commands(text)) for kind, _, text, _ in blocks(page))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=page_id)
def test_examples_run(page, tmp_path, monkeypatch):
    if (ROOT / "examples").is_dir():
        shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    module = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", module)
    for language, file, text, line in blocks(page):
        if file:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile("\n" * line + text, page, "exec"), vars(module))
        elif language == "sh":
            for command in commands(text):
                done = subprocess.run(
                    MONMDP + command.removeprefix("monmdp"), shell=True, capture_output=True, text=True
                )
                assert done.returncode == 0, f"{command}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
