"""Pointer arithmetic, comparison, and conversion to and from integers."""

from __future__ import annotations

from typing import cast

from fencepost.ir.labels import null_label
from fencepost.ir.nodes import Instr, Space
from fencepost.ir.tensors import is_storage
from fencepost.symex import elastic, integers
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.values import (
    ANYTHING,
    NOTHING,
    WILD,
    Int,
    Object,
    Ptr,
    Target,
    boolean,
    choose,
    coin,
    joined,
    pointer,
)
from fencepost.terms import FALSE, ONE, TRUE, ZERO, Cond, Poly, any_of, eq, ge, gt, ite, le, lt, variable, variables_in

_ORDERS = {"gt": gt, "ge": ge, "lt": lt, "le": le}


def moved(p: Ptr, by: Poly) -> Ptr:
    return Ptr(tuple([Target(when, obj, offset + by) for when, obj, offset in p.targets]), p.hazards)


def offset(run: Run, state: State, instr: Instr, base: Ptr, *indices: Int) -> Ptr:
    fixed, steps = instr.info
    total, hazards = ZERO + fixed, base.hazards
    for index, (step, bits) in zip(indices, steps, strict=True):
        number = integers.read(run, state, index, bits, True)
        total, hazards = total + number.poly * step, joined(hazards, number.hazards)
    return Ptr(moved(base, total).targets, hazards)


def _address(run: Run, obj: Object) -> Poly:
    if obj is ANYTHING:
        return variable("address", 0, 1 << 48)
    if obj.address is None:
        top = 1 << 30 if obj.space == Space.SHARED else 1 << 47  # PTX keeps a shared address in 32 bits
        base = variable(
            f"address of {obj.name}", 4096 * (not obj.may_be_null), top // obj.align, "address", after=obj.born
        )
        obj.address, run.addressed[base.top] = base * obj.align, obj
    return obj.address


def to_integer(run: Run, p: Ptr) -> Int:
    total = _number(run, p.targets[-1])
    for target in p.targets[-2::-1]:
        total = ite(target.when, _number(run, target), total)
    return Int(total, p.hazards)


def _number(run: Run, target: Target) -> Poly:
    _, obj, at = target
    if run.numeral is not None and run.numeral.top in at.variables():
        number = at + run.numeral
        return _address(run, ANYTHING) if run.numeral.top in number.variables() else number
    return _address(run, obj) + at


def _from_number(run: Run, value: Int) -> Ptr:
    """Its origin is not known, but it turns back into the same number, as where an arena is measured from null."""
    if any(v.role in ("address", "data") for v in value.poly.variables()):
        return WILD
    run.numeral = (
        variable("a mark on offsets that are whole addresses", 0, 1, "address", after=0)
        if run.numeral is None
        else run.numeral
    )
    return pointer(ANYTHING, value.poly - run.numeral)._replace(hazards=value.hazards)


def _bases(run: Run, p: Poly) -> tuple[Object, ...]:
    return tuple(run.addressed[v] for v in variables_in(p) if v in run.addressed)


def from_integer(run: Run, value: Int) -> Ptr:
    if not (bases := _bases(run, value.poly)):
        return pointer(NOTHING, value.poly) if value.poly.value is not None else _from_number(run, value)
    for atom in value.poly.atoms():
        factor, others = value.poly.split(atom)
        if atom.kind == "ite" and factor == ONE and len({_bases(run, arm) for arm in atom.args[1:]}) > 1:
            yes, no = (from_integer(run, value._replace(poly=others + arm)) for arm in atom.args[1:])
            return cast(Ptr, choose(atom.args[0], yes, no))
    rest = value.poly - _address(run, bases[0])
    return Ptr(pointer(bases[0], rest).targets, value.hazards) if len(bases) == 1 else WILD


def compare(run: Run, state: State, predicate: str, a: Ptr, b: Ptr) -> Int:
    order = "eq" if predicate in ("eq", "ne") else predicate[1:]
    holds = any_of(x.when & y.when & _related(run, state, order, x, y) for x in a.targets for y in b.targets)
    return boolean(~holds if predicate == "ne" else holds, joined(a.hazards, b.hazards))


def _may_be_one(a: Object, b: Object) -> bool:
    return a is not b and a.row is not None and b.row is not None and a.row.family is b.row.family


def _is_null(run: Run, state: State, obj: Object) -> Cond:
    if obj.is_optional:
        name = null_label(obj.name)
        is_null = ge(run.inputs[name] if name in run.inputs else run.input(name, 0, 1, incidental=True), 1)
        state.assume(~is_null | le(obj.size, 0) if obj.size_known else TRUE)
        return is_null
    return le(elastic.size_of(run, state, obj), 0) & coin() if obj.may_be_null else TRUE if obj is NOTHING else FALSE


def _related(run: Run, state: State, order: str, x: Target, y: Target) -> Cond:
    if ANYTHING in (x.object, y.object) or _may_be_one(x.object, y.object):
        return coin()
    if x.object is y.object:
        return (eq if order == "eq" else _ORDERS[order])(x.offset, y.offset)
    if order == "eq":
        empty = [eq(a.object.size) for a, b in ((x, y), (y, x)) if is_storage(a.object.site) and b.object is NOTHING]
        if NOTHING in (x.object, y.object) or not (x.object.is_optional or y.object.is_optional):
            empty.append(_is_null(run, state, x.object) & _is_null(run, state, y.object))
        return any_of(empty) & eq(x.offset, y.offset)
    return _ORDERS[order](_address(run, x.object) + x.offset, _address(run, y.object) + y.offset)
