"""A concrete interpreter that confirms faults. It shares no arithmetic with the prover."""
