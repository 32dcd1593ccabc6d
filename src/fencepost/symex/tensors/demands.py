"""What an access asks of a tensor argument, and whether that is a check which the entry lacks.

This only sorts obligations into kinds. Each is either proved or left open, so a wrong guess at the author's intent
changes the heading of a finding and never the verdict.
"""

from __future__ import annotations

from typing import NamedTuple

from fencepost.prover import Context, Effort, prove
from fencepost.prover.solved import solved
from fencepost.symex.formulas import NoFormula, formula
from fencepost.symex.run import Run
from fencepost.symex.state import State
from fencepost.symex.tensors.formulas import size_check
from fencepost.symex.tensors.needs import as_meant, has_rows_to_spare, is_fit_to_state, leading, need_of, whole_records
from fencepost.symex.tensors.settling import settled
from fencepost.symex.tensors.shapes import Argument, Check, Slot
from fencepost.symex.tensors.subscripts import subscripts
from fencepost.symex.values import Object
from fencepost.terms import (
    TRUE,
    ZERO,
    Atom,
    Cond,
    Poly,
    Rewriter,
    all_of,
    const,
    eq,
    ge,
    le,
    lt,
    variables_in,
)

_REASON = "the access may leave its tensor"
_LIMIT = 2**31 - 1  # from which a constant is the limit of a type or of memory


def inside(run: Run, state: State, obj: Object, at: Poly, length: Poly, when: Cond) -> Cond:
    """What is left to prove of the access, once the part that is a missing check has been set aside."""
    context, end = state.context, at + length
    tensor = run.tensors.owners.get(obj)
    if tensor is None:  # it may have been made from an argument's sizes
        size = settled(context, obj.size)
        model = next((t for t in run.tensors.arguments if _idle(run, context, t, size, end)), None)
        return ge(at) & (_demand(run, state, model, end, size, length, when) if model else le(end, size))
    run.tensors.accessed.add(obj)
    if run.deep and {tensor.storage, tensor.packed} <= run.tensors.accessed:
        run.unsupported(
            state, f"`{tensor.name}` is accessed both directly and through contiguous(), so contents may mix"
        )
    fits = is_slip = False
    if indices := subscripts(context, tensor, obj, at, length):
        fits, is_slip = _fit(run, state, tensor, indices, when, ge(at) & le(end, settled(context, obj.size)))
    if fits:
        return TRUE
    involved = [t for t in run.tensors.arguments if not end.variables().isdisjoint(t.dense_strides)]
    involved += [tensor] * (obj is tensor.storage and tensor not in involved)
    dense = all_of(t.contiguous for t in involved)
    if not context.truth(dense):
        # Where strides are never read, the least that a tensor can have is one element, with every stride 0.
        least = tensor.item if obj is tensor.storage and not tensor.loose else obj.size
        general = le(end, settled(context, least))
        if prove(context, ~when | general, Effort.NORMAL):
            if least is obj.size:
                return ge(at)
        else:
            open_ones = [t for t in involved if not context.truth(t.contiguous)]
            text = " && ".join(f"{t.name}.is_contiguous()" for t in open_ones)
            _set_aside(run, state, Check(tensor.name, text, dense), ~when | dense | general)
    end = Rewriter({atom: p for t in involved for atom, p in t.dense_strides.items()}).poly(end)
    size = settled(context, tensor.numel * tensor.item)
    guarded = ~dense if any(t.loose for t in involved) else ~TRUE
    enough = le(end, size) if is_slip else _demand(run, state, tensor, end, size, length, when & ~guarded)
    return ge(at) & (guarded | enough)


def inside_list(run: Run, state: State, obj: Object, at: Poly, length: Poly, when: Cond) -> Cond:
    """The same for a list among the arguments. A caller answers for a length that is fixed, or is another list's."""
    (name, step), goal = run.tensors.lists[obj], le(at + length, obj.size)
    context = state.context.assume(when)
    if context is None or prove(context, goal, Effort.NORMAL):
        return ge(at)
    needs = {other.size.divide(const(its))[0]: f"{of}.size()" for other, (of, its) in run.tensors.lists.items()}
    if (end := (at + length).value) is not None:
        needs = (needs if run.unrolled > 1 else {}) | {const(count := -(-end // step)): str(count)}
    for need, text in needs.items():
        check = Check(name, f"{name}.size() >= {text}", le(need * step, obj.size))
        if check.holds is not TRUE and (inner := context.assume(check.holds)) and prove(inner, goal, Effort.NORMAL):
            _set_aside(run, state, check, ~when | goal)
            state.assume(~when | goal)
            return ge(at)
    return ge(at) & goal


class _Fit(NamedTuple):
    fits: bool  # each index is inside its dimension, but for sizes that the code takes on trust
    is_slip: bool  # one passes even the size that a caller would give it, so no other size is to be asked for


def _fit(run: Run, state: State, tensor: Argument, indices: dict[Slot, Poly], when: Cond, goal: Cond) -> _Fit:
    """If they fit, the sizes that are taken on trust are set aside."""
    if (context := state.context.assume(when)) is None:
        return _Fit(True, False)
    checks, fits, is_slip = [], True, False
    for slot, index in indices.items():
        size = settled(context, slot.size)
        if not prove(context, lt(index, size), Effort.NORMAL):
            checks.append(check := _dimension_check(run, context, tensor, slot, index))
            run.tensors.expected += [check] if check and check not in run.tensors.expected else []
            inner = check and context.assume(check.holds)
            is_slip = is_slip or (inner is not None and not prove(inner, lt(index, size), Effort.NORMAL))
            fits = fits and inner is not None and not is_slip
        fits = fits and prove(context, ge(index), Effort.NORMAL)
    for check in filter(None, checks if fits else ()):
        _set_aside(run, state, check, ~when | check.holds | goal)
    return _Fit(fits, is_slip)


def _dimension_check(run: Run, context: Context, tensor: Argument, slot: Slot, index: Poly) -> Check | None:
    """What a caller would make sure of. It leaves out a rounding, or the 1 of `n + 1`, which are the code's faults."""
    if slot.place is None and index == ZERO:  # the code knows of no such dimension
        rank = tensor.leading + tensor.trailing
        return Check(tensor.name, f"{tensor.name}.dim() == {rank}", eq(tensor.rank, rank))
    sizes = (v.poly for v in variables_in(index) if v.role == "input")  # such as the h of `i % (h * w) / w`
    need = next((size for size in sizes if prove(context, lt(index, size), Effort.NORMAL)), None)
    if need is None:
        need = index + 1 if index.value is not None else need_of(run, context, index + 1)[0]
    if need is None or slot.place is None or any(v.role != "input" for v in need.variables()):
        return None
    known, own = solved(context).rewriter, {each.size.top for each in tensor.slots}
    size = known.poly(slot.size)
    if size.atom is None or size.top in known.poly(need).variables() or not own.isdisjoint(need.variables()):
        return None
    need -= need.constant if need.constant > 0 and (need - need.constant).atom else 0
    try:
        return Check(tensor.name, f"{tensor.name}.size({slot.place}) >= {formula(need)}", le(need, slot.size))
    except NoFormula:
        return None


def _demand(run: Run, state: State, tensor: Argument, end: Poly, size: Poly, length: Poly, when: Cond) -> Cond:
    run.tensors.demanded.add(goal := _large_enough(run, state, tensor, end, size, length, when))
    return goal


def _large_enough(run: Run, state: State, tensor: Argument, end: Poly, size: Poly, length: Poly, when: Cond) -> Cond:
    goal, context = le(end, size), state.context.assume(when)
    if context is None or prove(context, goal, Effort.GLANCE):
        return goal
    # However the launch is shaped, a loop that strides by it ends at the same place.
    shaping = variables_in(*run.launch.grid, *run.launch.block) if run.launch else ()
    if any(v.role == "data" and v not in shaping for v in goal.variables):
        if _idle(run, context, tensor, size, end):
            run.tensors.unsized[run.stack] = Check(tensor.name, f"the size of {tensor.name}", TRUE)
        return goal
    is_vague = any(v.role == "vague" and v not in shaping for v in end.variables())
    need, rounded = (None, False) if is_vague else need_of(run, context, end)
    if need is not None and prove(context, le(need, size), Effort.NORMAL):
        return TRUE
    if need is not None and need != (need := as_meant(run, need)) and prove(context, le(need, size), Effort.NORMAL):
        return goal
    idle = _idle(run, context, tensor, size, end)
    need = need if need is None or idle.isdisjoint(need.variables()) else None  # it came of an earlier access
    known = solved(context).rewriter
    is_its_own = size == settled(context, tensor.numel * tensor.item)
    own = set(known.poly(settled(context, tensor.numel)).variables())
    if not is_its_own:
        own &= known.poly(size).variables()
    if need is None:
        unread = own & _unread(tensor) if is_its_own and not (is_vague or rounded) else set()
        inner = {slot.size.top for slot in tensor.slots[1:] if slot.place is None}  # a rank that is not checked
        if (idle | unread) - inner or (idle and (_has_records(end, length) or _has_others_rows(run, tensor, end))):
            if prove(context, goal, Effort.NORMAL):
                return TRUE
            _set_aside(run, state, Check(tensor.name, f"the size of {tensor.name}", TRUE), ~when | goal)
            return TRUE
        return goal
    item = settled(context, tensor.item)
    has_spare_rows = has_rows_to_spare(need, rounded)
    exact = need.constant <= 0 or need.value is not None or (not rounded and length == item == const(need.constant))
    exact &= not has_spare_rows
    is_stated = is_its_own and (not exact or is_fit_to_state(context, end, need))
    need = need if exact else leading(need) if rounded or has_spare_rows else need - need.constant
    need = whole_records(context, need)
    if not _is_contract(tensor, known.poly(need), own, item, exact):
        return goal
    guards = all_of(g for g in state.guards if g.rank < run.tensors.newest_input)
    text = size_check(run.tensors, context, tensor, need) if is_stated else f"the size of {tensor.name}"
    check = Check(tensor.name, text, ~guards | le(need, size))
    if not exact:
        run.tensors.expected.append(check)
        if is_its_own and (count := settled(context, tensor.numel)).variables().isdisjoint(need.variables()):
            run.tensors.meant.setdefault(count, need.divide(item)[0])
        return goal
    _set_aside(run, state, check, ~when | goal)
    return TRUE


def _idle(run: Run, context: Context, tensor: Argument, size: Poly, end: Poly) -> set[Atom]:
    """The tensor's dimensions that add to `size`, and have no bearing on the access or on any other input."""
    idle = {slot.size.top for slot in tensor.slots} & size.variables() - end.variables()
    inputs = {p.top for p in tensor.inputs.values()}
    work = [cond for cond in context.conds if not idle.isdisjoint(cond.variables)]
    while idle and work:
        cond = work.pop()
        if cond in run.tensors.demanded or cond.variables <= inputs or idle.isdisjoint(cond.variables):
            continue
        work += cond.parts
        if not cond.parts and abs(cond.poly.constant) < _LIMIT:
            idle -= cond.variables
    return idle and idle & solved(context).rewriter.poly(size).variables()


def _has_records(end: Poly, length: Poly) -> bool:
    """As `boxes[5 * i]` has, which suggests a further dimension."""
    if len(end.atoms()) == 1 and end.top.kind == "ite" and end.content == length.value:  # a product that may wrap
        return end.top.args[1].content > 1  # type: ignore[no-any-return]
    return end.content > (length.value or end.content)


def _has_others_rows(run: Run, tensor: Argument, end: Poly) -> bool:
    """Whether an index steps by the size of another tensor, which suggests a dimension of that size."""
    others = {slot.size.top for other in run.tensors.arguments if other is not tensor for slot in other.slots}
    return any(len(monomial) > 1 and not others.isdisjoint(monomial) for monomial, _ in end.terms)


def _unread(tensor: Argument) -> set[Atom]:
    return {slot.size.top for slot in tensor.slots if slot.place not in tensor.use.read}


def _is_contract(tensor: Argument, need: Poly, own: set[Atom], item: Poly, exact: bool) -> bool:
    """Whether a caller could meet the need by choosing this tensor, rather than the code's being wrong about it."""
    named = need.variables() - item.variables()
    spare = own - named
    if not named or not named <= own:
        return bool(spare)
    # In its own sizes, only a plain product is natural: `3 * x.size(0)` for a tensor of points.
    monomial = need.terms[0][0]
    plain = (
        len((need - min(need.constant, 0)).terms) == 1
        and len(set(monomial)) == len(monomial)
        and all(a.kind == "var" for a in monomial)
    )
    unused = spare & _unread(tensor) or all(slot.place is not None for slot in tensor.slots)
    return plain and bool(spare) and bool(unused) and (exact or not tensor.use.read.isdisjoint(range(-6, 6)))


def _set_aside(run: Run, state: State, check: Check, goal: Cond) -> None:
    kind = f"missing {check.text}"
    run.tensors.checks.setdefault(kind, check)
    if check.holds is TRUE:
        run.tensors.unsized[run.stack] = check
    if check not in run.tensors.expected:
        run.tensors.expected.append(check)
    run.leave_open(state, goal, kind, _REASON)
