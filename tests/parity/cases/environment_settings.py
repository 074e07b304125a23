"""Devices, mixed precision, compiler markers and single-process collectives, on a machine with no GPU."""

import os
import tempfile
from typing import Optional

import torch
import torch.backends.cudnn as cudnn
import torch.distributed as dist
from torch import nn

from support import exported, raises, rand


def case_no_gpu():
    torch.cuda.manual_seed(1)
    torch.cuda.manual_seed_all(1)
    torch.cuda.empty_cache()
    torch.cuda.set_device(-1)
    with torch.cuda.device(-1), torch.cuda.stream(None), torch.cuda.device_of(rand(1)):
        draw = torch.rand(1)
    modules = [torch.cuda, torch.xpu, torch.backends.mps, torch.accelerator, torch.cpu]
    needing_one = [
        torch.cuda.current_device,
        torch.cuda.synchronize,
        torch.cuda.get_device_name,
        torch.cuda.get_rng_state,
    ]
    return (
        draw,
        [module.is_available() for module in modules],
        [
            torch.cuda.device_count(),
            torch.cuda.memory_allocated(),
            torch.cuda.max_memory_allocated(),
            torch.cuda.memory_reserved(),
        ],
        torch.cuda.get_rng_state_all(),
        (isinstance(draw, torch.cuda.FloatTensor), raises(lambda: torch.cuda.FloatTensor(2))),
        [raises(function) for function in needing_one],
        raises(lambda: torch.cuda.set_device(0)),
    )


def case_switches_are_remembered():
    before = cudnn.benchmark, cudnn.deterministic, cudnn.enabled, torch.get_float32_matmul_precision()
    with cudnn.flags(enabled=False, benchmark=True):
        inside = cudnn.enabled, cudnn.benchmark
    torch.set_float32_matmul_precision("high")
    torch.use_deterministic_algorithms(True, warn_only=True)
    torch.set_num_threads(1)
    with torch.backends.cuda.sdp_kernel(enable_flash=False):
        flash = torch.backends.cuda.flash_sdp_enabled()
    after = torch.backends.cuda.matmul.allow_tf32, torch.are_deterministic_algorithms_enabled(), torch.get_num_threads()
    torch.set_float32_matmul_precision("highest")
    torch.use_deterministic_algorithms(False)
    return before, inside, cudnn.enabled, flash, after, torch.backends.cpu.get_cpu_capability()


def case_version():
    version = torch.__version__
    others = ["1.4", "2.9.1", "2.16.0a0", "2.100", "3", (2, 2), (2, 17), "10.0"]
    return version.split("+")[0], [(version > other, version <= other, other < version) for other in others]


def case_autocast_without_a_gpu():
    layer, seen = nn.Linear(2, 2), []

    @torch.amp.autocast("cuda", enabled=False)
    def decorated(x):
        return layer(x)

    regions = [torch.autocast("cuda"), torch.cuda.amp.autocast(), torch.autocast("cpu", enabled=False)]
    for region in [*regions, torch.autocast("cpu", torch.float32), torch.autocast("cuda", torch.bfloat16)]:
        with region:
            seen.append(
                (
                    layer(rand(1, 2)),
                    torch.is_autocast_enabled(),
                    torch.is_autocast_enabled("cpu"),
                    torch.get_autocast_dtype("cuda"),
                )
            )
    return seen, decorated(rand(1, 2))


def case_custom_function_under_amp():
    class Double(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float32)
        def forward(ctx, x):
            return x * 2

        @staticmethod
        @torch.cuda.amp.custom_bwd
        def backward(ctx, grad):
            return grad * 2

    x = rand(2).requires_grad_()
    Double.apply(x).sum().backward()
    return x.grad


def case_grad_scaler():
    def run(scaler):
        weight = nn.Parameter(rand(3))
        optimizer = torch.optim.SGD([weight], lr=0.1)
        seen = []
        for step in range(7):
            optimizer.zero_grad()
            scaled = scaler.scale((weight**2).sum() * (float("inf") if step == 3 and scaler.is_enabled() else 1))
            scaled.backward()
            if step % 2:
                scaler.unscale_(optimizer)
            scaler.step(optimizer)
            scaler.update()
            seen.append((scaled, weight.detach().clone(), scaler.get_scale()))
        scaler.load_state_dict(scaler.state_dict())
        return seen, scaler.state_dict(), raises(scaler.update)

    yield "no GPU", lambda: run(torch.cuda.amp.GradScaler())
    yield "CPU", lambda: run(torch.amp.GradScaler("cpu", init_scale=1024.0, growth_interval=2))


@torch.jit.script_if_tracing
def scripted(x, bias: Optional[torch.Tensor] = None):
    sizes = torch.jit.annotate(list[int], [])
    sizes.append(x.size(0))
    return x * sizes[0] if bias is None else x + bias


class Marked(nn.Module):
    gain: torch.jit.Final[float]

    def __init__(self):
        super().__init__()
        self.gain = 2.0
        self.layer = nn.Linear(2, 2)

    @torch.jit.ignore
    def bare(self):
        return 1

    @torch.jit.ignore(drop=False)
    def called(self):
        return 2

    @torch.jit.export
    def exported(self, x):
        return x + 1

    def forward(self, x):
        return self.layer(x) * self.gain


def case_jit_markers():
    model, x = Marked(), rand(3, 2)
    checks = [
        ([1], list[int]),
        ([1.0], list[int]),
        (None, Optional[int]),
        ({"a": x}, dict[str, torch.Tensor]),
        ((1,), tuple[int, int]),
    ]
    with torch.profiler.record_function("label"):
        outputs = scripted(x), model(x), model.exported(x)
    states = (
        torch.jit.is_scripting(),
        torch.jit.is_tracing(),
        torch.compiler.is_compiling(),
        torch.onnx.is_in_onnx_export(),
    )
    return outputs, model.bare(), model.called(), states, [torch.jit.isinstance(*check) for check in checks]


def case_compile():
    model = Marked()
    compiled = torch.compile(model, backend="eager")
    compiled.gain = 3.0
    compiled.eval()
    compiled.load_state_dict({name: value + 1 for name, value in compiled.state_dict().items()})
    function = torch.compile(backend="eager")(torch.compiler.disable(lambda x: x + 1))
    forwarded = compiled._orig_mod is model, model.gain, model.training, compiled.training, compiled.bare()
    return compiled(rand(1, 2)), compiled.state_dict(), forwarded, function(rand(1))


class Annotated(Marked):
    @torch.amp.autocast("cuda", enabled=False)
    def forward(self, x):
        torch._assert(x.shape[1] == 2, "two features")
        with torch.autocast(x.device.type, enabled=False), torch.profiler.record_function("layer"):
            return self.layer(x) if torch.jit.is_scripting() else scripted(self.layer(x), x) + self.bare()


class Frozen(Marked):
    @torch.no_grad()
    def forward(self, x, y):
        return self.layer(x) - y


def case_markers_survive_export():
    yield "no_grad", lambda: exported(Frozen(), rand(3, 2), rand(3, 2))
    yield "plain", lambda: exported(Annotated(), rand(3, 2))
    yield "compiled", lambda: exported(torch.compile(Marked(), backend="eager"), rand(3, 2))


def case_one_process_group():
    before = dist.is_available(), dist.is_initialized(), raises(dist.get_rank), raises(dist.barrier)
    with tempfile.TemporaryDirectory() as folder:
        dist.init_process_group("gloo", "file://" + os.path.join(folder, "store"), world_size=1, rank=0)
        x, gathered, objects = rand(2), [torch.zeros(2)], [None]
        dist.all_reduce(x, op=dist.ReduceOp.MAX, async_op=True).wait()
        dist.broadcast(x, 0)
        dist.all_gather(gathered, x)
        dist.all_gather_object(objects, {"a": 1})
        dist.barrier()
        inside = dist.get_rank(), dist.get_world_size(), str(dist.get_backend()), raises(lambda: dist.all_gather([], x))
        order = list(torch.utils.data.DistributedSampler(range(5)))
        dist.destroy_process_group()
    return before, x, gathered, objects, inside, order, dist.is_initialized()


def case_assertions():
    x, nan = rand(3), torch.tensor(float("nan"))
    pairs = [
        (x, x + 1e-6),
        (x, x + 1e-3),
        (x, x.double()),
        (x, x[None]),
        (nan, nan),
        (1.0, 1.0 + 1e-9),
        (1, 2),
        (x, x.tolist()),
        (None, None),
        ({"a": [x]}, {"a": (x,)}),
        ({"a": x}, {"b": x}),
        (torch.tensor(2**60), torch.tensor(2**60 + 1)),
        (x.numpy(), x.numpy()),
    ]
    for options in ({}, {"rtol": 0, "atol": 0.01, "equal_nan": True, "check_dtype": False}, {"rtol": 1}):
        for index, pair in enumerate(pairs):
            if index != 11 or not options:
                yield f"{index} {options}", lambda: raises(lambda: torch.testing.assert_close(*pair, **options))
    yield "_assert", lambda: [raises(lambda: torch._assert(value, "message")) for value in (True, False, x.sum() > 99)]
    yield "_check", lambda: [raises(lambda: torch._check(value)) for value in (True, False)]


def case_overrides():
    class Duck:
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            return func.__name__, len(args), kwargs

    def library_function(*values, **options):
        if torch.overrides.has_torch_function(values):
            return torch.overrides.handle_torch_function(library_function, values, *values, **options)
        return "plain"

    return library_function(rand(1), nn.Parameter(rand(1))), library_function(rand(1), Duck(), k=1)


def outcome(function, *args):
    """What a call gives, or that it raises. Each framework has its own errors for a missing GPU."""
    try:
        result = function(*args)
        if hasattr(result, "__enter__"):
            with result:
                return "entered"
    except Exception:
        return "raises"
    return result


def case_every_gpu_call_without_one():
    cuda, accelerator, state = torch.cuda, torch.accelerator, torch.zeros(16, dtype=torch.uint8)
    calls = [
        *(cuda.init, cuda.is_initialized, cuda.is_bf16_supported, cuda.is_tf32_supported, cuda.ipc_collect),
        *(cuda.get_device_capability, cuda.get_device_properties, cuda.current_stream, cuda.Stream),
        *(cuda.streams.Stream, cuda.is_current_stream_capturing, cuda.seed, cuda.seed_all, cuda.initial_seed),
        *(cuda.mem_get_info, cuda.memory_stats, cuda.memory_stats_as_nested_dict, cuda.memory_summary),
        *(cuda.max_memory_reserved, cuda.memory_cached, cuda.max_memory_cached, cuda.reset_peak_memory_stats),
        *(cuda.reset_max_memory_allocated, cuda.reset_max_memory_cached, cuda.amp.common.amp_definitely_not_available),
        *(cuda.profiler.start, cuda.profiler.stop, cuda.profiler.profile, lambda: cuda.Event(True).record()),
        *(lambda: cuda.set_stream(None), lambda: cuda.StreamContext(None), lambda: cuda.nvtx.range("{}", 1)),
        *(lambda: cuda.set_rng_state(state), lambda: cuda.set_rng_state_all([]), lambda: cuda.nvtx.mark("here")),
        *(accelerator.device_count, accelerator.current_device_index, accelerator.current_device_idx),
        *(accelerator.current_stream, accelerator.synchronize, accelerator.empty_cache, accelerator.get_memory_info),
        *(accelerator.memory_allocated, accelerator.max_memory_allocated, accelerator.memory_reserved),
        *(accelerator.max_memory_reserved, accelerator.memory_stats, accelerator.reset_peak_memory_stats),
        *(lambda: accelerator.current_accelerator(True), lambda: accelerator.set_stream(torch.Stream("cuda"))),
    ]
    for index, call in enumerate(calls):
        yield index, lambda: outcome(call)
    choosers = (accelerator.set_device_index, accelerator.set_device_idx, accelerator.device_index)
    yield "choosing", lambda: [outcome(choose, 0) for choose in choosers] + [outcome(accelerator.device_index, None)]
    yield "ranges", lambda: [raises(lambda: cuda.nvtx.range_push("range")), raises(cuda.nvtx.range_pop)]
    kinds = [
        *(cuda.BFloat16Tensor, cuda.BoolTensor, cuda.ByteTensor, cuda.CharTensor, cuda.DoubleTensor),
        *(cuda.HalfTensor, cuda.IntTensor, cuda.LongTensor, cuda.ShortTensor),
    ]
    yield "types", lambda: [(kind.dtype, kind.is_cuda, outcome(kind, 1)) for kind in kinds]
    yield (
        "errors",
        lambda: (cuda.OutOfMemoryError is torch.OutOfMemoryError, issubclass(torch.AcceleratorError, Exception)),
    )
    # These describe the build, so each is compared with another fact about the same build.
    built = torch.backends.cuda.is_built()
    yield (
        "build",
        lambda: [bool(fact) == built for fact in (cuda.get_arch_list(), cudnn.is_available(), cudnn.version())],
    )


def case_streams_of_the_cpu():
    stream, event = torch.Stream("cpu"), torch.Event("cpu")
    calls = [stream.query, stream.synchronize, stream.record_event, event.query, event.synchronize, event.record]
    return [outcome(call) for call in calls], outcome(lambda: stream), str(stream.device)


def case_process_settings():
    def determinism(mode):
        torch.set_deterministic_debug_mode(mode)
        return torch.get_deterministic_debug_mode(), torch.is_deterministic_algorithms_warn_only_enabled()

    def anomalies():
        return torch.is_anomaly_enabled(), torch.is_anomaly_check_nan_enabled()

    yield "determinism", lambda: [outcome(determinism, mode) for mode in ("warn", 2, 3, "other", 1.0, "default")]
    with torch.autograd.detect_anomaly(check_nan=False):
        yield "detecting", anomalies
    yield "restored", anomalies
    for flag in (True, False):
        torch.set_anomaly_enabled(flag, True)
        torch.set_warn_always(flag)
        yield flag, lambda: (anomalies(), torch.is_warn_always_enabled())
    torch.set_num_threads(1)
    torch.init_num_threads()
    torch.set_num_interop_threads(3)
    yield "threads", lambda: (torch.get_num_threads(), torch.get_num_interop_threads())
    yield "build", lambda: (torch.has_mkl, torch.has_lapack, torch.has_openmp, torch.has_spectral, torch.cuda.has_half)
    yield "libraries", lambda: (torch.backends.mkl.is_available(), torch.backends.openmp.is_available())
    yield "absent", lambda: (torch.is_vulkan_available(), torch.backends.mps.is_built(), cudnn.is_acceptable(rand(1)))
    yield "generator", lambda: (torch.thread_safe_generator(), torch.random.thread_safe_generator())
    yield "module", lambda: (torch.get_device_module("cpu") is torch.cpu, torch.get_device_module("cuda") is torch.cuda)
    yield "asserted", lambda: [raises(lambda: torch._assert_async(torch.tensor(value))) for value in (0, 1)]


def case_kernel_switches():
    backends, cuda = torch.backends, torch.backends.cuda
    switches = [
        (cuda.enable_flash_sdp, cuda.flash_sdp_enabled),
        (cuda.enable_math_sdp, cuda.math_sdp_enabled),
        (cuda.enable_mem_efficient_sdp, cuda.mem_efficient_sdp_enabled),
        (cuda.enable_cudnn_sdp, cuda.cudnn_sdp_enabled),
        (backends.mha.set_fastpath_enabled, backends.mha.get_fastpath_enabled),
    ]
    for index, (choose, _) in enumerate(switches):
        choose(False)
        yield index, lambda: [chosen() for _, chosen in switches]
        choose(True)
    yield "cudnn", lambda: (cudnn.allow_tf32, cudnn.fp32_precision, cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision)
    with cudnn.flags(benchmark_limit=3, deterministic=True), backends.mkldnn.flags(deterministic=True):
        yield "inside", lambda: (cudnn.benchmark_limit, backends.mkldnn.enabled, backends.mkldnn.deterministic)
    yield "outside", lambda: (cudnn.benchmark_limit, backends.mkldnn.enabled, bool(backends.mkldnn.allow_tf32))
    einsum = backends.opt_einsum
    yield "einsum", lambda: (einsum.is_available(), einsum.enabled, einsum.strategy)
