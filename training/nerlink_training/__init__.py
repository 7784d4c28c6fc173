"""Data, networks, losses and the training loop. Writes checkpoints."""
