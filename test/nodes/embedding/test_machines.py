import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from follower_ros.models import hub

HERE = Path(__file__).parent


@pytest.mark.parametrize("scenario", ["cameras", "robots"])
def test_two_machines_feed_one_recognition_through_a_cut_link(scenario, tmp_path):
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("needs util-linux and iproute2")
    trial = "ip link add type bridge && ip link add type veth && mount -t tmpfs tmpfs /dev/shm"
    if subprocess.run(["unshare", "--net", "--mount", "sh", "-c", trial]).returncode:
        pytest.skip("needs the right to make network namespaces, bridges and mounts")
    for model in (hub.DINOV2, hub.OWL_VIT, hub.SIGLIP):
        hub.find_model(model)  # the machines have no network to fetch them
    path = os.pathsep.join([str(HERE.parents[1]), os.environ.get("PYTHONPATH", "")])
    command = ["unshare", "--net", sys.executable, HERE / "machines.py", scenario, tmp_path, "0"]
    done = subprocess.run(command, env={**os.environ, "PYTHONPATH": path}, capture_output=True)
    logs = "\n".join(f"{log.name}:\n{log.read_text()}" for log in sorted(tmp_path.glob("*.log")))
    assert done.returncode == 0, f"{done.stderr.decode()}\n{logs}"
