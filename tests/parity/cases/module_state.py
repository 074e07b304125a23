"""state_dict, load_state_dict and their hooks."""

import copy

import torch
from torch import nn

from support import raises, rand


def make():
    return nn.Sequential(nn.Linear(2, 3), nn.Sequential(nn.BatchNorm1d(3), nn.Linear(3, 1, bias=False)))


def case_contents():
    net = make()
    state = net.state_dict()
    state["0.bias"].zero_()
    return state, dict(state._metadata), net[0].bias, net.state_dict(keep_vars=True, prefix="net.")


def report(net, state, **options):
    try:
        return repr(net.load_state_dict(state, **options))
    except RuntimeError as error:
        return str(error)


def case_reports():
    edits = {
        "exact": lambda state: None,
        "missing": lambda state: (state.pop("0.bias"), state.pop("1.0.running_var")),
        "unexpected": lambda state: state.update(dict.fromkeys(["x", "1.1.bias", "1.7.weight", "0.weight.a"], rand(1))),
        "shape": lambda state: state.update({"0.weight": rand(2, 3)}),
        "dtype": lambda state: state.update({"0.weight": rand(3, 2, dtype=torch.float64)}),
        "old scalar": lambda state: state.update({"1.0.num_batches_tracked": torch.tensor([4])}),
    }
    for label, edit in edits.items():
        for strict in (True, False):
            net, state = make(), make().state_dict()
            edit(state)
            yield (label, strict), lambda: (report(net, state, strict=strict), net.state_dict())
    yield "not tensors", lambda: [raises(lambda: make()[0].load_state_dict(s)) for s in ([], {"weight": 1, "bias": 2})]


def case_assign():
    net, state = make(), make().double().state_dict()
    net[0].bias.requires_grad_(False)
    net.load_state_dict(state, assign=True)
    state["0.weight"].zero_()
    return dict(net.named_parameters()), dict(net.named_buffers())


class Versioned(nn.Module):
    _version = 3

    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(rand(2))
        self.extra = {"step": 0}

    def get_extra_state(self):
        return self.extra

    def set_extra_state(self, state):
        self.extra = state

    def _load_from_state_dict(self, state_dict, prefix, local_metadata, *args):
        self.loaded_version = local_metadata.get("version")
        if prefix + "gamma" in state_dict:
            state_dict[prefix + "scale"] = state_dict.pop(prefix + "gamma")
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *args)


def case_extra_state_and_renamed_keys():
    source, target = nn.Sequential(Versioned()), nn.Sequential(Versioned())
    source[0].extra = {"step": 7}
    state = source.state_dict()
    state["0.gamma"] = state.pop("0.scale")
    loaded = report(target, state), target[0].loaded_version, list(state), target.state_dict()
    return loaded, report(target, {"0.scale": rand(2)}), report(nn.Tanh(), {"_extra_state": 1})


def case_hooks():
    net, calls = make(), []
    net[0].register_state_dict_pre_hook(lambda module, prefix, keep_vars: calls.append((prefix, keep_vars)))
    net[0].register_state_dict_post_hook(lambda module, state, prefix, _: state.__delitem__(prefix + "bias"))
    net._register_state_dict_hook(lambda module, state, prefix, _: {**state, "added": rand(1)})
    net[1].register_load_state_dict_pre_hook(lambda module, state, prefix, *_: calls.append((len(module), list(state))))
    net._register_load_state_dict_pre_hook(lambda state, *_: state.pop("added"))
    net.register_load_state_dict_post_hook(lambda module, keys: keys.missing_keys.clear())
    twin = copy.deepcopy(net)
    twin[1].append(nn.Tanh())
    state = net.state_dict()
    return list(state), report(net, state), report(twin, state), calls
