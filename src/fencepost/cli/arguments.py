"""The command line."""

from argparse import REMAINDER, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fencepost.cli import values
from fencepost.config import DEFAULT_SECONDS, DEVICES, OPTIONAL_KINDS, VERSION, Options
from fencepost.kinds import KINDS

_STATUS = "exit status: 0 safe, 1 fault, 2 bad usage or source, 3 unknown, 101 internal error, 130 interrupted"
_COMMANDS = {
    "check": (
        "check source files for every input size, or for the launches of a trace",
        "check blur.cu",
        "check src -I include --entry forward --assume 'width % 8 == 0'",
        "check -p build --since origin/main --format sarif -o fencepost.sarif",
        "check src --trace app.trace --reproducer repro",
    ),
    "map": (
        "show which sizes fault, over one or two inputs",
        "map blur.cu --over width=1..400 --assume 'height == 8'",
        "map blur.cu --over width=1..200 --over height=1..20 --format svg -o blur.svg",
    ),
    "record": (
        "run a program on a GPU, and record its launches",
        "record -o app.trace -- ./app 3846 2885",
        "record --sync -- python train.py",
    ),
    "show": ("list the launches of a trace", "show app.trace", "show app.trace --all"),
    "explain": ("describe a kind of finding", "explain out-of-bounds"),
    "setup": ("install clang and the CUDA headers now, rather than on first use", "setup"),
    "completion": ("print a script that completes commands in a shell", "completion bash >> ~/.bash_completion"),
}


def parse(words: Sequence[str] | None) -> Namespace:
    """Files may follow options, as they do on a compiler's command line."""
    args, rest = (top := parser()).parse_known_args(words)
    end = rest.index("--") if "--" in rest else len(rest)
    if wrong := [word for word in rest[:end] if word.startswith("-")] if "files" in args else rest:
        top.error(f"unrecognized arguments: {' '.join(wrong)}")
    if rest:
        args.files += map(Path, rest[:end] + rest[end + 1 :])
    return args


def parser() -> ArgumentParser:
    top = ArgumentParser(
        prog="fencepost",
        description="Find the input sizes on which CUDA, C or C++ touches illegal memory, or prove there are none.",
        epilog=_examples([first for _, first, *_ in list(_COMMANDS.values())[:3]]),
        formatter_class=RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"fencepost {VERSION}")
    subparsers, commands = top.add_subparsers(dest="command", required=True), {}
    for name, (purpose, *examples) in _COMMANDS.items():
        epilog = _examples(examples) + f"\n\n{_STATUS}" * (name in ("check", "map"))
        commands[name] = subparsers.add_parser(
            name,
            help=purpose,
            description=purpose,
            epilog=epilog,
            allow_abbrev=False,
            formatter_class=RawDescriptionHelpFormatter,
        )
    _check(commands["check"])
    _source(commands["map"], ("text", "json", "svg", "html"))
    commands["map"].add_argument(
        "--over",
        action="append",
        required=True,
        type=values.axis,
        metavar="SIZE=LO..HI",
        help="an input and its range; once or twice",
    )
    add = commands["record"].add_argument
    _file(
        add("-o", "--output", type=Path, default=Path("fencepost.trace"), metavar="TRACE", help="default: %(default)s")
    )
    add("--sync", action="store_true", help="wait after each launch, to pin an error on it")
    _file(add("--cupti", type=Path, metavar="FILE", help="the libcupti to use"))
    _file(add("program", nargs=REMAINDER, metavar="-- PROGRAM ARG..."))
    add = commands["show"].add_argument
    _file(add("trace", type=Path, metavar="TRACE"))
    add("--all", action="store_true", help="also allocations, frees, copies and whole call stacks")
    add("--format", choices=("text", "json"), default="text")
    commands["explain"].add_argument("kind", nargs="?", choices=KINDS, metavar="KIND", help="with none, list them")
    commands["completion"].add_argument("shell", choices=("bash", "zsh", "tcsh"))
    for name in ("check", "map", "setup"):
        commands[name].add_argument("--clang", metavar="PATH", help="use this clang 22, and install nothing")
    return top


def _examples(commands: list[str]) -> str:
    return "examples:\n" + "\n".join(f"  fencepost {command}" for command in commands)


def _file(action: Any) -> None:
    action.complete = {"bash": "_shtab_compgen_files", "zsh": "_files", "tcsh": "f"}


def _source(command: ArgumentParser, formats: tuple[str, ...]) -> None:
    """An option that a configuration file may set has no default here."""
    add = command.add_argument
    _file(add("files", nargs="*", type=Path, metavar="FILE", help="CUDA, C or C++ sources, or folders of them"))
    _file(add("-p", dest="build_dir", type=Path, metavar="BUILD_DIR", help="take flags from its compile_commands.json"))
    add("--entry", metavar="NAME", help="the host function to start from (default: main, else those that launch)")
    add("--assume", action="append", default=[], metavar="EXPR", help="a condition on the inputs: 'width %% 8 == 0'")
    _file(
        add(
            "-I",
            dest="include_dirs",
            action="append",
            default=[],
            type=Path,
            metavar="DIR",
            help="add an include folder",
        )
    )
    add("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]", help="define a macro")
    add("--std", metavar="STANDARD", help="the language standard, such as c++20")
    add("--format", choices=formats, default="text", help="of the report (default: text)")
    _file(
        add(
            "-o",
            "--output",
            type=Path,
            metavar="FILE",
            help="write the report there, and the text report to the terminal",
        )
    )
    add("--timeout", type=values.seconds, metavar="SECONDS", help=f"default: {DEFAULT_SECONDS} for each entry")
    add("--enable", action="append", default=[], choices=OPTIONAL_KINDS, help="also report this kind of finding")
    add("--arch", choices=DEVICES, metavar="sm_NN", help="the GPU (default: sm_80, or that of the trace)")
    add("--max-memory", type=values.size, metavar="SIZE", help="default: 192GiB")
    add("--allow-negative", action="store_true", default=None, help="let signed inputs be negative")
    add("--no-cache", action="store_true", help="neither use nor keep stored results")
    add("--jobs", "-j", type=values.count, metavar="N", help="entries at a time (default: all cores)")
    add("--worker-memory", type=values.size, metavar="SIZE", help="for one entry (default: 8GiB)")
    _file(add("--config", type=Path, metavar="FILE", help="default: the nearest fencepost.toml or pyproject.toml"))
    add("--no-config", action="store_true", help="read no configuration file")


def _check(command: ArgumentParser) -> None:
    _source(command, ("text", "json", "sarif", "html"))
    add = command.add_argument
    _file(add("--trace", type=Path, metavar="TRACE", help="check the launches that `record` saw"))
    _file(add("--reproducer", type=Path, metavar="DIR", help="write a program there for each finding"))
    add = command.add_argument_group("in CI").add_argument
    _file(add("--baseline", type=Path, metavar="FILE", help="findings that are listed there do not fail the build"))
    add("--update-baseline", action="store_true", help="write the findings to that file")
    add("--since", metavar="GIT_REV", help="say which faults are new, older or fixed; only new ones fail the build")
    add("--unknown", choices=("fail", "pass"), help="whether `unknown` fails the build (default: fail)")
    add("--shard", type=values.shard, metavar="I/N", help="check every Nth entry, from the Ith")
    add("--dask", metavar="ADDRESS", help="check the entries on this Dask cluster")


def to_options(args: Namespace) -> Options:
    given = {name: value for name in Options.__dataclass_fields__ if (value := getattr(args, name, None)) is not None}
    given |= {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
    given.update(enable=frozenset(args.enable), cache=not args.no_cache)
    return Options(**given)
