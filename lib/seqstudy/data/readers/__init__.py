"""Input formats. A format of sentence pairs is added to `pairs.READERS`."""
