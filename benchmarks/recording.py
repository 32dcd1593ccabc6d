"""Times launches alone, recorded, and under compute-sanitizer, in turns. It needs nvcc and a GPU."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 7


def microseconds(command: list[str]) -> float:
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return float(next(line for line in lines if not line.startswith("=")))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        program, trace = f"{scratch}/launches", Path(scratch, "trace")
        subprocess.run(
            ["nvcc", "-O2", "-arch=native", Path(__file__).with_name("launches.cu"), "-o", program], check=True
        )
        recorder = [sys.executable, "-m", "fencepost", "record", "-o", str(trace), "--"]
        for side, count in (("4096", 4000), ("64", 100_000)):
            run = [program, side, str(count)]
            turns = [(microseconds(run), microseconds([*recorder, *run])) for _ in range(ROUNDS)]
            alone, recorded = map(statistics.median, zip(*turns, strict=True))
            checked = microseconds(["compute-sanitizer", program, side, str(count // 100)])
            print(
                f"{side} x {side}: alone {alone:.2f} us, recorded {recorded:.2f} us ({recorded / alone:.3f}x, "
                f"{trace.stat().st_size} bytes), compute-sanitizer {checked:.0f} us ({checked / alone:.0f}x)"
            )


if __name__ == "__main__":
    main()
