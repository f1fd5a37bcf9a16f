"""Character n-gram models, in NumPy."""
