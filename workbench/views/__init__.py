"""Widgets, charts and reports."""
