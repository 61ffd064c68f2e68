"""Runs the code blocks of the README and the docs, and the examples.

A page's `sh` and `python` blocks run in order, in a folder that holds the generated sample. Its `c`
blocks are compiled, and one that starts with `/* NAME.c */` stays under that name. Its `json`
blocks are parsed. `<!-- not run: REASON -->` excuses the next block.
"""

import json
import re
import shutil
import sys
import textwrap
from pathlib import Path

import pytest
from python_support import ROOT, run
from tiny_network import tiny_network

BLOCK = re.compile(
    r"(?P<excuse><!-- not run: .+? -->\s*)?"
    r"^ *```(?P<language>\w*)\n(?P<code>(?s:.*?))^ *```$",
    re.MULTILINE,
)
LANGUAGES = {"sh", "python", "c", "json"}


def blocks_of(page):
    text = page.read_text()
    for match in BLOCK.finditer(text):
        if not match["excuse"] and match["language"] != "text":
            line = text.count("\n", 0, match.start("code"))
            yield match["language"], textwrap.dedent(match["code"]), line


PAGES = [
    p for p in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")]) if any(blocks_of(p))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_page(page, sample, tmp_path, monkeypatch):
    shutil.copytree(sample, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("build/networks").mkdir(parents=True)
    Path("build/networks/small.onnx").write_bytes(tiny_network())
    namespace = {}
    for language, code, line in blocks_of(page):
        assert language in LANGUAGES, f"line {line}: mark the block text, or one of {LANGUAGES}"
        if language == "sh":
            run("bash", "-e", "-c", code)
        elif language == "python":
            exec(compile("\n" * line + code, page, "exec"), namespace)
        elif language == "c":
            named = re.match(r"/\* (\w+\.c) \*/", code)
            source = Path(named[1] if named else "block.c")
            source.write_text(code)
            run("cc", "-Wall", "-Werror", "-fsyntax-only", "-I", ROOT / "include", source)
        else:
            json.loads(code)


def test_wishart_example_finds_the_regimes():
    output = run(sys.executable, ROOT / "examples" / "cluster_covariances.py")
    assert "3 clusters" in output
    for counts in re.findall(r"regime \[(.*)\]", output):
        counts = list(map(int, counts.split()))
        assert max(counts) > 0.95 * sum(counts)
