"""DistributedDataParallel and what is used with it, on two ranks that start from different weights and data."""

import contextlib
import copy
import io
import warnings

import torch
import torch.distributed as dist
import torch.distributed.nn
from torch import nn
from torch.distributed.algorithms import Join
from torch.distributed.algorithms.ddp_comm_hooks import debugging_hooks, default_hooks
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.nn.parallel import DistributedDataParallel as DDP
from torch.utils.checkpoint import checkpoint

from support import backward, grads, ints, module_grads, raises, rand, second_order

warnings.simplefilter("ignore", FutureWarning)
ON_TORCH = type(torch.zeros(1)).__module__.startswith("torch")


def own(*shape, **options):
    return rand(dist.get_world_size(), *shape, **options)[dist.get_rank()].clone()


def differently(make):
    torch.manual_seed(dist.get_rank())
    return make()


def network():
    layers = nn.Linear(3, 4, bias=False), nn.BatchNorm1d(4), nn.Tanh(), nn.Dropout(0.3), nn.Linear(4, 2)
    model = nn.Sequential(*layers)
    model[1].running_mean += dist.get_rank()
    model.register_buffer("places", torch.arange(3).add(dist.get_rank()).expand(1, -1))
    model.register_buffer("flags", own(2) > 0)
    return model


def gradients(model):
    return {name: None if each.grad is None else each.grad.clone() for name, each in model.named_parameters()}


def state(model):
    return {name: value.clone() for name, value in model.state_dict().items()}


def train(model, steps=3, optimizer=None, run=None):
    optimizer = optimizer or torch.optim.SGD(model.parameters(), 0.1, momentum=0.5)
    record = []
    for step in range(steps):
        optimizer.zero_grad(set_to_none=step != 1)
        loss = (run(step) if run else model(own(5, 3))).square().mean()
        loss.backward()
        record.append([loss, gradients(model)])
        optimizer.step()
    return record, state(model)


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.heads = nn.ModuleList(nn.Linear(3, 3) for _ in range(3))

    def forward(self, x, chosen=(0, 1, 2), reentrant=None):
        for place in chosen:
            head = self.heads[place]
            x = (head(x) if reentrant is None else checkpoint(head, x, use_reentrant=reentrant)).tanh()
        return x


def case_options():
    for options in [
        {},
        {"broadcast_buffers": False},
        {"forward_sync_buffers": False},
        {"init_sync": False},
        {"bucket_cap_mb": 1e-5},
        {"gradient_as_bucket_view": True},
        {"static_graph": True},
        {"find_unused_parameters": True},
    ]:
        yield str(options), lambda: train(DDP(differently(network), **options))
    yield "group", lambda: train(DDP(differently(network), process_group=dist.new_subgroups(1)[0]))
    yield "mesh", lambda: train(DDP(differently(network), device_mesh=init_device_mesh("cpu", (2,))))


def case_members():
    model = DDP(inner := differently(network))
    before = model.broadcast_buffers, model.will_sync_module_buffers(), model.require_backward_grad_sync
    model.forward_sync_buffers = False
    place = model.device_ids, model.output_device, model.device_type, model.process_group is dist.group.WORLD
    return model.module is inner, before, model.will_sync_module_buffers(), place, model.bucket_bytes_cap


def case_a_subclass_forwards_attributes():
    class Transparent(DDP):
        def __getattr__(self, name):
            try:
                return super().__getattr__(name)
            except AttributeError:
                return getattr(self.module, name)

    model = Transparent(differently(Branches))
    return len(model.heads), train(model, 1)


def case_evaluation_takes_the_buffers_once():
    model = DDP(differently(network))
    train(model, 1)
    model.eval()
    with torch.inference_mode():
        first = model(own(2, 3))
        # The buffers are in step now, so a rank may go on alone.
        alone = [model(torch.ones(2, 3)) for _ in range(dist.get_rank())]
    return first, alone, train(model.train(), 2)


def case_two_forward_passes():
    model = DDP(differently(network))
    (model(own(4, 3)) * model(own(4, 3))).sum().backward()
    return gradients(model), state(model)


def case_accumulation():
    model = DDP(differently(network))
    for step in range(6):
        with model.no_sync() if step % 3 < 2 else contextlib.nullcontext():
            backward(model(own(4, 3)))
        yield f"no_sync {step}", lambda: (gradients(model), state(model))
    for step in range(3):
        model.require_backward_grad_sync = step > 0
        backward(model(own(4, 3)))
        yield f"flag {step}", lambda: gradients(model)
    output = model(own(4, 3))
    output.sum().backward(retain_graph=True)
    output.square().sum().backward()
    yield "a second pass stays local", lambda: gradients(model)


def case_unused_parameters():
    for trial in range(4):
        model = DDP(differently(Branches), find_unused_parameters=True)
        choices = ints(3, 3, 2, 2)[:, dist.get_rank()].tolist()
        yield f"random {trial}", lambda: train(model, run=lambda step: model(own(2, 3), choices[step]))
    model = DDP(differently(Branches), find_unused_parameters=True)
    with model.no_sync():
        backward(model(own(2, 3), [dist.get_rank()]))
    backward(model(own(2, 3), [0]))
    yield "used under no_sync", lambda: gradients(model)
    model = DDP(differently(Branches))
    model._set_static_graph()
    yield "static", lambda: train(model, run=lambda step: model(own(2, 3), [0, 2]))
    model = DDP(differently(Branches))
    backward(model(own(2, 3), [0]))
    yield "not declared", lambda: (gradients(model), raises(lambda: model(own(2, 3))))


def case_gradients_from_two_losses():
    class Pair(Branches):
        def forward(self, x):
            return [head(x) for head in self.heads]

    model = DDP(differently(Pair))
    for output in model(own(2, 3)):
        backward(output)
    return gradients(model)


def case_checkpoints():
    for reentrant, chosen, static in [(False, [0, 1, 2, 0], False), (True, [0, 1, 2], False), (True, [0, 1, 0], True)]:
        model = DDP(differently(Branches), static_graph=static)
        yield str(chosen), lambda: train(model, run=lambda step: model(own(2, 3).requires_grad_(), chosen, reentrant))


def case_other_backward_passes():
    model = DDP(differently(Branches))

    def penalty(step):
        x = own(2, 3).requires_grad_()
        output = model(x)
        return output + torch.autograd.grad(output.sum(), x, create_graph=True)[0]

    yield "penalty", lambda: train(model, run=penalty)
    model.zero_grad()
    yield "grad", lambda: torch.autograd.grad(model(own(2, 3)).sum(), list(model.parameters()))
    yield "after grad", lambda: train(model, 1)
    model.zero_grad()
    model(own(2, 3)).square().sum().backward(inputs=list(model.parameters()))
    yield "inputs", lambda: gradients(model)
    model.zero_grad()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # torch's wrapper raises in this pass, so there the gradients of the bare module are averaged by hand.
        (model.module if ON_TORCH else model)(own(2, 3)).square().sum().backward(create_graph=True)
    for parameter in model.parameters() if ON_TORCH else []:
        dist.all_reduce(parameter.grad.detach(), dist.ReduceOp.AVG)
    yield "create_graph", lambda: [each.grad.detach() for each in model.parameters()]


def case_adversarial_training():
    generator, critic = DDP(differently(Branches)), DDP(differently(network))
    optimizers = [torch.optim.SGD(model.parameters(), 0.1) for model in (generator, critic)]
    for step in range(4):
        critic.requires_grad_(step % 2 == 1)
        generator.requires_grad_(step % 2 == 0)
        optimizers[step % 2].zero_grad()
        backward(critic(generator(own(4, 3))))
        optimizers[step % 2].step()
    return state(generator), state(critic)


def case_kinds_of_parameters():
    class Mixed(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second, self.frozen = nn.Linear(3, 3), nn.Linear(3, 3), nn.Linear(3, 3)
            self.second.weight = self.first.weight
            self.frozen.requires_grad_(False)
            self.scalar, self.private = nn.Parameter(torch.randn(())), nn.Parameter(torch.randn(3))
            self.wide = nn.Parameter(torch.randn(3, dtype=torch.float64))
            self.turn = nn.Parameter(torch.randn(3, dtype=torch.complex64))

        def forward(self, x):
            x = self.frozen(self.second(self.first(x))) * self.scalar + self.private
            return (x * self.wide.float() * self.turn).real

    model = differently(Mixed)
    DDP._set_params_and_buffers_to_ignore_for_model(model, ["private", ".private"])
    wrapped = DDP(model)
    backward(wrapped(own(2, 3)))
    found = {name: grad if name != "module.wide" else grad.float() for name, grad in gradients(wrapped).items()}
    yield "mixed", lambda: (found, state(wrapped))
    table = DDP(differently(lambda: nn.Embedding(8, 2, sparse=True)))
    optimizer = torch.optim.SparseAdam(list(table.parameters()), 0.1)
    for _ in range(3):
        optimizer.zero_grad()
        backward(table(ints(8, 2, 2)[dist.get_rank()]))
        optimizer.step()
    yield "sparse", lambda: state(table)


def case_hooks_survive_new_weights():
    model = DDP(differently(Branches))
    model.load_state_dict({name: rand(*value.shape) for name, value in model.state_dict().items()})
    model.module.heads[0].weight.data = rand(3, 3)
    model.to("cpu").float()
    with torch.no_grad():
        model.module.heads[1].weight.clamp_(-0.5, 0.5)
    return train(model)


def case_copies():
    model = DDP(differently(network))
    stream = io.BytesIO()
    torch.save(model, stream)
    stream.seek(0)
    yield "saved", lambda: train(torch.load(stream, weights_only=False))
    yield "copied", lambda: train(copy.deepcopy(model))
    yield "inner", lambda: train(copy.deepcopy(model.module))
    inner = model.module
    model = DDP(inner)
    yield "wrapped again", lambda: train(model)


def case_communication_hooks():
    def signs(seen, bucket):
        seen.append([bucket.index(), bucket.is_last(), len(bucket.parameters())])
        for gradient in bucket.gradients():
            gradient.sign_()
        return dist.all_reduce(bucket.buffer(), async_op=True).get_future().then(lambda done: done.value()[0] / 8)

    for hook, given in [
        (signs, []),
        (debugging_hooks.noop_hook, None),
        (default_hooks.allreduce_hook, None),
        (default_hooks.fp16_compress_hook, dist.group.WORLD),
        (default_hooks.bf16_compress_hook, None),
        (default_hooks.fp16_compress_wrapper(default_hooks.allreduce_hook), None),
        (default_hooks.bf16_compress_wrapper(default_hooks.allreduce_hook), None),
    ]:
        model = DDP(differently(lambda: nn.Linear(3, 2)))
        model.register_comm_hook(given, hook)
        backward(model(own(4, 3)))
        yield "hook", lambda: (gradients(model), given if isinstance(given, list) else None)
    yield "twice", lambda: raises(lambda: model.register_comm_hook(None, hook))


def uneven_training(model, optimizer, context, short_rank):
    batches = [own(4, 3) for _ in range(5)]
    with context:
        for step, x in enumerate(batches[: 2 if dist.get_rank() == short_rank else 5]):
            with model.no_sync() if step == 3 else contextlib.nullcontext():
                model(x).square().mean().backward()
            if step != 3 or isinstance(optimizer, ZeroRedundancyOptimizer):
                optimizer.step()
                optimizer.zero_grad()
    return state(model)


def case_join():
    for short_rank, by_all, unused in [(0, True, False), (1, False, True)]:
        model = DDP(differently(network), find_unused_parameters=unused)
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        yield "uneven", lambda: uneven_training(model, optimizer, model.join(by_all), short_rank)
    yield "stopping", lambda: raises(lambda: uneven_training(model, optimizer, model.join(True, True, True), 0))
    yield "disabled", lambda: uneven_training(model, optimizer, model.join(enable=False), None)
    model = DDP(differently(network))
    optimizer = ZeroRedundancyOptimizer(model.parameters(), torch.optim.SGD, lr=0.1, momentum=0.5)
    yield "with a split optimizer", lambda: uneven_training(model, optimizer, Join([model, optimizer]), 0)


def case_zero_redundancy_optimizer():
    def build():
        model = DDP(differently(Branches))
        first, second, last = model.module.heads
        groups = [{"params": list(first.parameters()), "lr": 0.05}, {"params": [second.weight]}]
        optimizer = ZeroRedundancyOptimizer(groups, torch.optim.AdamW, lr=0.01)
        optimizer.add_param_group({"params": list(last.parameters())})
        return model, optimizer

    model, optimizer = build()
    yield "first", lambda: (train(model, 2, optimizer), len(optimizer.optim.state), raises(optimizer.state_dict))
    optimizer.param_groups[0]["lr"] = 0.2
    yield "new rate", lambda: (train(model, 1, optimizer), optimizer.step(lambda: 3.0))
    optimizer.consolidate_state_dict(to=1)
    saved = [optimizer.state_dict() if dist.get_rank() == 1 else None]
    dist.broadcast_object_list(saved, 1)
    yield "state", lambda: (saved[0]["state"], [sorted(group.items()) for group in saved[0]["param_groups"]])
    model, optimizer = build()
    optimizer.load_state_dict(saved[0])
    yield "resumed", lambda: train(model, 2, optimizer)


def synchronised(layer, whole, rows, input_grad=True):
    """This rank's results. torch has SyncBatchNorm on GPUs only, so there the plain layer gets the whole batch."""
    whole, cotangent = whole.requires_grad_(input_grad), rand(*whole.shape).to(whole.dtype)
    if ON_TORCH:
        output = layer(whole)
        (output * cotangent).sum().backward()
        output = output[rows]
    else:
        layer = nn.SyncBatchNorm.convert_sync_batchnorm(layer)
        output = layer(whole[rows])
        (output * cotangent[rows]).sum().backward()
        for parameter in layer.parameters():
            dist.all_reduce(parameter.grad)
    return output, whole.grad[rows] if input_grad else None, gradients(layer), state(layer)


def case_sync_batch_norm():
    kinds = {2: nn.BatchNorm1d, 3: nn.BatchNorm1d, 4: nn.BatchNorm2d, 5: nn.BatchNorm3d}
    settings = [{}, {"affine": False}, {"momentum": None}, {"track_running_stats": False}, {"bias": False}, {}, {}]
    for trial, options in enumerate(settings):
        shape = [6, 3, *(ints(3, trial % 4) + 1).tolist()]
        dtype = torch.float64 if trial % 2 else torch.float32
        layer = kinds[len(shape)](3, dtype=dtype, **options)
        for parameter in layer.parameters():
            parameter.data = rand(3, dtype=dtype)
        # Rank 0 has `trial` rows: none at first, and all at last.
        rows = slice(0, trial) if dist.get_rank() == 0 else slice(trial, None)
        yield f"{shape} {options}", lambda: synchronised(layer, rand(*shape, dtype=dtype) * 2 + 3, rows, trial != 5)
    rows = slice(dist.get_rank(), None, 2)
    yield "bfloat16", lambda: synchronised(nn.BatchNorm1d(3), rand(6, 3).bfloat16(), rows)[0]
    yield "far from zero", lambda: synchronised(nn.BatchNorm1d(3).double(), rand(6, 3).double() + 1e6, rows)
    yield "eval", lambda: module_grads(nn.SyncBatchNorm(3).eval(), own(2, 3))
    yield "channels", lambda: raises(lambda: nn.SyncBatchNorm(3)(own(2, 1)))


def case_differentiable_collectives():
    functional, rank = torch.distributed.nn.functional, dist.get_rank()
    sent, received = [[1, 2], [3, 0]][rank], [[1, 3], [2, 0]][rank]
    for name, function in {
        "all_reduce": lambda x: functional.all_reduce(x),
        "average": lambda x: functional.all_reduce(x, dist.ReduceOp.AVG),
        "broadcast": lambda x: functional.broadcast(x, 1),
        "reduce": lambda x: functional.reduce(x, 1) * rank,
        "gather": lambda x: torch.stack(functional.gather(x, 1)),
        "scatter": lambda x: functional.scatter([x, x.sin()], 0),
        "all_gather": lambda x: torch.cat(torch.distributed.nn.all_gather(x)),
        "one part": lambda x: functional.all_gather(x)[1],
        "reduce_scatter": lambda x: functional.reduce_scatter(torch.empty(3, 2), [x, x.cos()]),
        "all_to_all": lambda x: torch.cat(functional.all_to_all([torch.empty(3, 2), torch.empty(3, 2)], [x, x * x])),
        "single": lambda x: functional.all_to_all_single(torch.empty(sum(received), 2), x, received, sent),
    }.items():
        yield name, lambda: grads(lambda x: function(x) * own(2), own(3, 2))
    yield "second order", lambda: second_order(lambda x: torch.cat(functional.all_gather(x * x)) * own(2), own(3, 2))
    yield "base", lambda: functional._all_gather_base(torch.empty(4), own(2))


def case_device_mesh():
    mesh = init_device_mesh("cpu", (1, 2), mesh_dim_names=("outer", "data"))
    x = own(2)
    dist.all_reduce(x, group=mesh["data"].get_group())
    yield "grid", lambda: (mesh.mesh, mesh.shape, mesh.ndim, mesh.size(), mesh.size(0), list(mesh.get_coordinate()))
    yield "ranks", lambda: (x, mesh.get_rank(), mesh.get_local_rank("data"), mesh["outer"].mesh, mesh.mesh_dim_names)
    yield "groups", lambda: [dist.get_process_group_ranks(group) for group in mesh.get_all_groups()]
    yield "turned", lambda: mesh["data", "outer"].mesh
    part = DeviceMesh("cpu", [1])
    yield "partial", lambda: (part.get_coordinate() is None, raises(part.get_group))
    attempts = [
        mesh.get_group,
        lambda: mesh["absent"],
        lambda: init_device_mesh("cpu", (3,)),
        lambda: init_device_mesh("cpu", (1, 2), mesh_dim_names=("a", "a")),
        lambda: init_device_mesh("cpu:0", (2,)),
    ]
    yield "refusals", lambda: [raises(attempt) for attempt in attempts]


def case_refusals():
    attempts = [
        lambda: DDP(nn.ReLU()),
        lambda: DDP(nn.LazyLinear(2)),
        lambda: DDP(nn.Linear(1, 1), device_ids=[0]),
        lambda: DDP(nn.Linear(1, 1), process_group=dist.group.WORLD, device_mesh=init_device_mesh("cpu", (2,))),
        lambda: DDP(nn.Linear(1, 1)).register_comm_hook(None, 1),
        lambda: copy.deepcopy(DDP(nn.Linear(1, 1), process_group=dist.new_group())),
        lambda: DDP(nn.Sequential(*[nn.Linear(1, 1) for _ in range(dist.get_rank() + 1)])),
        lambda: Join([]),
    ]
    return [raises(attempt) for attempt in attempts]
