# The run in this directory that decides each topic's claims under the profile `recorded`.
main: quick
long_sentences: quick  # notebook 6, and batching by length in notebook 3
sentence_vectors: tatoeba  # notebook 7
characters: laptop  # notebooks 8a and 8b
