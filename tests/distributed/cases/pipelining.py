"""Pipelines on two ranks."""

import contextlib
import copy

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn
from torch.distributed.pipelining import PipelineStage, Schedule1F1B, ScheduleGPipe, SplitPoint, pipe_split, pipeline
from torch.distributed.pipelining.microbatch import (
    TensorChunkSpec,
    _Replicate,
    merge_chunks,
    split_args_kwargs_into_chunks,
    sum_reducer,
)
from torch.distributed.pipelining.schedules import get_schedule_class
from torch.utils.checkpoint import checkpoint

from support import ints, raises, rand

CPU = torch.device("cpu")
SINGLE = (ScheduleGPipe, Schedule1F1B)


def block(inputs=6, outputs=6):
    return nn.Sequential(nn.Linear(inputs, 6, bias=False), nn.BatchNorm1d(6), nn.Dropout(0.3), nn.Linear(6, outputs))


def own_stage(*modules, **options):
    return PipelineStage(modules[dist.get_rank()], dist.get_rank(), 2, CPU, **options)


def state_of(modules):
    return [
        {"grads": {name: p.grad for name, p in module.named_parameters()}, "state": dict(module.state_dict())}
        for module in modules
    ]


def train(schedule, stages, inputs, target, steps=3, **keywords):
    """Losses and outputs of every step, then the gradients, the state and the next random number."""
    modules = [stage.submod for stage in stages]
    trained = [p for module in modules for p in module.parameters()]
    optimizer = torch.optim.SGD(trained, lr=0.05, momentum=0.9, weight_decay=0.1)
    record = []
    for _ in range(steps):
        optimizer.zero_grad()
        losses = []
        args = inputs if any(stage.is_first for stage in stages) else ()
        ends = {"target": target, "losses": losses} if any(stage.is_last for stage in stages) else {}
        record.append([schedule.step(*args, **ends, **keywords), losses])
        optimizer.step()
    return record, state_of(modules), torch.rand(2)


def case_h34_each_microbatch_loss():
    def run(kind, count, scale):
        stage = own_stage(block(5), block(6, 3))
        schedule = kind(stage, count, loss_fn=nn.CrossEntropyLoss(), scale_grads=scale)
        return train(schedule, [stage], (rand(24, 5),), ints(3, 24))

    for kind in SINGLE:
        for count, scale in ((2, True), (4, True), (3, False)):
            yield f"{kind.__name__} {count} {scale}", lambda: run(kind, count, scale)
    yield "one micro-batch", lambda: run(ScheduleGPipe, 1, True)


class Trunk(nn.Module):
    """Gives features, a mask, integers, a constant, the features again, and something that nobody uses."""

    def __init__(self):
        super().__init__()
        self.body, self.unused = block(5), nn.Linear(5, 2)

    def forward(self, x, extra):
        h = self.body(x) + extra
        return h, h > 0, x.argmax(1), x.exp().double(), h, self.unused(x)


class Heads(nn.Module):
    def __init__(self):
        super().__init__()
        self.classes, self.size, self.table = nn.Linear(6, 3), nn.Linear(6, 1), nn.Embedding(5, 6)

    def forward(self, h, mask, index, constant, again, unused):
        h = F.dropout(h * mask + self.table(index.clamp(0, 4)) + again.tanh(), 0.2, self.training)
        return self.classes(h), self.size(h).squeeze(1) + constant.float().mean(1), index


def case_h33_several_outputs_and_losses():
    def run(kind):
        parts = []

        def loss_fn(outputs, target, weight):
            scores, size, _ = outputs
            first, second = F.cross_entropy(scores, target[:, 0].long()), F.smooth_l1_loss(size, target[:, 1])
            parts.append([first.detach(), second.detach()])
            return first + weight * second

        stage = own_stage(Trunk(), Heads())
        target = torch.stack([ints(3, 16).float(), rand(16)], 1)
        schedule = kind(stage, 4, loss_fn=loss_fn)
        record = train(schedule, [stage], (rand(16, 5), rand(16, 6)), target, loss_kwargs={"weight": 0.5})
        # The first call comes from the pass that finds the shapes, in which torch's inputs are uninitialised.
        return record, len(parts), parts[1:]

    for kind in SINGLE:
        yield kind.__name__, lambda: run(kind)


def case_several_stages_on_a_rank():
    def run(name, count, per_rank):
        rank = dist.get_rank()
        blocks = [block() for _ in range(2 * per_rank)]
        indices = (rank, 3 - rank) if "V" in name else range(rank, len(blocks), 2)
        stages = [PipelineStage(blocks[index], index, len(blocks), CPU) for index in indices]
        schedule = get_schedule_class(name)(stages, count, loss_fn=F.mse_loss)
        x, y, losses = rand(8 * count, 6), rand(8 * count, 6), []
        record = train(schedule, stages, (x,), y, steps=2)
        if "V" in name:
            return record  # torch's own eval() fails on the V-shaped schedules.
        with torch.no_grad():
            return record, schedule.eval(x, target=y, losses=losses), losses, state_of(blocks)

    for name in ("Interleaved1F1B", "loopedbfs", "InterleavedZeroBubble", "ZBVZeroBubble", "DualPipeV"):
        yield name, lambda: run(name, 4, 2)
    yield "three stages on a rank", lambda: run("Interleaved1F1B", 3, 3)


def case_training_and_evaluation_in_turn():
    def run(kind):
        stage = own_stage(block(), block())
        calls = []
        stage.submod.register_forward_hook(lambda *_: calls.append(torch.is_grad_enabled()))
        schedule, x, y, record = kind(stage, 2, loss_fn=F.mse_loss), rand(8, 6), rand(8, 6), []
        for training, grad_mode in ((False, False), (True, True), (False, True), (True, True), (True, True)):
            losses = [None]
            stage.submod.train(training)
            with torch.set_grad_enabled(grad_mode):
                output = (schedule.step if training else schedule.eval)(x, target=y, losses=losses)
            record.append([output, losses, copy.deepcopy(state_of([stage.submod]))])
        with torch.no_grad():
            refused = raises(lambda: schedule.step(x, target=y))
        return record, calls, refused

    for kind in SINGLE:
        yield kind.__name__, lambda: run(kind)


def case_frozen_stages():
    def run(frozen):
        modules = block(), block()
        for index in frozen:
            modules[index].requires_grad_(False)
        stage = own_stage(*modules)
        return train(Schedule1F1B(stage, 2, loss_fn=F.mse_loss), [stage], (rand(8, 6),), rand(8, 6))

    for frozen in ((0,), (1,), (0, 1)):
        yield frozen, lambda: run(frozen)


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4, 4)

    def forward(self, x, table=None, mask=None, factor=1.0):
        y = checkpoint(self.layer, x, use_reentrant=False) * factor
        return y if mask is None else y * mask + table.sum()


class Summarised(Scaled):
    def forward(self, x, **keywords):
        y = super().forward(x, **keywords)
        return y, y.sum()


def case_keywords_and_chunk_specs():
    def along_the_second_axis():
        stage = own_stage(Scaled(), Summarised())
        schedule = ScheduleGPipe(
            stage,
            3,
            args_chunk_spec=TensorChunkSpec.from_tuple((1,)),
            kwargs_chunk_spec={"table": _Replicate(), **TensorChunkSpec.from_dict({"mask": 1}), "factor": _Replicate},
            output_merge_spec=(TensorChunkSpec(1), sum_reducer),
        )
        return schedule.step(rand(2, 6, 4), table=rand(5), mask=rand(2, 6, 1), factor=2.0)

    def default_specs():
        stage, x = own_stage(Scaled(), Scaled()), rand(8, 4).requires_grad_()
        schedule = Schedule1F1B(stage, 4, loss_fn=F.mse_loss)
        keywords = {"table": rand(8), "mask": rand(8, 1), "factor": 0.5, "return_outputs": False}
        return train(schedule, [stage], (x,), rand(8, 4), **keywords), x.grad

    def already_cut():
        stage, losses = own_stage(Scaled(), Scaled()), []
        schedule = ScheduleGPipe(stage, 2, loss_fn=lambda y, target, power: ((y - target) ** power).mean())
        output = schedule.step(
            arg_mbs=[(rand(3, 4),), (rand(3, 4),)],
            kwarg_mbs=[{"factor": 2.0}, {"factor": 3.0}],
            target_mbs=[rand(3, 4), rand(3, 4)],
            loss_kwarg_mbs=[{"power": 2}, {"power": 4}],
            losses=losses,
        )
        return output, losses, state_of([stage.submod])

    yield "along the second axis", along_the_second_axis
    yield "default specs", default_specs
    yield "already cut", already_cut


def case_splitting_and_merging():
    yield "uneven", lambda: split_args_kwargs_into_chunks((rand(7, 2), [rand(7), "word"]), {"a": rand(9)}, 3)
    yield "too short", lambda: split_args_kwargs_into_chunks((rand(5),), {"a": rand(2)}, 4)
    yield "nested", lambda: merge_chunks([{"a": rand(2), "b": [rand(1, 3)]} for _ in range(3)], None)
    yield "constant", lambda: merge_chunks([(rand(2), 4), (rand(1), 4)], (TensorChunkSpec(0), None))
    yield "not constant", lambda: raises(lambda: merge_chunks([(3,), (4,)], (None,)))
    yield "too few specs", lambda: raises(lambda: merge_chunks([(rand(1), rand(1))], (TensorChunkSpec(0),)))
    yield "not a tensor", lambda: raises(lambda: split_args_kwargs_into_chunks((3,), {}, 2, (TensorChunkSpec(0),)))


def case_stages_with_example_tensors():
    """With examples on every rank there is no extra forward pass; with them on only one, there is."""

    def run(ranks_with_examples):
        example, seen = torch.zeros(4, 6, requires_grad=True), []
        examples = {"input_args": example, "output_args": (example,)} if dist.get_rank() in ranks_with_examples else {}
        stage = own_stage(block(), block(), dw_builder=lambda: lambda: seen.append("weights"), **examples)

        @contextlib.contextmanager
        def watch(info):
            seen.append([info.stage_index, info.microbatch_index, info.is_metadata_inference])
            yield

        stage.register_forward_context(watch)
        schedule = Schedule1F1B(stage, 3, loss_fn=F.mse_loss)
        schedule.register_post_metadata_inference_cleanup(lambda: seen.append("cleanup"))
        return train(schedule, [stage], (rand(12, 6),), rand(12, 6), steps=1), seen

    for ranks in ((0, 1), (1,)):
        yield ranks, lambda: run(ranks)


def case_data_parallel_stages():
    """Each rank holds a whole pipeline, of which the other rank has a replica."""

    def run(name, count, **examples):
        rank = dist.get_rank()
        alone = [dist.new_group([each]) for each in range(2)][rank]
        modules = [nn.parallel.DistributedDataParallel(block()) for _ in range(count)]
        stages = [
            PipelineStage(module, index, count, CPU, group=alone, **examples) for index, module in enumerate(modules)
        ]
        schedule = get_schedule_class(name)(stages[0] if count == 1 else stages, 2, loss_fn=F.mse_loss)
        return train(schedule, stages, (rand(2, 8, 6)[rank],), rand(2, 8, 6)[rank])

    example = torch.zeros(4, 6, requires_grad=True)
    for name, count in (("GPipe", 1), ("1F1B", 1), ("Interleaved1F1B", 2)):
        yield name, lambda: run(name, count, input_args=example, output_args=example)
    # Without examples, torch's reducer fails an assertion in any schedule that runs two forward passes in a row.
    yield "without examples", lambda: run("1F1B", 1)


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x**3

    @staticmethod
    def backward(ctx, gradient):
        return 3 * ctx.saved_tensors[0] ** 2 * gradient


def swish(x):
    return x * torch.sigmoid(x)


class Mixer(nn.Module):
    """Uses functions, methods, operators and its own tensors around a split, which a residual and a mask cross."""

    def __init__(self):
        super().__init__()
        self.first, self.second, self.idle = block(), block(), nn.Linear(1, 1)
        self.weight, self.act = nn.Parameter(rand(6, 6)), F.gelu
        self.register_buffer("offset", rand(6))

    def forward(self, x, scale):
        mask = (x > -1).type(torch.float32)
        skip = self.act(x @ self.weight.T)
        h = F.dropout(self.first(skip), 0.25, self.training)
        h += torch.arange(x.size(1)) * 0.1
        h = h.view(x.shape[0], 2, -1).transpose(1, 2).reshape(len(x), 6) * scale
        peak = h.max(1, keepdim=True)[0].detach()
        pipe_split()
        h = self.second(swish(h - peak)) * mask + Cube.apply(skip.tanh()) + self.offset
        h[:, 0] = 0
        return nn.Tanh()(torch.cat(h.chunk(2, 1)[::-1], 1))


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList([nn.Sequential(nn.Linear(6, 6), nn.Tanh(), block()) for _ in range(2)])
        self.blocks[1][2][0].weight = self.blocks[0][0].weight

    def forward(self, x):
        for each in self.blocks:
            x = each(x)
        return {"sum": x.sum(1), "all": x}


def case_split_by_tracing():
    def run(model, loss_fn, keywords, **options):
        x, y = rand(16, 6), rand(16, 6)
        pipe = pipeline(model, (x[:8],), {name: value[:8] for name, value in keywords.items()}, **options)
        stage = pipe.build_stage(dist.get_rank(), CPU)
        stage.submod.eval()  # This changes nothing, because the trace fixed the mode.
        keywords = keywords if stage.is_first else {}
        steps, (state,), draw = train(Schedule1F1B(stage, 2, loss_fn=loss_fn), [stage], (x,), y, **keywords)
        # torch's first stage also holds an unused copy of a tied weight under its other name.
        for name in set(state["grads"]) & ({"blocks.1.2.0.weight"} if stage.is_first else set()):
            assert state["grads"].pop(name) is None
            del state["state"][name]
        return pipe.num_stages, steps, {part: sorted(items.items()) for part, items in state.items()}, draw

    def two_losses(outputs, target):
        return F.mse_loss(outputs[1], target) + 0.1 * outputs[0].mean()

    row = nn.Sequential(block(), nn.ReLU(), block())
    yield "Sequential", lambda: run(row, F.mse_loss, {}, split_spec={"1": SplitPoint.END})
    yield "pipe_split", lambda: run(Mixer(), F.mse_loss, {"scale": rand(16, 1)})
    yield "tied", lambda: run(Tied(), two_losses, {}, split_spec={"blocks.1.1": SplitPoint.BEGINNING})

    def in_one_process():
        x = rand(4, 6)
        pipe = pipeline(Tied(), (x,), split_spec=dict.fromkeys(("blocks.0.1", "blocks.1"), SplitPoint.BEGINNING))
        return pipe.num_stages, pipe(x), pipe.get_stage_module(0)(x), sorted(pipe.get_stage_module(1).state_dict())

    yield "in one process", in_one_process
