"""The TensorFlow backend. These are the names that `load_backend()` offers."""

from seqstudy.utils.tensorflow_import import import_tensorflow

import_tensorflow()  # first, because it sets what TensorFlow reads on import

from seqstudy.backends.tensorflow.decoding import DecodingGraphs  # noqa: E402
from seqstudy.backends.tensorflow.scoring import CharacterGraphs  # noqa: E402
from seqstudy.backends.tensorflow.strategies import configure_devices, count_gpus  # noqa: E402

__all__ = ["CharacterGraphs", "DecodingGraphs", "configure_devices", "count_gpus"]
