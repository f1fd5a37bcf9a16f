"""A character RNN behind the interface that it shares with the n-gram models."""

from typing import Any

import numpy as np

from seqstudy.data.characters.alphabet import Alphabet
from seqstudy.data.characters.windows import STEPS, extract_windows
from seqstudy.data.token_ids import RaggedTokenIds
from seqstudy.models.character_model import CharacterModel
from seqstudy.utils.logging import create_progress_bar

BATCH_SIZE = 256


class RNNModel(CharacterModel):
    """Scores and samples text with a character RNN.

    Args:
        graphs: The backend's `CharacterGraphs` of the network.
        alphabet: The characters that it was trained on.
    """

    def __init__(self, graphs: Any, alphabet: Alphabet) -> None:
        self.graphs, self.network, self.alphabet = graphs, graphs.model, alphabet

    def __repr__(self) -> str:
        network = self.network
        depth = f"{network.layer_count} x " * (network.layer_count > 1)
        return f"RNNModel of {depth}{network.hidden.units} {network.cell} units"

    @property
    def nbytes(self) -> int:
        return 4 * self.network.count_params()

    def score_items(self, items: RaggedTokenIds) -> np.ndarray:
        log_probs = np.empty(len(items.ids))
        with create_progress_bar("Scoring", len(log_probs), "character") as progress:
            # Longest first, so that the rows that remain are always the first rows of the state.
            for rows in _split_batches(np.argsort(-items.lengths, kind="stable")):
                state = self._create_state(len(rows))
                for offset in range(0, items.lengths[rows[0]], STEPS):
                    rows = rows[items.lengths[rows] > offset]
                    previous_ids, targets = extract_windows(items, rows, np.full(len(rows), offset))
                    scores, state = self.graphs.score(previous_ids, targets, state[: len(rows)])
                    indices = items.starts[rows, None] + offset + np.arange(STEPS)
                    log_probs[indices[targets > 0]] = scores
                    progress.update(len(scores))
        return log_probs

    def compute_hidden_states(self, items: RaggedTokenIds, positions: list[int]) -> np.ndarray:
        """Return [items, positions, units]: the top layer's h after that many characters, to 50."""
        hidden_states = []
        for rows in _split_batches(np.arange(len(items))):
            _, ids = extract_windows(items, rows, np.zeros(len(rows), int))
            previous_ids = np.pad(ids, [(0, 0), (1, 0)])
            outputs, _, _ = self.graphs.decode(previous_ids, self._create_state(len(rows)))
            hidden_states.append(np.asarray(outputs)[:, positions])
        return np.concatenate(hidden_states)

    def trace_states(self, line: str) -> np.ndarray:
        """Return the top layer's h after each character of `line`, [characters, units]."""
        ids = np.array([[0, *self.alphabet.encode([line])[0]]], np.int32)
        return np.asarray(self.graphs.decode(ids, self._create_state(1))[0])[0, 1:]

    def predict_next(self, state: Any, ids: list[int]) -> tuple[Any, np.ndarray]:
        if state is None:
            state, ids = self._create_state(1), [0, *ids]
        _, state, probabilities = self.graphs.decode(np.array([ids], np.int32), state)
        return state, np.asarray(probabilities)[0]

    def _create_state(self, row_count: int) -> np.ndarray:
        return np.zeros((row_count, self.network.state_size), np.float32)


def _split_batches(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + BATCH_SIZE] for start in range(0, len(rows), BATCH_SIZE)]
