"""Learning-rate schedules and weight averaging."""

import copy
import random

import torch
from torch import nn, optim
from torch.optim import lr_scheduler as schedules
from torch.optim import swa_utils

from support import raises, rand


class Warmup(schedules._LRScheduler):
    def get_lr(self):
        return [base * min(1, self._step_count / 4) for base in self.base_lrs]


class Decay:
    def __init__(self, rate):
        self.rate = rate

    def __call__(self, epoch):
        return self.rate**epoch


def warm_then_cosine(o):
    parts = [schedules.LinearLR(o, 0.1, total_iters=3), schedules.CosineAnnealingLR(o, 6), schedules.StepLR(o, 2)]
    return schedules.SequentialLR(o, parts, [3, 9])


BUILDERS = {
    "lambda": lambda o: schedules.LambdaLR(o, [lambda epoch: 1 / (1 + epoch), Decay(0.8)]),
    "multiplicative": lambda o: schedules.MultiplicativeLR(o, lambda epoch: 0.9),
    "step": lambda o: schedules.StepLR(o, 3, 0.5),
    "multistep": lambda o: schedules.MultiStepLR(o, [0, 5, 2, 5]),
    "constant": lambda o: schedules.ConstantLR(o, 0.25, 4),
    "linear": lambda o: schedules.LinearLR(o, 0.9, 0.2, 6),
    "exponential": lambda o: schedules.ExponentialLR(o, 0.9),
    "polynomial": lambda o: schedules.PolynomialLR(o, 7, 2.0),
    "cosine": lambda o: schedules.CosineAnnealingLR(o, 4, 0.001),
    "restarts": lambda o: schedules.CosineAnnealingWarmRestarts(o, 3, eta_min=0.001),
    "growing restarts": lambda o: schedules.CosineAnnealingWarmRestarts(o, 2, 2),
    "cyclic": lambda o: schedules.CyclicLR(o, 0.01, [0.1, 0.2], 2, 3),
    "cyclic halving": lambda o: schedules.CyclicLR(o, 0.01, 0.1, 2, mode="triangular2", cycle_momentum=False),
    "cyclic decaying": lambda o: schedules.CyclicLR(o, 0.01, 0.1, 3, mode="exp_range", gamma=0.9),
    "cyclic custom": lambda o: schedules.CyclicLR(o, 0.01, 0.1, 3, scale_fn=Decay(0.7), scale_mode="iterations"),
    "one cycle": lambda o: schedules.OneCycleLR(o, [0.5, 1.0], epochs=4, steps_per_epoch=4),
    "three phases": lambda o: schedules.OneCycleLR(o, 1.0, 16, anneal_strategy="linear", three_phase=True),
    "swa": lambda o: swa_utils.SWALR(o, [0.01, 0.2], 5),
    "swa at once": lambda o: swa_utils.SWALR(o, 0.01, 0, "linear"),
    "subclass": Warmup,
    "sequential": warm_then_cosine,
    "chained": lambda o: schedules.ChainedScheduler([schedules.ConstantLR(o, 0.5, 2), schedules.ExponentialLR(o, 0.9)]),
}
COMPOSITE = ("sequential", "chained")


def optimizer(kind=optim.SGD, lr=0.1):
    return kind([{"params": [nn.Parameter(rand(1))]}, {"params": [nn.Parameter(rand(1))], "lr": 0.5}], lr=lr)


def options(made):
    """As a float64 tensor, because that is compared to 1e-7."""
    names = ("lr", "momentum", "betas", "initial_lr")
    rows = [
        [torch.tensor(group[name], dtype=torch.float64) for name in names if name in group]
        for group in made.param_groups
    ]
    return [torch.cat([value.reshape(-1) for value in row]) for row in rows]


def follow(made, schedule, epochs):
    seen = [options(made)]
    for epoch in epochs:
        made.step()
        schedule.step() if epoch is None else schedule.step(epoch)
        seen.append((options(made), schedule.get_last_lr()))
    return seen


def case_rates():
    for name, build in BUILDERS.items():
        for kind in (optim.SGD, optim.Adam):
            yield f"{name} {kind.__name__}", lambda: follow(made := optimizer(kind), build(made), [None] * 14)


def case_explicit_epochs():
    choose = random.Random(1)
    for name in [name for name in BUILDERS if name not in COMPOSITE]:
        epochs = [choose.choice([None, choose.randrange(8), choose.uniform(0, 8)]) for _ in range(8)]
        yield f"{name} {epochs}", lambda: follow(made := optimizer(), BUILDERS[name](made), epochs)


def case_rate_changed_by_hand():
    def run(build):
        schedule = build(made := optimizer())
        follow(made, schedule, [None] * 2)
        made.param_groups[0]["lr"] = 0.7
        return follow(made, schedule, [None] * 4)

    for name, build in BUILDERS.items():
        yield name, lambda: run(build)


def public(state):
    if isinstance(state, dict):
        return {key: public(state[key]) for key in sorted(state)}
    return [public(item) for item in state] if isinstance(state, list) else state


def case_resuming():
    def run(build):
        schedule = build(made := optimizer())
        follow(made, schedule, [None] * 5)
        saved = copy.deepcopy(schedule.state_dict())
        keys = public(copy.deepcopy(saved))
        fresh = build(again := optimizer())
        again.load_state_dict(made.state_dict())
        fresh.load_state_dict(saved)
        return keys, follow(again, fresh, [None] * 5)

    for name, build in BUILDERS.items():
        yield name, lambda: run(build)


def case_resuming_by_last_epoch():
    def run(kind, *arguments):
        follow(made := optimizer(), kind(made, *arguments), [None] * 3)
        return follow(made, kind(made, *arguments, last_epoch=2), [None] * 4)

    yield "step", lambda: run(schedules.StepLR, 3)
    yield "cosine", lambda: run(schedules.CosineAnnealingLR, 8)
    yield "exponential", lambda: run(schedules.ExponentialLR, 0.5)
    yield "linear", lambda: run(schedules.LinearLR)
    yield "restarts", lambda: run(schedules.CosineAnnealingWarmRestarts, 4)
    yield "one cycle", lambda: run(schedules.OneCycleLR, 1.0, 20)
    yield "no initial rate", lambda: raises(lambda: schedules.StepLR(optimizer(), 3, last_epoch=2))


def case_tensor_rate_is_updated_in_place():
    rate = torch.tensor(0.1)
    schedule = schedules.ExponentialLR(made := optimizer(lr=rate), 0.5)
    made.step()
    schedule.step()
    return rate, schedule.get_last_lr(), schedule.base_lrs


def case_plateau():
    choose = random.Random(2)

    def run(settings):
        schedule = schedules.ReduceLROnPlateau(made := optimizer(), factor=0.5, threshold=0.1, **settings)
        seen = []
        for _ in range(20):
            schedule.step(torch.tensor(choose.uniform(-1, 1)))
            seen.append(options(made))
        return seen, public(schedule.state_dict())

    for mode in ("min", "max"):
        for threshold_mode in ("rel", "abs"):
            settings = {"mode": mode, "threshold_mode": threshold_mode, "patience": choose.randrange(3)}
            settings.update(cooldown=choose.randrange(3), min_lr=choose.choice([0, [0.02, 0.1]]))
            yield str(settings), lambda: run(settings)


def case_refusals():
    made = optimizer()
    return [
        raises(lambda: schedules.StepLR(object(), 1)),
        raises(lambda: schedules.LambdaLR(made, [abs])),
        raises(lambda: schedules.OneCycleLR(made, 1.0)),
        raises(lambda: follow(made, schedules.OneCycleLR(made, 1.0, 5), [None] * 6)),
        raises(lambda: schedules.CyclicLR(optimizer(optim.Adagrad), 0.1, 1.0)),
        raises(lambda: schedules.SequentialLR(made, [schedules.StepLR(made, 1)], [1])),
        raises(lambda: schedules.ChainedScheduler([schedules.StepLR(made, 1), schedules.StepLR(optimizer(), 1)])),
    ]


def case_averaged_model():
    def run(**settings):
        model = nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2))
        average = swa_utils.AveragedModel(model, **settings)
        made = optim.SGD(model.parameters(), lr=0.1)
        for _ in range(3):
            (model(rand(5, 3)) * rand(5, 2)).sum().backward()
            made.step()
            average.update_parameters(model)
        before = copy.deepcopy(average.state_dict())
        swa_utils.update_bn([(rand(4, 3), 0), (rand(4, 3), 1)], average.eval())
        return before, average.state_dict(), average.training, average.module[1].momentum, average(rand(2, 3))

    yield "equal weights", run
    yield "ema", lambda: run(multi_avg_fn=swa_utils.get_ema_multi_avg_fn(0.7), use_buffers=True)
    yield "own function", lambda: run(avg_fn=lambda mean, new, count: (mean * count + new) / (count + 2))
