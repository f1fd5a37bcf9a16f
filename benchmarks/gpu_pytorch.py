"""PyTorch's side of `gpu.py`: cuDNN's LSTM, with no wait for the GPU within a batch."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from gpu_workload import (
    BEAM_SIZE,
    END,
    LEARNING_RATE,
    MAX_GRADIENT_NORM,
    PAD,
    Workload,
    run_measurement,
)

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

torch.backends.mkldnn.enabled = False  # for tests: its LSTM needs a CPU with bfloat16


def _to_device(array: np.ndarray) -> Tensor:
    tensor = torch.from_numpy(array.astype(np.int64))
    return tensor.pin_memory().to(DEVICE, non_blocking=True) if DEVICE == "cuda" else tensor


class Seq2Seq(nn.Module):
    """seqstudy's model, with the workload's weights. Tensors are time-major."""

    def __init__(self, workload: Workload) -> None:
        super().__init__()
        units, weights = workload.units, map(torch.from_numpy, workload.generate_weights())
        self.source, self.target = (
            nn.Embedding.from_pretrained(next(weights), False) for _ in "st"
        )
        self.encoder, self.decoder = (nn.LSTM(units, units, workload.layers) for _ in "st")
        with torch.no_grad():
            for *parameters, second_bias in self.encoder.all_weights + self.decoder.all_weights:
                for parameter in parameters:
                    parameter.copy_(next(weights).t())
                second_bias.zero_().requires_grad_(False)
        self.matrix, self.bias = map(nn.Parameter, weights)

    def encode(self, source: np.ndarray) -> tuple[Tensor, Tensor]:
        """Read the words in reverse order, and then the end token."""
        lengths, positions = (source != PAD).sum(1, keepdims=True), np.arange(source.shape[1])
        indices = np.where(positions < lengths - 1, lengths - 2 - positions, positions)
        inputs = self.source(_to_device(np.take_along_axis(source, indices, 1).T))
        if lengths.min() < source.shape[1]:
            inputs = nn.utils.rnn.pack_padded_sequence(inputs, lengths[:, 0].tolist())
        return self.encoder(inputs)[1]

    def compute_loss(self, source: np.ndarray, target: np.ndarray) -> Tensor:
        """Return the loss per sentence. Padding skips the softmax."""
        order = np.argsort(-(source != PAD).sum(1))  # for packing
        source, target = source[order], target[order].T
        previous_ids = np.concatenate([np.full_like(target[:1], END), target[:-1]])
        outputs, _ = self.decoder(self.target(_to_device(previous_ids)), self.encode(source))
        outputs = outputs.flatten(0, 1).index_select(0, _to_device(np.flatnonzero(target)))
        logits = nn.functional.linear(outputs, self.matrix, self.bias)
        targets = _to_device(target[target != PAD])
        return nn.functional.cross_entropy(logits, targets, reduction="sum") / len(source)

    def search(self, words: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return each sentence's best ids and log-probability. No hypothesis ends early."""
        count, length = words.shape
        state = self.encode(np.pad(words, [(0, 0), (0, 1)], constant_values=END))
        ids, scores = _to_device(np.full((count, 1), END)), torch.zeros(count, 1, device=DEVICE)
        sentences = torch.arange(count, device=DEVICE)[:, None]

        def predict_next() -> tuple[Tensor, tuple]:
            outputs, new_state = self.decoder(self.target(ids[None, :, -1]), state)
            logits = nn.functional.linear(outputs[0], self.matrix, self.bias)
            return logits.log_softmax(1), new_state

        for _ in range(2 * length + 10):
            log_probs, state = predict_next()
            log_probs, candidates = log_probs.topk(BEAM_SIZE)
            row_count = scores.shape[1]
            scores, best = (scores.view(-1, 1) + log_probs).view(count, -1).topk(BEAM_SIZE)
            parents = (sentences * row_count + best // BEAM_SIZE).flatten()
            next_ids = candidates.view(count, -1).gather(1, best).view(-1, 1)
            ids = torch.cat([ids[parents], next_ids], 1)
            state = tuple(part.index_select(1, parents) for part in state)
        scores, best = (scores + predict_next()[0][:, END].view(count, -1)).max(1)
        return ids[sentences[:, 0] * BEAM_SIZE + best].cpu(), scores.cpu()


def prepare(workload: Workload, task: str, precision: str) -> tuple[Callable[[], float], dict]:
    torch.set_float32_matmul_precision("high")  # TensorFloat-32, as cuDNN and JAX use by default
    model = Seq2Seq(workload).to(DEVICE)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.SGD(weights, LEARNING_RATE)
    autocast = torch.autocast(DEVICE, torch.bfloat16, enabled=precision == "mixed")
    batches, sources = workload.generate_training_batches(), workload.generate_sources()

    def train() -> float:
        for batch in batches:
            optimizer.zero_grad()
            with autocast:
                loss = model.compute_loss(*batch)
            loss.backward()
            nn.utils.clip_grad_norm_(weights, MAX_GRADIENT_NORM)
            optimizer.step()
        return loss.item()

    @torch.inference_mode()
    def search() -> float:
        return torch.cat([model.search(words)[1] for words in sources]).mean().item()

    with autocast, torch.no_grad():
        dtype = model.encode(np.array([[END]]))[0].dtype  # autocast may give cuDNN float16
    description = {
        "device": torch.cuda.get_device_name() if DEVICE == "cuda" else "CPU",
        "dtype": str(dtype).removeprefix("torch."),
        "parameters": sum(weight.numel() for weight in weights),
        "torch": torch.__version__,
        "cudnn": torch.backends.cudnn.version(),
    }
    return {"train": train, "search": search}[task], description


if __name__ == "__main__":
    run_measurement(prepare)
