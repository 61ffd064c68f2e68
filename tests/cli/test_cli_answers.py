"""predict: probabilities, rejection, JSON and pipes."""

import csv
import io
import json
import os
import select
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cli_support import PATIENCE, ROOT, command, messages, refusal, rows, run


@pytest.fixture(scope="module")
def wary_model(sets, tmp_path_factory):
    model = tmp_path_factory.mktemp("model") / "wary.efv"
    run("train", sets, "-k", 4, "--reject", 0.05, "-o", model)
    return model


@pytest.fixture
def three_inputs(sets):
    """An ordinary one, a far-off one and a missing one."""
    np.save("far.npy", np.load(sets / "a" / "0000.npy") * 50)
    return sets / "b" / "0000.npy", "far.npy", "missing.npy"


def table(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_probabilities_follow_the_scores_and_sum_to_one(set_model, sets):
    result = run("predict", set_model, sets / "b" / "0000.npy", "--top", 3, "--probabilities")
    assert result.stdout.startswith("path,label,score,probability\n")
    probabilities = [float(row["probability"]) for row in table(result)]
    assert probabilities == sorted(probabilities, reverse=True)
    assert sum(probabilities) == pytest.approx(1)


def test_what_a_model_lacks_is_refused_with_the_remedy(set_model, sets):
    old = ROOT / "tests" / "models" / "format-1.efv"
    assert "train it again" in refusal("predict", old, sets, "--probabilities", status=1)
    assert "--reject RATE" in refusal("predict", set_model, sets, "--familiarity", status=1)


def test_a_rejected_input_has_a_score_but_no_label(wary_model, three_inputs):
    options = ("--top", 2, "--probabilities", "--familiarity")
    result = run("predict", wary_model, *three_inputs, *options, status=1)
    filled = ["".join("x" if cell else "-" for cell in row.values()) for row in table(result)]
    assert filled == ["xxxxx"] * 2 + ["x-xxx"] * 2 + ["x----"] * 2
    assert table(result)[2]["familiarity"] == "0"
    assert "far.npy: its descriptors lie far" in messages(result)[0]


def test_json_has_a_line_for_each_input_with_what_the_table_has(wary_model, three_inputs):
    arguments = ("predict", wary_model, *three_inputs, "--top", 2)
    good, far, missing = map(json.loads, run(*arguments, "--json", status=1).stdout.splitlines())
    first, second, *_ = table(run(*arguments, "--probabilities", "--familiarity", status=1))
    classes = [
        {"label": row["label"], **{key: float(row[key]) for key in ("score", "probability")}}
        for row in (first, second)
    ]
    about = {"path": first["path"], "familiarity": float(first["familiarity"])}
    assert good == {**about, **classes[0], "classes": classes}
    assert (far["label"], far["familiarity"], far["classes"]) == (None, 0, [])
    assert far["score"] is not None
    assert (missing["label"], missing["score"]) == (None, None)
    assert "missing.npy" in missing["error"]


def test_json_spells_any_name(set_model, sets):
    name = os.fsdecode(b'"a\\\xff\t\xc3\xa9.npy')
    shutil.copy(sets / "a" / "0000.npy", name)
    answer = json.loads(run("predict", set_model, name, "--json").stdout)
    assert answer["path"] == '"a\\\\xff\\x09é.npy'


def read_line(process):
    assert select.select([process.stdout], [], [], PATIENCE)[0]
    return process.stdout.readline().decode()


def open_pipe(model, *options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(command("predict", model, "--list", "-", *options), bufsize=0, **pipes)


def test_each_line_is_answered_before_the_next_is_written(set_model, sets):
    with open_pipe(set_model) as process:
        assert read_line(process) == "path,label,score\n"
        for label in "abc":  # under one name, as a camera would write them
            shutil.copy(sets / label / "0000.npy", "frame.npy")
            process.stdin.write(b"frame.npy\r\nmiss")
            assert read_line(process).startswith(f"frame.npy,{label},")
            process.stdin.write(b"ing.npy\n")
            assert read_line(process) == "missing.npy,,\n"
        last, errors = process.communicate(b"frame.npy", PATIENCE)
    assert last.startswith(b"frame.npy,c,")
    assert process.returncode == 1
    assert errors.endswith(b"3 of 7 inputs failed\n")


def test_a_signal_ends_the_wait_for_a_line(set_model, sets):
    with open_pipe(set_model, "--json") as process:
        process.stdin.write(bytes(sets / "a" / "0000.npy") + b"\n")
        assert json.loads(read_line(process))["label"] == "a"
        process.terminate()
        assert process.wait(PATIENCE) == -signal.SIGTERM


def test_a_long_pipe_gives_what_a_file_gives(set_model, sets):
    Path("list.txt").write_text("".join(f"{path}\n" for path in sets.glob("*/*")) * 80)
    expected = rows(run("predict", set_model, "--list", "list.txt"))
    piped = run("predict", set_model, "--list", "-", input=Path("list.txt").read_text())
    assert rows(piped) == expected


@pytest.mark.parametrize(
    ("text", "words"), [("\n", "no images"), ("x" * 70000, "too long")], ids=["empty", "endless"]
)
def test_a_pipe_without_paths_is_refused(set_model, text, words):
    assert words in refusal("predict", set_model, "--list", "-", "--json", input=text, status=1)
