"""The character study's text: cleaning, splits, alphabet and windows."""
