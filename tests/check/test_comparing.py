"""The parts that know neither framework, with examples and seeded properties."""

import contextlib
import io
import random

import numpy as np
import pytest

from harness import checking
from paddlify_check.compare.printed import compare_printed, numbers_in
from paddlify_check.compare.recordings import Curve, ErrorGrid
from paddlify_check.compare.tolerances import Tolerances
from paddlify_check.compare.values import compare_tensors, compare_values
from paddlify_check.errors import CheckError
from paddlify_check.recording.events import Event, EventWriter, Site, read_events
from paddlify_check.recording.snapshots import STORAGE, Opaque, Snapshot, of_array, positions, sample
from paddlify_check.sources.line_maps import Conversion, origins_by_likeness
from paddlify_check.sources.statements import statements_by_line

NAN, INF = float("nan"), float("inf")


def difference(expected, actual, dtype="float32"):
    return compare_tensors(*(of_array(np.array(each, dtype)) for each in (expected, actual)), Tolerances()).difference


@pytest.mark.parametrize(
    ("expected", "actual", "kind"),
    [
        ([1, NAN, INF, -INF], [1.00001, NAN, INF, -INF], None),
        ([], [], None),
        ([1, 2], [1, NAN], "nan"),
        ([NAN, 2], [1, 2], "nan"),
        ([INF], [-INF], "values"),
        ([INF], [3e38], "values"),
        ([3e38], [-3e38], "values"),
        ([1, 2], [2, 1], "values"),
        ([[1, 2]], [1, 2], "shape"),
        ([0.5, 0.25, -1e9, -1e9], [0.5, 0.26, -1e9, -1e9], "values"),
    ],
)
def test_cells(expected, actual, kind):
    found = difference(expected, actual)
    assert (found and found.kind) == kind


def test_tolerance_follows_the_dtype():
    assert difference([1], [1.002], "float16") is None
    assert difference([1], [1.002]) and difference([1], [1.00001], "float64") and difference([1j], [1.01j], "complex64")
    assert difference([2**60], [2**60 + 1], "int64") and difference([True], [False], "bool")
    pair = of_array(np.ones(1, "float32")), of_array(np.ones(1))
    assert compare_tensors(*pair, Tolerances()).difference.text == "dtype float64 where torch has float32"
    assert compare_values(pair[0], None, Tolerances()).difference.kind == "type"


@pytest.mark.parametrize("seed", range(20))
def test_one_wrong_cell_is_found_among_rounding_errors(seed):
    rng = np.random.default_rng(seed)
    shape, scale = tuple(rng.integers(2, 30, rng.integers(1, 4))), 10.0 ** rng.integers(-2, 6)
    expected = rng.standard_normal(shape) * scale
    actual = expected + rng.standard_normal(shape) * scale * 1e-6
    assert difference(expected, actual) is None
    at = tuple(int(rng.integers(size)) for size in shape)
    actual[at] += scale * 0.01
    found = difference(expected, actual)
    assert (found.wrong, tuple(found.index)) == (1, at)


@pytest.mark.parametrize("seed", range(20))
def test_samples_of_any_two_sizes_line_up(seed):
    rng = random.Random(seed)
    size, counts = rng.randint(300, 5000), [rng.choice([16, 256, 10**6]) for _ in range(2)]
    assert len(set(positions(size, 256, seed))) == 256
    cells = np.arange(size, dtype="float32")

    def compared(other):
        pair = (sample(of_array(each), count, seed) for each, count in zip((cells, other), counts))
        return compare_tensors(*pair, Tolerances()).difference

    assert compared(cells.copy()) is None
    assert compared(np.where(np.arange(size) == rng.randrange(size), np.float32(NAN), cells)).kind == "nan"
    found = compared(cells * 2)
    assert float(found.expected) == found.index[0]


def write_events(path):
    values = {dtype: Snapshot(dtype, (2, 3), np.arange(6).astype(storage)) for dtype, storage in STORAGE.items()}
    values.update(empty=of_array(np.zeros((0, 2))), part=sample(of_array(np.arange(99.0)), 4, 1), odd=Opaque("nested"))
    values.update(text="\udcff é", numbers=[1, -INF], nothing=None)
    writer = EventWriter.create(path)
    stored = writer.write(Event("call", "net", "key", 3, Site("a.py", 7), True, values))
    writer.write(Event("return", "net", "other", 3, values={"again": stored["int16"]}))
    writer.close()
    return values


def test_events_come_back_as_written(tmp_path):
    values = write_events(tmp_path / "events")
    first, second = read_events(open(tmp_path / "events", "rb"), "events")  # noqa: SIM115
    assert (first.site, first.optional, repr(first.values)) == (("a.py", 7), True, repr(values))
    assert repr(second.values["again"]) == repr(values["int16"])


def test_any_damage_is_an_error_that_names_the_file(tmp_path):
    write_events(path := tmp_path / "events")
    data, rng, refusals = path.read_bytes(), random.Random(0), []
    for _ in range(500):
        at = rng.randrange(len(data))
        damaged = data[:at] + bytes([rng.choice(b'09-"[{e\xff')]) + data[at + 1 :]
        try:
            list(read_events(io.BufferedReader(io.BytesIO(damaged)), "events", complete=True))
        except CheckError as error:
            refusals.append(str(error))
    assert len(refusals) > 100 and all(text.startswith("events is damaged") for text in refusals)
    with contextlib.closing(io.BufferedReader(io.BytesIO(data[:-3]))) as cut:
        assert len(list(read_events(cut, "events"))) == 1


@pytest.mark.parametrize(
    ("line", "numbers"),
    [
        ("epoch 3: loss=-1.5e-03, acc 91.2% (456/500)", ["3", "-1.5e-03", "91.2", "456", "500"]),
        ("2024-05-01 12:30:45,123 INFO resnet18 top1 nan", ["nan"]),
        ("[ 10/200] eta: 0:01:02 time: 0.31 loss 0.5 in 3.2s, 812 img/s, 3.1 GB", ["10", "200", "0.5"]),
        ("tensor([1., 2.5], dtype=torch.float64, grad_fn=<AddBackward0>)", ["1.", "2.5"]),
        ("torch 2.16.0+cu132 at 0x7f12 saved /data/run-7/3.pt", []),
        ("3 steps, 5 samples, 2 heads", ["3", "5", "2"]),
        ("1:0.25 2:0.75 loss/acc 0.1/0.9", ["1", "0.25", "2", "0.75", "0.1", "0.9"]),
    ],
)
def test_numbers_in_a_line(line, numbers):
    assert numbers_in(line) == numbers


@pytest.mark.parametrize(
    ("expected", "actual", "agree"),
    [
        ("0.1234", "0.1235", True),
        ("0.1234", "0.1237", False),
        ("-0.0000", "0.0000", True),
        ("0.5", "0.6", False),
        ("100000", "100001", False),
        ("1.23e+05", "1.24e+05", True),
        ("nan", "nan", True),
        ("0.5", "nan", False),
        ("1 2", "1", False),
        ("1", None, False),
        ("done", None, True),
    ],
)
def test_printed_numbers(expected, actual, agree):
    def stream(text):
        return iter([Event("printed", "a.py:1", "key", 0, values={"text": text})] if text else [])

    assert (compare_printed(stream(expected), stream(actual), Tolerances()).first is None) == agree


def test_what_is_kept_for_the_page_does_not_grow_with_the_run():
    grid, curve = ErrorGrid(), Curve()
    for step in range(20_000):
        grid.add("layer", step, 5.0 if step == 777 else 0.1)
        curve.add(step, 1.0)
    row = grid.layers["layer"]
    assert len(row) <= 128 and [at for at in row if row[at] > 1] == [777 // grid.steps_per_column]
    assert len(curve.points) <= 2048 and curve.points[-1][0] > 19_900


def test_what_a_statement_touches():
    text = "if a:\n    self.h, n = f(x.T,\n  y[0].add_(1), [k for k in ks])\nout[0].data += 1; z = 2\n"
    head, call, same, last = map(statements_by_line(text).get, (1, 2, 3, 4))
    assert (head.last, head.reads, head.branches, call is same) == (1, ["a"], True, True)
    assert (call.binds, call.writes, call.reads) == (["self.h", "n"], ["y"], ["f", "x.T", "y", "k", "ks"])
    assert (last.writes, last.binds) == (["out"], ["z"])


@pytest.mark.parametrize(
    "data",
    [
        b'"""Doc."""\nimport torch\nx = torch.tanh(y)  # 3\nx += 1  # 4\n',
        b"\xef\xbb\xbffrom torch import nn\r\nx = nn.ReLU()(y).max(1)  # 2\r\nx += 1  # 3",
        b"# 1\ndef f(x):  # 2\n    import torch\n\x0c\n    x -= torch.sin(x).max(0)  # 5\n",
        b"# coding: latin-1\nfrom torch import *\ns = '\xe9'  # 3\nt += s.max(1)  # 4\n",
    ],
)
def test_the_source_map_leads_back_to_each_line(tmp_path, data):
    pair = checking.Pair(tmp_path, {"other.py": "import torch"})
    (pair.src / "odd.py").write_bytes(data)
    checking.tools.convert(pair.src, pair.out)
    converted = (pair.out / "odd.py").read_bytes()
    described = Conversion(pair.out).describe("odd.py", converted, "", None)
    numbered = [(line, at) for line, at in zip(converted.split(b"\n"), described["origins"]) if b"  # " in line]
    assert converted.count(b"\n") > data.count(b"\n") and not described["edited"]
    assert len(numbered) == 2 and all(int(line.rpartition(b"# ")[2]) == at for line, at in numbered)


@pytest.mark.parametrize("seed", range(20))
def test_lines_are_matched_after_edits_by_hand(seed):
    rng = random.Random(seed)
    original = [f"v{at} = torch.op{rng.randrange(10**6)}(v{at - 1})" for at in range(30)]
    edited = [(at + 1, line.replace("torch", "rt")) for at, line in enumerate(original)]
    del edited[rng.randrange(10)]
    at = rng.randrange(12, 29)
    edited[at] = (edited[at][0], edited[at][1] + ".detach()")
    edited.insert(at + rng.randrange(2), (0, "print('here')"))
    assert origins_by_likeness("\n".join(original), "\n".join(line for _, line in edited)) == [at for at, _ in edited]
