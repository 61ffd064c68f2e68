"""Help, version and wrong usage."""

import contextlib
import json
import os
import pty
import re
import select
import shutil
import subprocess

import pytest
from cli_support import EFV, ROOT, command, names, refusal, run, run_json

COMMANDS = re.findall(r"^  efv (\w+) +[A-Z]", run("--help").stdout, re.MULTILINE)


def test_overview_lists_every_command():
    expected = (
        "train predict evaluate crossval index search fit encode extract explain map import info"
    )
    assert " ".join(COMMANDS) == expected


@pytest.mark.parametrize("name", COMMANDS)
def test_help_is_short_and_has_an_example(name):
    text = run(name, "--help").stdout
    assert text == run("help", name).stdout
    assert f"Example:\n  efv {name} " in text
    assert len(text.splitlines()) <= 55
    assert max(map(len, text.splitlines())) <= 100


def test_help_shows_defaults_and_recipes():
    text = run("train", "-h").stdout
    for expected in (
        "-k, --components",
        "--[no-]balance",
        "--threads N",
        "(default: ",
        "paper-sift",
    ):
        assert expected in text
    assert "--label-column" in text


def test_help_gives_the_settings_of_a_default_run(images, tmp_path):
    run("train", images, "-o", tmp_path / "model.efv")
    recipe = json.loads(run("info", tmp_path / "model.efv", "--json").stdout)["recipe"]
    text = " ".join(run("help", "settings").stdout.split())
    shown = dict(re.findall(r" --(?:\[no-\])?([\w-]+) (?:(?! --).)*?\(default: ([^;)]+)", text))
    for name in (
        "descriptor",
        "components",
        "pca",
        "patch",
        "max-pixels",
        "samples",
        "poses",
        "loss",
    ):
        used = [channel.get(name, recipe.get(name)) for channel in recipe["channels"]]
        words = ["on" if value is True else str(value) for value in used]
        assert shown[name] == (" / ".join(words) if len(set(words)) > 1 else words[0])


def test_help_says_what_each_preset_is_for():
    text = " ".join(run("help", "recipes").stdout.split())
    presets = sorted((ROOT / "recipes").glob("*.json"))
    assert presets
    for path in presets:
        assert f"{path.stem} {json.loads(path.read_text())['about']}" in text


def test_manual_and_docs_name_every_command_and_option():
    options = set(re.findall(r"--([\w-]+)", run("help", "data").stdout))
    for name in COMMANDS:
        own = run(name, "--help").stdout.split("Main settings")[0]
        options |= set(re.findall(r"^  (?:-\w,|   ) --(?:\[no-\])?([\w-]+)", own, re.MULTILINE))
    assert {"output", "threads", "top", "label-column"} <= options
    for path in (ROOT / "cli" / "efv.1", ROOT / "docs" / "cli.md"):
        text = path.read_text().replace("\\-", "-")
        assert [name for name in COMMANDS if name not in text] == []
        assert [name for name in options if f"--{name}" not in text] == []


def test_version():
    assert re.match(
        r"efv \d+\.\d+\.\d+\ninstruction set: (baseline|avx2|avx512)\nMPI: (yes|no)\n"
        r"CUDA: (yes|no)\n",
        run("--version").stdout,
    )


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", "a command is missing"),
        ("trian", "unknown command 'trian'"),
        ("help trian", "unknown command 'trian'"),
        ("train", "usage: efv train DATA -o MODEL"),
        ("train data", "-o is missing"),
        ("train data more -o m", "unexpected argument 'more'"),
        ("train data -o", "--output needs a value"),
        ("train data --output=", "--output is empty"),
        ("train data -o m --colour-me", "unknown option '--colour-me'"),
        ("train data -o m -zq", "unknown option '-z'"),
        ("train data -o m --l2=yes", "--l2 takes no value"),
        ("train data -o m -k many", "'many'"),
        ("train data -o m -k -3", "-3 is not"),
        ("train data -o m --family normal", "gaussian"),
        ("train data -o m --threads two", "'two'"),
        ("train data -o m --memory 1K", "32M"),
        ("predict m a -o out.csv", "add > out.csv"),
        ("train data -o m --top 2", "train does not take --top"),
        ("predict m", "usage: efv predict MODEL INPUT..."),
        ("predict m x -k 3", "the model holds its settings"),
        ("predict m x --top 0", "from 1 up"),
        ("crossval data --folds 1", "from 2 up"),
        ("encode m x -o y --format csv", "not npy or libsvm"),
        ("encode m x -o y.csv", ".npy or .libsvm"),
        ("fit a b --split test -o m", "VOC root"),
        ("explain m x.npy -o y.png", "needs an image"),
    ],
)
def test_wrong_usage_is_named(arguments, expected, tmp_path):
    assert expected in refusal(*arguments.split(), status=2)
    assert names(tmp_path) == []


def test_settings_reach_the_model_whatever_their_order(sets):
    run("fit", "--no-l2", sets, "-k3", "--power=1", "-o", "a.efv")
    run("fit", sets, "--l2", "--output", "b.efv", "--power", 1, "--components", 3, "--no-l2")
    run("fit", sets, "-k3", "--power=1", "--l2", "-o", "c.efv")
    a, b, c = (run_json("info", f"{name}.efv") for name in "abc")
    assert a["channels"][0]["components"] == 3
    assert a == b != c


@contextlib.contextmanager
def on_terminal(*arguments):
    """Gives what a run writes to a terminal on its standard error, and then stops the run."""
    reader, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        command(*arguments), stdout=subprocess.DEVNULL, stderr=terminal, env=environment
    ) as process:
        os.close(terminal)
        try:
            yield reader
        finally:
            process.kill()
            os.close(reader)


def test_progress_appears_only_on_a_terminal(image_model, images):
    arguments = ("predict", image_model, *[images] * 1000, "--threads", 1)
    with on_terminal(*arguments) as reader:
        shown = b""
        while b" left" not in shown:
            shown += os.read(reader, 4096)
    assert re.search(rb"\rclassifying  \[=* *\]  \d+/15000  \d+ (s|min) left", shown)
    with on_terminal(*arguments, "--quiet") as reader:
        assert select.select([reader], [], [], 0.5)[0] == []
    assert run("predict", image_model, *[images] * 10).stderr == ""


def test_a_build_without_mpi_says_what_to_install(sets, tmp_path):
    (tmp_path / "bin").mkdir()
    alone = shutil.copy(EFV, tmp_path / "bin")
    assert "MPI: no" in subprocess.check_output([alone, "--version"], text=True)
    result = subprocess.run(
        [alone, "fit", sets, "-o", "m.efv", "--mpi"], capture_output=True, text=True, check=False
    )
    assert result.returncode == 1
    assert "libopenmpi-dev" in result.stderr
