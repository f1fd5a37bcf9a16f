"""The synthetic weights and token ids that both sides of `gpu.py` use, and how they are timed."""

import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

PAD, END, FIRST_WORD = 0, 2, 3
BEAM_SIZE, LEARNING_RATE, MAX_GRADIENT_NORM = 12, 0.01, 5.0
ROUND_COUNT = 3


class Workload(NamedTuple):
    """The paper's model, on sentences of about its corpus's mean length."""

    layers: int = 4
    units: int = 1000
    source_vocabulary: int = 160_000
    target_vocabulary: int = 80_000
    batch_size: int = 128
    training_lengths: tuple[int, ...] = tuple(range(16, 32))  # the longest of each batch
    search_lengths: tuple[int, ...] = (18, 22, 26, 30)  # of every sentence in each batch

    def generate_weights(self) -> Iterator[np.ndarray]:
        """Yield both embeddings, each layer's weights in Keras's layout, and then the softmax's."""
        rng, units, target_size = np.random.default_rng(0), self.units, self.target_vocabulary
        layer_shapes = [(units, 4 * units), (units, 4 * units), (4 * units,)] * 2 * self.layers
        embedding_shapes = (self.source_vocabulary, units), (target_size, units)
        for shape in *embedding_shapes, *layer_shapes, (target_size, units):
            yield (rng.random(shape, np.float32) - 0.5) * 0.16
        bias = np.zeros(target_size, np.float32)
        bias[[PAD, END]] = -10  # so that every search runs to the maximum length
        yield bias

    def generate_training_batches(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return (source, target) batches. Lengths in one differ by up to 2, as after sorting."""
        rng = np.random.default_rng(1)

        def generate_ids(vocabulary_size: int, max_length: int) -> np.ndarray:
            lengths = max_length - rng.integers(3, size=(self.batch_size, 1))
            positions = np.arange(max_length + 1)
            ids = _sample_words(rng, vocabulary_size, (self.batch_size, max_length + 1))
            return np.where(positions < lengths, ids, END * (positions == lengths)).astype(np.int32)

        return [
            (generate_ids(self.source_vocabulary, n), generate_ids(self.target_vocabulary, n))
            for n in self.training_lengths
        ]

    def generate_sources(self) -> list[np.ndarray]:
        """Return the batches [sentences, length] to translate, without end tokens."""
        rng, size = np.random.default_rng(2), self.source_vocabulary
        return [_sample_words(rng, size, (self.batch_size, n)) for n in self.search_lengths]


TINY_WORKLOAD = Workload(2, 16, 90, 70, 4, (5, 7), (2, 3))


def _sample_words(rng: np.random.Generator, vocabulary_size: int, shape: tuple) -> np.ndarray:
    """Sample by Zipf's law, because repeated rows make an embedding's gradient slower to sum."""
    return np.geomspace(FIRST_WORD, vocabulary_size - 1, 10**6).astype(np.int32)[
        rng.integers(10**6, size=shape)
    ]


def run_measurement(prepare: Callable[..., tuple[Callable[[], float], dict]]) -> None:
    """Time the request in the command's argument, and print the result as JSON.

    Args:
        prepare: From a workload and the request's options to a round and a description of the
            software. A round waits for the device, and returns a value that both sides should
            agree on: the last batch's loss per sentence, or the mean log-probability of the best
            translations.
    """
    options = json.loads(sys.argv[1])
    workload = TINY_WORKLOAD if options.pop("is_tiny") else Workload()
    run_round, description = prepare(workload, **options)
    values, durations = [], []
    for _ in range(1 + ROUND_COUNT):
        start_time = time.perf_counter()
        values.append(run_round())
        durations.append(time.perf_counter() - start_time)
    if options["task"] == "train":
        batches = workload.generate_training_batches()
        word_count = sum(int((ids >= FIRST_WORD).sum()) for batch in batches for ids in batch)
    else:
        word_count = sum(ids.size for ids in workload.generate_sources())
    result = {
        "words_per_second": word_count / statistics.median(durations[1:]),
        "warm_up_seconds": durations[0],
        "round_seconds": durations[1:],
        "check_values": values,
    }
    print(json.dumps(result | description))
