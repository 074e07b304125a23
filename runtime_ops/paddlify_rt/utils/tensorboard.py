"""TensorBoard logging, through the tensorboardX package."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

import paddle

from paddlify_rt._core import UnsupportedError, is_tensor, to_array

from ._pytree import tree_map

try:
    import tensorboardX
except ImportError as error:
    raise ImportError("utils.tensorboard writes its event files with tensorboardX: pip install tensorboardX") from error

__all__ = ["SummaryWriter"]


def _to_numpy(value: Any) -> Any:
    if not is_tensor(value):
        return value
    value = value.detach()
    return to_array(value.float() if value.dtype == paddle.bfloat16 else value)


def _forwarded(name: str) -> Callable[..., Any]:
    """A method of tensorboardX's writer with torch's positional order, which lacks tensorboardX's own options."""
    extras = ("self", "display_name", "summary_description")
    theirs = getattr(tensorboardX.SummaryWriter, name)
    order = [parameter for parameter in inspect.signature(theirs).parameters if parameter not in extras]

    @functools.wraps(theirs, assigned=("__name__",))
    def method(self: SummaryWriter, *args: Any, **kwargs: Any) -> Any:
        if len(args) > len(order):
            raise TypeError(f"{name}() takes at most {len(order)} positional arguments, but got {len(args)}")
        return getattr(self._writer, name)(**tree_map(_to_numpy, dict(zip(order, args))), **tree_map(_to_numpy, kwargs))

    return method


class SummaryWriter:
    def __init__(
        self,
        log_dir: Any = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: int = 120,
        filename_suffix: str = "",
    ) -> None:
        self._writer = tensorboardX.SummaryWriter(
            logdir=str(log_dir) if log_dir else None,
            comment=comment,
            purge_step=purge_step,
            max_queue=max_queue,
            flush_secs=flush_secs,
            filename_suffix=filename_suffix,
        )
        self.log_dir = log_dir or self._writer.logdir

    add_audio = _forwarded("add_audio")
    add_custom_scalars = _forwarded("add_custom_scalars")
    add_embedding = _forwarded("add_embedding")
    add_figure = _forwarded("add_figure")
    add_histogram = _forwarded("add_histogram")
    add_image = _forwarded("add_image")
    add_image_with_boxes = _forwarded("add_image_with_boxes")
    add_images = _forwarded("add_images")
    add_mesh = _forwarded("add_mesh")
    add_pr_curve = _forwarded("add_pr_curve")
    add_scalar = _forwarded("add_scalar")
    add_scalars = _forwarded("add_scalars")
    add_text = _forwarded("add_text")
    add_video = _forwarded("add_video")

    def add_hparams(
        self,
        hparam_dict: dict[str, Any],
        metric_dict: dict[str, Any],
        hparam_domain_discrete: Any = None,
        run_name: str | None = None,
        global_step: int | None = None,
    ) -> None:
        if hparam_domain_discrete:
            raise UnsupportedError("add_hparams(hparam_domain_discrete=...): tensorboardX does not record domains")
        plain = tree_map(lambda value: value.item() if is_tensor(value) else value, (hparam_dict, metric_dict))
        self._writer.add_hparams(*plain, name=run_name, global_step=global_step)

    def add_graph(
        self, model: Any, input_to_model: Any = None, verbose: bool = False, use_strict_trace: bool = True
    ) -> None:
        raise UnsupportedError("SummaryWriter.add_graph draws a TorchScript trace, which Paddle cannot make")

    def get_logdir(self) -> Any:
        return self.log_dir

    def flush(self) -> None:
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()

    def __enter__(self) -> SummaryWriter:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
