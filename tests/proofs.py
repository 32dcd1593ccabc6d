"""A fault that the first run of a check replays would hide a false proof by the second. So this turns replays off."""

from fencepost.findings import Ledger
from fencepost.replay.plan import Outcome
from fencepost.witness import confirm


def leave_proofs_alone(patch=setattr):
    """Whatever the first run leaves open then goes to a deep run."""
    patch(confirm, "replay", lambda *_: Outcome(stuck="replays are off", steps=10**7))
    patch(confirm.Confirmer, "try_variations", lambda *_: None)
    patch(confirm.Confirmer, "scout", lambda *_: None)
    patch(Ledger, "_may_need_contents", lambda ledger, _: not ledger.run.deep)
