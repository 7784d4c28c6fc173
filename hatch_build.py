"""Compiles the C sources. pip runs this through Hatch; after a change to them, run it by hand."""

import os
import shlex
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent
LIBRARIES = ("engine/nerlink/model/int8/libint8.so",)
# Contracting a product and a sum would round differently wherever the compiler chose to.
_FLAGS = ("-O3", "-shared", "-fPIC", "-ffp-contract=off", "-fno-math-errno")


def compile_libraries(only_stale: bool = False) -> None:
    """Each is made from the C files beside it."""
    for library in (ROOT / name for name in LIBRARIES):
        changed = max(path.stat().st_mtime for path in (Path(__file__), *library.parent.glob("*.[ch]")))
        if only_stale and library.exists() and library.stat().st_mtime > changed:
            continue
        # Renamed into place, since a running process may have mapped the old one.
        fresh = library.with_suffix(f".{os.getpid()}.so")
        sources = sorted(library.parent.glob("*.c"))
        compiler = shlex.split(os.environ.get("CC", "cc"))
        subprocess.run([*compiler, *_FLAGS, *sources, "-o", fresh, "-lm"], check=True)
        fresh.replace(library)


if __name__ == "__main__":
    compile_libraries(only_stale=True)
else:
    from hatchling.builders.hooks.plugin.interface import BuildHookInterface

    class Hook(BuildHookInterface):
        def initialize(self, version: str, build_data: dict[str, Any]) -> None:
            compile_libraries()
            platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data.update(pure_python=False, tag=f"py3-none-{platform}")
            build_data["artifacts"] += LIBRARIES
