"""Integer polynomials and conditions over them. Arithmetic here is exact: nothing wraps."""

from fencepost.terms.atoms import absolute, bitwise, div, ite, length, maximum, minimum, mod, power, rounded, sealed
from fencepost.terms.cond import FALSE, TRUE, Cond, all_of, any_of, between, eq, ge, gt, le, lt, ne
from fencepost.terms.poly import ONE, ZERO, Atom, Poly, const, mark, variable
from fencepost.terms.walk import Rewriter, Valuation, atoms_in, chosen_from, variables_in

__all__ = [
    "FALSE",
    "ONE",
    "TRUE",
    "ZERO",
    "Atom",
    "Cond",
    "Poly",
    "Rewriter",
    "Valuation",
    "absolute",
    "all_of",
    "any_of",
    "atoms_in",
    "between",
    "bitwise",
    "chosen_from",
    "const",
    "div",
    "eq",
    "ge",
    "gt",
    "ite",
    "le",
    "length",
    "lt",
    "mark",
    "maximum",
    "minimum",
    "mod",
    "ne",
    "power",
    "rounded",
    "sealed",
    "variable",
    "variables_in",
]
