"""A simulated support desk, whose runs are the sample. No model is called: the agents are scripts."""
