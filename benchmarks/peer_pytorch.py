"""Plain PyTorch, with the usual optimisations."""

import itertools

import numpy as np
import torch
from torch import Tensor, nn

from worker import Round, load_lines, serve, write_lines

PAD, UNKNOWN, END = 0, 1, 2
SCORING_BATCH_SIZE = 128

torch.set_flush_denormal(True)  # as TensorFlow does


class Seq2Seq(nn.Module):
    def __init__(self, layers: int, units: int) -> None:
        super().__init__()
        source, target = (len(_load_vocabulary(side)) + 3 for side in ("source", "target"))
        self.source, self.target = nn.Embedding(source, units), nn.Embedding(target, units)
        self.encoder = nn.LSTM(units, units, layers, batch_first=True)
        self.decoder = nn.LSTM(units, units, layers, batch_first=True)
        self.output = nn.Linear(units, target)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """Return each token's loss. Packing the sequences would disable the fused kernel."""
        previous = torch.cat([torch.full_like(target[:, :1], END), target[:, :-1]], 1)
        outputs, _ = self.decoder(self.target(previous), self.encoder(self.source(source))[1])
        logits = self.output(outputs[target != PAD])
        return nn.functional.cross_entropy(logits, target[target != PAD], reduction="none")


def _load_vocabulary(side: str) -> dict[str, int]:
    return {word: index for index, word in enumerate(load_lines(f"{side}.vocab"), 3)}


def _update_weights(model: nn.Module, optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 5)
    optimizer.step()


def train(layers: int, units: int, step_count: int) -> Round:
    model, arrays = Seq2Seq(layers, units), list(np.load("batches.npz").values())[: 2 * step_count]
    optimizer = torch.optim.SGD(model.parameters(), 1e-4)
    for weight in model.parameters():
        nn.init.uniform_(weight, -0.08, 0.08)
    tensors = [torch.from_numpy(array).long() for array in arrays]
    word_count = sum(np.count_nonzero(array) - len(array) for array in arrays)

    def run_round() -> dict[str, float]:
        for source, target in zip(tensors[::2], tensors[1::2]):
            _update_weights(model, optimizer, model(source.flip(1), target).sum() / len(target))
        return {"token_count": int(word_count)}

    return run_round


def train_characters(units: int, batch_size: int, step_count: int, symbol_count: int = 86) -> Round:
    hidden, output = nn.RNN(symbol_count, units), nn.Linear(units, symbol_count)
    model = nn.ModuleList([hidden, output])
    optimizer = torch.optim.SGD(model.parameters(), 1e-4, momentum=0.5)
    batches = torch.randint(symbol_count, (step_count, 51, batch_size))

    def run_round() -> dict[str, float]:
        for ids in batches:
            logits = output(hidden(nn.functional.one_hot(ids[:-1], symbol_count).float())[0])
            loss = nn.functional.cross_entropy(logits.flatten(0, 1), ids[1:].flatten()) * 50
            _update_weights(model, optimizer, loss)
        return {"token_count": batches[:, 1:].numel()}

    return run_round


def rescore(sentence_count: int) -> Round:
    """Score each pair by teacher forcing, as toolkits do, in batches of one source length."""
    weights = {name: torch.from_numpy(array) for name, array in np.load("model-0.npz").items()}
    model = Seq2Seq(
        sum("encoder.bias_ih" in name for name in weights), len(weights["output.weight"].T)
    )
    model.load_state_dict(weights)
    source_ids, target_ids = _load_vocabulary("source"), _load_vocabulary("target")

    def encode(words: list[str], ids: dict[str, int]) -> Tensor:
        return torch.tensor([*(ids.get(word, UNKNOWN) for word in words), END])

    def select_best(source: str, entries: list[list[str]]) -> str:
        reversed_source = encode(source.split()[::-1], source_ids)
        entries.sort(key=lambda entry: entry[1].count(" "))
        scores = torch.tensor([float(entry[3]) for entry in entries])
        for start in range(0, len(entries), SCORING_BATCH_SIZE):
            rows = [
                encode(entry[1].split(), target_ids)
                for entry in entries[start:][:SCORING_BATCH_SIZE]
            ]
            target = nn.utils.rnn.pad_sequence(rows, batch_first=True)
            losses = model(reversed_source.expand(len(rows), -1), target)
            scores.index_add_(0, start + torch.nonzero(target)[:, 0], -losses)
        return entries[scores.argmax()][1]

    @torch.inference_mode()
    def run_round() -> None:
        entries = (line.split(" ||| ") for line in load_lines("lists.nbest"))
        lists = (list(group) for _, group in itertools.groupby(entries, lambda entry: entry[0]))
        write_lines(
            "peer.out",
            list(map(select_best, load_lines("valid.tokens.source")[:sentence_count], lists)),
        )

    return run_round


if __name__ == "__main__":
    serve(train, train_characters, rescore)
