"""Times efv on a GPU beside PyTorch. Usage: PYTHONPATH=python python -m bench.gpu --help

PyTorch gets the best of its
formulations, eager and compiled, and for EM the squares of the rows for free. Its TF32 mode is
listed apart, since it is less accurate.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from typing import Any

import torch
from torch import Tensor

import efv

SETS, ROWS = 100, 10_000
Parameters = tuple[Tensor, Tensor, Tensor]  # weights, means and variances


def milliseconds(call: Callable[[], object], repeats: int = 15) -> float:
    """The median wall time, after a warm-up."""
    times = []
    for _ in range(2 + repeats):
        torch.cuda.synchronize()
        start = time.perf_counter()
        call()
        torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[2:])


def report(case: str, who: str, time_ms: float, note: str = "") -> None:
    print(f"{case:28} {who:46} {time_ms:9.2f} ms  {note}", flush=True)


def draw(dimension: int, components: int) -> Tensor:
    """Sets from a mixture whose components overlap, so that posteriors are not all 0 or 1."""
    torch.manual_seed(0)
    means = torch.randn(components, dimension, device="cuda") * 4 / dimension**0.5
    x = torch.randn(SETS, ROWS, dimension, device="cuda")
    return x.add_(means[torch.randint(components, (SETS, ROWS), device="cuda")])


def sums(x: Tensor, squares: Tensor | None, parameters: Parameters) -> tuple[Tensor, ...]:
    """The statistics of each set of x, which is sets x rows x D."""
    weights, means, variances = parameters
    squares = x * x if squares is None else squares
    bias = weights.log() - 0.5 * (means * means / variances + variances.log()).sum(1)
    logits = torch.addmm(bias, x.flatten(0, 1), (means / variances).T)
    logits.addmm_(squares.flatten(0, 1), (-0.5 / variances).T)
    shares = logits.softmax(1).view(*x.shape[:2], -1).mT
    return shares.sum(2, keepdim=True), shares @ x, shares @ squares


def em_step(x: Tensor, squares: Tensor | None, parameters: Parameters) -> Parameters:
    s0, s1, s2 = (part.sum(0) for part in sums(x, squares, parameters))
    means = s1 / s0
    return s0[:, 0] / s0.sum(), means, (s2 / s0 - means * means).clamp_min(1e-3)


def encode(x: Tensor, squares: Tensor | None, parameters: Parameters) -> Tensor:
    """Fisher vectors in efv's layout, without the cardinality term."""
    s0, s1, s2 = sums(x, squares, parameters)
    weights, means, variances = parameters
    first = (s1 - s0 * means) / variances.sqrt()
    second = ((s2 - 2 * means * s1 + s0 * means * means) / variances - s0) / 2**0.5
    blocks = torch.cat([first, second], 2) / weights.sqrt()[:, None]
    head = (s0[..., 0] - x.shape[1] * weights) / weights.sqrt()
    terms = torch.cat([head, blocks.flatten(1)], 1)
    return torch.nn.functional.normalize(terms.sign() * terms.abs().sqrt())


@contextmanager
def precision(name: str) -> Iterator[None]:
    torch.set_float32_matmul_precision(name)
    yield
    torch.set_float32_matmul_precision("highest")


def time_pytorch(
    case: str,
    function: Callable[..., Any],
    forms: dict[str, tuple[Tensor, Tensor | None]],
    parameters: Parameters,
    note: Callable[[Any], str] = lambda _: "",
) -> None:
    torch.compiler.reset()
    ways = {"eager": function, "compiled": torch.compile(function, dynamic=False)}
    modes = {"float32": "highest", "TF32": "high"}
    for mode, way in product(modes, ways):
        with precision(modes[mode]):
            calls = {name: partial(ways[way], *form, parameters) for name, form in forms.items()}
            best, name = min((milliseconds(call), name) for name, call in calls.items())
            report(case, f"PyTorch {mode} {way}, {name}", best, note(calls[name]()))


def fit(x: Any, components: int, iterations: int, device: str = "cuda") -> efv.Mixture:
    mixture = efv.Mixture("gaussian", components, iterations=iterations, tolerance=0, device=device)
    return mixture.fit(x)


def iteration_time(x: Any, components: int, iterations: int, device: str = "cuda") -> float:
    """Of a whole iteration, M-step included: the difference between a long fit and a short one."""
    short, long = (
        milliseconds(partial(fit, x, components, count, device), 1) for count in (1, 1 + iterations)
    )
    return (long - short) / iterations


def parameters_of(mixture: efv.Mixture, dtype: torch.dtype) -> Parameters:
    arrays = (mixture.weights_, mixture.means_, mixture.covariances_)
    weights, means, variances = (torch.tensor(a, dtype=dtype, device="cuda") for a in arrays)
    return weights, means, variances


def time_em(case: str, x: Tensor, mixture: efv.Mixture, peers: bool) -> None:
    rows = x.flatten(0, 1)
    iterations = max(10, 2**23 // mixture.means_.size)
    report(case, "efv", iteration_time(rows, mixture.n_components_, iterations))
    if peers:
        report(case, "reading the rows once", milliseconds(rows.sum))
        forms = {"one product": (rows[None], rows[None] ** 2), "in chunks": (x, x * x)}
        time_pytorch(case, em_step, forms, parameters_of(mixture, torch.float32))


def time_encoding(case: str, x: Tensor, mixture: efv.Mixture, peers: bool) -> None:
    encoder = encoder_of(mixture, "cuda")
    exact = parameters_of(mixture, torch.float64)
    truth = torch.cat([encode(part.double(), None, exact) for part in x.split(10)])

    def error(vectors: Any) -> str:
        return f"error {(torch.as_tensor(vectors, device='cuda') - truth).norm(dim=1).max():.1e}"

    for name, sets in ("one tensor", x), ("a list of tensors", list(x)):
        call = partial(encoder.transform, sets)
        report(case, f"efv, {name}, to the host", milliseconds(call, 31), error(call()))
    if peers:
        forms = {"left on the GPU": (x, None)}
        time_pytorch(case, encode, forms, parameters_of(mixture, torch.float32), error)
        report(case, "PyTorch moving vectors to the host", milliseconds(truth.float().cpu))


def encoder_of(mixture: efv.Mixture, device: str) -> efv.FisherVector:
    arrays = {name: mixture.parameters_[name] for name in ("weights", "mean", "var")}
    return efv.FisherVector.from_arrays(arrays, device=device, cardinality=False)


@contextmanager
def crowded_gpu() -> Iterator[None]:
    """Leaves room to work in, but none to keep rows in."""
    torch.cuda.empty_cache()
    filler = torch.empty(torch.cuda.mem_get_info()[0] - 2**30, dtype=torch.uint8, device="cuda")
    yield
    del filler
    torch.cuda.empty_cache()


def time_transfers(case: str, x: Tensor, mixture: efv.Mixture, peers: bool) -> None:
    host, components = x.cpu().numpy(), mixture.n_components_
    rows = host.reshape(-1, host.shape[2])
    for device in ("cuda", "cpu")[: 1 + peers]:
        call = partial(encoder_of(mixture, device).transform, host)
        report(case, f"efv {device}, encoding", milliseconds(call, 3))
    whole_fit = partial(fit, rows, components, 50)
    report(case, "efv cuda, a whole fit of 50 iterations", milliseconds(whole_fit, 3))
    with crowded_gpu():
        report(case, "efv cuda, an iteration, streamed", iteration_time(rows, components, 10))
    if peers:
        report(case, "efv cpu, an iteration", iteration_time(rows, components, 10, "cpu"))
        report(case, "PyTorch moving rows to the GPU", milliseconds(torch.from_numpy(host).cuda, 3))


PARTS = {"em": time_em, "encode": time_encoding, "transfers": time_transfers}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--shapes", nargs="+", metavar="DxK", default=["64x256", "1024x16"])
    parser.add_argument("--alone", action="store_true", help="leave out PyTorch and the CPU")
    options = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    for shape in options.shapes:
        dimension, components = map(int, shape.split("x"))
        x = draw(dimension, components)
        mixture = fit(x.flatten(0, 1), components, 10)
        for part in options.parts:
            PARTS[part](f"{part} D={dimension} K={components}", x, mixture, not options.alone)


if __name__ == "__main__":
    main()
