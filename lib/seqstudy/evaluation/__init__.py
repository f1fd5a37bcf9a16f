"""Metrics, evaluation records, and estimates with confidence intervals."""
