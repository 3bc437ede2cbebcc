"""Process-wide choices that must be made before NumPy loads."""

import ctypes
import gc
import os
import platform
import re
import sys
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_ZEN_4 = re.compile(r"AuthenticAMD\s+cpu family\s*: 25\b.*\bavx512f\b", re.S)


def choose_fast_sort() -> None:
    """On AMD Zen 4, NumPy's AVX-512 sort is about a third as fast as its AVX2 sort."""
    if "numpy" in sys.modules or "NPY_ENABLE_CPU_FEATURES" in os.environ:
        return
    if sys.platform == "linux" and platform.machine() == "x86_64":
        with Path("/proc/cpuinfo").open() as file:
            if _ZEN_4.search(file.read(2048)):
                os.environ.setdefault("NPY_DISABLE_CPU_FEATURES", "X86_V4 AVX512_ICL AVX512_SPR")


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def tune_own_process() -> None:
    """For the command line only, which owns its process."""
    # PyArrow imports pandas, if it is installed, to see whether an array came from it. No command
    # uses pandas or BLAS threads, and together they cost more than a small ingest.
    sys.meta_path.insert(0, _NoPandas())
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)
    # Fresh memory is slow to touch, so Arrow and NumPy share a heap that keeps what they free.
    if "CS_GNU_LIBC_VERSION" in os.confstr_names:
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(_M_TRIM_THRESHOLD, 64 << 20)
        libc.mallopt(_M_ARENA_MAX, max(1, (os.cpu_count() or 1) // 2))
