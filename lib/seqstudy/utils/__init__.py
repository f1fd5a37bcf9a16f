"""Files, the cache, logging and processes."""
