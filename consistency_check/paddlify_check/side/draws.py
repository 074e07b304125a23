"""Records torch's random draws, and replays those that the runtime's stream cannot match.

A draw is replayed only where both sides make the same call from the same generator state. So a changed bound, a
changed probability or an extra draw still shows as a difference.
"""

from __future__ import annotations

import functools
import importlib
import math
import zlib
from collections import Counter
from pathlib import Path
from typing import Any, Callable

import numpy as np

from ..compare.alignment import Alignment
from ..compare.values import compare_values
from ..recording.events import Event
from ..recording.folder import Recording
from ..recording.snapshots import Snapshot, of_array
from .patching import wrap
from .session import Session

_FACTORIES = ("rand", "randn", "randint", "randperm", "rand_like", "randn_like", "randint_like")
_FILLS = ("uniform_", "normal_", "bernoulli_", "random_", "exponential_", "geometric_", "log_normal_", "cauchy_")
# These take their parameters from tensors.
_SAMPLERS = ("normal", "bernoulli", "multinomial", "poisson")
_DROPOUTS = ("dropout", "alpha_dropout", "dropout1d", "dropout2d", "dropout3d", "feature_alpha_dropout")
# torch may hand the first two to MKL, and rounding can tip the third into another category.
_NEVER_SURE = ("bernoulli", "bernoulli_", "multinomial")
# The twister's own part of a generator's state. A cached normal follows, which may differ in its last bit.
_TWISTER_BYTES = 5016


class _Draws:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._framework = session.framework
        self._api = session.framework.api
        self._drawing = False
        self._step = -1
        self._counts: Counter[str] = Counter()

    def install(self) -> None:
        for name in (*_FACTORIES, *_SAMPLERS):
            wrap(self._api, name, functools.partial(self._around_draw, name))
        for name in (*_FILLS, "bernoulli", "multinomial"):
            around = functools.partial(self._around_draw, name)
            wrap(self._framework.tensor_types[0], name, around, self._framework.reads_callers)

    def _state(self, generator: Any) -> np.ndarray:
        return self._framework.snapshot(generator.get_state()).cells  # type: ignore[union-attr]

    def _generator(self, kwargs: dict[str, Any]) -> Any:
        generator = kwargs.get("generator")
        return generator if generator is not None and generator.device.type == "cpu" else self._api.default_generator

    def _key(self, call: str, state: np.ndarray) -> str:
        if self._step != self._session.run.steps:
            self._step, self._counts = self._session.run.steps, Counter()
        key = f"{call} {zlib.crc32(state[:_TWISTER_BYTES].tobytes()):08x}"
        # A checkpoint's second forward pass draws what its first did.
        self._counts[key] += not self._session.in_backward
        return f"{key} {self._counts[key]}"

    def _is_unsure(self, name: str, tensors: list[Any]) -> bool:
        return name in _NEVER_SURE or any(each.device.type != "cpu" or not each.is_contiguous() for each in tensors)

    def _around_draw(self, name: str, original: Callable[..., Any], args: tuple[Any, ...], kwargs: Any) -> Any:
        if self._drawing or not self._session.attentive:
            return original(*args, **kwargs)
        with self._session.working():
            generator, given = self._generator(kwargs), [*args, *kwargs.values()]
            before = self._state(generator)
            tensors = [each for each in given if self._framework.is_tensor(each)]
        self._drawing = True
        try:
            result = original(*args, **kwargs)
        finally:
            self._drawing = False
        with self._session.working():
            if isinstance(drawn := self._framework.snapshot(result), Snapshot):
                numbers = sorted(f"{each:.6g}" for each in given if type(each) in (int, float))
                key = self._key(f"{name} {drawn.dtype} {list(drawn.shape)} {numbers}", before)
                parameters = tensors if name in _SAMPLERS else tensors[1:]
                values = {str(at): self._framework.snapshot(each) for at, each in enumerate(parameters)}
                unsure = self._is_unsure(name, [*tensors, result])
                self._drawn(key, result, {**values, "result": drawn}, generator, unsure)
        return result

    def _drawn(self, key: str, result: Any, values: dict[str, Any], generator: Any, unsure: bool) -> None:
        raise NotImplementedError

    def _mask_key(self, keep: float, shape: Any, by_channel: bool) -> str:
        return self._key(f"dropout {keep:.9g} {list(shape)} {by_channel}", self._state(self._api.default_generator))


class DrawRecorder(_Draws):
    def install(self) -> None:
        super().install()
        for name in _DROPOUTS:
            wrap(self._framework.functional, name, functools.partial(self._around_dropout, name))

    def _drawn(self, key: str, result: Any, values: dict[str, Any], generator: Any, unsure: bool) -> None:
        session, stream = self._session, self._session.streams["draws"]
        if session.in_backward:
            return
        size = sum(value.cells.nbytes for value in values.values() if isinstance(value, Snapshot))
        # The others are wanted only if Paddle runs on a GPU, and must not crowd these out.
        if stream.written + size <= session.plan.budget / (4 if unsure else 16):
            values["state"] = of_array(self._state(generator))
            stream.write(Event("draw", "", key, session.run.steps, None, True, values, {"unsure": unsure}))
        else:
            session.run.unreplayed += unsure

    def _around_dropout(self, name: str, original: Callable[..., Any], args: tuple[Any, ...], kwargs: Any) -> Any:
        given = {"p": 0.5, "training": "alpha" not in name, **dict(zip(("input", "p", "training"), args)), **kwargs}
        x, p = given.get("input", ()), given["p"]
        draws = self._session.listening and given["training"] and type(p) is float and 0 < p < 1
        if not draws or not self._framework.is_tensor(x):
            return original(*args, **kwargs)
        # The output hides the mask wherever the input is zero, so the same mask is drawn again over ones.
        devices = [x.device] if x.is_cuda else []
        with self._session.working():
            key = self._mask_key(1 - p, x.shape, name not in ("dropout", "alpha_dropout"))
            with self._api.random.fork_rng(devices):
                try:
                    kept = original(self._api.ones_like(x), p, True) > 0
                    bits = np.packbits(self._framework.snapshot(kept).cells)  # type: ignore[union-attr]
                    self._drawn(key, None, {"result": of_array(bits)}, self._api.default_generator, True)
                except (RuntimeError, ValueError, TypeError, AttributeError):
                    pass  # The real call will fail too, or this is no dense tensor.
        return original(*args, **kwargs)


class DrawReplayer(_Draws):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._stream = Alignment(Recording(Path(session.plan.references[0])).read("draws"))
        self._loaded_step = -1
        self._recorded: dict[str, Event] = {}

    def install(self) -> None:
        super().install()
        wrap(importlib.import_module("paddlify_rt.nn.functional._dropout"), "_keep_mask", self._around_mask)

    def _find(self, key: str) -> Event | None:
        step = self._session.run.steps
        if self._loaded_step != step:
            self._loaded_step, self._recorded = step, {}
            self._stream.skip_to_step(step)
            while (event := self._stream.peek()) is not None and event.step == step:
                self._recorded[event.key] = self._stream.pop()
        return self._recorded.get(key)

    def _replayed(self, recorded: Event, generator: Any) -> None:
        generator.set_state(self._api.from_numpy(np.array(recorded.values["state"].cells)))
        if not self._session.in_backward:
            place, counts = self._session.project.place(self._session.project.site()), self._session.run.replayed
            counts[place] = counts.get(place, 0) + 1

    def _drawn(self, key: str, result: Any, values: dict[str, Any], generator: Any, unsure: bool) -> None:
        recorded = self._find(key)
        if recorded is None or not (unsure or recorded.details.get("unsure")):
            return
        tolerances = self._session.plan.tolerances
        outcomes = {label: compare_values(recorded.values.get(label), values[label], tolerances) for label in values}
        if [label for label, outcome in outcomes.items() if outcome is None or outcome.difference] == ["result"]:
            self._framework.overwrite(result, recorded.values["result"])  # type: ignore[attr-defined]
            self._replayed(recorded, generator)

    def _around_mask(self, original: Callable[..., Any], args: tuple[Any, ...], kwargs: Any) -> Any:
        x, keep, varying_axes = args
        if not self._session.attentive or not self._framework.is_tensor(x):
            return original(*args, **kwargs)
        with self._session.working():
            recorded = self._find(self._mask_key(keep, x.shape, varying_axes is not None))
            mask = original(*args, **kwargs)
            if recorded is None:
                return mask
            shape = tuple(x.shape)
            kept = np.unpackbits(recorded.values["result"].cells, count=math.prod(shape)).reshape(shape)
            own = self._framework.snapshot(mask)
            if isinstance(own, Snapshot) and (own.cells.reshape(own.shape) == kept).all():
                return mask
            self._replayed(recorded, self._api.default_generator)
            return self._framework.tensor_like(kept, x)
