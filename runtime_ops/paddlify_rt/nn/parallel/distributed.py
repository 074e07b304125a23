"""A module that several processes train together, each on its own share of the data."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Callable

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError
from paddlify_rt.nn.modules.module import Module
from paddlify_rt.nn.parameter import is_lazy

from .data_parallel import _call_on, _gpu_index

if TYPE_CHECKING:
    from paddlify_rt.distributed.algorithms import Join, JoinHook

__all__ = ["DistributedDataParallel"]


class DistributedDataParallel(Module):
    """Gradients are averaged when the backward pass ends.

    `dim`, `output_device` and `check_reduction` have no effect in torch either. `gradient_as_bucket_view`,
    `skip_all_reduce_unused_params`, `batched_grad_copy` and `lazy_bucket_allocation` tune torch's use of memory and
    time, and change no result.
    """

    def __init__(
        self,
        module: Any,
        device_ids: list[Any] | None = None,
        output_device: Any = None,
        dim: int = 0,
        broadcast_buffers: bool | None = None,
        init_sync: bool = True,
        process_group: Any = None,
        bucket_cap_mb: float | None = None,
        find_unused_parameters: bool = False,
        check_reduction: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
        delay_all_reduce_named_params: Any = None,
        param_to_hook_all_reduce: Any = None,
        mixed_precision: Any = None,
        device_mesh: Any = None,
        skip_all_reduce_unused_params: bool = False,
        bucket_cap_mb_list: list[float] | None = None,
        batched_grad_copy: bool = False,
        forward_sync_buffers: bool | None = None,
        lazy_bucket_allocation: bool = False,
    ) -> None:
        super().__init__()
        if any(option is not None for option in (delay_all_reduce_named_params, param_to_hook_all_reduce)):
            raise UnsupportedError("delay_all_reduce_named_params is not supported: every average waits for backward")
        if mixed_precision is not None:
            raise UnsupportedError("DistributedDataParallel's mixed_precision is not supported; use autocast")
        if process_group is not None and device_mesh is not None:
            raise RuntimeError("give process_group or device_mesh, not both")
        self.process_group = rt.distributed._group.resolve(
            process_group if device_mesh is None else device_mesh.get_group()
        )
        self.module, self.dim = module, dim
        self.parameters_to_ignore = set(getattr(module, "_ddp_params_and_buffers_to_ignore", ()))
        self._choose_devices(device_ids, output_device)
        self.find_unused_parameters, self.static_graph = find_unused_parameters, static_graph
        self.gradient_as_bucket_view = gradient_as_bucket_view
        self._starts_with_buffers = forward_sync_buffers is not None or broadcast_buffers is None or broadcast_buffers
        self.broadcast_buffers = self._starts_with_buffers if forward_sync_buffers is None else forward_sync_buffers
        self.require_backward_grad_sync = self.require_forward_param_sync = True
        caps = bucket_cap_mb_list or ([1, 25] if bucket_cap_mb is None else [bucket_cap_mb])
        self._bucket_limits = [int(cap * 2**20) for cap in caps]
        self.bucket_bytes_cap = self._bucket_limits[-1]
        self._join_config = rt.distributed.algorithms.join._JoinConfig()
        self._divides_by_all = True
        if init_sync:
            self._check_shapes()
            self._broadcast_state(0, self._starts_with_buffers)
        self._make_reducer()

    @property
    def forward_sync_buffers(self) -> bool:
        return self.broadcast_buffers

    @forward_sync_buffers.setter
    def forward_sync_buffers(self, value: bool) -> None:
        self.broadcast_buffers = value

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        synchronises = rt.is_grad_enabled() and self.require_backward_grad_sync
        if rt.is_grad_enabled():
            self.reducer.check_finished()
        counted: Any = rt.distributed.algorithms.Join.notify_join_context(self)
        if counted is not None:
            self.reducer.divisor = self.process_group.size() if self._divides_by_all else int(counted.result()[0])
        self._start_step(active=True, synchronises=synchronises)
        output = _call_on(self.device_ids or [], self.module, inputs, kwargs)
        self.require_forward_param_sync = synchronises
        if synchronises:
            self.reducer.expect_backward()
        return output

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        before, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = before

    def register_comm_hook(self, state: object, hook: Callable[..., Any]) -> None:
        if not callable(hook):
            raise TypeError("a communication hook must be callable")
        if self.reducer.hook is not None:
            raise RuntimeError("only one communication hook can be registered")
        self.reducer.hook = functools.partial(hook, state)

    def will_sync_module_buffers(self) -> bool:
        return bool(self.require_forward_param_sync and self.broadcast_buffers and self._shared_buffers())

    def join(
        self, divide_by_initial_world_size: bool = True, enable: bool = True, throw_on_early_termination: bool = False
    ) -> Join:
        return rt.distributed.algorithms.Join(
            [self], enable, throw_on_early_termination, divide_by_initial_world_size=divide_by_initial_world_size
        )

    def join_hook(self, **kwargs: Any) -> JoinHook:
        self._divides_by_all = kwargs.get("divide_by_initial_world_size", True)
        hook: Any = rt.distributed.algorithms.JoinHook()
        hook.main_hook, hook.post_hook = self._shadow_step, self._take_last_state
        return hook

    @property
    def join_device(self) -> Any:
        return self.device

    @property
    def join_process_group(self) -> Any:
        return self.process_group

    def _set_static_graph(self) -> None:
        self.static_graph = True

    @staticmethod
    def _set_params_and_buffers_to_ignore_for_model(module: Any, params_and_buffers_to_ignore: Iterable[str]) -> None:
        module._ddp_params_and_buffers_to_ignore = params_and_buffers_to_ignore

    def __getstate__(self) -> dict[str, Any]:
        if self.process_group is not rt.distributed.group.WORLD:
            raise RuntimeError("DistributedDataParallel can be pickled and copied only with the default process group")
        return {name: item for name, item in super().__getstate__().items() if name not in ("process_group", "reducer")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.process_group = rt.distributed._group.resolve(None)
        self._make_reducer()

    def _shared(self, named: Iterable[tuple[str, Tensor]]) -> dict[str, Tensor]:
        return {name: tensor for name, tensor in named if name not in self.parameters_to_ignore}

    def _shared_buffers(self) -> list[Tensor]:
        return list(self._shared(self.module.named_buffers()).values())

    def _trained(self) -> dict[str, Tensor]:
        return {name: each for name, each in self._shared(self.module.named_parameters()).items() if each.requires_grad}

    def _choose_devices(self, device_ids: list[Any] | None, output_device: Any) -> None:
        if any(is_lazy(parameter) for parameter in self.module.parameters()):
            raise RuntimeError("run a forward pass to initialise the lazy modules before wrapping them")
        devices = [parameter.device for parameter in self._trained().values()]
        if not devices:
            raise RuntimeError("DistributedDataParallel needs a module with a parameter that requires grad")
        self.device, self.device_type = devices[0], devices[0].type
        self.device_ids = self.output_device = None
        if device_ids and len(device_ids) == 1 and self.device_type != "cpu":
            self.device_ids = [_gpu_index(device_ids[0])]
            self.output_device = _gpu_index(device_ids[0] if output_device is None else output_device)
        elif device_ids or output_device:
            raise ValueError(f"device_ids and output_device name the one GPU of a module, but it is on {self.device}")

    def _make_reducer(self) -> None:
        # Imported here, because every program imports this module and few use it.
        from ._reducer import Reducer

        self.reducer = Reducer(self._trained(), self.process_group, self._bucket_limits)

    def _check_shapes(self) -> None:
        everyones: list[Any] = [None] * self.process_group.size()
        own = [tuple(parameter.shape) for parameter in self._trained().values()]
        rt.distributed.all_gather_object(everyones, own, self.process_group)
        for rank, shapes in enumerate(everyones):
            if shapes != everyones[0]:
                raise RuntimeError(f"the parameters of rank {rank} have shapes {shapes}, but rank 0's {everyones[0]}")

    def _broadcast_state(self, source: int, with_buffers: bool) -> None:
        parameters = self._shared(self.module.named_parameters()).values()
        buffers = self._shared_buffers() if with_buffers else []
        rt.distributed._buckets.broadcast_all([*parameters, *buffers], self.process_group, source)

    def _highest(self, value: int) -> int:
        highest = rt.tensor(value, device="cpu")
        rt.distributed.all_reduce(highest, rt.distributed.ReduceOp.MAX, self.process_group)
        return int(highest)

    def _start_step(self, active: bool, synchronises: bool) -> bool:
        """The collectives before a forward pass. Returns whether any rank will average gradients after it."""
        joining = self._join_config.enable
        self.reducer.allows_unused = self.find_unused_parameters or self.static_graph
        if self.will_sync_module_buffers():
            source = self._highest(self.process_group.rank() if active else -1) if joining else 0
            rt.distributed._buckets.broadcast_all(self._shared_buffers(), self.process_group, source)
        return bool(self._highest(int(synchronises))) if joining else synchronises

    def _shadow_step(self) -> None:
        self.require_forward_param_sync = self._start_step(active=False, synchronises=False)
        if self.require_forward_param_sync:
            self.reducer.shadow_backward()

    def _take_last_state(self, is_last_joiner: bool) -> None:
        source = self._highest(self.process_group.rank() if is_last_joiner else -1)
        self._broadcast_state(source, self.broadcast_buffers)
