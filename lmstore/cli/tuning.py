"""Settings for the command line's own process. Each figure is the time that one saves."""

import ctypes
import gc
import os
import re
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_ZEN_4 = r"(?s)AuthenticAMD\s+cpu family\s*: 25\b.*\bavx512f\b"


def tune_own_process() -> None:
    # Fewer searches for garbage: 12% of an ingest of 13,294 unchanged files.
    gc.set_threshold(100_000)
    # Fresh memory is slow to touch, so the heap keeps what NumPy frees: 15% of the corpus's ingest.
    if "CS_GNU_LIBC_VERSION" in os.confstr_names:
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 64 << 20)
    # On AMD Zen 4, NumPy sorts five times as fast without AVX-512: 20% of the corpus's ingest.
    with suppress(OSError), open("/proc/cpuinfo") as processors:
        # NumPy refuses to load if both variables are set.
        if re.search(_ZEN_4, processors.read(2048)) and "NPY_ENABLE_CPU_FEATURES" not in os.environ:
            os.environ.setdefault("NPY_DISABLE_CPU_FEATURES", "X86_V4 AVX512_ICL AVX512_SPR")
