"""Queues, agreement, adjudication, and scoring against labels."""
