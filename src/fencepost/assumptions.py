"""Parses `--assume`: a C-like condition over exact integers. Nothing is executed."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from fencepost.errors import UsageError
from fencepost.ir.tensors import CODES, MAX_RANK

MAX_LENGTH, MAX_DEPTH = 2000, 100
_NAME = r"[A-Za-z_]\w*(?:\[\d+\])*(?:(?:\.|->)\w+(?:\(\s*-?\d*\s*\)|(?:\[-?\d+\])*))*"
_TOKEN = re.compile(rf"\s*(0[xX][0-9a-fA-F]+|[0-9]+|{_NAME}|<<|>>|[<>=!]=|&&|\|\||[-+*/%<>!(),&])", re.ASCII)
# What is asked of a tensor, as C++ and Python spell it.
_SYNONYMS = {
    r"\.shape\[(.*)\]": r".size(\1)",
    r"\.shape$": ".sizes()",
    r"\.(ndim|ndimension\(\))$": ".dim()",
    r"\.(dtype|scalar_type)\(\)": ".dtype",
    r"\.is_cuda$": ".is_cuda()",
}
_DTYPES = {f"torch.{name}": code for name, code in CODES.items()}
_DTYPES |= {f"torch.{a}": CODES[b] for a, b in (("half", "float16"), ("float", "float32"), ("double", "float64"))}
_DTYPES |= {"torch.int": CODES["int32"], "torch.long": CODES["int64"]}
_LEVELS = (("||",), ("&&",), ("&",), ("==", "!="), ("<", "<=", ">", ">="), ("<<", ">>"), ("+", "-"), ("*", "/", "%"))
_PRECEDENCE = {op: level for level, ops in enumerate(_LEVELS) for op in ops}
_ARITY = {"len": 1, "each": 1, "is_null": 1, "min": 2, "max": 2}
COMPARISONS = (*_LEVELS[3], *_LEVELS[4])


class Node(NamedTuple):
    op: str  # number, name, neg, !, a function's name, or a binary operator
    args: tuple[Node, ...] = ()
    text: str = ""


class Assumption(NamedTuple):
    source: str
    tree: Node

    def error(self, problem: str) -> UsageError:
        return _error(self.source, problem)


def _error(source: str, problem: str) -> UsageError:
    return UsageError(f"--assume {source[:80]!r}: {problem}")


def parse(source: str) -> Assumption:
    if len(source) > MAX_LENGTH:
        raise _error(source, f"longer than the limit of {MAX_LENGTH} characters")
    parser = _Parser(source)
    tree = parser.binary(0, 0)
    if parser.tokens:
        raise _error(source, f"unexpected `{parser.tokens[-1]}`")
    return Assumption(source, tree)


class _Parser:
    def __init__(self, source: str) -> None:
        self.fail: Callable[[str], UsageError] = lambda problem: _error(source, problem)
        self.tokens: list[str] = []  # the next one is last
        at = 0
        while source[at:].strip():
            if not (found := _TOKEN.match(source, at)):
                stray = source[at:].strip()[0]
                raise self.fail("write `==` to compare" if stray == "=" else f"unexpected character {stray!r}")
            self.tokens.insert(0, found[1])
            at = found.end()

    def _take(self, expected: str) -> str:
        if not self.tokens:
            raise self.fail(f"ends where {expected} should follow")
        return self.tokens.pop()

    def _expect(self, token: str) -> None:
        if (found := self._take(f"`{token}`")) != token:
            raise self.fail(f"expected `{token}`, found `{found}`")

    def binary(self, least: int, depth: int) -> Node:
        left, previous = self._operand(depth), None
        while self.tokens and (level := _PRECEDENCE.get(self.tokens[-1], -1)) >= least:
            op = self.tokens.pop()
            if op in COMPARISONS and previous in COMPARISONS:
                raise self.fail("comparisons do not chain; join them with `&&`")
            depth += 1
            left, previous = _combined(op, left, self.binary(level + 1, depth)), op
        return left

    def _operand(self, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise self.fail(f"nested deeper than the limit of {MAX_DEPTH}")
        token = self._take("a number or a name")
        if token in ("-", "!"):
            return Node("neg" if token == "-" else "!", (self._operand(depth + 1),))
        if token == "(":
            inner = self.binary(0, depth + 1)
            self._expect(")")
            return inner
        if token[0].isdigit():
            if re.fullmatch(r"0\d+", token):
                raise self.fail(f"`{token}` would be octal in C; drop the leading zero")
            return Node("number", text=token)
        if not (token[0].isalpha() or token[0] == "_"):
            raise self.fail(f"expected a number or a name, found `{token}`")
        return self._call(token, depth) if self.tokens[-1:] == ["("] else _name(token)

    def _call(self, name: str, depth: int) -> Node:
        if name not in _ARITY:
            raise self.fail(f"unknown function `{name}`; there are {', '.join(_ARITY)}")
        args = []
        for separator in "(,"[: _ARITY[name]]:
            self._expect(separator)
            args.append(self.binary(0, depth + 1))
        self._expect(")")
        if _ARITY[name] > 1:
            return Node(name, tuple(args))
        if args[0].op != "name":
            raise self.fail(f"`{name}` takes the name of a pointer, tensor or list parameter")
        return Node("name", text=f"{name}({args[0].text})")


def _name(token: str) -> Node:
    if token in _DTYPES:
        return Node("number", text=str(_DTYPES[token]))
    token = "".join(token.split())
    for spelling, usual in _SYNONYMS.items():
        token = re.sub(spelling, usual, token)
    return Node("name", text=token)


def _combined(op: str, left: Node, right: Node) -> Node:
    """`x.sizes() == y.sizes()` stands for a comparison of each dimension."""
    if op not in ("==", "!=") or not all(side.text.endswith(".sizes()") for side in (left, right)):
        return Node(op, (left, right))
    parts = [
        Node("==", tuple(Node("name", text=side.text.removesuffix("sizes()") + part) for side in (left, right)))
        for part in ("dim()", *(f"size({n})" for n in range(MAX_RANK)))
    ]
    same = reduce(lambda a, b: Node("&&", (a, b)), parts)
    return same if op == "==" else Node("!", (same,))


def names_in(node: Node) -> list[str]:
    return [node.text] if node.op == "name" else [name for arg in node.args for name in names_in(arg)]
