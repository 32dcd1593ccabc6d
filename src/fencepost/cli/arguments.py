"""The command line."""

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from fencepost import __version__
from fencepost.config import DEFAULT_SECONDS, DEVICES, OPTIONAL_KINDS, Options

_DEFAULTS = Options(files=())


def parser() -> ArgumentParser:
    top = ArgumentParser(
        prog="fencepost",
        description="Find the input sizes on which CUDA, C or C++ touches illegal memory, or prove there are none.",
    )
    top.add_argument("--version", action="version", version=f"fencepost {__version__}")
    commands = top.add_subparsers(dest="command", required=True)
    check = commands.add_parser(
        "check",
        help="check source files for every input size",
        epilog="Exit status: 0 safe, 1 fault, 2 bad usage or source, 3 unknown, 101 internal error, 130 interrupted.",
        allow_abbrev=False,
    )
    add = check.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help="CUDA, C or C++ sources of one program, or folders of them")
    add("-p", dest="build_dir", type=Path, metavar="BUILD_DIR", help="take flags from its compile_commands.json")
    add("--entry", metavar="NAME", help="the host function to start from (default: main, else those that launch)")
    add("--assume", action="append", default=[], metavar="EXPR", help="a condition on the inputs: 'width %% 8 == 0'")
    add("-I", dest="include_dirs", action="append", default=[], type=Path, metavar="DIR", help="add an include folder")
    add("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]", help="define a macro")
    add("--std", metavar="STANDARD", help="the language standard, such as c++20")
    add("--format", choices=("text", "json"), default="text", help="of the report (default: text)")
    add("--timeout", type=_seconds, metavar="SECONDS", help=f"default: {DEFAULT_SECONDS} for each entry")
    add("--enable", action="append", default=[], choices=OPTIONAL_KINDS, help="also report this kind of finding")
    add("--arch", choices=DEVICES, default=_DEFAULTS.arch, metavar="sm_NN", help="the GPU (default: %(default)s)")
    add("--max-memory", type=_size, default=_DEFAULTS.max_memory, metavar="SIZE", help="default: 192GiB")
    add("--allow-negative", action="store_true", help="let signed inputs be negative")
    add("--no-cache", action="store_true", help="neither use nor keep stored results")
    add("--jobs", "-j", type=_count, default=_DEFAULTS.jobs, metavar="N", help="entries at a time (default: all cores)")
    add("--shard", type=_shard, default=_DEFAULTS.shard, metavar="I/N", help="check every Nth entry, from the Ith")
    add("--dask", metavar="ADDRESS", help="check the entries on this Dask cluster")
    add("--worker-memory", type=_size, default=_DEFAULTS.worker_memory, metavar="SIZE", help="for one entry: 8GiB")
    setup = commands.add_parser("setup", help="install clang and the CUDA headers now, rather than on first use")
    for command in (check, setup):
        command.add_argument("--clang", metavar="PATH", help="use this clang 22, and install nothing")
    return top


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a positive number of seconds")


def _count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,3}", text):
        raise ArgumentTypeError(f"{text!r} is not a number from 1 to 9999")
    return int(text)


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N, such as 2/4")
    return int(found[1]), int(found[2])


def _size(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,18}(?:\.[0-9]+)?) ?(?:([KMGT])(iB|B)?|B)?", text, re.IGNORECASE)
    base = 1000 if found and (found[3] or "").upper() == "B" else 1024
    size = int(float(found[1]) * base ** " KMGT".index((found[2] or " ").upper())) if found else 0
    if not 0 < size <= 2**48:
        raise ArgumentTypeError(f"{text!r} is not a size between 1 byte and 256TiB, such as 24GiB")
    return size


def to_options(args: Namespace) -> Options:
    return Options(
        files=tuple(args.files),
        build_dir=args.build_dir,
        entry=args.entry,
        assume=tuple(args.assume),
        include_dirs=tuple(args.include_dirs),
        defines=tuple(args.defines),
        std=args.std,
        enable=frozenset(args.enable),
        arch=args.arch,
        max_memory=args.max_memory,
        allow_negative=args.allow_negative,
        timeout=args.timeout,
        clang=args.clang,
        cache=not args.no_cache,
        jobs=args.jobs,
        shard=args.shard,
        dask=args.dask,
        worker_memory=args.worker_memory,
    )
