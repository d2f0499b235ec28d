"""What the benchmarks share: their options, their clock and their tables."""

import argparse
import time
from pathlib import Path


def options(description, parts):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "parts", nargs="*", default=list(parts), help=f"Any of: {', '.join(parts)}."
    )
    parser.add_argument("--data", type=Path, help="The folder with ordering/ and tracking/.")
    parser.add_argument("--ctc", type=Path, help="Unpacked Cell Tracking Challenge sequences.")
    return parser.parse_args()


def seconds(work, repeats=1):
    """The best of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def line(*cells):
    texts = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)


def peak_megabytes():
    """Since the last call."""
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    Path("/proc/self/clear_refs").write_text("5")
    return f"{peak // 1024} MB"
