"""Follows arithmetic on floats of which only bounds are known, such as a clamped pixel times the size of a table.

Such a float gets a second, *fine* position, in steps of 2/FINE. What is computed from it is then a fraction with an
error, as in positions.py. This only adds facts about positions that exist anyway, so to give up loses nothing else.
"""

from __future__ import annotations

import math
from fractions import Fraction

from fencepost.symex.obligations import Reading
from fencepost.symex.positions import FAR, Analysis, Real
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import Flt
from fencepost.terms import FALSE, TRUE, Cond, Poly, all_of, between, const, ge, le, lt, mod, variable
from fencepost.terms.poly import Range

FINE = 1 << 40
_WIDEST = 1 << 33  # position
_ARITHMETIC = ("add", "sub", "mul", "div")


class Estimate(Analysis):
    def __init__(self, run: Run, state: State) -> None:
        super().__init__(run, state)
        self._estimates: dict[Flt, tuple[Real, Cond] | None] = {}
        self._leaves: set[Flt] = set()

    def span(self, f: Flt) -> Range | None:
        """Bounds on its fine position."""
        found = self._estimate(f)
        if found is None or found[1] is not TRUE:
            return None
        x, context = found[0], self.state.context
        if f in self._leaves:
            return context.range(x.num)
        ends = [Fraction(num, max(den, 1)) for num in context.range(x.num) for den in context.range(x.den)]
        least, most = (
            end + sign * (abs(end) * x.relative + x.slack) for sign, end in ((-1, min(ends)), (1, max(ends)))
        )
        least = max(least, Fraction(0)) if self._is_natural(f) else least
        is_tame = x.relative < 1 and max(-least, most) < _WIDEST // 2
        return (2 * math.floor(least * FINE / 2), 2 * math.ceil(most * FINE / 2)) if is_tame else None

    def _position(self, f: Flt) -> tuple[Poly, Cond]:
        p, nan = super()._position(f)
        if known := f.bounds and f.bounds():
            self.state.assume(between(p, *map(_coarse, known)) & ~nan)
            return p, FALSE
        if f.op not in _ARITHMETIC or self.real(f):
            return p, nan
        hazards, found = self.hazards, self._computed(f)
        if found and self._magnitude(found[0]) * (1 + found[0].relative) + found[0].slack < FAR >> 2:
            x, when = found
            facts = self._near(p, x) & ~nan & (ge(p) if self._is_natural(f) else TRUE) & self._beside_factor(f, p)
            self.state.assume(~when | facts)
            nan = FALSE if when is TRUE else nan
        self.hazards = hazards
        return p, nan

    def _estimate(self, f: Flt) -> tuple[Real, Cond] | None:
        """With the condition under which it holds."""
        if f not in self._estimates:
            self._estimates[f] = (x, TRUE) if (x := self.real(f)) else self._computed(f) or self._bounded(f)
        return self._estimates[f]

    def _computed(self, f: Flt) -> tuple[Real, Cond] | None:
        if f.op not in (*_ARITHMETIC, "neg", "convert"):
            return None
        if not ((first := self._estimate(f.args[0])) and (last := self._estimate(f.args[-1]))):
            return None
        (x, y), when = (first[0], last[0]), first[1] & last[1]
        if f.op == "neg":
            return x._replace(num=-x.num), when
        if f.op == "convert":
            return x if f.bits >= f.args[0].bits else self._round(x, f.bits), when
        result = self._arithmetic(f.op, x, self._as_divisor(y) if f.op == "div" else y)
        return (tame, when) if result and (tame := self._if_tame(self._round(result, f.bits))) else None

    def _as_divisor(self, y: Real) -> Real:
        """Away from 0, an absolute error is a relative one."""
        least = Fraction(self.state.context.range(y.num)[0], self.state.context.range(y.den)[1])
        return y._replace(relative=y.relative + y.slack / least, slack=Fraction(0)) if least > 0 else y

    def _bounded(self, f: Flt) -> tuple[Real, Cond] | None:
        """An input that nothing has bounded is followed where it is of the usual kind."""
        if f.is_opaque and not (f.stand_ins or f.bounds):
            return None
        p, nan = self.position(f)
        lo, hi = self._reach(f)
        if max(-lo, hi) <= _WIDEST and self._proves(~nan):
            when = TRUE
        elif f.is_input and max(lo, 0) <= min(hi, _WIDEST):
            lo, hi = max(lo, 0), min(hi, _WIDEST)
            when = ~nan & between(p, lo, hi)
        else:
            return None
        half = FINE // 2
        if when is TRUE and f.fine is None:
            f.fine = variable("fine", -(_WIDEST + 1) * half, (_WIDEST + 1) * half, "vague")
        # Under a condition, the bounds are assumed outright, so they need a variable that nothing else has used.
        fine = f.fine if when is TRUE and f.fine else variable("fine", 0, (_WIDEST + 1) * half, "vague")
        if f.is_input and f.stand_ins:
            self.run.reals[fine.top] = Reading(f.origin, FINE, f.stand_ins[1])
        self.state.assume(between(fine, lo * half - (half - 1) * (lo % 2), hi * half + (half - 1) * (hi % 2)))
        if known := f.bounds and f.bounds():
            self.state.assume(between(fine, *known))
        off, play = fine - p * half, mod(p, 2) * (half - 1)
        self.state.assume(~when | (le(off, play) & ge(off, -play)))
        self._leaves.add(f)
        return Real(fine, const(FINE), Fraction(0), Fraction(1, FINE), False), when

    def _reach(self, f: Flt) -> Range:
        """Of its position. The interval of a choice does not see that a clamp is one."""
        lo, hi = self.state.context.range(self.position(f)[0])
        if f.op not in ("fmin", "fmax", "convert") or f.bits < f.args[0].bits:
            return lo, hi
        sides = [(self._reach(arg), self.position(arg)[1]) for arg in f.args]
        numbers = [reach for reach, nan in sides if nan is FALSE]  # the result lies on one side of each of these
        lo, hi = max(lo, min(r[0] for r, _ in sides)), min(hi, max(r[1] for r, _ in sides))
        return max([lo, *(r[0] for r in numbers if f.op == "fmax")]), min(
            [hi, *(r[1] for r in numbers if f.op == "fmin")]
        )

    def _is_natural(self, f: Flt) -> bool:
        """Errors hide the sign of a result near 0, but rounding never changes it."""
        found = self._estimate(f)
        if found is None:
            return False
        x, when = found
        if not x.slack or f in self._leaves:
            return x.relative < 1 and self._proves(ge(x.num))
        if f.op in ("add", "mul", "div", "convert") and all(map(self._is_natural, f.args)):
            return True
        if f.op not in ("add", "sub") or any(arg.op == "mul" for arg in f.args):  # a product may be fused with it
            return False
        p, q = (self.position(arg)[0] for arg in f.args)
        return self._proves(~when | ge(p + q if f.op == "add" else p - q, mod(p, 2) * mod(q, 2)))

    def _beside_factor(self, f: Flt, p: Poly) -> Cond:
        """Rounding keeps order. A float below 1 is so by a last place, so its product with n is never rounded to n."""
        for part, whole in (f.args, reversed(f.args)) if f.op == "mul" else ():
            if (n := self.real(whole)) and n.is_whole and not self.real(part):
                factor, product = self.position(part)[0], n.num * 2
                sides = (ge(factor, 2) | lt(p, product), ge(factor, 3) | le(p, product), le(factor, 1) | ge(p, product))
                return all_of(lt(n.num, 1) | side for side in sides)
        return TRUE


def _coarse(fine: int) -> int:
    return fine // FINE - (-fine // FINE)
