"""The JAX backend, for one device. These are the names that `load_backend()` offers."""

from seqstudy.backends.jax.decoding import DecodingGraphs
from seqstudy.backends.jax.devices import configure_devices, count_gpus, set_environment_defaults
from seqstudy.backends.jax.scoring import CharacterGraphs

__all__ = ["CharacterGraphs", "DecodingGraphs", "configure_devices", "count_gpus"]

set_environment_defaults()  # JAX reads them at its first computation, not on import
