"""For `--export`: what a model gives in eval mode on torch, and what its saved graph gives under Paddle Inference."""

from __future__ import annotations

import copy
import importlib
import tempfile
from pathlib import Path
from typing import Any

from .frameworks import Framework

FAILURE = "failure"


def _on_torch(torch: Any, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
    leaves = importlib.import_module("torch.utils._pytree").tree_leaves
    modes = [(each, each.training) for each in module.modules()]
    try:
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            return [leaf for leaf in leaves(module.eval()(*args, **kwargs)) if torch.is_tensor(leaf)]
    finally:
        for each, mode in modes:
            each.training = mode


def _under_inference(runtime: Any, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
    inference = importlib.import_module("paddle.inference")
    call = importlib.import_module("paddlify_rt._exporting.calls").Call(module, args, kwargs)
    archive = call.build(call.batch_axes())
    with tempfile.TemporaryDirectory() as folder:
        for name, data in archive.files.items():
            Path(folder, name).write_bytes(data)
        weights = f"{folder}/model.pdiparams" if "model.pdiparams" in archive.files else ""
        config = inference.Config(f"{folder}/model.json", weights)
        config.disable_glog_info()
        predictor = inference.create_predictor(config)
    for name in predictor.get_input_names():
        tensor = call.tensors[int(name.rpartition("_")[2])]
        predictor.get_input_handle(name).copy_from_cpu(tensor.numpy(force=True).copy())
    predictor.run()
    return [
        runtime.from_numpy(predictor.get_output_handle(name).copy_to_cpu()) for name in predictor.get_output_names()
    ]


def exported_values(
    framework: Framework, side: str, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, Any]:
    """The values of an "export" event. The model gets copies of its inputs, which it may write to."""
    api = framework.api
    map_tensors = importlib.import_module(f"{api.__name__}.utils._pytree").tree_map_only
    args, kwargs = map_tensors(api.Tensor, lambda tensor: tensor.detach().clone(), (args, copy.copy(kwargs)))
    try:
        outputs = (_on_torch if side == "torch" else _under_inference)(api, module, args, kwargs)
    except Exception as error:
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        return {FAILURE: f"{type(error).__name__}: {lines[-1] if lines else ''}"}
    return {FAILURE: None, **{f"output {at}": tensor.detach() for at, tensor in enumerate(outputs)}}
