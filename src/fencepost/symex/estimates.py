"""Follows arithmetic on floats of which only bounds are known, such as a clamped pixel times the size of a table.

Such a float gets a variable for its fine position. What is computed from it is then a fraction with an error, as in
positions.py. This only adds facts about positions that exist anyway, so to give up loses nothing else.
"""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction

from fencepost.symex import fine
from fencepost.symex.fine import FINE, WIDEST, Span
from fencepost.symex.obligations import Reading
from fencepost.symex.positions import FAR, Analysis, Real
from fencepost.symex.run import Run
from fencepost.symex.state import PathEnds, State
from fencepost.symex.values import Flt
from fencepost.terms import FALSE, TRUE, Cond, Poly, Rewriter, all_of, between, const, ge, gt, le, lt, mod, variable

_ARITHMETIC = ("add", "sub", "mul", "div")
_DEEPEST = 3  # choices whose sides are each looked at under their condition


class Estimate(Analysis):
    def __init__(self, run: Run, state: State, depth: int = 0) -> None:
        super().__init__(run, state)
        self._depth = depth
        self._estimates: dict[Flt, tuple[Real, Cond] | None] = {}
        self._spans: dict[Flt, Span] = {}
        self._leaves: set[Flt] = set()

    def span(self, f: Flt) -> Span:
        if x := self.real(f):
            return self._span_of(x, f)
        self.position(f)
        return self._spans[f]

    def _position(self, f: Flt) -> tuple[Poly, Cond]:
        p, nan = super()._position(f)
        if self.real(f):
            return p, nan
        hazards = self.hazards
        span = self._related(f, p, nan) if f.op in _ARITHMETIC else self._derived(f)
        self.hazards = hazards
        if span.is_tame:
            self.state.assume(between(p, *span.positions) & ~nan)
        span &= Span.of_positions(*self.state.context.range(p))
        if span.may_be_nan and (nan is FALSE or self.state.context.truth(~nan)):
            span = span._replace(may_be_nan=False)
        for gap, edge in () if span.may_be_nan else f.tests:
            span &= Span(hi=edge) if self._proves(le(gap, 0)) else Span(edge) if self._proves(gt(gap, -1)) else span
        self._spans[f] = span
        return p, nan if span.may_be_nan else FALSE

    def _derived(self, f: Flt) -> Span:
        name = f.op.removeprefix("~")
        if f.bounds:
            return f.bounds()
        if name in fine.FUNCTIONS:
            return fine.of_function(name, *map(self.span, f.args))
        if name in ("fmin", "fmax"):
            return fine.extreme(min if name == "fmin" else max, *map(self.span, f.args))
        if name == "select":
            return self._side(f.args[0], f.args[1]) | self._side(~f.args[0], f.args[2])
        if name in ("neg", "fabs") or (name == "convert" and f.bits >= f.args[0].bits):
            lo, hi, may_be_nan = self.span(f.args[0])
            ends = {"neg": (-hi, -lo), "fabs": (max(lo, -hi, 0), max(-lo, hi)), "convert": (lo, hi)}
            return Span(*ends[name], may_be_nan)
        found = self._computed(f) if name == "convert" else None
        return self._span_of(found[0], f) if found and found[1] is TRUE else Span()

    def _side(self, cond: Cond, f: Flt) -> Span:
        plain = Rewriter({}, self.state.context.truth).cond(cond)  # without the cases of NaN that are ruled out
        with suppress(PathEnds):
            if self._depth < _DEEPEST and (context := self.state.context.assume(plain)):
                return Estimate(self.run, State(context), self._depth + 1).span(f)
        return self.span(f)

    def _related(self, f: Flt, p: Poly, nan: Cond) -> Span:
        found = self._computed(f)
        if not found or self._magnitude(found[0]) * (1 + found[0].relative) + found[0].slack >= FAR >> 2:
            return Span()
        x, when = found
        sign = ge(p) if self._is_natural(f, x, when) else TRUE
        self.state.assume(~when | (self._near(p, x) & ~nan & sign & self._beside_factor(f, p)))
        return self._span_of(x, f) & fine.of_arithmetic(f.op, *map(self.span, f.args)) if when is TRUE else Span()

    def _span_of(self, x: Real, f: Flt) -> Span:
        if x.relative >= 1:
            return Span()
        context = self.state.context
        ends = [Fraction(num, max(den, 1)) for num in context.range(x.num) for den in context.range(x.den)]
        least, most = min(ends), max(ends)
        span = Span.between(least - abs(least) * x.relative - x.slack, most + abs(most) * x.relative + x.slack)
        return span & Span(0) if span.lo < 0 and self._is_natural(f, x, TRUE) else span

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
        x, y = self.operand(f, f.args[0]) or first[0], self.operand(f, f.args[-1]) or last[0]
        when = first[1] & last[1]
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
        if f.op == "unknown" and not (f.stand_ins or f.bounds):
            return None
        (p, nan), span = self.position(f), self.span(f)
        if span.is_tame:
            place = f.fine = f.fine or variable("fine", -WIDEST, WIDEST, "vague")
            when = TRUE
        elif f.is_input and (span := span & Span(0, WIDEST, False)).is_tame:
            # The bounds are assumed outright, so they need a variable that nothing else has used.
            place = variable("fine", 0, WIDEST, "vague")
            when = ~nan & between(p, *span.positions)
        else:
            return None
        if f.is_input:
            self.run.reals[place.top] = Reading(f.origin, FINE)
        self.state.assume(between(place, span.lo, span.hi))
        off, play = place - p * (FINE // 2), mod(p, 2) * (FINE // 2 - 1)
        self.state.assume(~when | (le(off, play) & ge(off, -play)))
        self._leaves.add(f)
        fused = Fraction(f.op in ("mul", "neg"), 1 << 23)  # a sum may use the product before it is rounded
        return Real(place, const(FINE), fused, Fraction(1, FINE), False), when

    def _is_natural(self, f: Flt, x: Real, when: Cond) -> bool:
        """Errors hide the sign of a result near 0, but rounding never changes it."""
        if not x.slack or f in self._leaves:
            return x.relative < 1 and self._proves(ge(x.num))
        if f.op == "mul" and f.args[0] is f.args[1]:
            return True
        if f.op in ("add", "mul", "div", "convert") and all(
            (found := self._estimate(arg)) and self._is_natural(arg, *found) for arg in f.args
        ):
            return True
        may_fuse = any(arg.op in ("mul", "neg") for arg in f.args)
        if f.op not in ("add", "sub") or may_fuse:
            return False
        a, b = map(self.span, f.args)
        if a.lo + (b.lo if f.op == "add" else -b.hi) >= a.lo % 2 and a.is_tame and b.is_tame:
            return True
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
