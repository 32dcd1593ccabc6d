"""Prints the IR, for debugging."""

from fencepost.ir.nodes import Function, Instr, Operand, Symbol


def show(function: Function) -> str:
    params = ", ".join(f"%{i} {p.name}: {p.type}" for i, p in enumerate(function.params))
    lines = [f"function {function.title} ({params}) -> {function.returns}"]
    for block in function.blocks:
        lines.append(f"b{block.index}:")
        for phi in block.phis:
            incoming = ", ".join(f"b{b.index}: {_operand(v)}" for b, v in phi.incoming.items())
            lines.append(f"  %{phi.dest}: {phi.type} = phi {incoming}")
        lines += [f"  {_instruction(instr)}" for instr in block.body]
    return "\n".join(lines)


def _operand(operand: Operand) -> str:
    if isinstance(operand, int):
        return f"%{operand}"
    if isinstance(operand.value, Symbol):
        return f"@{operand.value.name}" + (f"+{operand.value.offset}" if operand.value.offset else "")
    return "undefined" if operand.value is None else str(operand.value)


def _instruction(instr: Instr) -> str:
    words = [] if instr.dest is None else [f"%{instr.dest}: {instr.type} ="]
    words.append(instr.op if instr.info is None or instr.op == "call" else f"{instr.op}[{instr.info}]")
    words.append(", ".join([*map(_operand, instr.args), *(f"b{b.index}" for b in instr.targets)]))
    if instr.place:
        words.append(f"; line {instr.place.line}")
    return " ".join(filter(None, words))
