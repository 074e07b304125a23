"""The smallest model of each architecture file of timm: a training pass, and the exported model."""

import timm
import torch

from digests import export_digests, output_and_gradients, unsettle
from support import rand

# Larger models of a file are told by their names, which spares building over a thousand.
LARGE = ("large", "huge", "giant", "gigantic", "so400m", "so150m", "enormous", "xl", "7b", "base", "152", "200")


def _parameters(name):
    with torch.device("meta"):
        return sum(parameter.numel() for parameter in timm.create_model(name, num_classes=10).parameters())


def _input_size(name):
    """The smallest of a few sizes that the model takes."""
    with torch.device("meta"):
        model = timm.create_model(name, num_classes=10).eval()
    config = model.pretrained_cfg
    usual = list(config.get("input_size", (3, 224, 224)))
    if config.get("fixed_input_size"):
        return usual
    size = list(config.get("min_input_size") or (usual[0], 96, 96))
    try:
        with torch.no_grad():
            timm.create_model(name, num_classes=10).eval()(torch.zeros(1, *size))
    except (AssertionError, RuntimeError, ValueError):
        return usual
    return size


def plan():
    cases = {}
    for file in sorted(timm.list_modules()):
        names = timm.list_models(module=file)
        name = min([name for name in names if not any(word in name for word in LARGE)] or names, key=_parameters)
        cases[file] = {"name": name, "size": _input_size(name)}
    return cases


def run(name, size, dtype="float32"):
    torch.set_default_dtype(getattr(torch, dtype))
    model = unsettle(timm.create_model(name, num_classes=10)).to(getattr(torch, dtype))
    images = rand(3, *size, dtype=getattr(torch, dtype))
    if dtype == "float32":
        yield "export", lambda: export_digests(model, images)
    yield from output_and_gradients(model, lambda model: model.train()(images[:2]))
