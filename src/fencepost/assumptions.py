"""Parses `--assume`: a C-like condition over exact integers. Nothing is executed."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from fencepost.errors import UsageError

MAX_LENGTH, MAX_DEPTH = 2000, 100
_TOKEN = re.compile(
    r"\s*(0[xX][0-9a-fA-F]+|[0-9]+|[A-Za-z_]\w*(?:\[\d+\])?|<<|>>|[<>=!]=|&&|\|\||[-+*/%<>!(),&])", re.ASCII
)
_LEVELS = (("||",), ("&&",), ("&",), ("==", "!="), ("<", "<=", ">", ">="), ("<<", ">>"), ("+", "-"), ("*", "/", "%"))
_PRECEDENCE = {op: level for level, ops in enumerate(_LEVELS) for op in ops}
_ARITY = {"len": 1, "each": 1, "min": 2, "max": 2}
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
            left, previous = Node(op, (left, self.binary(level + 1, depth))), op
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
        return self._call(token, depth) if self.tokens[-1:] == ["("] else Node("name", text=token)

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
            raise self.fail(f"`{name}` takes the name of a pointer parameter")
        return Node("name", text=f"{name}({args[0].text})")


def names_in(node: Node) -> list[str]:
    return [node.text] if node.op == "name" else [name for arg in node.args for name in names_in(arg)]
