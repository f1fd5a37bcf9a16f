"""The input files of every implementation, from the `quick` study and the `general` text."""

import random
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from seqstudy import Study
from seqstudy.data.batching import make_training_batches
from seqstudy.data.download import fetch
from seqstudy.data.readers.lines import read_lines
from seqstudy.data.readers.nbest import format_entry
from worker import load_lines, write_lines

BATCH_COUNT, RESCORED_SENTENCES = 10, 50


def write_training(directory: Path, study: Study) -> None:
    """Write raw and tokenised text, vocabularies, and batches of ids."""
    corpus, valid = study.corpus, study.corpus.load_text("valid")
    for split in ("train", "valid"):
        for side, file in zip(["source", "target"], study.settings.corpus.parts[split][0].files):
            write_lines(f"{directory}/{split}.{side}", list(read_lines(fetch(file))))
    for side in ("source", "target"):
        write_lines(f"{directory}/valid.tokens.{side}", list(map(" ".join, valid.get_words(side))))
        write_lines(
            f"{directory}/train.tokens.{side}",
            list(map(" ".join, corpus.iter_training_words(side))),
        )
        corpus.get_vocabulary(side).save(directory / f"{side}.vocab")
    train = corpus.load_split("train")
    all_batches = make_training_batches(train, 128, 1, 0)
    batches = [rows for rows in all_batches if len(rows) == 128][:BATCH_COUNT]
    np.savez(
        directory / "batches.npz", *(side for rows in batches for side in train.pad_batch(rows))
    )


def write_models(directory: Path, study: Study) -> None:
    """Write each model as a directory, and as arrays with PyTorch's names and shapes."""
    names = {**dict(enumerate(study.get_model_names("reversed"))), "attention": "attention-1"}
    for key, name in names.items():
        shutil.copytree(
            study.train_model(name).path, directory / f"model-{key}", dirs_exist_ok=True
        )
        np.savez(
            directory / f"model-{key}.npz", **_convert_weights(*study.model(name).ensemble.models)
        )


def _convert_weights(model: Any) -> dict[str, np.ndarray]:
    ((_, matrix, bias),) = model.get_softmax_shards()
    arrays = {"output.weight": matrix.numpy(), "output.bias": bias.numpy()}
    for side in ("source", "target"):
        table = getattr(model, f"{side}_embedding").embeddings.numpy()
        arrays[f"{side}.weight"] = table * model.embedding_scale
    stacks = [("encoder", "", model.encoder), ("decoder", "", model.decoder)]
    if hasattr(model, "backward_encoder"):
        stacks.append(("encoder", "_reverse", model.backward_encoder))
        arrays["linear_in"] = model.attention_query.kernel.numpy().T * model.units**-0.5
        # OpenNMT-py puts the context before the decoder's output.
        arrays["linear_out"] = np.roll(model.attention_output.kernel.numpy().T, model.units, 1)
    for stack, suffix, layers in stacks:
        for n, layer in enumerate(layers):
            kernel, recurrent, bias = layer.get_weights()
            parts = {"weight_ih": kernel.T, "weight_hh": recurrent.T, "bias_ih": bias}
            parts["bias_hh"] = 0 * bias
            arrays |= {f"{stack}.{part}_l{n}{suffix}": array for part, array in parts.items()}
    return arrays


def write_lists(directory: Path, study: Study) -> None:
    """Write unescaped n-best lists, so that a peer need only split at spaces."""
    tokenize = study.corpus.target_tokenizer.tokenize
    entries = [
        format_entry(index, " ".join(words), "f= 0", score)
        for index, nbest_list in enumerate(study.baseline.load_lists("valid")[:RESCORED_SENTENCES])
        for words, score in zip(tokenize(nbest_list.hypotheses, tokenized=True), nbest_list.scores)
    ]
    write_lines(f"{directory}/lists.nbest", entries)


def write_characters(directory: Path, study: Study) -> None:
    """Write the text as plain lines, and for KenLM with a token for each character."""
    corpus = Study("general", study.directory).characters.load_corpus("fair")
    (directory / "alphabet").write_text(corpus.alphabet.symbols, encoding="utf-8")
    for name, splits in [("train", ["train", "valid"]), ("test", ["test"])]:
        items = [
            corpus.alphabet.decode(ids) for split in splits for ids in corpus.load_split(split)
        ]
        write_lines(f"{directory}/characters.{name}", items)
        spaced = [" ".join(item.replace(" ", "\u2423")) for item in items]
        write_lines(f"{directory}/characters.spaced.{name}", spaced)


def write_large_characters(directory: Path, study: Study) -> None:
    """Write ten copies of the text with shuffled words, so that the n-gram count grows too."""
    rng = random.Random(0)
    items = [line.split() for line in load_lines(f"{directory}/characters.train")]
    shuffled = [" ".join(rng.sample(words, len(words))) for words in items * 10]
    write_lines(f"{directory}/characters.large", shuffled)
