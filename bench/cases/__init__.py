"""For each op, a function from tensors to a Case with every peer's best forms of the call."""
