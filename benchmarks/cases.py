"""Times `fencepost check` on each case of a folder, faulty and fixed: python benchmarks/cases.py [FOLDER]."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

VERDICTS = {0: "safe", 1: "fault", 3: "unknown"}


def measure(case: Path, *flags: str) -> tuple[str, float, float]:
    """The verdict, seconds, and peak megabytes of the largest process."""
    command = [sys.executable, "-m", "fencepost", "check", str(case), "--entry", "run", "--no-cache", *flags]
    start = time.monotonic()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    return VERDICTS.get(os.waitstatus_to_exitcode(status), "error"), time.monotonic() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parents[1] / "tests" / "cases")
    cases = sorted(path for path in parser.parse_args().folder.iterdir() if path.suffix in (".c", ".cpp", ".cu"))
    measure(cases[0])  # warms the toolchain
    runs = []
    for case in cases:
        pair = measure(case), measure(case, "-DFIXED")
        runs += pair
        print(f"{case.stem:34}", *(f"{verdict:8}{seconds:5.1f} s {peak:4.0f} MB   " for verdict, seconds, peak in pair))
    verdicts, times, peaks = zip(*runs, strict=True)
    print(
        f"{len(cases)} cases: {verdicts[::2].count('fault')} faults found, {verdicts[1::2].count('safe')} fixes proved"
    )
    print(f"median {statistics.median(times):.1f} s, slowest {max(times):.1f} s, peak {max(peaks):.0f} MB")


if __name__ == "__main__":
    main()
