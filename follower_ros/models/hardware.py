"""What this machine has, found without the seconds that importing PyTorch takes."""

import ctypes
import functools
import importlib.util
import os
import platform
import subprocess
import sys
from pathlib import Path

from follower_ros.errors import Unavailable

# PyTorch reads this once, as it loads. By default its threads spin between frames.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

_INSTALLER = "FOLLOWER_RUN"
"""The environment variable in which ./run gives its own path."""
_GET_TORCH = "run `pip install torch torchvision`"
_CPU_INFO = Path("/proc/cpuinfo")

# cuBLAS, cuDNN and the driver each have their own words, and no type, for it. On a Jetson,
# PyTorch fails while it asks NVML for the figures of its message (pytorch#128661).
_OUT_OF_MEMORY = ("out of memory", "ALLOC_FAILED", "can't allocate memory", "NVML_SUCCESS == r")


def processor_name() -> str:
    return _processor().get("model name") or platform.machine()


def processor_flags() -> list[str]:
    """The instruction sets of the processor, as Linux names them on x86 and on ARM."""
    return (_processor().get("flags") or _processor().get("Features", "")).split()


def has_bf16() -> bool:
    return not {"avx512_bf16", "amx_bf16", "bf16"}.isdisjoint(processor_flags())


def has_vnni() -> bool:
    return not {"avx512_vnni", "avx_vnni"}.isdisjoint(processor_flags())


def has_torch() -> bool:
    return importlib.util.find_spec("torch") is not None


def require_torch(purpose: str) -> None:
    """See that the extra is there. Under ./run it is installed now, if need be."""
    if not has_torch() and (installer := os.environ.get(_INSTALLER)):
        subprocess.run([installer, "install", "torch"], stdout=sys.stderr.fileno(), check=False)
        importlib.invalidate_caches()
    if not has_torch():
        raise Unavailable(f"{purpose} needs PyTorch. To get it, {_GET_TORCH}.")


def has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def why_no_cuda() -> str:
    """The reason that no GPU can be used, or nothing if one can."""
    if not has_nvidia_driver():
        return "this machine has no NVIDIA driver"
    if not has_torch():
        return f"PyTorch is not installed. To use the GPU, {_GET_TORCH} (on a Jetson, NVIDIA's own)"
    import torch

    if torch.version.cuda is None:
        return "the installed PyTorch was built without CUDA"
    if not torch.cuda.is_available():
        return "PyTorch sees no GPU that it can use"
    try:
        torch.ones(1, device="cuda").item()  # A build may have no kernels for an older GPU.
    except RuntimeError as error:
        return f"PyTorch cannot compute on the GPU ({str(error).splitlines()[0]})"
    return ""


def is_out_of_memory(error: RuntimeError) -> bool:
    """A CUDA graph's recording that it cuts short fails in turn, with it as the context."""
    return any(words in f"{error} {error.__context__}" for words in _OUT_OF_MEMORY)


@functools.cache
def _processor() -> dict[str, str]:
    first = _CPU_INFO.read_text().partition("\n\n")[0] if _CPU_INFO.exists() else ""
    rows = (line.partition(":") for line in first.splitlines())
    return {name.strip(): value.strip() for name, _, value in rows}
