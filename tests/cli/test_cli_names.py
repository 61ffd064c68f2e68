"""Users' names stay text in CSV, JSON, HTML and messages."""

import base64
import io
import os
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest
from cli_support import PATIENCE, refusal, rows, run, run_json
from PIL import Image

MARKUP = '<img src=x onerror="document.title=1">&amp;'
CLASSES = ["=1+1", MARKUP, 'größe, "b"']


@pytest.fixture(scope="module")
def awkward(images, image_model, tmp_path_factory):
    """A model of awkward classes, and data in which two images have the wrong one."""
    folder = tmp_path_factory.mktemp("awkward")
    data = folder / "<i>data"
    for source, name in zip(sorted(images.iterdir()), CLASSES, strict=True):
        shutil.copytree(source, data / name)
    run("train", data, "--vocabulary", image_model, "-o", folder / "m.efv")
    (data / CLASSES[0] / "00.jpg").rename(data / CLASSES[1] / "<script>.jpg")
    (data / CLASSES[1] / "01.jpg").rename(data / CLASSES[2] / os.fsdecode(b"caf\xe9.jpg"))
    return folder / "m.efv", data


def test_csv_has_no_formulas_and_is_utf8(awkward, images):
    files = ["=cmd.jpg", '@a,"b".jpg', os.fsdecode(b"caf\xe9\n.jpg"), "naïve.jpg"]
    for name in files:
        shutil.copy(images / "bricks" / "01.jpg", name)
    table = rows(run("predict", awkward[0], *files, "--top", 3))
    expected = ["./=cmd.jpg", './@a,"b".jpg', "caf\\xe9\\x0a.jpg", "naïve.jpg"]
    assert [row[0] for row in table[::3]] == expected
    assert {row[1] for row in table} == {"'=1+1", *CLASSES[1:]}


def test_signed_numbers_are_not_formulas(sets):
    shutil.copytree(sets / "a", "data/-1")
    shutil.copytree(sets / "b", "data/+1")
    run("train", "data", "-k", 2, "-o", "m.efv")
    assert {row[1] for row in rows(run("predict", "m.efv", "data"))} == {"-1", "+1"}


def test_json_keeps_names(awkward):
    result = run_json("evaluate", *awkward)
    assert [row["name"] for row in result["classes"]] == sorted(CLASSES)
    wrong = sorted(Path(mistake["path"]).name for mistake in result["mistakes"])
    assert wrong == ["<script>.jpg", "caf\\xe9.jpg"]


def test_messages_carry_no_control_characters():
    assert "a\\x1b[2J\\x0ab" in refusal("info", "a\x1b[2J\nb", status=1)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def check_report(page):
    assert "script" not in page.tags
    for name in (*CLASSES, "<script>.jpg", "caf\\xe9.jpg", "<i>data", "86.7%"):
        assert name in page.text
    assert len(page.sources) == 2
    for source in page.sources:
        kind, data = source.split(",")
        assert kind == "data:image/jpeg;base64"
        assert Image.open(io.BytesIO(base64.b64decode(data))).size == (320, 320)


def test_report_is_self_contained(awkward):
    run("evaluate", *awkward, "--report", "report.html")
    check_report(Page(Path("report.html").read_text()))


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_report_in_a_browser(awkward, tmp_path):
    run("evaluate", *awkward, "--report", "report.html")
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    shown = subprocess.run(
        ["chromium", *options, f"--user-data-dir={tmp_path}/profile", "--dump-dom", "report.html"],
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=True,
    )
    check_report(Page(shown.stdout))
