"""Arguments that real programs pass and torch's samples miss: ignored labels, ties, padding, masks and infinities."""

from dataclasses import replace

import torch

from conformance.generate import variations
from conformance.generate.calls import Call

INF = float("inf")


def _table(dtype):
    def leaf(values):
        return torch.as_tensor(values).to(dtype).requires_grad_()

    def normal(*shape):
        return leaf(torch.randn(shape))

    def call(*args, **kwargs):
        return args, kwargs

    labels, ignored = torch.tensor([1, -100, 3, 0]), torch.tensor([-100] * 4)
    weight = torch.rand(5).to(dtype)
    ties, gaps = leaf([[1, 3, 3, 0], [2, 2, 2, 2], [0, -1, -1, 0]]), leaf([[1, float("nan"), 3], [-INF, 0, INF]])
    masked, whole = leaf([[0, -INF, 1], [-INF, -INF, -INF]]), torch.tensor([[-7, 7, 0], [2**40 + 1, -3, 5]])
    image, tokens = normal(2, 4, 7, 6), torch.tensor([[0, 2, 2], [1, 0, 3]])
    classification = [
        call(normal(4, 5), target, weight=each, reduction=reduction)
        for target in (labels, ignored)
        for each in (None, weight)
        for reduction in ("mean", "sum", "none")
    ] + [call(normal(2, 5, 3), tokens, ignore_index=2)]
    extremes = [call(each, *dim) for each in (ties, gaps) for dim in ((), (0,), (1,))]
    along = [call(each, dim) for each in (ties, gaps, masked) for dim in (0, 1)]
    pooling = [call(leaf(image.round()), 3, 2, 1, ceil_mode=True), call(image, (2, 3), padding=(1, 0))]
    divisions = [call(whole, -2), call(whole, torch.tensor([2, -3, 4])), call(ties, -2), call(whole, 2.5)]
    return {
        "nn.functional.cross_entropy": [
            *classification,
            call(normal(4, 5), labels, label_smoothing=0.1),
            call(normal(4, 5), labels, weight, label_smoothing=0.2),
            call(normal(4, 5), leaf(torch.rand(4, 5).softmax(1)), weight, label_smoothing=0.1),
        ],
        "nn.functional.nll_loss": classification,
        "nn.functional.binary_cross_entropy": [call(leaf([0, 1, 0.5, 1]), torch.tensor([0, 0, 1, 1]).to(dtype))],
        "nn.functional.binary_cross_entropy_with_logits": [
            call(leaf([-200, 200, 0]), leaf([1, 0, 0.3]), pos_weight=weight[:3])
        ],
        "nn.functional.kl_div": [call(normal(2, 2), leaf([[0, 1], [0.5, 0.5]]).detach(), reduction="batchmean")],
        "nn.functional.embedding": [call(tokens, normal(4, 3), padding_idx=index) for index in (0, -2)],
        "nn.functional.conv2d": [
            call(image, normal(6, 2, 4, 2), normal(6), padding=padding, dilation=(1, 2), groups=2)
            for padding in ("same", "valid", (2, 0))
        ],
        "nn.functional.conv_transpose2d": [call(image, normal(4, 3, 3, 3), None, 2, 1, output_padding=(1, 0))],
        "nn.functional.max_pool2d": [*pooling, call(leaf(image.round()), 2, dilation=2, return_indices=True)],
        "nn.functional.avg_pool2d": [*pooling, call(image, 3, 2, 1, True, False), call(image, 2, divisor_override=3)],
        "nn.functional.pad": [
            *(call(image, (2, 0, 1, 3), mode) for mode in ("reflect", "replicate", "circular")),
            call(image, (-1, 2, 0, -2, 1, 0), value=-INF),
        ],
        "nn.functional.scaled_dot_product_attention": [
            call(normal(1, 2, 2, 4), normal(1, 2, 3, 4), normal(1, 2, 3, 4), mask)
            for mask in (masked.detach(), masked.detach().isfinite())
        ],
        "nn.functional.normalize": [call(leaf([[0, 0], [3, 4]]))],
        "nn.functional.cosine_similarity": [call(leaf([[0, 0], [3, 4]]), normal(2, 2))],
        "clamp": [call(ties, 0, 2), call(gaps, min=0), call(ties, 2, 1), call(whole, 0.5)],
        "where": [call(ties > 1, ties, -INF), call(ties > 1, 1, 0.5)],
        "sort": [call(each, stable=True, descending=down) for each in (ties, gaps) for down in (False, True)],
        "round": [call(leaf([0.5, 1.5, 2.5, -0.5, -2.5]))],
        "pow": [call(ties, 0), call(ties, ties), call(2, whole % 5), call(whole % 5, 0.5)],
        **dict.fromkeys(("max", "min", "amax", "amin", "argmax", "argmin", "median", "nanmedian", "prod"), extremes),
        **dict.fromkeys(("softmax", "log_softmax", "logsumexp", "cummax", "cummin", "cumprod", "cumsum"), along),
        **dict.fromkeys(("maximum", "minimum", "fmax", "fmin"), (call(ties, leaf(ties.flip(0))), call(gaps, masked))),
        **dict.fromkeys(("remainder", "fmod", "floor_divide", "true_divide"), divisions),
    }


def trials(name):
    for dtype in ("float32", "float64"):
        torch.manual_seed(0)
        for args, kwargs in _table(getattr(torch, dtype)).get(name, ()):
            trial = replace(Call(f"torch.{name}", args, kwargs).trial(dtype), variation="extra")
            yield trial
            yield from variations.frozen(trial)
