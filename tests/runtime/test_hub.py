"""Downloads are cached, checked, and never left half written."""

import hashlib
import http.server
import threading
import zipfile

import pytest

import paddlify_rt as rt
from paddlify_rt import hub
from paddlify_rt._core import UnsupportedError
from paddlify_rt.utils import model_zoo


@pytest.fixture
def weights(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "home"))
    rt.save({"weight": rt.arange(3.0)}, tmp_path / "plain.pth")
    digest = hashlib.sha256((tmp_path / "plain.pth").read_bytes()).hexdigest()
    return (tmp_path / "plain.pth").rename(tmp_path / f"net-{digest[:8]}.pth")


def test_a_download_is_cached_in_torchs_folder(weights, tmp_path):
    assert hub.load_state_dict_from_url(weights.as_uri(), check_hash=True)["weight"].tolist() == [0, 1, 2]
    assert (tmp_path / "home/hub/checkpoints" / weights.name).read_bytes() == weights.read_bytes()
    weights.unlink()
    assert model_zoo.load_url(weights.as_uri())["weight"].tolist() == [0, 1, 2]


def test_a_wrong_hash_leaves_nothing(weights, tmp_path):
    with pytest.raises(RuntimeError, match="invalid hash value"):
        hub.load_state_dict_from_url(
            weights.as_uri(), tmp_path / "cache", check_hash=True, file_name="net-0123abcd.pth"
        )
    assert list((tmp_path / "cache").iterdir()) == []


def test_a_zip_around_one_checkpoint_is_opened(weights, tmp_path):
    with zipfile.ZipFile(tmp_path / "net.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(weights, "net.pth")
    assert hub.load_state_dict_from_url((tmp_path / "net.zip").as_uri())["weight"].tolist() == [0, 1, 2]


def test_a_download_that_stops_early_keeps_the_old_file(tmp_path, monkeypatch):
    class StopsEarly(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", "100")
            self.end_headers()
            self.wfile.write(b"short")

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "file").write_text("old")
    with http.server.HTTPServer(("127.0.0.1", 0), StopsEarly) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with pytest.raises(RuntimeError, match="stopped after 5 of 100 bytes"):
            hub.download_url_to_file(f"http://127.0.0.1:{server.server_port}/file", tmp_path / "file")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_no_repository_is_fetched(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    (tmp_path / "hubconf.py").write_text("def double(value):\n    return 2 * value\n")
    assert hub.load(tmp_path, "double", 4, source="local") == 8
    with pytest.raises(UnsupportedError, match="convert a copy"):
        hub.load("owner/repository", "double")


def test_a_cached_repository_runs_only_once_it_is_converted(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    folder = tmp_path / "hub/owner_repository_master"
    folder.mkdir(parents=True)
    (folder / "hubconf.py").write_text("dependencies = ['torch']\nfrom hub_layers import make\n")
    (folder / "hub_layers.py").write_text("from torch.nn import ReLU as make\n")
    with pytest.raises(UnsupportedError, match="convert a copy.*owner_repository_master"):
        hub.list("owner/repository")
    (folder / "hub_layers.py").write_text("from paddlify_rt.nn import ReLU as make\n")
    assert isinstance(hub.load("owner/repository", "make"), rt.nn.ReLU)
    with pytest.raises(UnsupportedError, match="force_reload"):
        hub.load("owner/repository", "make", force_reload=True)
