"""Distributed checkpoints on two ranks."""

import argparse
import copy
import warnings

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch import nn
from torch.distributed.checkpoint.api import CheckpointException
from torch.distributed.checkpoint.default_planner import DefaultLoadPlanner, DefaultSavePlanner
from torch.distributed.checkpoint.format_utils import dcp_to_torch_save, torch_save_to_dcp
from torch.distributed.checkpoint.staging import DefaultStager, StagingOptions
from torch.distributed.checkpoint.state_dict import (
    StateDictOptions,
    get_model_state_dict,
    get_optimizer_state_dict,
    get_state_dict,
    set_model_state_dict,
    set_optimizer_state_dict,
    set_state_dict,
)

from support import ints, raises, rand


def network():
    return nn.Sequential(nn.Linear(4, 5, bias=False), nn.BatchNorm1d(5), nn.Tanh(), nn.Linear(5, 2))


def step(model, *optimizers):
    model(rand(6, 4)).square().mean().backward()
    for optimizer in optimizers:
        optimizer.step()
        optimizer.zero_grad()


def failing_ranks(thunk):
    try:
        thunk()
    except CheckpointException as error:
        return sorted(error.failures)
    return None


def mixture(number):
    return {
        "tensors": {"view": rand(4, 6)[1:, ::2], "scalar": rand(), "empty": rand(0, 3), "flags": ints(2, 5).bool()},
        "list": [rand(2, dtype=torch.float64), number, [rand(3, dtype=torch.bfloat16)], {"rate": number / 2}],
        "plain": [number, [number]],
        "tuple": (number, rand(2)),
        "numbered": {3: rand(1), 4: number},
        "weight": nn.Parameter(rand(2, 2)),
        "step": number,
    }


def case_w_ckpt_values_of_every_kind():
    def run(folder, **options):
        index = dcp.save(mixture(1), storage_writer=dcp.FileSystemWriter(folder, **options))
        state = mixture(2)
        weight = state["weight"]
        dcp.load(state, storage_reader=dcp.FileSystemReader("elsewhere"), checkpoint_id=folder)
        stored = dcp.FileSystemReader(folder).read_metadata()
        sizes = {key: tuple(getattr(item, "size", ())) for key, item in stored.state_dict_metadata.items()}
        return state, weight, sizes, index.planner_data, index.version

    yield "one file for a rank", lambda: run("mixture")
    yield "over the first", lambda: run("mixture", thread_count=2, sync_files=False)
    yield "one file for an item", lambda: run("items", single_file_per_rank=False)

    def any_object():
        dcp.save({"options": argparse.Namespace(rate=3)}, checkpoint_id="object")
        state = {"options": None}
        dcp.load(state, checkpoint_id="object")
        return state["options"].rate

    yield "any object", any_object


def case_w_ckpt_ranks_that_differ():
    """A key of one rank is kept. Of a shared key, the same rank's value is kept as in torch."""
    rank = dist.get_rank()

    def state(scale):
        shared = {f"shared{size}": torch.full((size,), scale * (rank + 1.0)) for size in (3, 1, 9, 2, 2)}
        return {**shared, "number": scale * (rank + 1), f"own{rank}": torch.full((2,), scale * (rank + 5.0))}

    def run(folder, **options):
        dcp.save(state(1), checkpoint_id=folder, **options)
        loaded = state(0)
        dcp.load(loaded, checkpoint_id=folder)
        return loaded

    yield "balanced", lambda: run("balanced")
    yield "lowest rank", lambda: run("lowest", planner=DefaultSavePlanner(dedup_save_to_lowest_rank=True))
    yield "an index for each rank", lambda: run("apart", use_collectives=False)

    def others():
        theirs = {f"own{1 - rank}": torch.zeros(2, dtype=torch.float64)}
        dcp.load(theirs, checkpoint_id="balanced", no_dist=True)
        return theirs

    yield "the other rank's key, in another dtype", others


def case_w_ckpt_failures_reach_every_rank():
    rank = dist.get_rank()
    dcp.save({"a": rand(3)}, checkpoint_id="small")

    def load(state, folder="small"):
        return failing_ranks(lambda: dcp.load(state, checkpoint_id=folder))

    yield "key", lambda: load({"ab"[rank]: rand(3)})
    yield "size", lambda: load({"a": rand(4 - rank)})
    yield "kind", lambda: load({"a": 3})
    yield "folder", lambda: load({"a": rand(3)}, "absent")
    writer = dcp.FileSystemWriter("small", overwrite=False)
    yield "overwrite", lambda: failing_ranks(lambda: dcp.save({"a": rand(3)}, storage_writer=writer))
    yield "unpicklable", lambda: failing_ranks(lambda: dcp.save({str(rank): rank and (lambda: 0)}, checkpoint_id="bad"))
    yield "two paths, one key", lambda: failing_ranks(lambda: dcp.save({"a.b": 1, "a": {"b": 2}}, checkpoint_id="bad"))
    yield "no folder", lambda: raises(lambda: dcp.save({"a": 1}))


class Renaming(DefaultSavePlanner):
    def set_up_planner(self, state_dict, is_coordinator):
        super().set_up_planner({f"new_{key}": value for key, value in state_dict.items()}, None, is_coordinator)


class Doubling(DefaultLoadPlanner):
    def resolve_tensor(self, read_item):
        return torch.empty_like(super().resolve_tensor(read_item))

    def commit_tensor(self, read_item, tensor):
        self.state_dict[read_item.dest_index.fqn].copy_(2 * tensor)


def case_w_ckpt_planners_and_older_calls():
    def subclasses():
        dcp.save({"a": rand(3)}, checkpoint_id="renamed", planner=Renaming())
        state = {"new_a": torch.zeros(3), "a": torch.zeros(1)}
        dcp.load(state, checkpoint_id="renamed", planner=Doubling(allow_partial_load=True))
        return state

    def legacy():
        state = {"a": torch.zeros(3), "whole": {"b": 0}}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            planner = DefaultSavePlanner(flatten_state_dict=False)
            dcp.save_state_dict(
                {"a": rand(3), "whole": {"b": 1}}, dcp.FileSystemWriter("legacy"), None, 1, False, planner
            )
            # A dictionary stored whole is also what torch 2.3 wrote.
            dcp.load_state_dict(state, dcp.FileSystemReader("legacy"))
        flat = {"whole": None}
        dcp.load(flat, checkpoint_id="legacy", planner=DefaultLoadPlanner(False, flatten_sharded_tensors=False))
        return state, flat, sum(warning.category is FutureWarning for warning in caught)

    def one_file():
        name = f"single{dist.get_rank()}"
        torch.save(mixture(1), f"{name}.pt")
        torch_save_to_dcp(f"{name}.pt", name)
        dcp_to_torch_save(name, f"{name}.again")
        return torch.load(f"{name}.again")

    yield "subclasses", subclasses
    yield "legacy", legacy
    yield "to one file and back", one_file


def case_w_ckpt_background_saves():
    def run(folder, **options):
        model = network()
        reply = dcp.async_save({"model": model, "list": [1]}, checkpoint_id=folder, **options)
        step(model, torch.optim.SGD(model.parameters(), lr=1.0))
        getattr(reply, "upload_completion", reply).result()
        state = {"model": model, "list": []}
        dcp.load(state, checkpoint_id=folder)
        return type(reply).__name__, dict(model.state_dict()), state["list"]

    yield "default", lambda: run("later")
    yield "own group", lambda: run("later", process_group=dist.new_group(), storage_writer=dcp.FileSystemWriter("x"))
    for in_background in (False, True):
        stager = DefaultStager(StagingOptions(False, False, in_background, False))
        yield f"stager {in_background}", lambda: staged(stager)


def staged(stager):
    state = {"a": rand(3)}
    reply = dcp.async_save(state, checkpoint_id="staged", async_stager=stager)
    if hasattr(reply, "staging_completion"):
        reply.staging_completion.result()
    state["a"].zero_()
    getattr(reply, "upload_completion", reply).result()
    stager.close()
    dcp.load(state, checkpoint_id="staged")
    return type(reply).__name__, state


def optimizers_for(model, rate):
    first, norm, _, last = list(model.modules())[-4:]
    groups = [{"params": last.parameters()}, {"params": norm.parameters(), "weight_decay": 0.5}]
    return [torch.optim.AdamW(groups, lr=rate), torch.optim.SGD(first.parameters(), lr=rate, momentum=0.9)]


def case_w_ckpt_training_resumes():
    def run(wrap, **options):
        options = StateDictOptions(**options)
        model = wrap(network())
        optimizers = optimizers_for(model, 0.1)
        step(model, *optimizers)
        saved = dict(zip(("model", "optim"), get_state_dict(model, optimizers, options=options)))
        dcp.save(saved, checkpoint_id="resumed")
        model = wrap(network())
        optimizers = optimizers_for(model, 0.7)
        state = dict(zip(("model", "optim"), get_state_dict(model, optimizers, options=options)))
        fresh = copy.deepcopy(state)
        dcp.load(state, checkpoint_id="resumed")
        report = set_state_dict(
            model, optimizers, model_state_dict=state["model"], optim_state_dict=state["optim"], options=options
        )
        step(model, *optimizers)
        return fresh, tuple(report), get_state_dict(model, optimizers)

    yield "plain", lambda: run(lambda model: model)
    yield "compiled", lambda: run(lambda model: torch.compile(model, backend="eager"), cpu_offload=True)
    yield "flat", lambda: run(lambda model: model, flatten_optimizer_state_dict=True)
    yield "data parallel", lambda: run(nn.parallel.DistributedDataParallel, full_state_dict=True)


def case_w_ckpt_state_dict_options():
    model = network()
    model[0].requires_grad_(False)

    def got(**options):
        return get_model_state_dict(model, options=StateDictOptions(**options))

    def put(state, **options):
        report = set_model_state_dict(model, state, options=StateDictOptions(**options))
        return list(report.missing_keys), list(report.unexpected_keys), copy.deepcopy(got())

    yield "frozen", lambda: got(ignore_frozen_params=True)
    yield "only on rank 0", lambda: got(full_state_dict=True, cpu_offload=True)
    for keep in (False, True):
        options = StateDictOptions(keep_submodule_prefixes=keep)
        yield f"submodules {keep}", lambda: get_model_state_dict(model, submodules={model[3]}, options=options)
    yield "by submodule", lambda: put({model[3]: {"bias": rand(2)}}, strict=False)
    yield "lenient", lambda: put({"3.bias": rand(2), "more": rand(1)}, strict=False)
    yield "nothing", lambda: put({}, strict=False)
    yield "strict", lambda: [raises(lambda: put({"3.bias": rand(2)})), raises(lambda: put({}))]
    yield "part of a full state", lambda: put({"3.bias": rand(2)}, full_state_dict=True)
    yield "broadcast without full", lambda: raises(lambda: got(broadcast_from_rank0=True))
    yield "no state", lambda: raises(lambda: get_model_state_dict(nn.Tanh()))
    yield "no optimizer", lambda: raises(lambda: get_optimizer_state_dict(model, []))

    def from_rank_0():
        source, options = network(), StateDictOptions(full_state_dict=True, cpu_offload=True)
        optimizer = torch.optim.Adam(source.parameters(), lr=0.3)
        step(source, optimizer)
        model_state, optimizer_state = get_state_dict(source, optimizer, options=options)
        target, options = network(), StateDictOptions(full_state_dict=True, broadcast_from_rank0=True)
        optimizer = torch.optim.Adam(target.parameters())
        set_model_state_dict(target, model_state, options=options)
        set_optimizer_state_dict(target, optimizer, optimizer_state, options=options)
        step(target, optimizer)
        return get_model_state_dict(target), optimizer.param_groups[0]["lr"]

    yield "from rank 0", from_rank_0


def case_w_ckpt_optimizer_states():
    def tied():
        model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4))
        model[1].weight = model[0].weight
        return model, torch.optim.Adam([{"params": model.parameters()}, {"params": []}], lr=0.1)

    def run(edit, **options):
        model, optimizer = tied()
        step(model, optimizer)
        state = edit(get_optimizer_state_dict(model, optimizer), optimizer)
        model, optimizer = tied()
        set_state_dict(
            model, optimizer, model_state_dict={}, optim_state_dict=state, options=StateDictOptions(**options)
        )
        return optimizer.state_dict()

    def without_a_bias(state, _):
        del state["state"]["1.bias"]
        return state

    yield "tied", lambda: run(lambda state, _: state)
    yield "numbered", lambda: run(lambda _, optimizer: optimizer.state_dict())
    yield "missing", lambda: raises(lambda: run(without_a_bias))
    yield "missing, lenient", lambda: run(without_a_bias, strict=False)
    yield "empty", lambda: raises(lambda: run(lambda *_: {}))
    foreign = torch.optim.SGD([nn.Parameter(rand(1))], lr=0.1)
    yield "foreign parameter", lambda: raises(lambda: get_optimizer_state_dict(network(), foreign))

    def stateless():
        model = network()
        state = get_optimizer_state_dict(model, torch.optim.SGD(model.parameters(), lr=0.25))
        optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
        set_optimizer_state_dict(model, optimizer, state)
        return state, optimizer.state_dict()

    yield "an optimizer without state", stateless
