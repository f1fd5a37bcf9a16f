"""The phrase-based baseline, and selection from its n-best lists."""
