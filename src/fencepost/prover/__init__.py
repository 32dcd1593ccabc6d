"""Decides conditions under the facts of a path. A proof is always right; a failure to prove means nothing."""

from fencepost.prover.context import Context, OutOfTime, uncollected
from fencepost.prover.eliminate import bounds_without
from fencepost.prover.steps import stepped
from fencepost.prover.tactics import Effort, decided, prove, simplify

__all__ = ["Context", "Effort", "OutOfTime", "bounds_without", "decided", "prove", "simplify", "stepped", "uncollected"]
