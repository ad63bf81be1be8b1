import hashlib
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from follower_ros.errors import InvalidInput, Unavailable
from follower_ros.models import hub
from follower_ros.models.weights import find_weights, local_weights
from follower_ros.vision.settings import EmbedderSettings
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
            revision = self.path.split("/")[-2]
            self.send_header("X-Repo-Commit", revision if len(revision) == 40 else "0" * 40)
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


def in_a_process(code, server, home, **environment):
    """The hub's client reads its address as it loads."""
    places = {"HF_ENDPOINT": server.url, "HF_HOME": str(home), "HF_HUB_CACHE": str(home)}
    environment = {**os.environ, **places, "HF_HUB_OFFLINE": "0", hub.FOLDER: "", **environment}
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)


def from_hub(name, server, home, **environment):
    code = f"""
from follower_ros.errors import FollowerError
from follower_ros.models.weights import find_weights
try:
    print(find_weights({name!r}).digest)
except FollowerError as error:
    print(error)
"""
    return in_a_process(code, server, home, **environment)


def test_hub_weights_are_downloaded_once_and_nothing_else_is_requested(server, tmp_path):
    assert from_hub("lab/model", server, tmp_path).strip() == DIGEST[:12]
    assert set(server.requests) == {"/lab/model/resolve/main/model.safetensors"}
    server.requests.clear()
    assert from_hub("lab/model", server, tmp_path).strip() == DIGEST[:12]
    assert server.requests == []


def test_every_default_model_is_pinned_to_a_commit():
    assert hub.named(EmbedderSettings().backbone) in hub.DEFAULTS
    assert all(re.fullmatch("[0-9a-f]{40}", model.revision) for model in hub.DEFAULTS)


def test_a_model_of_several_files_is_fetched_whole_at_its_revision(server, tmp_path):
    code = "from follower_ros.models import hub; print(hub.find_model(hub.SIGLIP))"
    folder = tmp_path / in_a_process(code, server, tmp_path).strip()
    address = f"/{hub.SIGLIP.name}/resolve/{hub.SIGLIP.revision}"
    assert set(server.requests) == {f"{address}/{file}" for file in hub.SIGLIP.files}
    (folder / hub.SIGLIP.files[-1]).unlink()  # as after a download that was cut short
    in_a_process(code, server, tmp_path)
    assert {file.name for file in folder.iterdir()} == set(hub.SIGLIP.files)


def test_the_folder_that_download_fills_needs_no_network(server, tmp_path):
    models = str(tmp_path / "models")
    code = f"from follower_ros.cli.download import *; download(Path({models!r}))"
    assert f"{hub.FOLDER}=" in in_a_process(code, server, tmp_path / "laptop")
    shutil.rmtree(tmp_path / "laptop")
    server.requests.clear()
    printed = from_hub(hub.DINOV2.name, server, tmp_path / "robot", **{hub.FOLDER: models})
    assert (printed.strip(), server.requests) == (DIGEST[:12], [])


def test_a_failed_download_is_one_line_that_says_what_to_do(server, tmp_path):
    (line,) = from_hub("lab/absent", server, tmp_path).splitlines()
    assert "lab/absent is not on this machine" in line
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
