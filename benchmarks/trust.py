"""Compares verdicts on random programs, and on mutants of those that are proved, with every input run natively."""

import argparse
import importlib
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import fencepost

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
programs, proofs = map(importlib.import_module, ("programs", "proofs"))
FAMILIES = {
    "tables": ("histories", ".cu"),
    "objects": ("linkage", ".cpp"),
    "sums": ("sums", ".cpp"),
    "counts": ("tallies", ".cpp"),
    "barriers": ("phases", ".cu"),
    "cursors": ("piles", ".cpp"),
}
KERNEL_EVERY, TABLE_EVERY = 20, 5
SECONDS = {".c": 1, ".cu": 5, ".cpp": 5, "mutant": 10}


def judge(
    source: str, suffix: str, only_faulty: bool = False, is_wide: bool = False
) -> tuple[str, str, str | None] | None:
    """The truth, the verdict, and what is wrong with it."""
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, f"program{suffix}")).write_text(source)
        try:
            truth = programs.native_results(path)
        except subprocess.TimeoutExpired:  # a mutant may never end
            return None
        if only_faulty and None not in truth.values():
            return None
        report = fencepost.check(path, "run", timeout=SECONDS["mutant" if only_faulty else suffix], jobs=1, cache=False)
    lost = next((unknown.reason for unknown in report.unknown if "internal error" in unknown.reason), None)
    return (
        "faulty" if None in truth.values() else "sound",
        report.verdict,
        programs.contradiction(report, truth, is_wide) or lost,
    )


def sample(mutate_below: int, only_faulty: bool, seed: int) -> list[tuple[str, ...]]:
    is_kernel = seed % KERNEL_EVERY == KERNEL_EVERY - 1
    source = programs.generate_kernel(seed) if is_kernel else programs.generate(seed)
    results = [
        ("kernels" if is_kernel else "programs", first := judge(source, ".cu" if is_kernel else ".c", only_faulty))
    ]
    if seed < mutate_below and not is_kernel and first == ("sound", "safe", None):
        results += [("mutants", judge(mutant, ".c", only_faulty=True)) for mutant in programs.mutants(source, seed)]
    for group, (module, suffix) in FAMILIES.items() if seed % TABLE_EVERY == 0 else ():
        source = importlib.import_module(module).generate(seed // TABLE_EVERY)
        results.append((group, judge(source, suffix, only_faulty, is_wide=True)))
    for group, result in results:
        if result and result[2]:
            print(f"WRONG: seed {seed} of the {group}: {result[2]}", flush=True)
    return [(group, result[0], "wrong" if result[2] else result[1]) for group, result in results if result]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=5000)
    parser.add_argument("--first", type=int, default=0, help="the seed to start from")
    parser.add_argument("--mutate", type=int, default=300, help="the seed below which proved programs are mutated")
    parser.add_argument("--proofs-alone", action="store_true", help="check the faulty programs, with no replays")
    parser.add_argument("--jobs", type=int)
    args, counts = parser.parse_args(), Counter[tuple[str, ...]]()
    for module in ("schedule", "witness.tensors", "witness.conditions"):  # once, and not in each check
        importlib.import_module(f"fencepost.{module}")
    if args.proofs_alone:
        proofs.leave_proofs_alone()
    with ProcessPoolExecutor(args.jobs) as pool:
        for n, results in enumerate(
            pool.map(partial(sample, args.mutate, args.proofs_alone), range(args.first, args.first + args.programs)), 1
        ):
            counts.update(results)
            if n % 250 == 0 or n == args.programs:
                print(f"after {n}:", "; ".join(f"{' '.join(key)} {counts[key]}" for key in sorted(counts)), flush=True)
    sys.exit(any(key[2] == "wrong" for key in counts))


if __name__ == "__main__":
    main()
