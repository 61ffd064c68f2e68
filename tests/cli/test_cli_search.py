"""efv index and efv search, as collections change, move and break."""

import csv
import os
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from cli_support import command, messages, names, refusal, run, run_json, wait_until


def table(result, header="query,match,similarity"):
    first, *rows = result.stdout.splitlines()
    assert first == header
    return list(csv.reader(rows))


def index(*arguments, **options):
    """What it says of the index that it has written."""
    result = run("index", *arguments, "-o", "index", **options)
    return next(line for line in messages(result) if "wrote" in line).partition(", with ")[2]


def items(path="index"):
    return [row[0] for row in table(run("search", path, "--top", 1))]


@pytest.fixture
def data(sets):
    shutil.copytree(sets, "data")
    assert index("data", "-k", 4) == "24 items"
    return Path("data")


def test_matches_are_the_products_of_what_encode_gives(data):
    run("encode", "index", data, "-o", "vectors.npy")
    vectors, paths = np.load("vectors.npy"), items()
    for queries, own in ((), 0), ((data,), 1):
        products = vectors @ vectors.T - 9 * (1 - own) * np.eye(24)
        rows = table(run("search", "index", *queries, "--top", 99))
        assert [row[0] for row in rows] == np.repeat(paths, 23 + own).tolist()
        for query, match, similarity in rows:
            assert abs(products[paths.index(query), paths.index(match)] - float(similarity)) < 3e-3
        assert (np.diff(np.reshape([float(row[2]) for row in rows], (24, -1))) <= 0).all()
    assert "items      24" in run("info", "index").stdout


def test_an_update_encodes_only_what_is_new_or_changed(data):
    before = Path("index").read_bytes()
    assert (
        index(data, "--update", "-k", 4, "--threads", 3)
        == "24 items: 0 encoded, 24 kept, 0 forgotten"
    )
    assert Path("index").read_bytes() == before
    shutil.copy("index", "first")
    changed = data / "a/0001.npy"
    old = changed.stat()
    np.save(changed, np.load(changed) + 1)
    os.utime(changed, ns=(old.st_atime_ns, old.st_mtime_ns))
    np.save(data / "new.npy", np.load(changed)[:99])
    (data / "a/0002.npy").touch()
    (data / "b/0003.npy").unlink()
    (data / "c").rename(data / "0 moved")
    assert index(data, "--update") == "24 items: 2 encoded, 22 kept, 1 forgotten"
    run("index", data, "--vocabulary", "first", "-o", "afresh")
    assert run("search", "index").stdout == run("search", "afresh").stdout


def test_a_collection_that_outgrows_its_model_gets_a_new_one(sets):
    few = sorted(sets.glob("a/*"))[:2]
    index(*few, "--update")
    components = run_json("info", "index")["channels"][0]["components"]
    assert index(*few, *sorted(sets.glob("b/*"))[:4], "--update").endswith("2 kept, 0 forgotten")
    assert "learning anew" in run("index", sets, "-o", "index", "--update").stderr
    assert run_json("info", "index")["channels"][0]["components"] > components
    run("index", sets, "-o", "afresh")
    assert run("search", "index").stdout == run("search", "afresh").stdout


def test_a_given_vocabulary_is_kept(sets, set_model):
    def means(path):
        return np.load(path)["channel0/mean"].tolist()

    run("fit", sets, "--vocabulary", set_model, "--reduce", 9, "-o", "short.efv")
    for vocabulary, encoded in (set_model, 24), ("short.efv", 23):
        index(sets / "a/0000.npy", "--vocabulary", vocabulary)
        assert f": {encoded} encoded" in index(sets, "--vocabulary", vocabulary, "--update")
        assert means("index") == means(set_model)
    assert run_json("info", "index")["dimension"] == 9


def test_a_mistaken_update_loses_nothing(data, set_model):
    before = Path("index").read_bytes()
    np.save("other.npy", np.ones((5, 6)))
    update = "index", "-o", "index", "--update"
    assert "name the old inputs too" in refusal(*update, "other.npy", status=2)
    assert "another 'power'" in refusal(*update, data, "--power", 1, status=2)
    assert "another 'components'" in refusal(*update, data, "-k", 3, status=2)
    assert "another 'vocabulary'" in refusal(*update, data, "--vocabulary", set_model, status=2)
    assert Path("index").read_bytes() == before
    assert "forgetting 16 that still exist" in run(*update, data / "a").stderr
    shutil.copy(set_model, "index")
    assert "a model, not an index" in refusal(*update, data, status=1)


def test_paths_lead_to_the_files_from_anywhere(data, monkeypatch):
    Path("old").mkdir()
    for name in "data", "index":
        shutil.move(name, "old")
    Path("old").rename("new")
    assert items("new/index")[0] == "new/data/a/0000.npy"
    monkeypatch.chdir("new/data/b")
    assert items("../../index")[0] == "../../data/a/0000.npy"
    run("index", "../a", "-o", "../../../alone")
    monkeypatch.chdir("../../..")
    shutil.move("alone", "new")
    assert items("new/alone")[0] == "new/data/a/0000.npy"
    shutil.copytree("new/data", "copy")
    shutil.rmtree("new/data")
    shutil.move("new/index", "index")
    assert index("copy", "--update") == "24 items: 0 encoded, 24 kept, 0 forgotten"


def test_unreadable_files_are_named_and_left_out(data):
    (data / "a/0003.npy").write_text("broken")
    result = run("index", data, "absent.npy", "-k", 4, "-o", "index", status=1)
    assert [result.stderr.count(name) for name in ("a/0003.npy", "absent.npy")] == [1, 1]
    assert len(items()) == 23
    assert (
        index(data, "--update", "--skip-unreadable") == "23 items: 0 encoded, 23 kept, 0 forgotten"
    )
    assert "absent.npy" in refusal("index", "absent.npy", "absent2.npy", "-o", "index", status=1)
    rows = table(run("search", "index", "absent.npy", data / "b/0000.npy", "--top", 1, status=1))
    assert [row[:2] for row in rows] == [["absent.npy", ""], ["data/b/0000.npy"] * 2]


def test_a_damaged_index_is_refused(data):
    whole = Path("index").read_bytes()
    for damaged in whole[:-1], whole[:900] + b"?" + whole[901:]:
        Path("index").write_bytes(damaged)
        assert "checksum" in refusal("search", "index", status=1)
        assert "checksum" in refusal("index", data, "-o", "index", "--update", status=1)


def test_a_killed_run_leaves_the_old_index_and_resumes(many_sets, data):
    job = "index", many_sets, "--vocabulary", "short.efv", "-o"
    run("fit", many_sets / "a", "-k", 4, "--reduce", 16, "-o", "short.efv")
    run(*job, "afresh")
    before = Path("index").read_bytes()
    os.mkfifo("stall.npy")  # opening it holds the run up before its end
    job = "index", many_sets, "stall.npy", "--skip-unreadable", *job[2:], "index"
    with subprocess.Popen(command(*job, "--checkpoint-interval", 0)) as process:
        wait_until(lambda: list(Path("index.resume").glob("index-????????")), process)
        process.kill()
    assert Path("index").read_bytes() == before
    Path("stall.npy").unlink()
    assert "resuming" in run(*job).stderr
    assert Path("index").read_bytes() == Path("afresh").read_bytes()
    assert not list(Path().glob("index.resume/index-????????"))


def test_sets_of_one_file():
    np.save("sets.npy", np.random.default_rng(0).normal(size=(5, 30, 4)))
    index("sets.npy", "-k", 2)
    assert items() == [f"sets.npy#{number}" for number in range(5)]
    assert "5 kept" in index("sets.npy", "--update")


def test_it_answers_each_line_as_it_comes(data):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command("search", "index", "--list", "-", "--top", 1), **pipes) as server:
        assert server.stdout.readline() == "query,match,similarity\n"
        for path in "data/c/0001.npy", "data/a/0005.npy":
            print(path, file=server.stdin)
            assert server.stdout.readline().startswith(f"{path},{path},")
    assert server.returncode == 0


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.titles = [], []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.titles += [value for name, value in attributes if name == "title"]


def test_odd_names_stay_text_in_tables_and_pages(images, image_model):
    odd = ['<script>,"x".jpg', "=1+1.jpg", os.fsdecode(b"two\nlines\xff.jpg")]
    for name in odd:
        shutil.copy(next((images / "wood").iterdir()), name)
    index(*odd, images / "bricks", "--vocabulary", image_model)
    result = run("search", "index", "--duplicates", "--report", "groups.html")
    shown = [odd[0], "./=1+1.jpg", r"two\x0alines\xff.jpg"]
    assert table(result, "group,path,similarity")[:3] == [["1", n, "1.000000"] for n in shown]
    assert Page("groups.html").titles[:2] == odd[:2]
    rows = table(run("search", "index", odd[1], "--top", 3, "--report", "matches.html"))
    assert [row[1] for row in rows] == shown
    assert Page("matches.html").tags.count("img") == 4
    assert "script" not in Page("matches.html").tags
    assert "no vectors" in refusal("index", images, "--anomaly", "-o", "index", status=2)
    assert "takes no query" in refusal("search", "index", odd[1], "--duplicates", status=2)
    assert "would replace" in refusal("search", "index", "--report", "index", status=2)
    assert "index.resume" not in names(Path())
