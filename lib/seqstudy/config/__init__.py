"""Settings: their schema, the built-in profiles, and overrides."""
