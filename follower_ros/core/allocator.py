"""How glibc's allocator treats the large buffers of frames and models."""

import ctypes

_LIBC = ctypes.CDLL(None)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_frame_buffers() -> None:
    """By default glibc hands every frame's buffer back to the kernel, and asks for it again."""
    if mallopt := getattr(_LIBC, "mallopt", None):
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)


def return_freed_memory() -> None:
    if malloc_trim := getattr(_LIBC, "malloc_trim", None):
        malloc_trim(0)
