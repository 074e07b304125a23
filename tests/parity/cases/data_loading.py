"""Datasets, samplers, collation and the loader, with the random draws that each makes."""

import collections
import itertools
import random

import numpy as np
import torch
from torch.utils import _pytree as pytree
from torch.utils import data
from torch.utils.data.dataloader import default_collate
from torch.utils.data.distributed import DistributedSampler

from support import ints, raises, rand

Pair = collections.namedtuple("Pair", "left right")


class Noisy(data.Dataset):
    def __len__(self):
        return 7

    def __getitem__(self, index):
        info = data.get_worker_info()
        where = (-1, 0) if info is None else (info.id, info.seed)
        return index, torch.rand(2), random.random(), np.random.rand(1), where


class Shards(data.IterableDataset):
    """Workers get streams of different lengths."""

    def __iter__(self):
        info = data.get_worker_info()
        shard = 0 if info is None else info.id
        return iter(range(100 * shard, 100 * shard + [5, 1, 8][shard]))


class Batched(data.Dataset):
    def __len__(self):
        return 5

    def __getitems__(self, indices):
        return [index * 10 + len(indices) for index in indices]


def reseed_numpy(worker_id):
    np.random.seed(torch.initial_seed() % 2**32)


def epochs(loader, count=2):
    random.seed(0)
    np.random.seed(0)
    return [list(loader) for _ in range(count)], torch.rand(1)


def case_loader_in_one_process():
    choose = random.Random(0)
    for _ in range(10):
        dataset = choose.choice([Noisy(), data.TensorDataset(rand(9, 2), ints(5, 9), rand(9) > 0)])
        options = {"batch_size": choose.choice([1, 3, 4, 20]), "shuffle": choose.random() < 0.7}
        options.update(
            drop_last=choose.random() < 0.5, generator=choose.choice([None, torch.Generator().manual_seed(3)])
        )
        yield str(options["batch_size"]), lambda: (epochs(loader := data.DataLoader(dataset, **options)), len(loader))
    yield "unbatched", lambda: epochs(data.DataLoader(Noisy(), batch_size=None, shuffle=True))
    yield "batch sampler", lambda: epochs(data.DataLoader(Noisy(), batch_sampler=[[3, 1], [0]]))
    yield "getitems", lambda: epochs(data.DataLoader(data.Subset(Batched(), [4, 0, 2]), 2))
    yield "collate_fn", lambda: epochs(data.DataLoader(range(5), 2, collate_fn=sum))
    yield "a tensor as the dataset", lambda: epochs(data.DataLoader(rand(5, 2), 2, shuffle=True))
    yield "stream", lambda: [epochs(data.DataLoader(Shards(), 2, drop_last=drop)) for drop in (False, True)]


def case_loader_with_workers():
    yield "seeds", lambda: epochs(data.DataLoader(Noisy(), 2, shuffle=True, num_workers=2))
    yield "init", lambda: epochs(data.DataLoader(Noisy(), 3, num_workers=2, worker_init_fn=reseed_numpy), 1)
    yield "persistent", lambda: epochs(data.DataLoader(Noisy(), 2, True, num_workers=2, persistent_workers=True), 3)
    yield "stream", lambda: epochs(data.DataLoader(Shards(), 2, num_workers=3, prefetch_factor=1), 1)
    yield "persistent stream", lambda: epochs(data.DataLoader(Shards(), None, num_workers=3, persistent_workers=True))
    yield "large", lambda: epochs(data.DataLoader(data.TensorDataset(rand(4, 20000)), 2, num_workers=1), 1)
    yield "any order", lambda: sorted(map(int, data.DataLoader(range(9), num_workers=2, in_order=False)))


def case_abandoned_pass():
    loader = data.DataLoader(Noisy(), 1, True, num_workers=2, persistent_workers=True)
    return next(iter(loader)), list(itertools.islice(loader, 2)), list(loader)


def case_samplers():
    def twice(sampler):
        return list(sampler), list(sampler), len(sampler), torch.rand(1)

    for replacement in (False, True):
        for count in (None, 3, 70):
            for generator in (None, torch.Generator().manual_seed(1)):
                yield (
                    f"random {replacement} {count}",
                    lambda: twice(data.RandomSampler(range(7), replacement, count, generator)),
                )
        yield "weighted", lambda: twice(data.WeightedRandomSampler([0.1, 3, 0.5, 2, 1], 4, replacement))
        yield "batches", lambda: twice(data.BatchSampler(data.SequentialSampler(range(7)), 3, replacement))
    yield "subset", lambda: twice(data.SubsetRandomSampler([5, 9, 2, 4]))


def case_distributed_sampler():
    def shares(size, replicas, **options):
        samplers = [DistributedSampler(range(size), replicas, rank, **options) for rank in range(replicas)]
        samplers[-1].set_epoch(3)
        return [(list(sampler), len(sampler)) for sampler in samplers]

    for size, replicas, shuffle, drop_last in itertools.product([1, 6, 7], [1, 3], [False, True], [False, True]):
        yield f"{size} {replicas}", lambda: shares(size, replicas, shuffle=shuffle, drop_last=drop_last, seed=5)


def case_datasets():
    joined = data.TensorDataset(rand(2)) + data.TensorDataset(rand(3))
    yield "concat", lambda: ([joined[index] for index in range(-5, 5)], joined.cumulative_sizes, len(list(joined)))
    yield "chain", lambda: list(Shards() + Shards())
    yield "stack", lambda: epochs(data.DataLoader(data.StackDataset(a=range(5), b=Batched()), 3), 1)
    yield "stack by position", lambda: data.StackDataset(range(3), "abc")[1]
    for lengths in ([3, 8], [0.5, 0.3, 0.2], [0.34, 0.33, 0.33]):
        yield str(lengths), lambda: [list(part) for part in data.random_split(range(11), lengths)]
    yield "seeded", lambda: data.random_split(range(9), [4, 5], torch.Generator().manual_seed(2))[0].indices


def case_collation():
    samples = {
        "numbers": [(1, 2.5, True, "a", b"b"), (3, 4, False, "c", b"d")],
        "mixed": [1, 2.5],
        "numpy": [[np.float32(1), np.int32(2), np.bool_(True), np.float64(3), np.ones((2, 1), "uint8")]] * 2,
        "arrays of two dtypes": [np.ones(2, "float32"), np.ones(2, "float64")],
        "nested": [{"a": Pair(rand(2), [1, 2]), "b": collections.OrderedDict(c=1.0)} for _ in range(3)],
        "range": [range(2), range(2, 4)],
        "shape": [rand(2, 3).shape] * 2,
        "grad": [rand(2).requires_grad_(), rand(2)],
    }
    for name, batch in samples.items():
        yield name, lambda: default_collate(batch)
    yield "types", lambda: [type(item).__name__ for item in default_collate(samples["nested"]).values()]
    yield "convert", lambda: data.default_convert([samples["numpy"][0], (1, "a"), {"k": Pair(np.zeros(1), None)}])
    for batch in ([None], [[1], [1, 2]], [rand(1), rand(2)], [np.array(["a"])], [np.ones(1), np.ones(2)]):
        yield "refused", lambda: raises(lambda: default_collate(batch))


def case_refusals():
    attempts = [
        lambda: data.DataLoader(Noisy(), shuffle=True, sampler=[0]),
        lambda: data.DataLoader(Noisy(), 2, batch_sampler=[[0]]),
        lambda: data.DataLoader(Shards(), shuffle=True),
        lambda: data.DataLoader(Noisy(), 0),
        lambda: data.DataLoader([], shuffle=True),
        lambda: data.DataLoader(Noisy(), persistent_workers=True),
        lambda: data.DataLoader(Noisy(), prefetch_factor=2),
        lambda: setattr(data.DataLoader(Noisy()), "batch_size", 3),
        lambda: len(data.DataLoader(Shards())),
        lambda: list(data.DataLoader(data.TensorDataset(rand(2)), sampler=[5])),
        lambda: data.TensorDataset(rand(2), rand(3)),
        lambda: data.random_split(range(5), [2, 2]),
        lambda: DistributedSampler(range(5)),
    ]
    return [raises(attempt) for attempt in attempts]


def random_tree(choose, depth):
    if depth == 0:
        return choose.choice([1, 2.5, None, "text"])
    children = [random_tree(choose, choose.randrange(depth)) for _ in range(2)]
    named = dict(zip("ba", children))
    return choose.choice([children, tuple(children), Pair(*children), named, collections.OrderedDict(named), []])


def case_pytree():
    choose = random.Random(0)

    def run(tree):
        leaves, spec = pytree.tree_flatten(tree)
        return (
            (leaves, spec.num_leaves, spec.num_nodes, spec == pytree.tree_structure(tree)),
            repr(pytree.tree_unflatten(range(len(leaves)), spec)),
            pytree.tree_map(lambda a, b: [a, b], tree, tree),
            pytree.tree_map_only(float, lambda x: -x, tree),
            pytree.tree_leaves(tree, is_leaf=lambda node: isinstance(node, dict)),
            raises(lambda: pytree.tree_unflatten([*leaves, 0], spec)),
        )

    for index in range(12):
        yield index, lambda: run(random_tree(choose, 3))
    yield "key order", lambda: pytree.tree_map(lambda a, b: a - b, {"x": 1, "y": 2}, {"y": 20, "x": 10})
    yield "shape", lambda: pytree.tree_flatten([rand(2, 3).shape])[0]
