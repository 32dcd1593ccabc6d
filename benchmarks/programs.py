"""Checks each named folder or file as one program, and counts the verdicts and the reasons for `unknown`."""

import argparse
import json
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

VERDICTS = {0: "safe", 1: "fault", 2: "refused", 3: "unknown"}
Result = dict[str, Any]


def measure(folder: Path, args: argparse.Namespace) -> Result:
    """A result that `--keep` already holds is not measured again."""
    stored = args.keep / f"{folder.name}.json" if args.keep else None
    if stored and stored.exists():
        return json.loads(stored.read_text())
    command = [sys.executable, "-m", "fencepost", "check", str(folder), "--format=json", "--no-cache"]
    command += [f"--timeout={args.timeout}", *(f"-I{include}" for include in args.include)]
    start = time.monotonic()
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=2 * args.timeout + 120)
        result = json.loads(done.stdout or "{}") | {"verdict": VERDICTS.get(done.returncode, "crash")}
        result["message"] = done.stderr
    except subprocess.TimeoutExpired:
        result = {"verdict": "hang"}
    result |= {"name": folder.name, "seconds": time.monotonic() - start}
    if stored:
        stored.write_text(json.dumps(result))
    print(f"{folder.name:40}{result['verdict']:8}{result['seconds']:6.1f} s", flush=True)
    return result


def summarise(results: list[Result]) -> None:
    verdicts = Counter(result["verdict"] for result in results)
    print(f"{len(results)} programs:", ", ".join(f"{n} {verdict}" for verdict, n in verdicts.most_common()))
    finished = [result for result in results if not result.get("unfinished_kernels")]
    for group, which in ((results, "programs"), (finished, "with no unfinished kernel")):
        settled, total = (sum(r.get("accesses", {}).get(key, 0) for r in group) for key in ("device_settled", "device"))
        print(f"{settled} of {total} device accesses are proved or refuted, in the {len(group)} {which}")
    reasons = Counter(
        reason
        for result in results
        for reason in {re.sub(r"`[^`]*`", "X", unknown["reason"])[:110] for unknown in result.get("unknown", ())}
    )
    for reason, n in reasons.most_common(25):
        print(f"{n:5} programs: {reason}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("-I", dest="include", action="append", default=[], type=Path)
    parser.add_argument("--timeout", type=float, default=120, help="seconds for each program")
    parser.add_argument("--jobs", type=int, default=1, help="programs at a time")
    parser.add_argument("--keep", type=Path, help="a folder for the reports, from which a run resumes")
    args = parser.parse_args()
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(args.jobs) as pool:
        summarise(list(pool.map(lambda folder: measure(folder, args), args.folders)))


if __name__ == "__main__":
    main()
