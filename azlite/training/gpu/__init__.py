"""The whole training loop on a GPU: self-play, targets, replay and fitting."""
