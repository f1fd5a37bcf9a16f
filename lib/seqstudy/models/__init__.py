"""The Keras models, which use only `keras.ops`, and the n-gram models, which use only NumPy."""
