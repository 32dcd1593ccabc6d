"""Sweeps of the parsers for --assume, for compilers' command lines and for traces."""

import json
import shlex
from contextlib import suppress
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from fencepost import assumptions
from fencepost.assumptions import Node
from fencepost.errors import UsageError
from fencepost.frontend.sources import from_command
from fencepost.record import trace
from fencepost.render import trace as shown

# C's precedence, from the loosest.
LEVELS = [["||"], ["&&"], ["&"], ["==", "!="], ["<", "<=", ">", ">="], ["<<", ">>"], ["+", "-"], ["*", "/", "%"]]
LEVEL = {op: level for level, ops in enumerate(LEVELS) for op in ops}
LEAVES = [Node("name", text=n) for n in ("n", "x.size(1)", "len(p)", "argv[2]")] + [
    Node("number", text=n) for n in ("0", "0x1F")
]
TREES = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: (
        st.builds(Node, st.sampled_from([*LEVEL, "min", "max"]), st.tuples(inner, inner), st.just(""))
        | st.builds(Node, st.sampled_from(["neg", "!"]), st.tuples(inner), st.just(""))
    ),
    max_leaves=12,
)


def written(node, least=0):
    """With only the parentheses that it needs."""
    if not node.args:
        return node.text
    if node.op in ("min", "max"):
        return f"{node.op}({written(node.args[0])},{written(node.args[1])})"
    if node.op not in LEVEL:
        return ("-" if node.op == "neg" else "!") + written(node.args[0], len(LEVELS))
    level = LEVEL[node.op]
    left, right = (5, 5) if level in (3, 4) else (level, level + 1)  # comparisons do not chain
    text = f"{written(node.args[0], left)} {node.op} {written(node.args[1], right)}"
    return f"({text})" if level < least else text


@given(TREES)
def test_an_assumption_reads_as_c_does(tree):
    assert assumptions.parse(written(tree)).tree == tree


@given(
    st.text() | st.lists(st.sampled_from([*LEVEL, *"()!,.[]=n1 ", "len", "min", "x.sizes()", "0x", "08"])).map("".join)
)
def test_any_text_is_parsed_or_refused(text):
    try:
        assert assumptions.parse(text).source == text
    except UsageError as error:
        assert str(error).startswith("--assume")


WORD = st.text("abcXY_0 ,=\"'$", min_size=1, max_size=8).map("v{}".format)
SPELLINGS = {
    "-D": ["-D{}", "-D\0{}", "--define-macro={}", "--define-macro\0{}"],
    "-I": ["-I{}", "-I\0{}", "--include-path={}"],
}
NOISE = [
    ["-O3"],
    ["-gencode", "arch=compute_80,code=sm_80"],
    ["-o", "-Dno.o"],
    ["-Xptxas", "-Iv"],
    ["-c"],
    ["-MF", "-Id"],
]
OPTIONS = st.lists(st.tuples(st.sampled_from(list(SPELLINGS)), WORD, st.integers(0, 11), st.sampled_from(NOISE)))


@given(OPTIONS, st.booleans())
def test_a_command_line_of_nvcc_gives_its_macros_and_folders(tmp_path_factory, options, in_a_file):
    folder, words, expected = tmp_path_factory.getbasetemp(), [], []
    for flag, value, n, noise in options:
        words += [*SPELLINGS[flag][n % len(SPELLINGS[flag])].format(value.replace(",", "\\,")).split("\0"), *noise]
        expected += [flag + value] if flag == "-D" else [flag, str(folder / value)]
    (folder / "flags.rsp").write_text(shlex.join(words))
    words = ["--options-file", "flags.rsp"] if in_a_file else words
    assert from_command(Path("a.cu"), ["nvcc", *words], folder).flags == tuple(expected)


@given(st.lists(st.text() | st.sampled_from(["-I", "-D", "@", "-x", "-Xcompiler", "-std", "-include", "'", "-optf"])))
def test_any_command_line_is_read_or_refused(words):
    with suppress(UsageError, ValueError):  # the reader of the database names a ValueError
        assert from_command(Path("a.cu"), ["nvcc", *words], Path("/absent")).path == Path("a.cu")


LINES = (Path(__file__).with_name("traces") / "crash.trace").read_text().splitlines()
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=4), lambda inner: st.lists(inner, max_size=4), max_leaves=8
)


@given(st.integers(1, len(LINES) - 1), st.integers(0, 20), VALUES)
def test_a_trace_with_any_field_changed_still_shows(tmp_path_factory, line, field, value):
    record, path = json.loads(LINES[line]), tmp_path_factory.getbasetemp() / "changed.trace"
    record[list(record)[field % len(record)]] = value
    path.write_text("\n".join([*LINES[:line], json.dumps(record), *LINES[line + 1 :]]))
    assert "launches: " in shown.as_text(trace.read(path), everything=True)
