"""The profiler, TensorBoard's files, hub, test data, datapipes and the options of checkpoints."""

import gzip
import io
import json
import mmap
import struct
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import torch
from torch import nn, profiler, serialization
from torch.utils import data, dlpack, model_zoo
from torch.utils.tensorboard import FileWriter, RecordWriter, SummaryWriter
from torch.utils.tensorboard.summary import hparams

from support import ints, raises, rand


def labels(events):
    return [(event.key, event.count) for event in events if event.is_user_annotation and "zero_grad" not in event.key]


def case_profiler_schedules():
    for options in ({}, {"repeat": 2}, {"skip_first": 3}, {"skip_first": 2, "skip_first_wait": 1, "repeat": 1}):
        plan = profiler.schedule(wait=2, warmup=1, active=2, **options)
        yield options, lambda: [plan(step).name for step in range(16)]
    yield "refused", lambda: raises(lambda: profiler.schedule(wait=0, warmup=1, active=0))
    kinds = [*profiler.supported_activities(), profiler.ProfilerActivity.CUDA, profiler.ProfilerAction.RECORD]
    yield "names", lambda: [(kind.name, int(kind.value)) for kind in (*kinds, profiler.DeviceType.CPU)]
    yield "available", profiler.kineto_available


def case_profiled_loop():
    model = nn.Linear(2, 2)
    optimizer = torch.optim.SGD(model.parameters())

    def run(steps, accumulate):
        seen = []
        with tempfile.TemporaryDirectory() as folder:
            save = profiler.tensorboard_trace_handler(folder, "worker", use_gzip=True)

            def ready(finished):
                seen.append((finished.step_num, labels(finished.key_averages())))
                save(finished)

            plan = profiler.schedule(wait=1, warmup=1, active=2, repeat=2)
            with profiler.profile(schedule=plan, on_trace_ready=ready, acc_events=accumulate) as running:
                for _ in range(steps):
                    with profiler.record_function("forward"):
                        model(rand(2)).sum().backward()
                    optimizer.step()
                    running.step()
            traces = [json.loads(gzip.decompress(path.read_bytes())) for path in sorted(Path(folder).glob("worker.*"))]
        marked = [
            [each["name"] for each in trace["traceEvents"] if each.get("cat") == "user_annotation"] for trace in traces
        ]
        return seen, [sorted(names) for names in marked], labels(running.key_averages())

    for steps, accumulate in [(3, False), (9, False), (9, True)]:
        yield f"{steps} {accumulate}", lambda: run(steps, accumulate)


def case_profiled_block():
    older = torch.autograd.profiler

    @older.record_function("inner")
    def inner():
        time.sleep(0.002)
        return torch.ones(1000)

    with older.profile(profile_memory=True) as finished, older.record_function("outer"):
        kept = inner(), inner()
    events, averages = finished.function_events, finished.key_averages()
    outer, first, second = (event for event in events if event.is_user_annotation)
    lines = averages.table(sort_by="cpu_time_total", row_limit=2).splitlines()
    return {
        "kinds": [
            isinstance(*pair)
            for pair in zip(
                (events, outer, averages[0]),
                (older.EventList, older.FunctionEvent, torch.autograd.profiler_util.FunctionEventAvg),
            )
        ],
        "labels": labels(averages),
        "nesting": (first.cpu_parent.name, len(outer.cpu_children), bool(first.cpu_children)),
        "sleep is counted": first.self_cpu_time_total >= 2000,
        "own time": round(outer.cpu_time_total - outer.self_cpu_time_total - first.cpu_time - second.cpu_time, 1) == 0,
        "memory": (outer.cpu_memory_usage, first.cpu_memory_usage, outer.self_cpu_memory_usage, len(kept)),
        "table": (lines[1].split(), [(line.split()[0], line.split()[-1]) for line in lines[3:5]], lines[6][:20]),
        "disabled": older.profile(enabled=False).__enter__(),
    }


def records(content):
    while content:
        (length,) = struct.unpack("<Q", content[:8])
        yield content[12 : 12 + length]
        content = content[16 + length :]


def logged(write, **options):
    """Every file's bytes. Event files lose their opening event, and the time that starts each of the others."""
    with tempfile.TemporaryDirectory() as folder:
        with SummaryWriter(folder, **options) as writer:
            write(writer)
        files = {}
        for path in sorted(filter(Path.is_file, Path(folder).rglob("*"))):
            name, content = str(path.relative_to(folder)).partition(".tfevents")[0], path.read_bytes()
            files[name] = [event[9:] for event in records(content)][1:] if ".tfevents" in path.name else content
        return files


def case_tensorboard_events():
    image, values, chances = rand(3, 12, 14), rand(40), rand(30, low=0)
    writes = {
        "scalar": lambda w: [w.add_scalar("a/b", x, step) for step, x in enumerate([0, 0.1, rand(1).requires_grad_()])],
        "new scalar": lambda w: [w.add_scalar("é", 0.1, torch.tensor(300), None, True, wide) for wide in (False, True)],
        "scalars": lambda w: w.add_scalars("a/b", {"x": 1, "y": np.float32(2)}, -1),
        "tensor": lambda w: [w.add_tensor("t", x) for x in (rand(2, 3), ints(9, 4) - 5, values > 0, values.double())],
        "text": lambda w: w.add_text("t", "<b>words</b>", 2),
        "histogram": lambda w: [w.add_histogram("h", values, 1, bins) for bins in ("tensorflow", "auto", 5)],
        "coarse histogram": lambda w: w.add_histogram("h", values.relu(), bins=23, max_bins=4),
        "raw histogram": lambda w: w.add_histogram_raw("h", 0, 2, 3, 4.0, 8, [1, 2], [1, 2]),
        "image": lambda w: [w.add_image("i", image), w.add_image("i", ints(256, 4, 5).byte(), dataformats="WH")],
        "images": lambda w: [w.add_images("i", rand(count, 1, 2, 3)) for count in (3, 10)],
        "boxes": lambda w: w.add_image_with_boxes("i", image, torch.tensor([[1, 2, 9, 8]]), rescale=2),
        "audio": lambda w: w.add_audio("s", values[None], sample_rate=8000),
        "curve": lambda w: w.add_pr_curve("c", ints(2, 30), chances, 1, 11, weights=0.5),
        "raw curve": lambda w: w.add_pr_curve_raw("c", *rand(6, 3).numpy(), num_thresholds=3),
        "mesh": lambda w: w.add_mesh("m", rand(1, 4, 3), ints(255, 1, 4, 3), ints(4, 1, 2, 3), {"b": 1, "a": 2}),
        "margin chart": lambda w: w.add_custom_scalars_marginchart(["a", "b", "c"]),
        "line chart": lambda w: w.add_custom_scalars_multilinechart(["a", "b"], "group", "title"),
        "number": lambda w: w.add_hparams({"lr": 0.1, "none": None}, {"loss": 2}, {"lr": [0.1, 0.2]}, "run", 3),
        "choice": lambda w: [w.file_writer.add_summary(each) for each in hparams({"kind": "a"}, {})],
        "embedding": lambda w: w.add_embedding(rand(5, 2), list("abcde"), rand(5, 3, 2, 2, low=0), 7, 'a/"b'),
        "columns": lambda w: w.add_embedding(rand(2, 2), [[1, "a"], [2, "b"]], metadata_header=["n", "name"]),
    }
    for name, write in writes.items():
        yield name, lambda: logged(write)
    yield "purge", lambda: logged(writes["text"], purge_step=5)
    mistakes = [
        lambda w: w.add_scalar("a", values),
        lambda w: w.add_image("i", values),
        lambda w: w.add_histogram("h", values[:0]),
    ]
    yield "refused", lambda: [raises(lambda: logged(mistake)) for mistake in mistakes]


def case_tensorboard_records():
    file = io.BytesIO()
    RecordWriter(file).write(bytes(range(256)))
    with tempfile.TemporaryDirectory() as folder:
        writer = FileWriter(folder, filename_suffix=".x")
        writer.add_summary(hparams({}, {})[2], 4, 1234.5)
        writer.close()
        return file.getvalue(), [list(records(path.read_bytes()))[1] for path in Path(folder).glob("events.out.*.x")]


HUBCONF = '''
dependencies = ["numpy"]
def double(value):
    """Twice the value."""
    from hub_neighbour import FACTOR
    return FACTOR * value
def another(): ...
def _private(): ...
'''


def case_hub():
    """The repository is cached and its branch is named, so nothing is fetched."""
    hub, name, trusted = torch.hub, "owner/models:dev/x", {"trust_repo": True}
    with tempfile.TemporaryDirectory() as folder:
        hub.set_dir(folder)
        repository = Path(hub.get_dir(), "owner_models_dev_x")
        repository.mkdir()
        (repository / "hubconf.py").write_text(HUBCONF)
        (repository / "hub_neighbour.py").write_text("FACTOR = 2")
        yield "cached", lambda: hub.load(name, "double", 4, **trusted)
        yield "described", lambda: (hub.list(name, **trusted), hub.help(name, "double", **trusted))
        yield "local", lambda: hub.load(str(repository), "double", source="local", value=5)
        yield "no entry", lambda: raises(lambda: hub.help(name, "absent", **trusted))
        (repository / "hubconf.py").write_text(HUBCONF.replace("numpy", "a_package_that_is_absent"))
        yield "dependency", lambda: raises(lambda: hub.load(name, "double", 4, **trusted))
        weights = Path(folder, "net-ab12.pth")
        torch.save({"weight": rand(2)}, weights)
        hub.download_url_to_file(weights.as_uri(), str(Path(folder, "copy")), progress=False)
        yield "download", lambda: torch.load(Path(folder, "copy"))
        yield "hash", lambda: raises(lambda: hub.load_state_dict_from_url(weights.as_uri(), check_hash=True))
        yield "weights", lambda: model_zoo.load_url(weights.as_uri(), progress=False)
        yield (
            "helpers",
            lambda: (hub.HASH_REGEX.findall(hub.urlparse(weights.as_uri()).path[-12:]), hub._get_torch_home()),
        )
    with hub.tqdm(total=5) as bar, model_zoo.tqdm(total=3) as other:
        bar.update(2)
        yield "progress", lambda: (bar.n, other.total)


def case_make_tensor():
    def made(dtype, **options):
        tensor = torch.testing.make_tensor((2, 9), dtype=dtype, device="cpu", **options)
        return tensor, tensor.is_contiguous(), tensor.is_leaf

    for dtype in (torch.bool, torch.uint8, torch.int8, torch.int64, torch.bfloat16, torch.float32, torch.complex128):
        for options in ({}, {"low": -1.5, "high": 300, "noncontiguous": True}, {"high": 1, "exclude_zero": True}):
            yield f"{dtype} {options}", lambda: made(dtype, **options)
    yield "whole range", lambda: made(torch.float32, low=-np.inf, high=np.inf, requires_grad=True)
    bad = [{"low": 3, "high": 3}, {"low": np.nan}, {"requires_grad": True}, {"low": 200, "high": 300}]
    yield "refused", lambda: [raises(lambda: made(torch.int8, **options)) for options in bad]
    close = torch.testing.assert_allclose
    yield "allclose", lambda: [raises(lambda: close(torch.ones(1), [1 + gap])) for gap in (5e-5, 5e-4)]


class Counting(data.IterDataPipe[int]):
    def __iter__(self):
        yield from range(5)


@data.functional_datapipe("times")
class Times(data.IterDataPipe):
    def __init__(self, source, factor):
        self.source, self.factor = source, factor

    def __iter__(self):
        for item in self.source:
            yield item * self.factor


@data.functional_datapipe("shifted")
class Shifted(data.MapDataPipe):
    def __init__(self, source, by=1):
        self.source, self.by = source, by

    def __getitem__(self, index):
        return self.source[index] + self.by

    def __len__(self):
        return len(self.source)


def case_datapipes():
    return {
        "stream": list(data.DataLoader(Counting().times(2).times(factor=3), batch_size=2)),
        "map": list(data.DataLoader(Shifted([1, 2, 3]).shifted(10), shuffle=True)),
        "next draw": torch.rand(1),
        "chunk": (data.DataChunk([1, 2]).as_str(" "), list(data.DataChunk([3]).raw_iterator())),
        "refused": [raises(lambda: Counting().shifted()), raises(lambda: data.functional_datapipe("times")(Times))],
    }


def case_dlpack():
    source = rand(3)
    shared = dlpack.from_dlpack(dlpack.to_dlpack(source))
    shared[0] = 5
    return source, [(kind.name, int(kind)) for kind in dlpack.DLDeviceType]


class Note:
    pass


def saved(value):
    file = io.BytesIO()
    serialization.save(value, file, pickle_protocol=serialization.DEFAULT_PROTOCOL)
    return file.getvalue()


def case_checkpoint_options():
    def loaded(content, *args):
        return serialization.load(io.BytesIO(content), *args)

    unmarked = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(saved(ints(99, 2).int()))) as source, zipfile.ZipFile(unmarked, "w") as target:
        for name in source.namelist():
            if not name.endswith(("byteorder", "format_version")):
                target.writestr(name, source.read(name))
    for order in (*serialization.LoadEndianness, None):
        serialization.set_default_load_endianness(order)
        yield order, lambda: (loaded(unmarked.getvalue()), serialization.get_default_load_endianness() is order)
    for flag in (False, True):
        serialization.set_crc32_options(flag)
        yield f"crc {flag}", lambda: (serialization.get_crc32_options(), loaded(saved(rand(2))))
    with serialization.set_default_mmap_options(mmap.MAP_PRIVATE):
        yield "mmap", serialization.get_default_mmap_options
    storage = rand(2).untyped_storage()
    yield "storage", lambda: (serialization.location_tag(storage), torch.is_storage(storage), torch.is_storage(rand(1)))
    yield "location", lambda: loaded(saved(rand(2)), serialization.default_restore_location)
    yield "warning", lambda: issubclass(serialization.SourceChangeWarning, Warning)

    def allowed():
        unsafe = serialization.get_unsafe_globals_in_checkpoint(io.BytesIO(saved(Note())))
        return unsafe, Note in serialization.get_safe_globals(), raises(lambda: loaded(saved(Note())))

    with serialization.safe_globals([Note]):
        yield "within", allowed
    serialization.add_safe_globals([Note])
    yield "added", allowed
    serialization.clear_safe_globals()
    yield "cleared", allowed
