"""One side of profile_models.py: torch code, run as it is and converted. Usage: profiled_steps.py THREADS MODEL...

Prints a line of JSON for each model. An operation's time comes from running each of its calls again alone, because
the two frameworks' own profilers do not divide a backward pass in the same way.
"""

from __future__ import annotations

import collections
import json
import statistics
import sys
import time
from typing import Any, Callable

import timm
import torch
import torch.nn.functional as F
from torchvision import models, ops

Training = tuple[Any, Any, Callable[[], Any]]  # The model, its optimizer, and a function that gives a loss.
Recorded = tuple[str, Callable[..., Any], list[Any], dict[str, Any]]

STEPS, REPEATS = 3, 2
FUNCTIONS = {
    F: "adaptive_avg_pool2d cross_entropy dropout interpolate layer_norm linear max_pool2d "
    "scaled_dot_product_attention",
    ops.poolers: "roi_align",
    ops.boxes: "nms",
}


def sgd(model: Any) -> Any:
    return torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9, weight_decay=1e-4)


def adamw(model: Any) -> Any:
    return torch.optim.AdamW(model.parameters(), lr=1e-4)


def classifier(model: Any, optimizer: Callable[[Any], Any], batch: int, side: int) -> Training:
    images, labels = torch.randn(batch, 3, side, side), torch.randint(1000, (batch,))
    return model, optimizer(model), lambda: F.cross_entropy(model(images), labels)


def segmenter() -> Training:
    model = models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None)
    images, labels = torch.randn(2, 3, 256, 256), torch.randint(21, (2, 256, 256))
    return model, sgd(model), lambda: F.cross_entropy(model(images)["out"], labels)


def detector() -> Training:
    model = models.detection.fasterrcnn_mobilenet_v3_large_320_fpn(weights_backbone=None, box_batch_size_per_image=64)
    images = list(torch.rand(2, 3, 320, 320))
    target = {"boxes": torch.tensor([[20.0, 30, 200, 220], [150, 100, 300, 280]]), "labels": torch.tensor([1, 2])}
    return model, sgd(model), lambda: sum(model(images, [target, target]).values())


MODELS: dict[str, Callable[[], Training]] = {
    "resnet18": lambda: classifier(models.resnet18(), sgd, 8, 112),
    "mobilenet_v3_small": lambda: classifier(models.mobilenet_v3_small(), sgd, 8, 160),
    "efficientnet_b0": lambda: classifier(models.efficientnet_b0(), adamw, 4, 128),
    "resnet26_gn": lambda: classifier(timm.create_model("resnet26", norm_layer="groupnorm"), sgd, 4, 112),
    "vit_tiny": lambda: classifier(timm.create_model("vit_tiny_patch16_224"), adamw, 4, 224),
    "lraspp": segmenter,
    "faster_rcnn": detector,
}


def each_call(model: Any, loss: Callable[[], Any]) -> list[Recorded]:
    """The outermost calls of modules without children, and of `FUNCTIONS`, in one forward pass."""
    calls: list[Recorded] = []
    inside = False

    def recording(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            nonlocal inside
            if inside:
                return function(*args, **kwargs)
            calls.append((name, function, [leaf_copy(value) for value in args], kwargs))
            inside = True
            result = function(*args, **kwargs)
            inside = False
            return result

        return call

    places = [(owner, name, name) for owner, names in FUNCTIONS.items() for name in names.split()]
    for module in model.modules():
        kind = type(module).__name__
        if not list(module.children()) and kind not in ("Identity", "MultiScaleRoIAlign", "GeneralizedRCNNTransform"):
            places.append((module, "forward", kind + " (grouped)" * (getattr(module, "groups", 1) > 1)))
    originals = [getattr(owner, attribute) for owner, attribute, _ in places]
    for (owner, attribute, name), function in zip(places, originals):
        setattr(owner, attribute, recording(name, function))
    loss()
    for (owner, attribute, _), function in zip(places, originals):
        setattr(owner, attribute, function)
    return calls


def leaf_copy(value: Any) -> Any:
    return value.detach().clone().requires_grad_(value.requires_grad) if torch.is_tensor(value) else value


def time_alone(call: Recorded, clock: Callable[[], float]) -> list[float]:
    """Seconds forward and backward."""
    _, function, leaves, kwargs = call
    owner: Any = getattr(function, "__self__", None)
    for value in (*leaves, *(owner.parameters() if hasattr(owner, "parameters") else ())):
        if torch.is_tensor(value):
            value.grad = None
    works_in_place = getattr(owner, "inplace", False)
    args = [value.clone() for value in leaves] if works_in_place else leaves
    start = clock()
    output = function(*args, **kwargs)
    forward = clock() - start
    if not (torch.is_tensor(output) and output.requires_grad):
        return [forward, 0.0]
    gradient = torch.ones_like(output)
    start = clock()
    output.backward(gradient)
    return [forward, clock() - start]


def time_step(optimizer: Any, loss: Callable[[], Any], clock: Callable[[], float]) -> list[float]:
    """Seconds forward, backward and in the optimizer."""
    marks = [clock()]
    optimizer.zero_grad()
    value = loss()
    marks.append(clock())
    value.backward()
    marks.append(clock())
    optimizer.step()
    marks.append(clock())
    return [after - before for before, after in zip(marks, marks[1:])]


def profile(name: str, clock: Callable[[], float]) -> dict[str, Any]:
    torch.manual_seed(0)
    model, optimizer, loss = MODELS[name]()
    steps = [time_step(optimizer, loss, clock) for _ in range(1 + STEPS)][1:]
    forward, backward, update = map(statistics.median, zip(*steps))
    operations: dict[str, list[float]] = collections.defaultdict(lambda: [0.0, 0.0])
    for call in each_call(model, loss):
        for phase, times in enumerate(zip(*(time_alone(call, clock) for _ in range(REPEATS)))):
            operations[call[0]][phase] += min(times)
    operations[type(optimizer).__name__] = [0.0, update]
    return {"model": name, "step": [forward, backward + update], "operations": operations}


def main(threads: str, *names: str) -> None:
    torch.set_num_threads(int(threads))
    # On one thread, the process's own time leaves out whatever else the machine is doing.
    clock = time.process_time if threads == "1" else time.perf_counter
    for name in names or MODELS:
        if name not in MODELS:
            sys.exit(f"there is no model {name!r}; choose from {', '.join(MODELS)}")
        print(json.dumps(profile(name, clock)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
