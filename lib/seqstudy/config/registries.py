"""What is known about each cell type and recipe without importing Keras."""

from typing import Literal, NamedTuple

CellName = Literal["lstm", "gru", "tanh"]
RecipeName = Literal["paper", "tuned"]


class CellProperties(NamedTuple):
    """A recurrent cell. `models.layers.RNN_CLASSES` has its Keras layer."""

    label: str
    description: str  # in the table of deviations
    gate_count: int
    state_count: int  # vectors that pass from step to step
    bias_count: int = 1  # for each gate and unit


class RecipeProperties(NamedTuple):
    """A recipe's defaults and optimizer. `training.recipes` has its implementation."""

    learning_rate: float
    dropout: float
    weight_decay: float
    tied: bool
    optimizer_label: str
    optimizer_slot_count: int  # values that the optimizer stores for each weight


CELLS: dict[str, CellProperties] = {
    "lstm": CellProperties("LSTM", "LSTM without peepholes", gate_count=4, state_count=2),
    "gru": CellProperties("GRU", "GRU", gate_count=3, state_count=1, bias_count=2),
    "tanh": CellProperties("tanh", "tanh", gate_count=1, state_count=1),
}

RECIPES: dict[str, RecipeProperties] = {
    "paper": RecipeProperties(
        learning_rate=0.7,
        dropout=0,
        weight_decay=0,
        tied=False,
        optimizer_label="SGD",
        optimizer_slot_count=0,
    ),
    "tuned": RecipeProperties(
        learning_rate=0.006,
        dropout=0.2,
        weight_decay=0.15,
        tied=True,
        optimizer_label="Muon and AdamW (the tuned recipe)",
        optimizer_slot_count=2,
    ),
}
