"""Distributed checkpoints: against torch on two ranks, exchanged with torch, and damaged."""

import copy
import dataclasses
import enum
import io
import itertools
import os
import pickle
import random
import threading
from pathlib import Path

import numpy as np
import pytest

import paddlify_rt as rt
import paddlify_rt.distributed.checkpoint as dcp
from harness import rank_scripts, tools, twins, warm_python
from harness.ranks import Ranks, cached
from paddlify_rt._core import UnsupportedError
from paddlify_rt.distributed.checkpoint import _index_file, _team, format_utils
from paddlify_rt.distributed.checkpoint.default_planner import _EmptyStateDictLoadPlanner
from paddlify_rt.distributed.checkpoint.filesystem import SerializationFormat
from paddlify_rt.distributed.checkpoint.metadata import MetadataIndex
from paddlify_rt.distributed.checkpoint.planner import WriteItemType
from paddlify_rt.distributed.checkpoint.state_dict import get_state_dict, set_optimizer_state_dict, set_state_dict
from paddlify_rt.distributed.checkpoint.state_dict_loader import _load_state_dict
from paddlify_rt.utils._pytree import tree_flatten

pytestmark = pytest.mark.sweep
CASES = Path(__file__).parent / "cases/checkpoint.py"
PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    return Ranks(CASES, tmp_path_factory.mktemp("checkpoint"))


@pytest.mark.parametrize("name", twins.case_names(CASES))
def test_w_ckpt_two_ranks_match_torch(ranks, name):
    ranks.check(name)


def test_w_ckpt_script_resumes_to_torchs_losses(tmp_path):
    expected, actual = rank_scripts.printed_losses(PROGRAMS / "checkpoint_script.py", tmp_path)
    assert expected.shape == (2, 4)
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


def assert_same(found, expected):
    (found, found_structure), (expected, expected_structure) = tree_flatten(found), tree_flatten(expected)
    assert found_structure == expected_structure
    for left, right in zip(found, expected):
        assert left.dtype == right.dtype and rt.equal(left, right) if rt.is_tensor(right) else left == right


def run_torch(folder, *arguments):
    status, output = warm_python.run(tools.TORCH_PYTHON, "torch", arguments, folder)
    assert status == 0, output


def test_w_ckpt_shards_from_fsdp_load_without_torch(tmp_path):
    def written_by_torch():
        run_torch(tmp_path, rank_scripts.LAUNCHER, PROGRAMS / "torch_shards.py")
        return {path.name: path.read_bytes() for path in (tmp_path / "sharded").iterdir()}

    for name, data in cached([PROGRAMS / "torch_shards.py"], written_by_torch).items():
        (tmp_path / name).write_bytes(data)
    expected = rt.load(tmp_path / "expected.pt")
    stored = dcp.FileSystemReader(tmp_path).read_metadata().state_dict_metadata
    assert [len(stored[key].chunks) for key in ("model.0.weight", "columns", "inner")] == [2, 2, 2]

    model = rt.nn.Sequential(rt.nn.Linear(4, 5), rt.nn.Tanh(), rt.nn.Linear(5, 1))
    optimizer = rt.optim.Adam(model.parameters())
    blanks = {name: rt.zeros_like(tensor) for name, tensor in expected["whole"].items()}
    state = {**dict(zip(("model", "optim"), get_state_dict(model, optimizer))), **blanks}
    dcp.load(state, checkpoint_id=tmp_path)
    assert_same(blanks, expected["whole"])
    set_state_dict(model, optimizer, model_state_dict=state["model"], optim_state_dict=state["optim"])
    model(rt.linspace(-1, 1, 12).view(3, 4)).square().sum().backward()
    optimizer.step()
    rt.testing.assert_close(dict(model.state_dict()), dict(expected["after_next_step"]))


def random_state(rng, depth=3):
    def tensor():
        dtype = rng.choice([rt.float32, rt.float64, rt.float16, rt.bfloat16, rt.int64, rt.uint8, rt.bool, rt.complex64])
        return (rt.rand([rng.randrange(4) for _ in range(rng.randrange(4))]) * 9).to(dtype)

    def value():
        kind = rng.randrange(5 if depth else 3)
        if kind == 4:
            return [tensor(), rng.random(), random_state(rng, depth - 1)]
        return random_state(rng, depth - 1) if kind == 3 else (tensor(), rng.random(), ["word", None])[kind]

    return {f"key{place}": value() for place in range(rng.randrange(1, 5))}


def test_w_ckpt_torch_loads_ours(tmp_path, monkeypatch):
    def read_by_torch():
        run_torch(tmp_path, PROGRAMS / "torch_reads.py", "ours", "theirs.pt")
        return (tmp_path / "theirs.pt").read_bytes()

    rt.manual_seed(0)
    state = {str(seed): random_state(random.Random(seed)) for seed in range(12)}
    # With a fixed path and id the files are the same in each run, so torch need read them only when they change.
    monkeypatch.chdir(tmp_path)
    writer = dcp.FileSystemWriter("ours")
    writer.save_id = "fixed"
    dcp.save({"earlier": 1}, storage_writer=writer)
    dcp.save(state, storage_writer=writer)
    files = {path.name: path.read_bytes() for path in sorted(writer.path.iterdir())}
    assert_same(rt.load(io.BytesIO(cached([PROGRAMS / "torch_reads.py", files], read_by_torch))), state)


@pytest.mark.parametrize("seed", range(8))
def test_any_state_survives_both_formats(tmp_path, seed):
    rt.manual_seed(seed)
    state = random_state(random.Random(seed))
    rt.save(state, tmp_path / "in.pt")
    format_utils._main(["torch_to_dcp", str(tmp_path / "in.pt"), str(tmp_path / "folder")])
    format_utils._main(["dcp_to_torch", str(tmp_path / "folder"), str(tmp_path / "out.pt")])
    assert_same(rt.load(tmp_path / "out.pt"), state)


class InBoxes(dcp.DefaultSavePlanner):
    """Saves each tensor as the given (offsets, sizes)."""

    def __init__(self, boxes):
        super().__init__()
        self.boxes = [dcp.ChunkStorageMetadata(rt.Size(offsets), rt.Size(sizes)) for offsets, sizes in boxes]

    def create_local_plan(self):
        plan = super().create_local_plan()
        items = [
            dcp.WriteItem(
                MetadataIndex(item.index.fqn, box.offsets),
                WriteItemType.SHARD,
                tensor_data=dataclasses.replace(item.tensor_data, chunk=box),
            )
            for item, box in itertools.product(plan.items, self.boxes)
        ]
        return dataclasses.replace(plan, items=items)

    def transform_object(self, item, tensor):
        box = item.tensor_data.chunk
        return tensor[tuple(slice(start, start + size) for start, size in zip(box.offsets, box.sizes))]


@pytest.mark.parametrize("seed", range(8))
def test_any_grid_of_chunks_fills_a_view_in_place(tmp_path, seed):
    rng = random.Random(seed)
    shape = [rng.randrange(1, 6) for _ in range(rng.randrange(1, 4))]
    cuts = [sorted({0, size, rng.randrange(size), rng.randrange(size)}) for size in shape]
    spans = [[(start, end - start) for start, end in zip(each, each[1:])] for each in cuts]
    boxes = [tuple(zip(*box)) for box in itertools.product(*spans)]
    rng.shuffle(boxes)
    tensor, base = rt.arange(np.prod(shape), dtype=rt.float32).view(shape), rt.zeros(*shape, 2)
    dcp.save({"a": tensor}, checkpoint_id=tmp_path, planner=InBoxes(boxes))
    dcp.load({"a": base[..., 1]}, checkpoint_id=tmp_path)
    assert_same(base, rt.stack([0 * tensor, tensor], -1))


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([([0], [3])], "hold only 3 of its 4"),
        ([([0], [3]), ([1], [1])], "overlaps another chunk"),
        ([([1], [4])], "does not lie within"),
    ],
)
def test_chunks_must_cover_their_tensor_once(tmp_path, boxes, message):
    dcp.save({"a": rt.ones(4)}, checkpoint_id=tmp_path, planner=InBoxes(boxes))
    with pytest.raises(dcp.CheckpointException, match=message):
        dcp.load({"a": rt.zeros(4)}, checkpoint_id=tmp_path)


@pytest.fixture
def folder(tmp_path):
    writer = dcp.FileSystemWriter(tmp_path / "saved", single_file_per_rank=False)
    dcp.save({"a": rt.ones(3), "b": rt.full((40,), 2.0)}, storage_writer=writer)
    return writer.path


def loaded(folder):
    state = {"a": rt.zeros(3), "b": rt.zeros(40)}
    dcp.load(state, checkpoint_id=folder)
    return float(state["a"][0]), float(state["b"][0])


def edit_index(folder, edit):
    index = _index_file.read(folder / ".metadata")
    edit(index)
    _index_file.write(folder / ".metadata", index, sync=False)


def edit_place(folder, **changes):
    edit_index(folder, lambda index: vars(index.storage_data[MetadataIndex("b", [0])]).update(changes))


def shorten(path):
    path.write_bytes(path.read_bytes()[:-20])


EARLY_DAMAGE = {
    r"__0_1\.distcp, which holds b, is missing": lambda folder: (folder / "__0_1.distcp").unlink(),
    r"__0_1\.distcp is truncated": lambda folder: shorten(folder / "__0_1.distcp"),
    r"\.metadata does not exist": lambda folder: (folder / ".metadata").unlink(),
    r"\.metadata: the file is truncated": lambda folder: (folder / ".metadata").write_bytes(b""),
    r"cannot read .*\.metadata": lambda folder: shorten(folder / ".metadata"),
    "not the index of a checkpoint": lambda folder: (folder / ".metadata").write_bytes(pickle.dumps({})),
    "format version 2.0.0": lambda folder: edit_index(folder, lambda index: setattr(index, "version", "2.0.0")),
    "lists b, but not the file": lambda folder: edit_index(folder, lambda index: index.storage_data.popitem()),
    r"\.\./other, which is outside": lambda folder: edit_place(folder, relative_path="../other"),
    "other, which is outside": lambda folder: edit_place(folder, relative_path=str(folder.parent / "other")),
    "is not a file's name, an offset and a length": lambda folder: edit_place(folder, offset=-1),
    "is encoded with": lambda folder: edit_place(folder, transform_descriptors=["stream.zstd/1"]),
}


@pytest.mark.parametrize("message", EARLY_DAMAGE)
def test_damage_is_named_before_any_tensor_changes(folder, message):
    EARLY_DAMAGE[message](folder)
    state = {"a": rt.zeros(3), "b": rt.zeros(40)}
    with pytest.raises(dcp.CheckpointException, match=message) as caught:
        dcp.load(state, checkpoint_id=folder)
    assert str(folder) in str(caught.value)
    assert not state["a"].any()


def test_damaged_data_names_its_key_and_file(folder):
    path = folder / "__0_1.distcp"
    path.write_bytes(path.read_bytes().replace(np.float32(2).tobytes() * 4, bytes(16), 1))
    with pytest.raises(dcp.CheckpointException, match=r"b in .*__0_1\.distcp: the record data/0 is damaged"):
        loaded(folder)
    edit_place(folder, relative_path="__0_0.distcp", length=(folder / "__0_0.distcp").stat().st_size)
    with pytest.raises(dcp.CheckpointException, match=r"is not the tensor of size \[40\]"):
        loaded(folder)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"c": 1, "d": 2}, "Missing key in checkpoint: c and 1 more.*allow_partial_load"),
        ({"a": rt.zeros(3, 1)}, r"Size mismatch for a: it is stored as \[3\], not \[3, 1\]"),
        ({"a": 0.0}, "a is stored as a tensor, but the state to fill has a float"),
    ],
)
def test_state_that_does_not_fit_is_named(folder, state, message):
    with pytest.raises(dcp.CheckpointException, match=message):
        dcp.load(state, checkpoint_id=folder)


class Reduced:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


def test_no_code_runs_for_the_index_or_for_tensors(folder, tmp_path):
    makes_folder = Reduced(os.mkdir, (str(tmp_path / "made"),))
    for content, message in ((makes_folder, "mkdir"), (Reduced(getattr, ("text", "upper")), "reads the attribute")):
        (folder / ".metadata").write_bytes(pickle.dumps(content))
        with pytest.raises(dcp.CheckpointException, match=message):
            loaded(folder)
    dcp.save({"a": makes_folder}, checkpoint_id=folder)
    with pytest.raises(dcp.CheckpointException, match="mkdir"):
        dcp.load({"a": rt.zeros(3)}, checkpoint_id=folder)
    assert not (tmp_path / "made").exists()


def test_an_enumeration_may_be_pickled_by_name():
    colours = enum.Enum("Colours", "RED")
    assert _index_file._enum_member(colours, "RED") is colours.RED


@pytest.mark.parametrize("moment", ["flush_to_disk", "write"])
def test_an_interrupted_save_leaves_the_earlier_checkpoint(folder, monkeypatch, moment):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    newer = {"a": rt.full((3,), 5.0), "b": rt.full((40,), 6.0)}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(_index_file, moment, interrupt)
        dcp.save(newer, checkpoint_id=folder)
    assert loaded(folder) == (1, 2)
    (folder / "notes.txt").touch()
    dcp.save(newer, checkpoint_id=folder)
    assert loaded(folder) == (5, 6)
    assert sorted(os.listdir(folder)) == [".metadata", "__0_2.distcp", "notes.txt"]


def test_a_save_over_an_unreadable_index_keeps_its_data(folder):
    before = (folder / "__0_0.distcp").read_bytes()
    shorten(folder / ".metadata")
    dcp.save({"a": rt.full((3,), 5.0), "b": rt.zeros(40)}, checkpoint_id=folder)
    assert loaded(folder) == (5, 0)
    assert (folder / "__0_0.distcp").read_bytes() == before


def test_a_view_is_saved_without_the_rest_of_its_base(tmp_path):
    dcp.save({"a": rt.zeros(100_000)[:2]}, checkpoint_id=tmp_path)
    assert (tmp_path / "__0_0.distcp").stat().st_size < 2000


def test_saves_end_in_the_order_in_which_they_began(folder):
    gate = threading.Event()

    class Slow(dcp.FileSystemWriter):
        def write_data(self, plan, planner):
            gate.wait()
            return super().write_data(plan, planner)

    state = {"a": rt.full((3,), 3.0), "b": rt.zeros(40)}
    first = dcp.async_save(state, storage_writer=Slow(folder))
    first.add_done_callback(lambda _: dcp.save(state, checkpoint_id=folder / "from a callback"))
    state["a"].fill_(4)
    second = dcp.async_save(state, checkpoint_id=folder / "second")
    gate.set()
    state["b"].fill_(7)
    dcp.save(state, checkpoint_id=folder)
    assert first.done() and second.done()
    assert (loaded(folder), loaded(folder / "second")) == ((4, 7), (4, 0))


def test_training_keeps_its_gradients_while_a_save_runs_without_them(tmp_path):
    inside, leave = threading.Event(), threading.Event()

    class Waiting(dcp.DefaultSavePlanner):
        def resolve_data(self, item):
            with rt.no_grad():
                inside.set()
                leave.wait()
                return super().resolve_data(item)

    weight = rt.ones(2, requires_grad=True)
    future = dcp.async_save({"weight": weight}, checkpoint_id=tmp_path, planner=Waiting())
    assert inside.wait(300)
    recorded = (2 * weight).requires_grad
    leave.set()
    future.result()
    assert recorded


def test_a_background_failure_reaches_the_future(folder):
    future = dcp.async_save({"a": 1}, storage_writer=dcp.FileSystemWriter(folder, overwrite=False))
    with pytest.raises(dcp.CheckpointException, match="already exists"):
        future.result()


def test_chosen_keys_load_into_an_empty_dictionary(tmp_path):
    dcp.save({"model": {"a": rt.ones(2)}, "optim": {"b": 1}}, checkpoint_id=tmp_path)
    state = {}
    _load_state_dict(state, dcp.FileSystemReader(tmp_path), planner=_EmptyStateDictLoadPlanner(keys={"model"}))
    assert_same(state, {"model": {"a": rt.ones(2)}})
    with pytest.raises(dcp.CheckpointException, match="needs an empty dictionary"):
        _load_state_dict(state, dcp.FileSystemReader(tmp_path), planner=_EmptyStateDictLoadPlanner())


def test_other_kinds_of_storage_are_refused(tmp_path):
    for refused in (
        lambda: dcp.save({}, checkpoint_id="memory://folder"),
        lambda: dcp.FileSystemWriter(tmp_path, serialization_format=SerializationFormat.SAFETENSORS),
        lambda: dcp.FileSystemReader(tmp_path, _extension_registry=object()),
    ):
        with pytest.raises(UnsupportedError):
            refused()


def test_an_error_that_cannot_be_pickled_still_reaches_other_ranks():
    error, _ = pickle.loads(pickle.dumps(_team._failure(ValueError("cause", threading.Lock()), portable=True)))
    assert "ValueError" in str(error) and "cause" in str(error)


def test_optimizer_options_of_another_model_are_refused():
    model = rt.nn.Linear(2, 2)
    optimizer = rt.optim.SGD(model.parameters(), lr=0.1)
    state = copy.deepcopy(get_state_dict(model, optimizer)[1])
    state["param_groups"][0]["params"] = ["other"]
    with pytest.raises(RuntimeError, match="no options for group 0"):
        set_optimizer_state_dict(model, optimizer, state)
