"""Runs in other formats, for training, testing and sharing."""
