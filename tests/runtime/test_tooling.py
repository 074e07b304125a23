"""Where the profiler, TensorBoard logging and torchvision's operators differ from torch's, or refuse."""

import io
import mmap
import re

import numpy as np
import pytest
from PIL import Image

import paddlify_rt as rt
from harness import tools
from paddlify_rt._core import UnsupportedError
from paddlify_rt.utils.tensorboard import SummaryWriter


def test_the_profiler_lists_paddles_kernels_and_says_what_it_lacks(tmp_path):
    x = rt.ones(2, 2, requires_grad=True)
    with pytest.warns(UserWarning, match="nothing for record_shapes, with_flops"):
        profiler = rt.profiler.profile(record_shapes=True, with_flops=True)
    with profiler:
        (x @ x @ x).sum().backward()
        with pytest.raises(RuntimeError, match="already running"):
            rt.profiler.profile().start()
    with pytest.warns(UserWarning, match="by name only"):
        averages = {event.key: event for event in profiler.key_averages(group_by_input_shape=True)}
    assert (averages["paddle::matmul"].count, averages["paddle::MatmulGradNode"].count) == (2, 2)
    with pytest.raises(UnsupportedError, match="FLOPs"):
        sum(event.flops for event in averages.values())
    with pytest.raises(UnsupportedError, match="call stacks"):
        profiler.export_stacks(tmp_path / "stacks")


def events_in(folder):
    (path,) = folder.iterdir()
    return path.read_bytes()


def test_a_graph_shows_the_calls_of_modules(tmp_path):
    class Residual(rt.nn.Module):
        def __init__(self):
            super().__init__()
            self.norm, self.act, self.head = rt.nn.BatchNorm1d(2), rt.nn.ReLU(inplace=True), rt.nn.Linear(2, 2)

        def forward(self, x):
            return self.act(self.head(self.act(self.norm(x)) + x))

    model = Residual()
    with SummaryWriter(tmp_path) as writer:
        writer.add_graph(model, rt.ones(3, 2))
    # A node is its name (field 1), its kind (2) and its inputs (3).
    nodes = re.findall(rb"\n.([\w/]+)\x12.(\w+)((?:\x1a.[\w/]+)*)", events_in(tmp_path), re.DOTALL)
    assert {name.decode(): re.findall(r"[\w/]+", inputs.decode()) for name, _, inputs in nodes} == {
        "input": [],
        "Residual/norm": ["input"],
        "Residual/act": ["Residual/norm"],
        "Residual/head": ["Residual/act", "input"],
        "Residual/act_call2": ["Residual/head"],
        "output": ["Residual/act_call2"],
    }
    assert model.norm.training and model.norm.num_batches_tracked == 0 and not model.act._forward_hooks


def test_a_video_is_a_gif_of_its_clips(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_video("clips", rt.arange(6, dtype=rt.uint8).view(3, 2, 1, 1, 1) * 10 + 10)
    content = events_in(tmp_path)
    with Image.open(io.BytesIO(content[content.index(b"GIF8") :])) as video:
        video.seek(1)
        assert np.asarray(video.convert("L")).tolist() == [[20, 40, 60, 0]]


class Pipe(rt.utils.data.IterDataPipe):
    def __iter__(self):
        yield 1


def deep_png():
    file = io.BytesIO()
    Image.fromarray(np.ones((2, 2), np.uint16)).save(file, "PNG")
    return rt.tensor(list(file.getvalue()), dtype=rt.uint8)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: rt.ops.image.decode_png(deep_png(), 0), "16-bit"),
        (lambda: rt.serialization.set_default_mmap_options(mmap.MAP_SHARED), "MAP_SHARED"),
        (lambda: rt.utils.data.DataLoader(Pipe(), shuffle=True), "within the pipe"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(UnsupportedError, match=message):
        attempt()


def test_regions_that_would_read_stray_memory():
    align, images = rt.ops.torchvision.roi_align, rt.ones(1, 1, 4, 4)
    with pytest.raises(RuntimeError, match="outside the batch of 1"):
        align(images, rt.tensor([[1.0, 0, 0, 2, 2]]), 1.0, 1, 1, 2, False)
    regions = rt.tensor([[0, 0, float("nan"), 2, 2], [0, 0, 0, 2, 2]])
    assert align(images, regions, 1.0, 1, 1, 2, False).isnan().flatten().tolist() == [True, False]


def test_a_checkpoint_without_checksums_loads(tmp_path, torch_python):
    program = "import torch; torch.serialization.set_crc32_options(False); torch.save(torch.arange(3), 'plain.pt')"
    tools.run([torch_python, "-c", program], cwd=tmp_path)
    assert rt.load(tmp_path / "plain.pt").tolist() == [0, 1, 2]
