"""Installs efv in each documented way, outside the checkout, and runs the main job.

Run `make wheel` first. The git test installs the last commit, not the working tree.
"""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from tiny_network import tiny_network

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
EXAMPLE = ROOT / "examples" / "c" / "classify.c"
OPTIONS = ["--recipe", "paper-sift", "-k", "8", "--pca", "16", "--samples", "20000"]
JOB = """
import efv
fitted = efv.ImageClassifier("paper-sift", n_components=8, pca=16, samples=20000).fit("train")
fitted.save("python.efv")
assert fitted.score("test") > 0.6
"""
# What every manylinux system has.
SYSTEM_LIBRARY = re.compile(r"(ld-linux|lib(c|m|z|dl|rt|pthread|resolv|expat|gcc_s|stdc\+\+)\.so)")


def run(*command, **variables):
    """Run a command that can find nothing of the checkout's through its environment."""
    dropped = {"PYTHONPATH", "EFV_LIBRARY", "EFV_ONNXRUNTIME", "LD_LIBRARY_PATH", "VIRTUAL_ENV"}
    environment = {k: v for k, v in os.environ.items() if k not in dropped} | variables
    words = list(map(str, command))
    result = subprocess.run(words, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, f"{words}\n{result.stdout}{result.stderr}"
    return result.stdout


def distribution(pattern):
    (path,) = (ROOT / "dist").glob(pattern)
    return path


@pytest.fixture(autouse=True)
def _work_beside_the_sample(sample, tmp_path, monkeypatch):
    shutil.copytree(sample, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def headers_in(folder):
    return {path.name for path in folder.glob("efv/*.h")}


def install_and_run(requirement):
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    pip = sys.executable, "-m", "pip", "--python", "venv/bin/python"
    run(*pip, "install", "--no-compile", "--no-cache-dir", requirement)
    run("venv/bin/python", "-c", JOB)
    run("venv/bin/efv", "train", "train", *OPTIONS, "-o", "command.efv")
    assert Path("python.efv").read_bytes() == Path("command.efv").read_bytes()
    assert "accuracy" in run("venv/bin/efv", "evaluate", "python.efv", "test", "--json")
    where = "import efv; print(efv.get_include(), efv.get_library())"
    include, library = map(Path, run("venv/bin/python", "-c", where).split())
    assert headers_in(include) == headers_in(ROOT / "include")
    run("cc", EXAMPLE, "-o", "classify", "-I", include, library, f"-Wl,-rpath,{library.parent}")
    assert Path("train", run("./classify", "python.efv").split()[0]).is_dir()


def test_wheel(tmp_path):
    install_and_run(f"{distribution('*manylinux*.whl')}[network]")
    Path("net.onnx").write_bytes(tiny_network())
    run("venv/bin/efv", "train", "train", "--network", "net.onnx", "-o", "net.efv")
    run("venv/bin/python", "-c", "import efv; efv.load('net.efv').predict('test')")
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    for binary in packages / "efv" / "libefv.so", packages / "efv.scripts" / "efv":
        for name, path in re.findall(r"(\S+) => (\S+)", run("ldd", binary)):
            assert path.startswith(str(tmp_path)) or SYSTEM_LIBRARY.match(name), name
    refusal = subprocess.run(
        ["venv/bin/efv", "fit", "train", "-o", "x.efv", "--mpi"], capture_output=True, text=True
    )
    assert refusal.returncode != 0
    assert "install" in refusal.stderr.lower()


def test_wheel_outside_a_virtual_environment():
    run(sys.executable, "-m", "pip", "install", "--no-deps", "-t", "lib", distribution("*.whl"))
    assert run("lib/bin/efv", "--version", PYTHONPATH="lib").startswith("efv ")


def test_wheel_has_a_notice_for_each_library_and_no_jbig():
    with zipfile.ZipFile(distribution("*.whl")) as wheel:
        names = wheel.namelist()
        (index,) = (name for name in names if name.endswith("bundled/README.txt"))
        notices = dict(
            re.findall(r"^(lib[^.]+)\S*: .* see (\S+)$", wheel.read(index).decode(), re.M)
        )
    bundled = set(re.findall(r"efv\.libs/(lib\S+?)-[0-9a-f]{8}", " ".join(names)))
    assert "libtiff" in bundled
    assert bundled == set(notices)
    assert all(index.replace("README.txt", file) in names for file in notices.values())
    assert not re.search("libjbig|mpi", " ".join(names))
    assert "efv/py.typed" in names


def test_source_distribution():
    install_and_run(distribution("*.tar.gz"))


def test_git_url():
    install_and_run(f"git+{ROOT.as_uri()}")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory, sample):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    moved = (folder / "first").rename(folder / "moved")
    run(moved / "bin" / "efv", "train", sample / "train", *OPTIONS, "-o", moved / "model.efv")
    return moved


def assert_classifies(program, prefix, **variables):
    label, _score = run(program, prefix / "model.efv", **variables).split()
    assert Path("train", label).is_dir()


def test_c_example_by_pkg_config(prefix):
    (libraries,) = (path.parent for path in prefix.rglob("libefv.so"))
    source, search = EXAMPLE, str(libraries / "pkgconfig")
    flags = run("pkg-config", "--cflags", "--libs", "efv", PKG_CONFIG_PATH=search).split()
    run("cc", "-std=c11", "-Wall", "-Wextra", "-Werror", source, "-o", "shared", *flags)
    assert_classifies("./shared", prefix, LD_LIBRARY_PATH=str(libraries))
    flags = run("pkg-config", "--cflags", "--libs", "--static", "efv", PKG_CONFIG_PATH=search)
    run("cc", source, "-o", "static", *flags.replace("-lefv", "-l:libefv.a").split())
    assert_classifies("./static", prefix)


def test_c_example_by_find_package(prefix):
    run("cmake", "-S", ROOT / "examples" / "c", "-B", "example", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "example")
    for program in "example/classify", "example/classify_static":
        assert_classifies(program, prefix)


def test_exported_symbols_are_those_of_the_header(prefix):
    header = "".join(path.read_text() for path in prefix.glob("include/efv/*.h"))
    declared = set(re.findall(r"^EFV_API [^(]*\b(\w+)\(", header, re.M))
    (shared,), (static,) = prefix.rglob("libefv.so"), prefix.rglob("libefv.a")
    assert set(run("nm", "-Dj", "--defined-only", shared).split()) == declared
    in_archive = re.findall(r"^\w+ [A-Z] (\S+)$", run("nm", "-g", "--defined-only", static), re.M)
    assert [name for name in in_archive if not name.startswith(("efv_", "DW.ref."))] == []


def test_manual_page(prefix):
    assert ".TH EFV 1" in (prefix / "share" / "man" / "man1" / "efv.1").read_text()
