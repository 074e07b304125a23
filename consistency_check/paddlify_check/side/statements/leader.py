"""torch's end of a rerun: writes what every statement gives, and says which values the follower should take over."""

from __future__ import annotations

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Collection, Hashable
from typing import Any

from ...compare.events import GRADIENT
from ...recording.events import Event, EventWriter, encode_plain
from ...recording.snapshots import Snapshot, sample
from ...sources.statements import Statement
from ..objects import Notes, flatten, members
from ..session import Session
from . import watches
from .peer import RETURNED, Peer
from .probes import probe
from .tracer import Activation

# What a statement only reads has been sent before. A sample shows whether the follower's copy was overwritten.
_SAMPLED_CELLS = 256
# How often in a step a statement that involves no tensor is still looked at.
_PLAIN_RUNS = 20


def _is_under(label: str, chains: Collection[str]) -> bool:
    return any(label == chain or (label.startswith(chain) and label[len(chain)] in "[.") for chain in chains)


class Leader(Peer):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        trace = session.plan.trace
        assert trace is not None
        self._stream = EventWriter(trace) if isinstance(trace, int) else EventWriter.create(trace)
        self._sent: Notes[Hashable] = Notes()
        self._with_tensors: set[Statement] = set()
        self._plain_runs: Counter[Statement | None] = Counter()
        self._step = 0

    def _is_new(self, tensor: Any) -> bool:
        return self._sent.get(tensor) != self.framework.stamp(tensor)

    def _send(self, event: Event, whole: Collection[str], adopt: Collection[str]) -> None:
        """Tensors that are new or in `whole` go whole."""
        values = dict(event.values)
        for label, tensor in self.tensors_in(event.values).items():
            value = values[label] = self.framework.snapshot(tensor)
            if not isinstance(value, Snapshot):
                continue
            if watches.HELD not in label and (label in whole or self._is_new(tensor)):
                self._sent.set(tensor, self.framework.stamp(tensor))
            else:
                values[label] = sample(value, _SAMPLED_CELLS, event.step, bounded=False)
        details = {**event.details, "adopt": list(adopt)}
        if adopt and (around := self.tracer.caller_values(event.kind)):
            details["around"] = encode_plain(list(map(list, around.items())))
        self._write(dataclasses.replace(event, values=values, details=details))

    def _write(self, event: Event) -> None:
        budget, size = self.session.plan.trace_budget, sum(each.cells.nbytes for each in event.snapshots())
        try:
            if budget and self._stream.written + size + 300 * len(event.values) + 2000 > budget:
                self.finish("cut")
            elif self.open:
                self._stream.write(event)
        except BrokenPipeError:
            self.close()

    def observe(self, event: Event, owner: Any) -> None:
        super().observe(event, owner)
        if not self.open and self.session.run.steps > self.session.plan.needed_step:
            self.session.stop("stopped")

    def exchange(self, event: Event, owner: Any, own_labels: list[str]) -> None:
        tensors = self.tensors_in({label: event.values[label] for label in own_labels})
        # Buffers and hand-updated parameters are never taken over, so that a small bias adds up until it shows.
        if event.kind == "call":
            adopt = [label for label, tensor in tensors.items() if self._is_new(tensor)]
        elif event.kind == "step":
            adopt = [label for label, tensor in tensors.items() if tensor.requires_grad]
        elif event.kind in ("return", "loss", "state"):
            adopt = list(tensors)
        else:
            adopt = [label for label in tensors if label.endswith(GRADIENT) and event.kind != "end"]
        whole = own_labels if event.kind in ("end", "step", "gradients") else adopt
        if event.kind == "before step":
            whole = adopt = [label for label in adopt if self._is_new(tensors[label])]
        self._send(event, whole, adopt)

    def _aliases(self, written: list[Any]) -> list[list[Any]]:
        """The variables, here and in the callers, that see the memory of a tensor that was written to."""

        def memory(value: Any) -> int:
            try:
                return value.untyped_storage().data_ptr() if self.framework.is_tensor(value) else 0
            except (RuntimeError, ValueError):
                return 0

        wanted, found = set(map(memory, written)) - {0}, []
        for depth, activation in enumerate(reversed(self.tracer.stack) if wanted else ()):
            variables = dict(activation.frame.f_locals)
            for registry in ("_parameters", "_buffers"):
                variables.update((f"self.{name}", x) for name, x in members(variables.get("self"), registry).items())
            for name, value in variables.items():
                if any(memory(each) in wanted for each in flatten(self.framework, name, value, 8, 3).values()):
                    found.append([depth, name, False])
        return found

    def _is_worth_watching(self, statement: Statement | None) -> bool:
        if statement in self._with_tensors:
            return True
        if self._step != self.session.run.steps:
            self._step, self._plain_runs = self.session.run.steps, Counter()
        self._plain_runs[statement] += 1
        return self._plain_runs[statement] <= _PLAIN_RUNS

    def exchange_statement(self, event: Event, activation: Activation) -> None:
        statement, frame = activation.statement, activation.frame
        if statement is None or not self._is_worth_watching(statement):
            return
        chains = dict.fromkeys([*statement.binds, *statement.writes, *statement.reads])
        watched = [[0, chain, statement.acts or chain in statement.binds] for chain in chains]
        self.read_watches(event, watched)
        written = {
            label: tensor
            for label, tensor in self.tensors_in(event.values).items()
            if _is_under(label, statement.writes)
        }
        aliases = [each for each in self._aliases(list(written.values())) if each[0] or each[1] not in chains]
        self.read_watches(event, aliases)
        tensors = self.tensors_in(event.values)
        if tensors:
            self._with_tensors.add(statement)
            self.tracer.uses_tensors.add(frame.f_code)
        if not event.values and not statement.branches:
            return
        results = [
            label
            for label in tensors
            if watches.HELD not in label and _is_under(label, [RETURNED, *statement.binds, *statement.writes])
        ]
        adopt = [
            label
            for label, tensor in tensors.items()
            if (label in results or self._is_new(tensor))
            and not (watches.HELD in label or label.endswith(".data") or self.framework.is_leaf(tensor))
            and not watches.is_buffer(self.framework, frame, label)
        ]
        event.details = {"watch": [*watched, *aliases], "results": results, "function": frame.f_code.co_name}
        following = self.session.project.statements(activation.file).get(frame.f_lineno)
        if statement.branches and following is not None:
            event.details["next"] = following.first
        leaves = [label for label, tensor in tensors.items() if self.framework.is_leaf(tensor)] if results else []
        shared = [[a, b] for a in leaves if a in results for b in leaves if a != b and tensors[a] is tensors[b]]
        event.details["shared"] = shared
        self._send(event, results, adopt)
        if self.probing:
            outputs = {label: tensors[label] for label in results}
            self.exchange_probe(self.statement_probe(event), outputs, activation.operands, None)

    def exchange_arguments(self, event: Event, activation: Activation) -> None:
        tensors = self.tensors_in(event.values)
        if tensors:
            self.tracer.uses_tensors.add(activation.frame.f_code)
        if event.values:
            fresh = [
                label for label, each in tensors.items() if self._is_new(each) and not self.framework.is_leaf(each)
            ]
            self._send(event, (), fresh)

    def exchange_operands(self, event: Event) -> None:
        event.values = {label: tensor for label, tensor in event.values.items() if self._is_new(tensor)}
        if event.values:
            self._send(event, (), list(event.values))

    def exchange_clock(self, event: Event, now: float) -> float:
        event.values = {"now": now}
        self._write(event)
        return now

    def exchange_probe(self, event: Event, outputs: dict[str, Any], inputs: dict[str, Any], owner: Any) -> None:
        outputs = {label: each for label, each in outputs.items() if each.requires_grad and not each.is_leaf}
        inputs = {label: each for label, each in inputs.items() if each.requires_grad}
        # The latest first: it is the nearest to the fault.
        order = {label: 0 if each.is_leaf else -1 - each.grad_fn._sequence_nr() for label, each in inputs.items()}
        if outputs and inputs:
            event.values = probe(
                self.framework, list(outputs.values()), dict(sorted(inputs.items(), key=lambda item: order[item[0]]))
            )
            event.details["outputs"] = list(outputs)
            self._send(event, list(event.values), ())

    def finish(self, ending: str) -> None:
        if self.open:
            with contextlib.suppress(BrokenPipeError):
                self._stream.write(Event("over", ending, "over", self.session.run.steps))
            self.close()

    def close(self) -> None:
        super().close()
        self._stream.close()
