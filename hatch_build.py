"""Compiles the engine's kernels when the package is built. Run by hand, it compiles them in the checkout."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from cffi import FFI
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCES = Path(__file__).parent / "engine" / "nerlink" / "kernels"
OBJECTS = Path(__file__).parent / ".cache" / "kernels"
COMPILER = shlex.split(os.environ.get("CC", "cc"))
ZIG = [sys.executable, "-m", "ziglang", "cc", "-mcpu=baseline"]
# No fused or reordered arithmetic, so that every CPU computes the same features.
FLAGS = ["-std=gnu11", "-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-Wall", "-fPIC"]


def compile_kernels(folder: Path, objects: Path) -> list[Path]:
    """What `objects` holds is used again unless its source, or a header beside that, has changed."""
    library, interface = folder / "_kernels.so", folder / "_interface.py"
    compiler = COMPILER if shutil.which(COMPILER[0]) else ZIG

    def compiled(source: Path) -> Path:
        out = objects / f"{source.parent.name}.{source.stem}.o"
        changed = max(path.stat().st_mtime for path in (source, Path(__file__), *source.parent.glob("*.h")))
        if not out.exists() or out.stat().st_mtime <= changed:
            subprocess.run([*compiler, *FLAGS, "-c", source, "-o", out], check=True)
        return out

    objects.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(2) as pool:
        parts = list(pool.map(compiled, sorted(SOURCES.rglob("*.c"))))
    library.unlink(missing_ok=True)  # a running process may have it mapped
    subprocess.run([*compiler, "-shared", *parts, "-lm", "-o", library], check=True)
    ffi = FFI()
    for header in sorted(SOURCES.rglob("interface.h")):
        ffi.cdef(header.read_text(encoding="utf-8"))
    ffi.set_source("nerlink.kernels._interface", None)
    ffi.emit_python_code(str(interface))
    return [library, interface]


class KernelsHook(BuildHookInterface):
    def dependencies(self) -> list[str]:
        """Zig's wheel is a whole C compiler, for a machine that has none."""
        return [] if shutil.which(COMPILER[0]) else ["ziglang>=0.14"]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # The library does not use Python's C API, so one wheel serves every Python on its platform.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data |= {"pure_python": False, "tag": f"py3-none-{platform}"}
        if version == "editable":
            compile_kernels(SOURCES, OBJECTS)
            return
        self._scratch = tempfile.TemporaryDirectory()  # the checkout may be read-only
        for path in compile_kernels(Path(self._scratch.name), Path(self._scratch.name)):
            build_data["force_include"][str(path)] = f"nerlink/kernels/{path.name}"


if __name__ == "__main__":
    compile_kernels(SOURCES, OBJECTS)
