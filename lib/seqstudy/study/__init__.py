"""A run directory with its models, cache, verdicts and report."""
