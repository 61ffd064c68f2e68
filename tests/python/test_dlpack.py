"""Borrowing a tensor from a stand-in for PyTorch, which needs no GPU."""

import sys
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np

from efv._dlpack import export


def test_a_tensor_is_exported_while_its_own_gpu_is_current(monkeypatch):
    current, values = [0], np.ones((3, 2), np.float32)

    @contextmanager
    def device(index):
        current.append(index)
        yield
        current.pop()

    class Tensor:
        detach, requires_grad, device, ndim = None, False, 1, 0

        def is_floating_point(self):
            return False

        def __dlpack__(self, stream):
            if self.device != current[-1]:
                raise BufferError("the tensor is not on the current device")
            return values.__dlpack__()

    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=SimpleNamespace(device=device)))
    assert export(Tensor()).address == values.ctypes.data
    assert current == [0]
