"""Random numbers may be anything in their range, whatever the seed."""

from __future__ import annotations

import re

from fencepost.ir.nodes import int_type
from fencepost.models.machine import Call, Machine, Value, family, model

_ENGINES = r"_ZNSt(23mersenne_twister_engine|26linear_congruential_engine|13random_device)"
_REAL = r"_ZNSt\d+(uniform_real|normal|lognormal|exponential|gamma|bernoulli|poisson|binomial)_distribution"
_WIDTHS = {"char": 8, "short": 16, "long": 64}


@model("rand random lrand48 rand_r")
def _rand(machine: Machine, call: Call) -> Value:
    if call.title == "rand_r":
        machine.fill(call.args[0], None, 4)
    return machine.any_integer("rand()", 0, 2**31 - 1)


@model("srand srandom srand48")
@family(_ENGINES + r"(I\w+?E)?(C[12]|D[12]|4seed|7discard)")
def _unknown(machine: Machine, call: Call) -> None:
    return None


@family(_REAL + r"\w*?clI")
def _real(machine: Machine, call: Call) -> Value | None:
    """The first parameter, a lower end or a mean, is one of the results."""
    if not re.search("(uniform_real|:normal)_distribution", call.title) or call.returns.kind != "float":
        return None
    parameters = call.args[2 if len(call.args) > 2 else 0]
    first, second = (machine.load(machine.moved(parameters, at), call.returns) for at in (0, call.returns.size))
    return machine.uniform(first, second) if "uniform_real" in call.title else machine.example(first)


@family(_ENGINES + r"(I\w+?E)?clEv")
def _engine(machine: Machine, call: Call) -> Value:
    numbers = [int(n) for n in re.findall(r"[ <](\d+)u", call.title)]
    if "mersenne" in call.title:
        return machine.any_integer("a random number()", 0, 2 ** numbers[0] - 1)
    lo, end = (int(numbers[1] == 0), numbers[2]) if numbers else (0, 0)
    return machine.any_integer("a random number()", lo, (end or 2**call.returns.bits) - 1)


@family(r"_ZNSt24uniform_int_distributionI\w+?EclI.*10param_typeE$")
def _uniform(machine: Machine, call: Call) -> Value:
    spelling = re.search(r"uniform_int_distribution<([^>]*)>", call.title)[1]  # type: ignore[index]
    type_ = int_type(_WIDTHS.get(spelling.split()[-1], 32))
    lo, hi = (
        machine.size(machine.load(machine.moved(call.args[2], at), type_), type_.bits, "unsigned" not in spelling)
        for at in (0, type_.size)
    )
    above = machine.any_integer("uniform_int_distribution()", 0, (hi - lo) * machine.positive(hi - lo))
    return machine.integer(lo + machine.size(above))
