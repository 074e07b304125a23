"""Damaged and hostile checkpoints are refused clearly, and a failed save loses nothing."""

import io
import os
import pickle
import random
import stat
import zipfile

import pytest

import paddlify_rt as rt
from paddlify_rt._core import UnsupportedError

FORMATS = pytest.mark.parametrize("zipped", [True, False], ids=["zip", "legacy"])


def saved(value, zipped=True):
    buffer = io.BytesIO()
    rt.save(value, buffer, _use_new_zipfile_serialization=zipped)
    return buffer.getvalue()


def archive_of(pickled, **records):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in {"data.pkl": pickled, "data/0": bytes(24), **records}.items():
            archive.writestr(f"archive/{name}", data)
    return io.BytesIO(buffer.getvalue())


def tensor_pickle(offset, shape, strides, count=6, location="cpu"):
    def literal(value):
        return pickle.dumps(value, 0)[:-1]

    record = b"(Vstorage\nctorch\nFloatStorage\nV0\n" + literal(location) + literal(count) + b"tQ"
    return b"ctorch._utils\n_rebuild_tensor\n(" + record + literal(offset) + literal(shape) + literal(strides) + b"tR."


@FORMATS
def test_every_truncation_is_refused(tmp_path, zipped):
    whole = saved({"weight": rt.arange(20.0)}, zipped)
    for length in [0, *range(1, len(whole), 7), len(whole) - 1]:
        (tmp_path / "cut.pt").write_bytes(whole[:length])
        with pytest.raises(RuntimeError if length else EOFError, match="cut.pt"):
            rt.load(tmp_path / "cut.pt")


def test_damaged_tensor_data_is_refused():
    whole = saved(rt.full((8,), 65, dtype=rt.uint8))
    with pytest.raises(RuntimeError, match="data/0 is damaged"):
        rt.load(io.BytesIO(whole.replace(b"AAAAAAAA", b"AAAABAAA")))


def test_a_view_loads_exactly_when_it_fits_its_storage():
    choose = random.Random(0)
    outcomes = set()
    for _ in range(200):
        offset, shape = choose.randint(-1, 7), (choose.randint(1, 3), choose.randint(1, 3))
        strides = (choose.randint(-1, 4), choose.randint(0, 2))
        cells = [[offset + i * strides[0] + j * strides[1] for j in range(shape[1])] for i in range(shape[0])]
        file = archive_of(tensor_pickle(offset, shape, strides), **{"data/0": rt.arange(6.0).numpy().tobytes()})
        fits = offset >= 0 and strides[0] >= 0 and cells[-1][-1] < 6
        outcomes.add(fits)
        if fits:
            assert rt.load(file).tolist() == cells
        else:
            with pytest.raises(RuntimeError, match="offset"):
                rt.load(file)
    assert outcomes == {True, False}


def test_a_storage_shorter_than_it_claims_is_refused():
    with pytest.raises(RuntimeError, match="storage of 99 float32 values has 24 bytes"):
        rt.load(archive_of(tensor_pickle(0, (99,), (1,), count=99)))


def test_big_endian_data_is_swapped():
    records = {"byteorder": "big", "data/0": rt.arange(6.0).numpy().astype(">f4").tobytes()}
    assert rt.load(archive_of(tensor_pickle(1, (2,), (2,)), **records)).tolist() == [1, 3]


@pytest.mark.skipif(rt.cuda.is_available(), reason="needs a machine without a GPU")
def test_gpu_tensors_need_a_map_location():
    pickled = tensor_pickle(0, (6,), (1,), location="cuda:1")
    with pytest.raises(RuntimeError, match="map_location"):
        rt.load(archive_of(pickled))
    for choice in ("cpu", {"cuda:1": "cpu"}, lambda storage, location: storage):
        assert rt.load(archive_of(pickled), map_location=choice).tolist() == [0] * 6


@FORMATS
def test_code_in_a_checkpoint_runs_only_when_asked_for(tmp_path, zipped):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    data = saved(MakesFolder(), zipped)
    with pytest.raises(pickle.UnpicklingError, match="mkdir"):
        rt.load(io.BytesIO(data))
    with pytest.raises(RuntimeError, match="magic number"):
        rt.load(io.BytesIO(pickle.dumps(MakesFolder())))
    assert not (tmp_path / "made").exists()
    rt.load(io.BytesIO(data), weights_only=False)
    assert (tmp_path / "made").exists()


def test_an_allowed_class_cannot_be_modified():
    with pytest.raises(pickle.UnpicklingError, match="sets the state"):
        rt.load(archive_of(b"ccollections\nCounter\n(N(Vmarker\nI1\ndtb."))


def test_what_the_runtime_lacks_is_named():
    with pytest.raises(UnsupportedError, match="torch.distributed.rpc.RRef"):
        rt.load(archive_of(b"ctorch.distributed.rpc\nRRef\n."), weights_only=False)
    with pytest.raises(UnsupportedError, match="TorchScript"):
        rt.load(archive_of(b"N.", **{"constants.pkl": b")."}))


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "model.pt"
    rt.save(rt.ones(2), path)
    with pytest.raises((pickle.PicklingError, AttributeError)):
        rt.save([rt.zeros(2), lambda: None], path)

    def full_disk(self):
        raise OSError("No space left on device")

    monkeypatch.setattr("paddlify_rt.serialization._storage.Storage.to_bytes", full_disk)
    with pytest.raises(OSError, match="No space"):
        rt.save(rt.zeros(2), path)
    assert rt.load(path).tolist() == [1, 1]
    assert list(tmp_path.iterdir()) == [path]


def test_saving_follows_links_and_keeps_the_mode(tmp_path):
    target, link = tmp_path / "epoch1.pt", tmp_path / "last.pt"
    target.touch(mode=0o600)
    link.symlink_to(target)
    rt.save(1, link)
    assert link.is_symlink() and rt.load(target) == 1
    assert stat.S_IMODE(target.stat().st_mode) == 0o600
    with pytest.raises(RuntimeError, match="absent does not exist"):
        rt.save(1, tmp_path / "absent" / "model.pt")
