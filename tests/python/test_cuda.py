"""device="cuda". Most tests need a GPU, and those of tensors need PyTorch too."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from python_support import EFV, SMALL

import efv

GOLDEN = Path(__file__).parents[1] / "golden"
FAMILIES = ("gaussian", "bernoulli", "exponential", "poisson", "dirichlet", "wishart")


@pytest.fixture(scope="module")
def gpu():
    try:
        efv.Mixture("gaussian", 1, device="cuda").fit([[0.0]])
    except RuntimeError as error:
        if "use the cpu" not in str(error):
            raise
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture
def torch(gpu):
    return pytest.importorskip("torch")


def case_of(family):
    return dict(np.load(GOLDEN / f"{family}.npz"))


def clustered(rows, dimension, seed=0):
    random = np.random.default_rng(seed)
    means = np.random.default_rng(0).normal(size=(8, dimension)) * 6 / dimension**0.5
    return (means[random.integers(8, size=rows)] + random.normal(size=(rows, dimension))).astype(
        "f"
    )


@pytest.fixture(scope="module")
def encoder(gpu):
    return efv.FisherVector("gaussian", 8, device="cuda").fit([clustered(3000, 20)])


def on_cpu(estimator):
    return type(estimator).from_model(estimator.model_)


def assert_near(vectors, expected):
    assert np.linalg.norm(vectors - expected, axis=1).max() < 3e-3


def encode_with(program, *options, **keywords):
    command = [program, "encode", "no.efv", "no.npy", "-o", "no-vectors.npy", *options]
    return subprocess.run(command, capture_output=True, text=True, **keywords)


def test_without_a_gpu_the_message_is_clear(tmp_path):
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    result = encode_with(EFV, "--device", "cuda", cwd=tmp_path, env=hidden)
    assert result.returncode == 1
    assert "device: " in result.stderr and "use the cpu" in result.stderr


def test_the_module_is_not_taken_from_the_working_directory(tmp_path):
    (tmp_path / "bin").mkdir()
    alone = shutil.copy(EFV, tmp_path / "bin")
    (tmp_path / "libefv_cuda.so").write_text("not a library")
    assert "has no CUDA module" in encode_with(alone, "--device", "cuda", cwd=tmp_path).stderr
    assert "CUDA: no" in subprocess.check_output([alone, "--version"], cwd=tmp_path, text=True)


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:-1", "cuda:0.5", "cuda0"])
def test_wrong_names(name):
    with pytest.raises(ValueError, match="cpu, cuda, or cuda:N"):
        efv.Mixture(device=name).fit([[0.0]])


@pytest.mark.parametrize("family", FAMILIES)
def test_fits_are_as_good_as_the_cpus_and_repeat(gpu, family):
    x = efv.Mixture.from_arrays(case_of(family), family).sample(20000, 0)[0].astype("f")
    cpu, first, second = (
        efv.Mixture(family, 3, device=device, threads=threads).fit(x)
        for device, threads in (("cpu", 1), ("cuda", 1), ("cuda", 3))
    )
    assert first.model_.to_bytes() == second.model_.to_bytes()
    assert first.score(x) == pytest.approx(cpu.score(x), abs=2e-3)


@pytest.mark.parametrize("kind", ["fisher", "vlad", "bow"])
def test_encoders(gpu, kind):
    sets = [clustered(rows, 20, rows) for rows in (500, 0, 1, 40000, *range(100, 140))]
    encoder = efv.FisherVector("gaussian", 8, encoder=kind, device="cuda").fit(sets)
    vectors = encoder.transform(sets)
    assert_near(vectors, on_cpu(encoder).transform(sets))
    assert_array_equal(vectors, np.vstack([encoder.transform([rows]) for rows in sets]))


def test_training_on_images(gpu, images, image_paths, image_classifier):
    classifier = efv.ImageClassifier(**SMALL, device="cuda").fit(images)
    scores = classifier.decision_function(image_paths)
    assert_allclose(scores, on_cpu(classifier).decision_function(image_paths), atol=3e-3)
    assert_array_equal(classifier.predict(image_paths), image_classifier.predict(image_paths))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_tensors_give_what_arrays_give(torch, family, dtype):
    case = case_of(family)
    x = case["x"].astype(dtype)
    tensor, cuts = torch.tensor(x, device="cuda"), case["offsets"][1:-1].tolist()
    encoder = efv.FisherVector.from_arrays(case, family, device="cuda")
    assert_array_equal(
        encoder.transform(tensor.tensor_split(cuts)), encoder.transform(np.split(x, cuts))
    )
    for arrange in (lambda rows: [rows]), (lambda rows: [rows[:9], rows[9:]]):
        fitted = (
            efv.FisherVector(family, 2, device="cuda").fit(arrange(rows)) for rows in (x, tensor)
        )
        assert len({each.model_.to_bytes() for each in fitted}) == 1
    mixture = efv.Mixture.from_arrays(case, family, device="cuda")
    assert_array_equal(mixture.score_samples(tensor), mixture.score_samples(x))


def test_any_type_and_layout(torch, encoder):
    x = torch.tensor(clustered(1200, 41), device="cuda")
    plain = x[:, :20].contiguous()
    tensors = [x[:, 1:21], x[::3, :20], x[:, :40:2], plain.T.contiguous().T, plain[:0]]
    tensors += [plain.half(), plain.bfloat16(), (3 * x).int()[:, 3:23], plain > 0]
    tensors += [plain[0].expand(9, 20), plain.clone().requires_grad_()]
    arrays = [tensor.detach().cpu() for tensor in tensors]
    assert_array_equal(encoder.transform(tensors), encoder.transform(arrays))
    stack = plain.view(12, 100, 20)
    assert_array_equal(encoder.transform(stack), encoder.transform(stack.cpu()))
    for sets in [plain[:7], plain[:0], plain[7:]], [plain, plain.double(), plain.cpu()]:
        assert_array_equal(encoder.transform(sets), encoder.transform([t.cpu() for t in sets]))


def test_cupy_arrays(encoder):
    cupy, x = pytest.importorskip("cupy"), clustered(900, 40)
    for view in (lambda a: a[:, :20]), (lambda a: a[::-1, ::2]), (lambda a: a[:, :20].astype("e")):
        assert_array_equal(encoder.transform([view(cupy.asarray(x))]), encoder.transform([view(x)]))
    with pytest.raises(ValueError, match="repeats one number"):
        encoder.transform(cupy.broadcast_to(cupy.ones((3, 1, 1)), (3, 900, 20)))


def test_learning_from_tensors_in_other_ways(torch):
    sets = [clustered(300, 20, seed) + seed % 2 for seed in range(20)]
    tensors, labels = [torch.tensor(rows, device="cuda") for rows in sets], [0, 1] * 10
    for settings in {"pca": 5}, {"samples": 1000}, {}:
        found, expected = (
            efv.FisherVector("gaussian", 4, device="cuda", **settings).fit(
                X if settings else iter(X)
            )
            for X in (tensors, sets)
        )
        assert found.model_.to_bytes() == expected.model_.to_bytes()
    online = (efv.Mixture("gaussian", 4, device="cuda") for _ in range(2))
    found, expected = (
        m.partial_fit(X[0]).partial_fit(X[1]) for m, X in zip(online, (tensors, sets))
    )
    assert_array_equal(found.means_, expected.means_)
    classifier = efv.DescriptorClassifier(n_components=4, device="cuda")
    assert list(classifier.fit(tensors, labels).predict(torch.stack(tensors))) == labels


def test_a_tensor_is_not_copied(torch):
    x = torch.randn(2**20, 256, device="cuda")
    free = []
    before = torch.cuda.mem_get_info()[0]

    def note(*_):
        free.append(torch.cuda.mem_get_info()[0])

    efv.Mixture("gaussian", 4, iterations=2, samples=0, device="cuda", progress=note).fit(x)
    assert before - min(free) < x.nbytes / 2


def test_the_tensors_stream_is_respected(torch, encoder):
    rows = clustered(5000, 20)
    expected, source = encoder.transform([rows]), torch.tensor(rows, device="cuda")
    for stream in torch.cuda.Stream(), torch.cuda.default_stream():
        for arrange in (lambda x: [x]), (lambda x: x[None]), (lambda x: [efv.Descriptors(x)]):
            late = torch.zeros_like(source)
            torch.cuda.synchronize()
            with torch.cuda.stream(stream):
                torch.cuda._sleep(10**8)
                late.copy_(source)
                assert_array_equal(encoder.transform(arrange(late)), expected)


def test_rows_stream_through_a_full_gpu(torch):
    x = clustered(200000, 32)
    mixture = efv.Mixture("gaussian", 8, iterations=5, tolerance=0, device="cuda", threads=2)
    resident = mixture.fit(x).means_
    filler = torch.empty(torch.cuda.mem_get_info()[0] - 2**29, dtype=torch.uint8, device="cuda")
    streamed = mixture.fit(x).means_
    del filler
    torch.cuda.empty_cache()
    assert_allclose(streamed, resident, atol=1e-5)


def test_faults_in_tensors_are_named(torch, encoder, tmp_path):
    good = torch.tensor(clustered(100, 20), device="cuda")
    bad = good.clone()
    bad[37, 4] = np.nan
    with pytest.raises(efv.FailedInputsError, match="input 1: row 37 holds NaN in column 4"):
        encoder.transform([good, bad, good])
    with pytest.raises(efv.InputError, match="row 37 holds NaN"):
        efv.Mixture("gaussian", 2, device="cuda").fit(bad)
    with pytest.raises(efv.InputError, match="the poisson family needs"):
        efv.Mixture("poisson", 2, device="cuda").fit(good.abs())
    with pytest.raises(efv.InputError, match="have 19 dimensions, but the model takes 20"):
        encoder.transform([good[:, 1:]])
    with pytest.raises(ValueError, match="set device to cuda:0"):
        on_cpu(encoder).transform([good])
    with pytest.raises(ValueError, match="a checkpoint needs its inputs in files or host memory"):
        efv.Mixture("gaussian", 2, device="cuda", checkpoint=tmp_path).fit(good)


def test_a_forked_child_is_told_what_to_do(gpu):
    script = """
import os, efv
encoder = efv.FisherVector("gaussian", 1, device="cuda").fit([[[0.0], [1.0]]])
encoder.transform([[[0.5]]])
if os.fork() == 0:
    try:
        encoder.transform([[[0.5]]])
    except RuntimeError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
encoder.transform([[[0.5]]])
"""
    environment = {**os.environ, "PYTHONPATH": str(Path(efv.__file__).parents[1])}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert "spawn the process" in output
