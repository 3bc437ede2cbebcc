"""Settings for the command line's own process. Each figure is the time that one saves."""

import ctypes
import gc
import os

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_own_process() -> None:
    # Fewer searches for garbage: 12% of an ingest of 13,294 unchanged files.
    gc.set_threshold(100_000)
    # Fresh memory is slow to touch, so the heap keeps what NumPy frees: 15% of the corpus's ingest.
    if "CS_GNU_LIBC_VERSION" in os.confstr_names:
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 64 << 20)
