import hashlib
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from follower_ros.errors import InvalidInput, Unavailable
from follower_ros.vision.models.weights import find_weights, local_weights
from support.backbones import RESNET

CONTENT = b"not really weights" * 1000
DIGEST = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def server():
    """Serves CONTENT as the hub and torchvision's site would, but for names with "absent"."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            self.send_response(404 if "absent" in self.path else 200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.send_header("ETag", f'"{DIGEST}"')
            self.send_header("X-Repo-Commit", "0" * 40)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(CONTENT)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{http.server_port}", requests=requests)
        http.shutdown()


def from_hub(name, server, home):
    """In a process of its own, since the hub's client reads its address as it loads."""
    code = f"""
from follower_ros.errors import FollowerError
from follower_ros.vision.models.weights import find_weights
try:
    print(find_weights({name!r}).digest)
except FollowerError as error:
    print(error)
"""
    places = {"HF_ENDPOINT": server.url, "HF_HOME": str(home), "HF_HUB_CACHE": str(home)}
    environment = {**os.environ, **places, "HF_HUB_OFFLINE": "0"}
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)


def test_hub_weights_are_downloaded_once_and_nothing_else_is_requested(server, tmp_path):
    assert from_hub("lab/model", server, tmp_path).strip() == DIGEST[:12]
    assert set(server.requests) == {"/lab/model/resolve/main/model.safetensors"}
    server.requests.clear()
    assert from_hub("lab/model", server, tmp_path).strip() == DIGEST[:12]
    assert server.requests == []


def test_a_failed_download_is_one_line_that_says_what_to_do(server, tmp_path):
    (line,) = from_hub("lab/absent", server, tmp_path).splitlines()
    assert "lab/absent are not on this machine" in line
    assert "set backbone to a weights file" in line


@pytest.fixture
def torchvision_site(server, tmp_path, monkeypatch):
    def publish(checksum):
        weights = {"IMAGENET1K_V1": SimpleNamespace(url=f"{server.url}/resnet152-{checksum}.pth")}
        monkeypatch.setattr("torchvision.models.get_model_weights", lambda name: weights)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return publish


def test_torchvision_weights_are_downloaded_once_with_progress(torchvision_site, server, capsys):
    torchvision_site(DIGEST[:8])
    assert local_weights("resnet152") is None
    assert find_weights("resnet152").path.read_bytes() == CONTENT
    assert "100%" in capsys.readouterr().err
    assert find_weights(" ResNet152 ") == local_weights("resnet152")
    assert len(server.requests) == 1


def test_a_download_with_the_wrong_checksum_is_not_kept(torchvision_site):
    torchvision_site("00000000")
    with pytest.raises(Unavailable, match="download failed"):
        find_weights("resnet152")
    assert local_weights("resnet152") is None


def test_a_copy_of_published_weights_is_the_same_backbone(tmp_path):
    original = find_weights(RESNET)
    shutil.copy(original.path, tmp_path / "model.safetensors")
    for place in (tmp_path, tmp_path / "model.safetensors"):
        copy = find_weights(str(place))
        assert (copy.name, copy.digest) == (original.name, original.digest)


@pytest.mark.parametrize("name", ["", "dinov2", "models/mine.safetensors", "/no/such/place"])
def test_a_name_that_is_nothing_is_refused_with_examples(name):
    with pytest.raises(InvalidInput, match=r"no weights file .* facebook/dinov2-small"):
        find_weights(name)
