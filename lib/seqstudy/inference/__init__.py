"""Trained models applied to text: search, ensembles, scoring and rescoring."""
