"""Forward mode, gradient checks, hooks into the graph, and the options of backward passes and checkpoints."""

import functools
import warnings

import torch
from torch import autograd, nn
from torch.autograd import forward_ad, functional, graph
from torch.utils import checkpoint as checkpoints

from support import grads, raises, rand


def leaf(*shape, dtype=torch.float64):
    return rand(*shape, dtype=dtype).requires_grad_()


class Exp(autograd.Function):
    """Its tangent is twice the true one, which shows that `jvp` is what gave it."""

    generate_vmap_rule = True

    @staticmethod
    def forward(x, shift, label):
        return (x + shift).exp()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(output)
        ctx.save_for_forward(inputs[0], output)

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0], grad * ctx.saved_tensors[0], None

    @staticmethod
    def jvp(ctx, x_tangent, shift_tangent, label_tangent):
        return 2 * (x_tangent + shift_tangent) * ctx.saved_tensors[1]


def tangent_of(function, x, v):
    with forward_ad.dual_level():
        return tuple(forward_ad.unpack_dual(function(forward_ad.make_dual(x, v))))


def case_forward_mode():
    x, v, layer = rand(2, 3), rand(2, 3), nn.Linear(3, 4)
    functions = {
        "plain": torch.sin,
        "module": lambda x: layer(x).sigmoid(),
        "constant": torch.ones_like,
        "custom": lambda x: Exp.apply(x * x, torch.tensor(0.5), "label").tanh(),
        "over reverse": lambda x: autograd.grad((x**3).sum(), x)[0] if x_needs_grad else x,
        "primal": lambda x: x * forward_ad.unpack_dual(x).primal,
    }
    for name, function in functions.items():
        x_needs_grad = False
        yield name, lambda: tangent_of(function, x, v)
        yield f"{name} under no_grad", lambda: torch.no_grad()(tangent_of)(function, x, v)
        if name != "over reverse":
            yield f"{name} with history", lambda: grads(functools.partial(tangent_of, function), x, v)
    x_needs_grad = True
    yield "hessian product", lambda: tangent_of(functions["over reverse"], x.clone().requires_grad_(), v)[1].detach()
    yield "custom under func", lambda: torch.func.jacfwd(functions["custom"])(x[0])
    yield "custom per sample", lambda: torch.vmap(torch.func.grad(functions["custom"]))(x[0])


def case_dual_levels():
    x = rand(3)
    level = forward_ad.enter_dual_level()
    dual = forward_ad.make_dual(x, x * 2, level=level)
    unpacked = forward_ad.unpack_dual(dual * forward_ad.make_dual(x, x), level=level)
    refused = raises(forward_ad.enter_dual_level), raises(lambda: forward_ad.make_dual(x, x[:2]))
    forward_ad.exit_dual_level(level=level)
    outside = raises(lambda: forward_ad.make_dual(x, x)), forward_ad.unpack_dual(dual).tangent
    return level, isinstance(unpacked, forward_ad.UnpackedDualTensor), unpacked.tangent, refused, outside


class WrongSquare(autograd.Function):
    @staticmethod
    def forward(ctx, x, order):
        ctx.save_for_backward(x)
        ctx.order = order
        return x * x

    @staticmethod
    def vjp(ctx, grad):
        (x,) = ctx.saved_tensors
        return grad * (3 * x if ctx.order == 1 else x + x.detach()), None


def case_gradient_checks():
    x, y, layer = leaf(2, 2), leaf(2), nn.Linear(2, 1).double()
    quiet = {"raise_exception": False}
    checks = [
        autograd.gradcheck(lambda a, b, k: (a @ b * k, b.exp(), a.argmax()), (x, y, 2), check_forward_ad=True),
        autograd.gradcheck(lambda *_: layer(x.detach()), tuple(layer.parameters()), fast_mode=True),
        autograd.gradcheck(lambda z: (z * z.conj() * 1j, z.abs()), leaf(2, dtype=torch.complex128)),
        autograd.gradcheck(torch.Tensor.detach, y, **quiet),
        autograd.gradcheck(lambda a: Exp.apply(a, y.detach(), ""), y, check_forward_ad=True, **quiet),
        autograd.gradgradcheck(torch.div, (x, y), check_fwd_over_rev=True),
        autograd.gradgradcheck(torch.tanh, y, leaf(2)),
    ]
    for check in (autograd.gradcheck, autograd.gradgradcheck):
        checks += [check(WrongSquare.apply, (y, order), **quiet) for order in (1, 2)]
    from torch.autograd.gradcheck import GradcheckError

    try:
        autograd.gradcheck(WrongSquare.apply, (y, 1))
    except GradcheckError:
        checks.append("raised")
    return checks, x, y.grad, torch.rand(1), raises(lambda: autograd.gradcheck(torch.sin, y.detach()))


def case_options_of_grad():
    x, y, unused = leaf(3), leaf(3), leaf(2)
    seeds = rand(4, 3, dtype=torch.float64)

    def batched(x, seeds):
        return autograd.grad((x * y).sin(), (x, unused), seeds, None, True, True, True, is_grads_batched=True)

    def pair(a, b):
        return (a * b).sin(), a.sum()

    yield "batched", lambda: grads(batched, x, seeds)
    yield "by name", lambda: autograd.grad((x * y).sum(), {"x": x, "unused": unused}, materialize_grads=True)
    yield "forward", lambda: functional.jacobian(pair, (x, y), vectorize=True, strategy="forward-mode")
    options = {"vectorize": True, "outer_jacobian_strategy": "forward-mode"}
    yield "forward hessian", lambda: functional.hessian(lambda a: a.sin().prod(), x.detach(), **options)
    wrong = [{"strategy": "forward-mode"}, {"strategy": "sideways"}, {"vectorize": True, "strict": True}]
    yield "misuse", lambda: [raises(lambda: functional.jacobian(torch.sin, x, **each)) for each in wrong]
    with autograd.set_multithreading_enabled(False), autograd.enforce_grad_layout_policy(False):
        graph.set_warn_on_accumulate_grad_stream_mismatch(True)
        graph.set_override_stale_capture_stream(False)
        yield "settings", lambda: grads(torch.sin, x)


def case_high_orders():
    def fourth(function, x):
        y = function(x)
        for _ in range(4):
            (y,) = autograd.grad((y * x).sum(), x, create_graph=True)
        return y

    other = rand(2, 1, low=1, high=2, dtype=torch.float64)
    functions = [torch.sin, torch.cos, torch.log, torch.sqrt, torch.rsqrt, torch.sigmoid, torch.relu]
    functions += [lambda x: x**7, lambda x: other / x, lambda x: x**3 / (other * x.sum())]
    for index, function in enumerate(functions):
        yield f"{index}", lambda: grads(functools.partial(fourth, function), rand(3, low=0.5, dtype=torch.float64))

    def through_complex(x):
        z = torch.view_as_complex(x)
        return autograd.grad(torch.view_as_real((z + 1) / z.sqrt()), x, x.detach(), create_graph=True)

    yield "complex", lambda: through_complex(leaf(3, 2))


def case_second_derivative_by_a_later_layer_alone():
    def slopes(x, first, second):
        hidden = x.sin()
        output = nn.functional.conv2d(hidden, first) * nn.functional.conv2d(hidden, second)
        return autograd.grad(output.tanh().sum(), (first, second), create_graph=True)

    return grads(slopes, leaf(1, 2, 3, 3), leaf(2, 2, 2, 2), leaf(2, 2, 2, 2))


def case_saved_tensor_hooks():
    x, y = rand(3), rand(3)

    def under(context, function=torch.mul):
        def program(a, b):
            with context:
                return function(a, b)

        return grads(program, x, y)

    def mutating(a, b):
        factor = torch.full((3,), 2.0)
        with graph.allow_mutation_on_saved_tensors():
            product = a * factor
            factor.add_(1)
            return autograd.grad(product.sum(), a)

    def stale():
        factor, a = torch.ones(3), leaf(3, dtype=torch.float32)
        product = a * factor
        graph.increment_version(factor)
        return factor._version, raises(product.sum().backward)

    doubling = graph.saved_tensors_hooks(lambda t: {"kept": t.detach().clone()}, lambda packed: packed["kept"] * 2)
    yield "changed", lambda: under(doubling)
    yield "in a Function", lambda: under(doubling, lambda a, b: WrongSquare.apply(a, 1))
    yield "offloaded", lambda: under(graph.save_on_cpu(), lambda a, b: (a @ b).exp() * b.softmax(0))
    yield "disabled", lambda: raises(lambda: under(graph.disable_saved_tensors_hooks("no"), lambda *_: under(doubling)))
    yield "mutation", lambda: grads(mutating, x, y)["output"]
    yield "version", stale


def case_multi_grad_hooks():
    a, b, calls = leaf(2), leaf(2), []
    c = a * b
    with graph.register_multi_grad_hook((a, b, c), lambda found: calls.append(list(found))):
        (c * c).sum().backward()
        (a * 3).sum().backward()
    handle = graph.register_multi_grad_hook((a, c := a * b), calls.append, mode="any")
    c.sum().backward()
    handle.remove()
    a.sum().backward()
    return calls


def case_callbacks_and_edges():
    x, seen = leaf(3), []
    hidden = x * 2
    edge = graph.get_gradient_edge(hidden)
    hidden.mul_(x)
    output = hidden.sin()
    found = autograd.grad(graph.get_gradient_edge(output), [edge, graph.get_gradient_edge(x)], x.detach(), True)
    for queue in (graph.queue_callback, autograd.Variable._execution_engine.queue_callback):
        output.register_hook(lambda _, queue=queue: queue(lambda: seen.append(x.grad.clone())))
    output.sum().backward()
    kinds = isinstance(edge, graph.GradientEdge), isinstance(edge.node, graph.Node), isinstance(x, graph.Node)
    return found, seen, kinds, edge.output_nr, raises(lambda: graph.queue_callback(print))


def case_checkpoint_options():
    def block(x):
        return nn.functional.dropout(x @ x, 0.3).sin()

    def policy(context, operator, *args, **kwargs):
        assert isinstance(context, checkpoints.SelectiveCheckpointContext)
        return checkpoints.CheckpointPolicy.PREFER_RECOMPUTE

    def run(**options):
        return grads(lambda x: checkpoints.checkpoint(block, x, use_reentrant=False, **options), rand(3, 3))

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = [run(context_fn=functools.partial(checkpoints.create_selective_checkpoint_contexts, policy))]
    with checkpoints.set_checkpoint_early_stop(False), checkpoints.set_checkpoint_debug_enabled(False):
        results.append(run(context_fn=checkpoints.noop_context_fn, respect_saved_tensors_hooks=True))
    with checkpoints.GraphExecGroup():
        results.append(run())
    checkpoints.DefaultDeviceType.set_device_type("cpu")
    policies = {member.name: member.value for member in checkpoints.CheckpointPolicy}
    return results, checkpoints.DefaultDeviceType.get_device_type(), policies


def case_checkpoint_parts():
    x, calls = leaf(3), []

    def unrepeatable(x):
        calls.append(None)
        return x[: len(calls)].exp()

    try:
        checkpoints.checkpoint(unrepeatable, x, use_reentrant=False).sum().backward()
    except checkpoints.CheckpointError:
        calls.append("raised")
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        for inputs in ((x,), (x.detach(), 1)):
            checkpoints.check_backward_validity(inputs)
    checkpoints.set_device_states(*(states := checkpoints.get_device_states(x, [x])), device_type="cpu")
    copies = checkpoints.detach_variable((x * 2, "text"))
    direct = grads(lambda x: checkpoints.CheckpointFunction.apply(torch.sin, True, x), x)
    return calls, len(warned), states, copies, copies[0].is_leaf, direct


def case_old_and_debugging_names():
    class Double(autograd.function.InplaceFunction):
        @staticmethod
        def forward(ctx, x):
            assert isinstance(ctx, autograd.function.FunctionCtx)
            ctx.mark_dirty(x)
            return x.mul_(2)

        @staticmethod
        @autograd.function.once_differentiable
        def backward(ctx, grad):
            return grad * 2

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with autograd.detect_anomaly(), autograd.set_detect_anomaly(True):
            result = grads(lambda x: Double.apply(x.sin()), rand(3))
    x = autograd.Variable(rand(2), requires_grad=True)
    with autograd.no_grad(), autograd.enable_grad():
        autograd.backward([(x * x).sum()])
    modes = [autograd.inference_mode(), autograd.set_grad_enabled(True)]
    return result, x.grad, [mode(torch.is_grad_enabled)() for mode in modes]
