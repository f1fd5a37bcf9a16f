"""The choice of Keras backend, made without importing Keras."""

import os

from seqstudy.utils.errors import StudyError

BACKEND_NAMES = "tensorflow", "jax"


def get_backend_name() -> str:
    """Return the value of `KERAS_BACKEND`, which defaults to TensorFlow."""
    name = os.environ.get("KERAS_BACKEND") or BACKEND_NAMES[0]
    if name not in BACKEND_NAMES:
        raise StudyError(f"KERAS_BACKEND must be {' or '.join(BACKEND_NAMES)}, not {name}.")
    return name
