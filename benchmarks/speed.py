"""Times `fencepost check` beside `nvcc -c` on each CUDA case, and beside its peers on each C and C++ case.

A case has an entry `run`, a fault, and its repair under `#ifdef FIXED`. A peer that is not installed is left out.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

VERDICTS = {0: "safe", 1: "fault", 3: "unknown"}
PEER_SECONDS = 30
# For each peer: its command, the languages that it reads, and its output for a fault or an alarm, and for a proof.
PEERS = {
    "eva": ("frama-c -eva -main run -cpp-extra-args={define} {file}", ".c", r"\[eva:alarm\]", r" 0 alarms generated"),
    "analyzer": (
        "clang --analyze -Xanalyzer -analyzer-checker=alpha.security.ArrayBoundV2 {define} {file}",
        ".c.cpp",
        "warning:",
        None,
    ),
    "cbmc": (
        "cbmc --function run --no-malloc-may-fail {define} {file}",
        ".c",
        "VERIFICATION FAILED",
        "VERIFICATION SUCCESSFUL",
    ),
}


class Timed(NamedTuple):
    verdict: str
    seconds: float
    megabytes: float = 0  # the peak of the largest process


def fencepost(case: Path, define: str) -> Timed:
    command = [sys.executable, "-m", "fencepost", "check", str(case), "--entry", "run", "--no-cache", define]
    start = time.monotonic()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    verdict = VERDICTS.get(os.waitstatus_to_exitcode(status), "error")
    return Timed(verdict, time.monotonic() - start, usage.ru_maxrss / 1024)


def other(template: str, case: Path, define: str, fault: str | None = None, proof: str | None = None) -> Timed:
    command = [word.format(file=case.resolve(), define=define) for word in template.split()]
    with tempfile.TemporaryDirectory() as scratch:
        start = time.monotonic()
        try:
            done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, timeout=PEER_SECONDS)
        except subprocess.TimeoutExpired:
            return Timed("timeout", PEER_SECONDS)
        seconds = time.monotonic() - start
    found = [
        name
        for name, text in (("alarm", fault), ("safe", proof))
        if text and re.search(text, done.stdout + done.stderr)
    ]
    return Timed(found[0] if found else "error" if done.returncode else "quiet", seconds)


def measure(case: Path, define: str, peers: bool) -> dict[str, Timed]:
    row = {"fencepost": fencepost(case, define)}
    if case.suffix == ".cu" and shutil.which("nvcc"):
        row["nvcc"] = other("nvcc -c -arch=sm_80 --extended-lambda {define} {file}", case, define)
    for name, (template, languages, fault, proof) in PEERS.items() if peers else ():
        if case.suffix in re.findall(r"\.\w+", languages) and shutil.which(template.split()[0]):
            row[name] = other(template, case, define, fault, proof)
    cells = (f"{name} {timed.verdict} {timed.seconds:.2f} s" for name, timed in row.items())
    print(f"{case.name:40}{define:9}", *(f"{cell:26}" for cell in cells), flush=True)
    return row


def summarise(rows: dict[tuple[Path, str], dict[str, Timed]]) -> None:
    for tool in ("fencepost", *PEERS):
        for define, label in (("-DFAULTY", "faulty"), ("-DFIXED", "fixed")):
            if runs := [row[tool] for (_, d), row in rows.items() if d == define and tool in row]:
                verdicts = [run.verdict for run in runs]
                counts = ", ".join(f"{verdicts.count(v)} {v}" for v in sorted(set(verdicts)))
                print(f"{tool}, {label}: {counts}; median {statistics.median(run.seconds for run in runs):.2f} s")
    compiled = {key: row for key, row in rows.items() if "nvcc" in row and row["nvcc"].verdict != "error"}
    ratios = {key: row["fencepost"].seconds / row["nvcc"].seconds for key, row in compiled.items()}
    plain = {key: row["fencepost"].seconds for key, row in rows.items() if key[0].suffix != ".cu"}
    for title, figures in (("check over nvcc -c", ratios), ("seconds on C and C++", plain)):
        worst = ", ".join(f"{figures[k]:.1f} {k[0].name} {k[1]}" for k in sorted(figures, key=figures.get)[:-6:-1])
        print(f"{title}: median {statistics.median(figures.values() or [0]):.2f}; worst {worst}")
    print(f"peak memory: {max(row['fencepost'].megabytes for row in rows.values()):.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[Path(__file__).parents[1] / "tests" / "cases"])
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    files = [file for path in args.paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    cases = [file for file in files if file.suffix in (".c", ".cpp", ".cu")]
    fencepost(next((case for case in cases if case.suffix == ".cu"), cases[0]), "-DFIXED")  # warms the toolchain
    summarise({(case, d): measure(case, d, not args.no_peers) for case in cases for d in ("-DFAULTY", "-DFIXED")})


if __name__ == "__main__":
    main()
