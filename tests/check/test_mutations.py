"""Faults planted in converted models are caught and traced to their line; the models themselves raise no alarm.

Every test run checks some of them. scripts/sweep_checker.sh checks all, against recordings and beside torch.
"""

import shutil

import pytest

from harness import checking, tools

COMMANDS = {name: [f"{name}.py"] for name in ("cnn", "transformer", "lstm", "gan", "bare")}
COMMANDS["resnet"] = ["resnet.py", "2", "4", "64"]
RESNET = "_paddlify/torchvision/models/resnet.py"

# Model: {kind of fault: (converted text, its replacement)}
FAULTS = {
    "cnn": {
        "batch norm epsilon": ("self.bn2 = nn.BatchNorm2d(width)", "self.bn2 = nn.BatchNorm2d(width, eps=1e-3)"),
        "batch norm momentum": ("momentum=0.2", "momentum=0.8"),
        "biased running variance": ("images.var((0, 2, 3))", "images.var((0, 2, 3), unbiased=False)"),
        "Paddle's own layer": ("self.bn1 = nn.BatchNorm2d(", 'self.bn1 = __import__("paddle").nn.BatchNorm2D('),
        "wrong reduction axis": ("dim=(2, 3), keepdim", "dim=(0, 3), keepdim"),
        "dropped in-place write": ("        out += x\n", ""),
        "write to a copy": ("images[:, :, :2, :2] = 0", "images = images.clone(); images[:, :, :2, :2] = 0"),
        "padding left out of an average": ("stride=3, padding=1)", "stride=3, padding=1, count_include_pad=False)"),
        "initialiser's fan": ('mode="fan_out"', 'mode="fan_in"'),
        "dropout probability": ("nn.Dropout(0.2)", "nn.Dropout(0.25)"),
        "dropped argument": (", label_smoothing=0.1", ""),
        "nesterov off": (", nesterov=True", ""),
        "schedule's factor": ("gamma=0.8", "gamma=0.9"),
        "gradients not cleared": ("            optimizer.zero_grad()\n", ""),
        "no shuffling": ("shuffle=True", "shuffle=False"),
        "moving average's weight": ("current, 0.25", "current, 0.75"),
        "left in training mode": ("        model.eval()\n", ""),
        "off by one in a metric": ("/ len(labels)", "/ (len(labels) - 1)"),
    },
    "transformer": {
        "epsilon in a default": ("eps=1e-6", "eps=1e-5"),
        "unbiased variance": ("(x - mean).pow(2).mean(-1, keepdim=True)", "x.var(-1, keepdim=True)"),
        "gradient lost on one path": ("self.weight * (x - mean)", "self.weight * (x - mean.detach())"),
        "transposed square weight": ("F.linear(out, self.mix)", "F.linear(out, self.mix.T)"),
        "softmax axis": ("scores, dim=-1", "scores, dim=-2"),
        "attention scale": ("math.sqrt(WIDTH // HEADS)", "math.sqrt(WIDTH)"),
        "mask off by one": ("triu(1)", "triu(2)"),
        "swapped outputs": ("q, k, v = rt.split", "k, q, v = rt.split"),
        "permuted output": (".permute(0, 2, 1, 3)", ".permute(0, 1, 2, 3)"),
        "approximate activation": ("* 3)", '* 3, approximate="tanh")'),
        "optimizer default": ("lr=3e-3)", "lr=3e-3, weight_decay=0.0)"),
        "clipping norm": ("parameters(), 0.5)", "parameters(), 0.5, norm_type=1)"),
        "ignored label counted": (", ignore_index=0", ""),
        "NaN": ("self.future, -1e9", 'self.future, float("nan")'),
    },
    "lstm": {
        "wrong dtype": ("state = paddle.zeros_like(hidden)", "state = paddle.zeros_like(hidden).double()"),
        "wrong layer's state": ("last[-2], last[-1]", "last[0], last[1]"),
        "swapped states": ("(hidden, state))", "(state, hidden))"),
        "gradient lost through time": ("(hidden, state))", "(hidden, state.detach()))"),
        "loss summed": ("nn.CrossEntropyLoss()", 'nn.CrossEntropyLoss(reduction="sum")'),
        "optimizer's epsilon": ("0.98))", "0.98), eps=1e-4)"),
        "extra random draw": ("        tokens, lengths =", "        rt.rand(1)\n        tokens, lengths ="),
        "frozen layer": ("nn.Embedding(words, width)", "nn.Embedding(words, width).requires_grad_(False)"),
    },
    "gan": {
        "aligned corners": ("align_corners=False", "align_corners=True"),
        "activation's slope": ("nn.LeakyReLU(0.2)", "nn.LeakyReLU()"),
        "another distribution": ("rt.randn(6, 6, 1, 1)", "rt.rand(6, 6, 1, 1)"),
        "another loss": ("nn.BCEWithLogitsLoss()", "nn.MSELoss()"),
        "another optimizer": ("rt.optim.RMSprop", "rt.optim.Adagrad"),
        "lost second derivative": ("create_graph=True", "retain_graph=True"),
        "wrong shape": (".flatten(1)).squeeze(1)", ".flatten(1))"),
    },
    "bare": {
        "rebinding for writing": ("points /= points.std(0)", "points = points / points.std(0)"),
        "largest for smallest": ("argmin", "argmax"),
        "another norm": ("cdist(points, centres)", "cdist(points, centres, p=1)"),
        "step size": ("0.1 * weight.grad", "0.11 * weight.grad"),
        "extra write": ("    loss.backward()", "    scores.data.mul_(2)\n    loss.backward()"),
    },
    "resnet": {
        "activation skipped in a library": ("        out = self.relu(out)\n\n        return", "\n        return"),
        "lost gradient in a library": ("out += identity", "out += identity.detach()"),
        "pooling's padding in a library": ("stride=2, padding=1)", "stride=2, padding=0, ceil_mode=True)"),
    },
}
QUICK = {
    *("batch norm epsilon", "biased running variance", "dropped in-place write", "Paddle's own layer"),
    *("gradient lost on one path", "permuted output", "optimizer default", "extra write"),
    # For false alarms. scripts/check_consistency.sh checks the other small models.
    "bare",
}
MODES = ["recorded", pytest.param("live", marks=pytest.mark.sweep)]


def cases(pairs):
    for model, *fault in pairs:
        quick = QUICK.issuperset(fault or [model])
        marks = [pytest.mark.xdist_group(f"check-{model}"), *([] if quick else [pytest.mark.sweep])]
        yield pytest.param(model, *fault, id="-".join([model, *fault]), marks=marks)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    made = {}

    def prepare(model):
        if model not in made:
            folder = made[model] = tmp_path_factory.mktemp(model)
            packages = ("--with", "torchvision") if model == "resnet" else ()
            others = () if packages else ("--exclude", "resnet.py")
            tools.convert(checking.MODELS, folder / "out", *packages, *others, "--python", tools.TORCH_PYTHON)
            options = ("--record", folder / "recording", "--budget", "2G", *packages, *checking.TORCH)
            checking.check(checking.MODELS, *options, command=COMMANDS[model], status=0)
        return made[model]

    return prepare


def check(mode, folder, output, model, status):
    if mode == "live":
        return checking.check(checking.MODELS, output, *checking.TORCH, command=COMMANDS[model], status=status)
    return checking.check(output, "--against", folder / "recording", command=COMMANDS[model], status=status)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("model",), list(cases((model,) for model in COMMANDS)))
def test_no_false_alarm(prepared, model, mode):
    folder = prepared(model)
    case = check(mode, folder, folder / "out", model, status=0)
    assert case["compared"]["steps"] == {"gan": 40, "resnet": 2}.get(model, 20)
    assert case["compared"]["tensors"] > 100 and case["compared"]["sampled_tensors"] == 0
    assert case["compared"]["printed_numbers"] > 0


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("model", "fault"), list(cases((model, fault) for model in FAULTS for fault in FAULTS[model])))
def test_fault_is_traced_to_its_line(prepared, model, fault, mode, tmp_path):
    folder, (old, new) = prepared(model), FAULTS[model][fault]
    output = shutil.copytree(folder / "out", tmp_path / "out")
    name = RESNET if model == "resnet" else f"{model}.py"
    original = (output / name).read_text().split("\n")[(line := checking.replace(output / name, old, new)) - 1]
    case = check(mode, folder, output, model, status=1)
    assert case["verdict"] == "fault"
    finding = case["finding"]
    if old.count("\n") > new.count("\n"):
        exact = finding["converted"] is None and finding["original"]["code"] == original
    else:
        exact = bool(finding["converted"]) and finding["converted"]["line"] == line
        exact = exact and finding["converted"]["path"] == str(output / name)
    assert exact, str(finding)
