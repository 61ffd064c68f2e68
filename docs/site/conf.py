"""Sphinx's settings for `make site`, which turns the README and docs/ into web pages.

The README is the first page. Each part of the navigation lists its pages in the order in which the
README last links to them.
"""

import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "python"))

import efv  # noqa: E402

FOR_DEVELOPERS = {"architecture", "development", "glossary", "kernels", "model-file"}
PYTHON_REFERENCE = "docs/site/python-reference.rst"

project, release = "efv", efv.__version__
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**"]
exclude_patterns = [".*", "build*"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
default_role = "literal"
myst_heading_anchors = 4
smartquotes = False
autodoc_typehints = "none"  # the docstrings give the types in words
numpydoc_show_class_members = False
html_theme = "furo"
html_title = f"efv {release}"
html_show_copyright = html_copy_source = False


def navigation(readme: str) -> str:
    def place(page: str) -> tuple[int, str]:
        return readme.rfind(f"({page}") % (len(readme) + 1), page

    pages = sorted((p.relative_to(ROOT).as_posix() for p in ROOT.glob("docs/**/*.md")), key=place)
    guides = [page for page in pages if page.startswith("docs/guides/")]
    inner = [page for page in pages if Path(page).stem in FOR_DEVELOPERS]
    reference = [page for page in pages if page not in guides + inner]
    reference.insert(reference.index("docs/python.md") + 1, PYTHON_REFERENCE)
    parts = {"Guides": guides, "Reference": [*reference, "CHANGELOG.md"], "Working on efv": inner}
    return "".join(
        "\n".join(["\n```{toctree}", f":caption: {caption}", ":hidden:", "", *part, "```\n"])
        for caption, part in parts.items()
    )


def python_reference() -> str:
    """List all that the package exports, with the estimators first."""
    exported = {name: getattr(efv, name) for name in efv.__all__}
    text = ""
    for name in sorted(exported, key=lambda n: (not hasattr(exported[n], "fit"), "Image" not in n)):
        item = exported[name]
        if not callable(item):
            continue
        text += f"\n{name}\n{'-' * len(name)}\n\n"
        if not isinstance(item, type):
            text += f".. autofunction:: efv.{name}\n"
        elif issubclass(item, BaseException):
            text += f".. autoexception:: efv.{name}\n"
        else:
            text += (
                f".. autoclass:: efv.{name}\n   :members:\n   :inherited-members: ndarray, tuple\n"
            )
            if described := getattr(item, "_parameters", getattr(item, "_fields", ())):
                text += f"   :exclude-members: {', '.join(described)}\n"
    return text


def complete(_app: Any, page: str, source: list[str]) -> None:
    if page == root_doc:
        source[0] += navigation(source[0])
    elif page == PYTHON_REFERENCE.removesuffix(".rst"):
        source[0] += python_reference()


def setup(app: Any) -> None:
    app.connect("source-read", complete)
