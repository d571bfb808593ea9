"""Each pass takes a `tree.Kernel`, and improves it in place or finds something out."""
