"""Importing the runtime changes nothing that is right in hand-written Paddle code."""

import random

import pytest

from harness import tools

PROGRAM = """
import copy, sys, tempfile
import numpy as np, paddle
if sys.argv[1] == "with":
    import paddlify_rt
from paddle import nn

def show(label, value):
    items = value if isinstance(value, (list, tuple)) else [value]
    print(label, [(np.asarray(item).tolist(), str(getattr(item, "dtype", ""))) for item in items])

class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2D(2, 4, 3), nn.BatchNorm2D(4)
        self.encoder, self.lstm = nn.TransformerEncoderLayer(4, 2, 8), nn.LSTM(4, 3)

    def forward(self, x):
        h = self.norm(self.conv(x)).flatten(start_axis=2).transpose([0, 2, 1])
        return self.lstm(self.encoder(h.reshape([0, -1, 4])))[0].max(axis=1)

paddle.seed(0)
net, x, labels = Net(), paddle.randn([3, 2, 4, 4]), paddle.to_tensor([0, 2, 1])
optimizer = paddle.optimizer.AdamW(0.01, parameters=net.parameters(), grad_clip=nn.ClipGradByGlobalNorm(1.0))
for _ in range(3):
    loss = nn.functional.cross_entropy(net(x), labels)
    loss.backward()
    optimizer.step()
    optimizer.clear_grad()
    show("loss", loss)
net.eval()
with tempfile.TemporaryDirectory() as folder:
    paddle.save(net.state_dict(), folder + "/weights")
    twin = copy.deepcopy(net)
    twin.set_state_dict(paddle.load(folder + "/weights"))
    paddle.jit.save(twin, folder + "/model", input_spec=[paddle.static.InputSpec([None, 2, 4, 4])])
    show("saved", [paddle.jit.load(folder + "/model")(x), paddle.jit.to_static(twin)(x)])

m, rows = paddle.arange(12.0).reshape([3, 4]), paddle.to_tensor([2, 0])
alias = m
m += 1
array = m.numpy()
array[0] = 0
shape = m.shape
shape[0] = 7
show("rebinds", [alias, m, shape, m.size, m.numel()])
show("own meaning", [m.max(1), *m.split(2, 1), m.sort(1), m.median(), m.equal(m), m.norm(2, 1)])
show("own order", [m.gather(rows, 1), m.index_select(rows, axis=1), m.scatter(rows, m[:2]), m.sum(1, "float64")])
show("own defaults", [m.cumsum(), m.logsumexp(), m.softmax(), m.tile([2]), m.flip(axis=0),
    m.add(y=m), m[::-1], m.dot(m)])
z = paddle.complex(m, m)
show("methods", [z.real(), z.imag(), m.is_sparse(), m.item(1), m.clip(max=3),
    m.expand([2, -1, -1]), paddle.linalg.corrcoef(m)])
show("more", [m.unsqueeze([0, 2]), m.argmax(axis=1, dtype="int32"), m.to("float64"),
    m.astype("int32") // 2, m.nonzero(True)[0]])
"""


@pytest.mark.xdist_group("beside_paddle")
def test_paddle_program_prints_the_same(tmp_path, monkeypatch):
    # On AMD the runtime would choose other matrix kernels, which round differently.
    monkeypatch.setenv("MKL_DEBUG_CPU_TYPE", "")
    script = tmp_path / "program.py"
    script.write_text(PROGRAM)
    alone, beside = (tools.run([tools.PADDLE_PYTHON, script, mode]).stdout.splitlines() for mode in ("without", "with"))
    assert len(alone) == 10
    assert beside == alone


@pytest.mark.parametrize("imports", ["paddlify_rt", "paddle, paddlify_rt"])
def test_the_program_can_still_configure_logging(imports, tmp_path):
    program = f"import logging, {imports}\nlogging.root.info('unseen')\n"
    program += "logging.basicConfig(filename='log', level='DEBUG', format='%(message)s')\nlogging.debug('kept')"
    done = tools.run([tools.PADDLE_PYTHON, "-c", program], cwd=tmp_path)
    assert (tmp_path / "log").read_text() == "kept\n"
    assert "unseen" not in done.stderr


def test_importing_the_runtime_leaves_pythons_random_stream_alone():
    program = "import random; random.seed(0); import paddlify_rt; print(random.random())"
    assert float(tools.run([tools.PADDLE_PYTHON, "-c", program]).stdout) == random.Random(0).random()
