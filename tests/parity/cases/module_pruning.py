"""torch.nn.utils.prune."""

import torch
from torch import nn
from torch.nn.utils import prune

from support import module_grads, raises, rand


class EveryOther(prune.BasePruningMethod):
    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t, default_mask):
        mask = default_mask.clone()
        mask.view(-1)[::2] = 0
        return mask


def pruned_twice(method):
    conv = nn.Conv1d(4, 6, 2)
    method(conv), method(conv)
    result = [module_grads(conv, rand(1, 4, 3)), prune.is_pruned(conv), len(conv._forward_pre_hooks)]
    return result, prune.remove(conv, "weight").state_dict(), prune.is_pruned(conv)


def case_methods():
    methods = {
        "identity": lambda m: prune.identity(m, "weight"),
        "random": lambda m: prune.random_unstructured(m, name="weight", amount=0.3),
        "smallest": lambda m: prune.l1_unstructured(m, "weight", 5),
        "scored": lambda m: prune.l1_unstructured(m, "weight", 0.2, importance_scores=rand(6, 4, 2)),
        "random channels": lambda m: prune.random_structured(m, "weight", 1, 1),
        "weakest channels": lambda m: prune.ln_structured(m, "weight", 0.34, n=2, dim=0),
        "mask": lambda m: prune.custom_from_mask(m, "weight", rand(6, 4, 2) > 0),
        "own method": lambda m: EveryOther.apply(m, "weight"),
    }
    for name, method in methods.items():
        yield name, lambda: pruned_twice(method)


def case_global_pruning_while_training():
    model = nn.Sequential(nn.Linear(3, 4), nn.Linear(4, 2))
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(2):
        prune.global_unstructured([(layer, "weight") for layer in model], prune.L1Unstructured, amount=0.3)
        model(rand(2, 3)).sum().backward()
        optimizer.step()
    return model.state_dict(), prune.L1Unstructured(2).prune(rand(5))


def case_refusals():
    layer = nn.Linear(2, 2)
    amounts = [raises(lambda: prune.l1_unstructured(layer, "weight", amount)) for amount in (-1, 1.5, 5)]
    return amounts, raises(lambda: prune.remove(layer, "weight")), sorted(layer.state_dict())
