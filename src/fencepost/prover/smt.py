"""The only module that talks to Z3. Where an atom is only approximated, the query gets weaker, never stronger."""

from collections.abc import Sequence
from typing import NamedTuple

import z3

from fencepost.terms import FALSE, Atom, Cond, Poly, Valuation, atoms_in
from fencepost.terms.atoms import MAX_EXPONENT, by_masking

# Z3's own work units. Some of its nonlinear procedures do not count them, so a clock backs them up.
SHORT, LONG = 250_000, 1_500_000
_UNITS_PER_MILLISECOND = 500
_WIDEST_BITWISE = 16


class Answer(NamedTuple):
    status: str  # sat, unsat or unknown
    model: Valuation | None = None  # checked against the conditions, when the status is sat


def satisfy(conds: Sequence[Cond], limit: int) -> Answer:
    if any(cond is FALSE for cond in conds):
        return Answer("unsat")
    if Valuation({}).satisfies(conds):
        return Answer("sat", Valuation({}))
    script = _Script(conds)
    solver = z3.SimpleSolver()
    solver.set(rlimit=limit, timeout=limit // _UNITS_PER_MILLISECOND)
    solver.from_string(script.text)
    status = str(solver.check())
    if status != "sat":
        return Answer(status)
    found = solver.model()
    values = {atom: found[z3.Int(name)] for atom, name in script.names.items() if not atom.args}
    model = Valuation({atom: value.as_long() for atom, value in values.items() if value is not None})
    return Answer("sat", model) if model.satisfies(conds) else Answer("unknown")


def _number(n: int) -> str:
    return f"{n:d}" if n >= 0 else f"(- {-n})"  # a bool prints as a digit too


class _Script:
    """The query in SMT-LIB, which Z3 reads far faster than it takes terms from Python."""

    def __init__(self, conds: Sequence[Cond]) -> None:
        self.names: dict[Atom, str] = {}
        self._conds: dict[Cond, str] = {}
        self._quotients: dict[tuple[Poly, Poly], str] = {}
        self._bits: dict[Poly, list[str]] = {}
        self._lines: list[str] = []
        for atom in atoms_in(*conds):
            self._atom(atom)
        for cond in conds:
            self._assert(self._cond(cond))
        self.text = "\n".join(self._lines)

    def _assert(self, text: str) -> None:
        self._lines.append(f"(assert {text})")

    def _declare(self) -> str:
        name = f"x{len(self._lines)}"
        self._lines.append(f"(declare-const {name} Int)")
        return name

    def _poly(self, p: Poly) -> str:
        terms = [f"(* {_number(c)} {' '.join(map(self._atom, m))})" if m else _number(c) for m, c in p.terms]
        return f"(+ 0 {' '.join(terms)})" if terms else "0"

    def _cond(self, cond: Cond) -> str:
        if not cond.parts:
            return _COMPARISONS[cond.kind].format(self._poly(cond.poly))
        if cond not in self._conds:
            body = " ".join(map(self._cond, cond.parts))
            self._conds[cond] = name = f"c{len(self._lines)}"
            self._lines.append(f"(define-fun {name} () Bool ({cond.kind} {body}))")
        return self._conds[cond]

    def _atom(self, atom: Atom) -> str:
        if atom not in self.names:
            x = self.names[atom] = self._declare()
            self._assert(f"(<= {_number(atom.lo)} {x} {_number(atom.hi)})")
            if atom.args and (value := self._value(atom)):
                self._assert(f"(= {x} {value})")
        return self.names[atom]

    def _value(self, atom: Atom) -> str | None:
        if atom.kind == "ite":
            return f"(ite {self._cond(atom.args[0])} {self._poly(atom.args[1])} {self._poly(atom.args[2])})"
        if atom.kind in ("and", "or", "xor"):
            return self._bitwise(atom)
        if atom.kind in ("div", "mod"):
            q = self._quotient(*atom.args)
            return q if atom.kind == "div" else f"(- {self._poly(atom.args[0])} (* {q} {self._poly(atom.args[1])}))"
        p, (lo, hi) = self._poly(atom.args[0]), atom.args[0].range()
        if atom.kind == "sealed":
            return p
        if atom.kind == "power":
            steps = [(f"(<= {p} {n})", str(1 << n)) for n in range(min(max(hi, 0), MAX_EXPONENT) + 1)]
        elif atom.kind == "length":
            steps = [(f"(< {p} {1 << n})", str(n)) for n in range(hi.bit_length() + 1)]
        else:
            digits = atom.args[1].value
            shifts = range(max(-lo, hi).bit_length() - digits + 1)
            steps = [(f"(< (abs {p}) {1 << digits + n})", _nearest_multiple(p, 1 << n)) for n in shifts]
        return "".join(f"(ite {test} {value} " for test, value in steps[:-1]) + steps[-1][1] + ")" * (len(steps) - 1)

    def _quotient(self, p: Poly, m: Poly) -> str:
        if (p, m) not in self._quotients:
            q = self._quotients[p, m] = self._declare()
            rest, divisor = f"(- {self._poly(p)} (* {q} {self._poly(m)}))", self._poly(m)
            self._assert(f"(ite (> {divisor} 0) (and (<= 0 {rest}) (< {rest} {divisor})) (= {q} 0))")
        return self._quotients[p, m]

    def _bitwise(self, atom: Atom) -> str:
        a, b = atom.args
        if b.value is not None:
            return self._poly(by_masking(atom.kind, a, b.value))
        x, y, both = self._poly(a), self._poly(b), self._declare()
        self._assert(f"(=> (>= {x} 0) (<= 0 {both} {x}))")
        self._assert(f"(=> (>= {y} 0) (<= 0 {both} {y}))")
        pairs = zip(self._low_bits(a), self._low_bits(b), strict=True)
        bits = [f"(ite (and {left} {right}) {1 << n} 0)" for n, (left, right) in enumerate(pairs)]
        narrow = f"(or (<= 0 {x} {2**_WIDEST_BITWISE - 1}) (<= 0 {y} {2**_WIDEST_BITWISE - 1}))"
        self._assert(f"(=> {narrow} (= {both} (+ {' '.join(bits)})))")
        return both if atom.kind == "and" else f"(- (+ {x} {y}) (* {1 if atom.kind == 'or' else 2} {both}))"

    def _low_bits(self, p: Poly) -> list[str]:
        """In two's complement. Z3 follows repeated halving far faster than its own `div` and `mod` for each bit."""
        if p not in self._bits:
            lo, hi = p.range()
            rest = whole = self._poly(p)
            bits = self._bits[p] = ["false"] * _WIDEST_BITWISE
            for n in range(_WIDEST_BITWISE if lo < 0 else min(_WIDEST_BITWISE, hi.bit_length())):
                bit, half = self._declare(), self._declare()
                self._assert(f"(<= 0 {bit} 1)")
                self._assert(f"(= {rest} (+ {bit} (* 2 {half})))")
                # These two follow from the others, but Z3 is slow to see it.
                self._assert(f"(<= {_number(lo >> n + 1)} {half} {_number(hi >> n + 1)})")
                self._assert(f"(=> (<= 0 {whole} {(2 << n) - 1}) (= 0 {half}))")
                bits[n], rest = f"(>= {bit} 1)", half
        return self._bits[p]


_COMPARISONS = {"ge": "(>= {} 0)", "eq": "(= {} 0)", "ne": "(not (= {} 0))", "and": "true", "or": "false"}


def _nearest_multiple(p: str, unit: int) -> str:
    if unit == 1:
        return p
    return f"(* {unit} (div (+ {p} {unit // 2 - 1} (mod (div {p} {unit}) 2)) {unit}))"
