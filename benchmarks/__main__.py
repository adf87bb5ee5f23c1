"""Run benchmarks by name, or all but the long ones."""

import os
import platform
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

USUAL = [
    "one_row", "startup", "batch", "text", "moa", "accuracy", "files", "service", "scale_out",
    "exact", "bounds", "messages", "monitoring", "breadth", "values",
    "operations", "tenants", "service_skill", "worker_memory", "delayed",
]  # fmt: skip
LONG = ["faults", "steadiness", "late_labels", "sampling", "long_wait"]
# Idle BLAS threads spin, which would be charged to the peers that use them.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    packages = ("streambayes", "numba", "numpy", "river", "scikit-learn")
    return (
        f"{names[0] if names else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB, "
        f"{platform.system()}. Python {platform.python_version()}, "
        f"{', '.join(f'{name} {version(name)}' for name in packages)}."
    )


def main() -> None:
    names = sys.argv[1:] or USUAL
    if unknown := [name for name in names if name not in USUAL + LONG]:
        sys.exit(f"No benchmark is named {unknown[0]}. The names are {', '.join(USUAL + LONG)}.")
    print(hardware())
    failed = []
    for name in names:
        print(f"\n## {name}", flush=True)
        started = time.monotonic()
        # A process each, so that none inherits another's heap or ends the run.
        code = f"from benchmarks.{name} import main; main()"
        if subprocess.run([sys.executable, "-c", code], env=ONE_THREAD | os.environ).returncode:
            failed.append(name)
        print(f"\n{name} took {time.monotonic() - started:.0f} s.", flush=True)
    if failed:
        sys.exit(f"Did not finish: {', '.join(failed)}")


if __name__ == "__main__":
    main()
