"""Pipelines: against torch on two ranks, the orders of larger ones, and what is refused."""

import contextlib
import copy
import json
import random
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import paddle
import pytest

import paddlify_rt as rt
from harness import rank_scripts, tools, twins, warm_python
from harness.ranks import Ranks, cached
from paddlify_rt import distributed as dist
from paddlify_rt import nn
from paddlify_rt._core import UnsupportedError
from paddlify_rt.distributed.pipelining import (
    PipelineStage,
    Schedule1F1B,
    ScheduleGPipe,
    ScheduleLoopedBFS,
    SplitPoint,
    _timetable,
    pipe_split,
    pipeline,
)
from paddlify_rt.distributed.pipelining._orders import Action
from paddlify_rt.distributed.pipelining.microbatch import TensorChunkSpec
from paddlify_rt.distributed.pipelining.schedules import get_schedule_class

CASES = Path(__file__).parent / "cases/pipelining.py"
PROGRAMS = Path(__file__).parent / "programs"
H33, H34 = "case_h33_several_outputs_and_losses", "case_h34_each_microbatch_loss"
SINGLE = ("GPipe", "1F1B")
MULTIPLE = ("Interleaved1F1B", "LoopedBFS", "InterleavedZeroBubble", "ZBVZeroBubble", "DualPipeV")
mse_loss = nn.functional.mse_loss


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    return Ranks(CASES, tmp_path_factory.mktemp("pipelining"))


def test_h33_several_outputs_and_losses(ranks):
    ranks.check(H33)


def test_h34_each_microbatch_loss(ranks):
    ranks.check(H34)


@pytest.mark.parametrize("name", [name for name in twins.case_names(CASES) if name not in (H33, H34)])
def test_two_ranks_match_torch(ranks, name):
    ranks.check(name)


def test_h34_script_trains_to_torchs_losses(tmp_path):
    expected, actual = rank_scripts.printed_losses(PROGRAMS / "pipeline_script.py", tmp_path)
    assert expected.shape == (12, 4)
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


def on_paper(name, ranks, per_rank, count, rank=0):
    """A schedule whose stages have a place but no module."""
    last = 2 * ranks - 1 - rank
    indices = (rank, last, last)[:per_rank] if "V" in name else range(rank, ranks * per_rank, ranks)
    place = {"num_stages": ranks * per_rank, "group_size": ranks, "group_rank": rank}
    stages = [SimpleNamespace(stage_index=index, **place) for index in indices]
    return get_schedule_class(name)(stages[0] if name in SINGLE else stages, count, mse_loss)


def test_orders_are_torchs_for_up_to_four_ranks(tmp_path):
    def from_torch():
        status, output = warm_python.run(tools.TORCH_PYTHON, "torch", [PROGRAMS / "torch_orders.py"], tmp_path)
        assert status == 0, output
        return json.loads(output.partition("orders:")[2].splitlines()[0])

    rows = cached([PROGRAMS / "torch_orders.py"], from_torch)
    assert len(rows) == 280
    for *sizes, expected in rows:
        try:
            schedule = on_paper(*sizes)
            found = [list(map(list, schedule._order_of(rank))) for rank in range(sizes[1])]
        except ValueError:
            found = None
        assert found == expected, sizes


@pytest.mark.parametrize("name", SINGLE + MULTIPLE)
def test_no_schedule_deadlocks_when_every_send_blocks(name):
    rng = random.Random(0)
    for _ in range(6):
        ranks = rng.randrange(2, 7)
        per_rank = 1 if name in SINGLE else 2 if "V" in name else rng.randrange(1, 4)
        schedules = [on_paper(name, ranks, per_rank, 2 * ranks, rank) for rank in range(ranks)]
        for table in ("_training_timetable", "_forward_timetable"):
            queues = [[entry for entry in getattr(each, table) if entry[0] != "compute"] for each in schedules]
            assert all(queues)
            while any(queues):
                heads = [queue[0] for queue in queues if queue]
                met = {action for what, action in heads if what == "send" and ("receive", action) in heads}
                assert met, heads
                queues = [queue[1:] if queue and queue[0][1] in met else queue for queue in queues]


def test_1f1b_holds_only_as_many_microbatches_as_there_are_later_stages():
    for rank in range(4):
        held = np.cumsum([1 if action.kind == "F" else -1 for action in on_paper("1F1B", 4, 1, 9)._order_of(rank)])
        assert held.max() == 4 - rank


def test_an_order_that_cannot_finish_is_refused():
    with pytest.raises(ValueError, match="stuck"):
        _timetable.timetable([[Action("B", 0, 0), Action("F", 0, 0)]], {0: 0}, 0)


@pytest.fixture
def alone():
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    rt.manual_seed(0)
    yield
    dist.destroy_process_group()


def stages_of(*modules, **options):
    return [PipelineStage(module, index, len(modules), "cpu", **options) for index, module in enumerate(modules)]


@pytest.mark.parametrize("name", MULTIPLE)
def test_uneven_and_changing_batches_give_the_whole_models_gradients(alone, name):
    model = nn.Sequential(nn.Sequential(nn.Linear(3, 4), nn.Tanh()), nn.Linear(4, 2))
    whole, loss_fn = copy.deepcopy(model), nn.MSELoss(reduction="sum")
    schedule = get_schedule_class(name)(stages_of(*model), 3, loss_fn=loss_fn, scale_grads=False)
    for size in (7, 3, 11):
        x, y = rt.randn(size, 3), rt.randn(size, 2)
        schedule.step(x, target=y)
        loss_fn(whole(x), y).backward()
    rt.testing.assert_close([p.grad for p in model.parameters()], [p.grad for p in whole.parameters()])
    rt.testing.assert_close(schedule.eval(x), whole(x))


class Forward(nn.Module):
    """A model with the given forward, whose `a` and `b` are layers."""

    def __init__(self, forward):
        super().__init__()
        self.a, self.b = nn.Linear(2, 2), nn.Linear(2, 2)
        self.register_buffer("total", rt.zeros(()))
        self.body = [forward]

    def forward(self, *inputs):
        return self.body[0](self, *inputs)


X = rt.ones(4, 2)


def stepping(*args, loss_fn=mse_loss, modules=None, examples=None, **keywords):
    stages = stages_of(*(modules or (nn.Linear(2, 2), nn.Linear(2, 2))), **(examples or {}))
    return ScheduleLoopedBFS(stages, 2, loss_fn).step(*args, **keywords)


def with_contexts(*factories):
    (stage,) = stages_of(nn.Linear(3, 3))
    for factory in factories:
        stage.register_forward_context(factory)
    return ScheduleGPipe(stage, 2).step(X)


def scaled_by_count():
    model = Forward(lambda m, x: rt.mul(*m.a(x)))
    model.a = Forward(lambda _, x: (x, int(x.sum())))
    return pipeline(model, (X,))


MISTAKES = {
    "no stage 2 in a pipeline of 2": lambda: PipelineStage(nn.Tanh(), 2, 2, "cpu"),
    "input_args must be a tensor": lambda: stages_of(nn.Tanh(), input_args=(3,)),
    "runs 1 stages.*that rank has .1. of 2": lambda: ScheduleGPipe(stages_of(nn.Tanh(), nn.Tanh())[1], 2),
    "needs stages and micro-batches": lambda: ScheduleGPipe(*stages_of(nn.Tanh()), 0),
    "at least as many micro-batches as stages": lambda: on_paper("1F1B", 3, 1, 2),
    "no schedule called 'Other'": lambda: get_schedule_class("Other"),
    "batch of 1 cannot be cut into 2": lambda: stepping(X[:1], target=X),
    "batch of 0 cannot be cut into 2": lambda: stepping(X[:0], target=X),
    "target must be a tensor, not a tuple": lambda: stepping(X, target=(X, X)),
    "without both a loss_fn and a target": lambda: stepping(X),
    "losses must be a list": lambda: stepping(X, target=X, losses=()),
    "add several losses up": lambda: stepping(X, target=X, loss_fn=lambda y, _: (y.sum(), y.mean())),
    "either a whole batch": lambda: stepping(X, target_mbs=[X, X]),
    "arg_mbs must be a list with one tuple": lambda: stepping(arg_mbs=[X, X]),
    "arg_mbs has 1 items": lambda: stepping(arg_mbs=[(X,)]),
    "outputs of stage 0 must be.*dict": lambda: stepping(X, target=X, modules=[Forward(lambda _, x: {1: x})] * 2),
    "but its examples were": lambda: stepping(X, target=X, examples={"input_args": X, "output_args": X}),
    "2 inputs but 1 chunk specs": lambda: Schedule1F1B(*stages_of(nn.Tanh()), 2, None, [TensorChunkSpec(0)]).step(X, X),
    "forward context already": lambda: with_contexts(print, print),
    "swallowed an exception": lambda: with_contexts(lambda _: contextlib.suppress(Exception)),
    "mb_args must be a tuple": lambda: pipeline(nn.Tanh(), X),
    "must be a SplitPoint": lambda: pipeline(Forward(print), (X,), split_spec={"a": "end"}),
    "split_policy": lambda: pipeline(nn.Tanh(), (X,), split_policy=print),
    "no stage 1 in a pipeline of 1": lambda: traced(lambda m, x: m.a(x)).get_stage_module(1),
    "size of one micro-batch": lambda: traced(lambda m, x: m.a(x))(X[:2]),
    "traced with 8 where it now has 0": lambda: scaled_by_count()(0 * X),
    "traced with 1 inputs, but got 2": lambda: traced(lambda m, x: m.a(x))(X, X),
    "traced with 2 for an input that is now 3": lambda: pipeline(Forward(lambda _, x, n: x * n), (X, 2))(X, 3),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_explained(alone, message):
    with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
        MISTAKES[message]()


def test_examples_that_are_not_relied_on_only_warn(alone):
    with pytest.warns(UserWarning, match="but its examples were"):
        assert stepping(X, target=X, examples={"input_args": X}).shape == X.shape


def traced(forward):
    return pipeline(Forward(forward), (X,))


def under_autocast(model, x):
    with rt.autocast("cpu"):
        return model.a(x)


def assigning(model, x):
    model.total = model.total + 1
    return model.a(x)


UNTRACEABLE = {
    "__bool__ turns tensors into a bool": lambda m, x: m.a(x) if x.sum() > 0 else m.b(x),
    "item turns tensors into a float": lambda m, x: m.a(x) * x.sum().item(),
    "did not see being made": lambda m, x: m.a(x) + X,
    "checkpoint is given a function": lambda m, x: rt.utils.checkpoint.checkpoint(lambda y: y, x, use_reentrant=False),
    "autocast": under_autocast,
    "assigns to total": assigning,
    "not one of the model's submodules": lambda m, x: STRANGER(x),
    "must return tensors that it computed": lambda m, x: (m.a(x), 3),
    "do not repeat what the model does": lambda m, x: m.a(x) + next(COUNTER),
}
STRANGER, COUNTER = nn.Linear(2, 2), iter(range(100))


@pytest.mark.parametrize("message", UNTRACEABLE)
def test_what_a_trace_cannot_repeat_is_refused_and_everything_is_put_back(message):
    def patched():
        return [
            *vars(paddle.Tensor).values(),
            *globals().values(),
            nn.Module.__call__,
            *vars(rt.autograd.Function).values(),
        ]

    before = patched()
    with pytest.raises(UnsupportedError, match=f"{message}.*PipelineStage"):
        traced(UNTRACEABLE[message])
    assert list(map(id, patched())) == list(map(id, before))


class Reverse(rt.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.view_as(x)

    @staticmethod
    def backward(ctx, gradient):
        return -gradient


def test_a_trace_keeps_the_models_own_gradients_and_hands_inputs_to_distant_stages(alone):
    def forward(model, x):
        with rt.no_grad():
            fixed = model.b(x)
        h = model.a(x)
        pipe_split()
        h = Reverse.apply(h.tanh())
        pipe_split()
        return h * fixed + x

    model = Forward(forward)
    whole, x = copy.deepcopy(model), rt.randn(4, 2)
    pipe = pipeline(model, (x[:2],))
    ScheduleLoopedBFS([pipe.build_stage(index, "cpu") for index in range(3)], 2, mse_loss).step(x, target=X)
    mse_loss(whole(x), X).backward()
    rt.testing.assert_close(model.a.weight.grad, whole.a.weight.grad)
    assert model.b.weight.grad is None


def test_a_split_may_fall_inside_one_of_the_runtimes_modules():
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, dropout=0.0), 2, enable_nested_tensor=False)
    pipe = pipeline(model, (rt.randn(3, 2, 4),), split_spec={"layers.1": SplitPoint.BEGINNING})
    x = rt.randn(3, 2, 4)
    assert pipe.num_stages == 2
    rt.testing.assert_close(pipe(x)[0], model(x))
