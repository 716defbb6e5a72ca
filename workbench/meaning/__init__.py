"""What steps mean: their vectors, search, and behaviours that are taught by example."""
