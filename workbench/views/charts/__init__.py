"""Altair charts that show offline."""
