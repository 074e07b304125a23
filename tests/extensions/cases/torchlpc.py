import torch
import torchlpc

from support import grads, rand


def case_filters():
    yield "compiled", lambda: torchlpc.EXTENSION_LOADED or 1 / 0
    for dtype in (torch.float32, torch.float64, torch.complex64, torch.complex128):
        for order in (1, 3):
            shapes = (4, 50), (4, 50, order), (4, order)
            x, a, start = (rand(*shape).to(dtype) * (0.2 + 0.1j if dtype.is_complex else 0.2) for shape in shapes)
            yield f"{dtype} {order}", lambda: grads(lambda *given: torchlpc.sample_wise_lpc(*given, True), x, a, start)
            yield "from rest", lambda: grads(torchlpc.sample_wise_lpc, x, a)
