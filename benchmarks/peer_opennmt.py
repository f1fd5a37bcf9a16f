"""OpenNMT-py, with input feeding off. Without attention, that gives the paper's model."""

import itertools
import json
import os
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import onmt.bin.train
import onmt.bin.translate
import sacrebleu
import sacremoses
import torch
from onmt.inference_engine import InferenceEnginePY
from onmt.trainer import Trainer
from onmt.utils.parse import ArgumentParser

from worker import Round, load_lines, serve, write_lines

LEARNING_RATES, TRIAL_HALF_EPOCHS = (0.002, 0.004, 0.008), 3
TIMEOUT_SECONDS = 500  # after which training stops, and the speedup is a lower bound
EPOCH_STEPS = 227
SEARCH_BATCH_SIZES = {1: 256, 12: 64}  # sentences in a batch, by beam
ATTENTION_OPTIONS = "-encoder_type brnn -global_attention general"

os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # its checkpoints hold their options
torch.set_flush_denormal(True)  # as TensorFlow does


def _format_sources(sentences: list[str], reverse: bool = True) -> list[str]:
    return [" ".join([*line.split()[:: -1 if reverse else 1], "</s>"]) for line in sentences]


def _parse_training_options(layers: int, units: int, extra_options: str = "") -> Namespace:
    data = json.dumps({"all": {"path_src": "onmt.source", "path_tgt": "onmt.target"}})
    arguments = (
        "-src_vocab onmt.source.vocab -tgt_vocab onmt.target.vocab "
        f"-src_vocab_size 6500 -tgt_vocab_size 7000 -layers {layers} -hidden_size {units} "
        f"-word_vec_size {units} -global_attention none -input_feed 0 -batch_size 128 "
        "-bucket_size 29000 -num_workers 0 -normalization sents -max_grad_norm 5 -seed 1 "
        f"-save_model onmt -start_decay_steps 1000000 {extra_options}"
    )
    return onmt.bin.train._get_parser().parse_args(["-data", data, *arguments.split()])


def _write_corpus(sources: list[str], targets: list[str]) -> None:
    for side, sentences in [("source", _format_sources(sources)), ("target", targets)]:
        write_lines(f"onmt.{side}", sentences)
        counts = Counter(word for line in sentences for word in line.split())
        write_lines(f"onmt.{side}.vocab", [f"{word}\t{n}" for word, n in counts.most_common()])


def _build_trainer(options: Namespace) -> tuple[Trainer, Iterator]:
    """Return the trainer and batches that its command builds, before the first step."""
    with mock.patch.object(Trainer, "train", autospec=True) as start:
        onmt.bin.train.train(options)
    trainer, batches = start.call_args.args[:2]
    return trainer, iter(batches)


def _build_translator(models: list[str], beam: int) -> Callable[[list[str]], list[str]]:
    extra_options = (
        f"-src none -output {os.devnull} -beam_size {beam} -batch_size {SEARCH_BATCH_SIZES[beam]}"
    )
    extra_options += " -length_penalty none -alpha 0 -max_length_ratio 2" + " -avg_raw_probs" * (
        len(models) > 1
    )
    options = onmt.bin.translate._get_parser().parse_args(
        ["-model", *models, *extra_options.split()]
    )
    ArgumentParser._get_all_transform_translate(options)
    engine = InferenceEnginePY(options)
    for member in getattr(engine.translator.model.decoder, "model_decoders", []):
        # Its ensemble looks for attention weights, and fails on a model that has none.
        member.register_forward_hook(lambda _, __, result: (result[0], {"std": None}))
    if has_attention := getattr(engine.translator.model.decoder, "attentional", False):
        engine.translator.model.encoder.register_forward_hook(_add_embeddings)
    return lambda sources: [
        best[0] for best in engine.infer_list(_format_sources(sources, not has_attention))[1]
    ]


def _add_embeddings(encoder: torch.nn.Module, inputs: tuple, outputs: tuple) -> tuple:
    """seqstudy's memory is the encoder's outputs plus the source embeddings."""
    return outputs[0] + encoder.embeddings(inputs[0]), *outputs[1:]


def train(layers: int, units: int, step_count: int, attention: bool = False) -> Round:
    _write_corpus(load_lines("train.tokens.source"), load_lines("train.tokens.target"))
    extra_options = f"-dropout 0 -learning_rate 1e-4 {ATTENTION_OPTIONS * attention}"
    trainer, batches = _build_trainer(_parse_training_options(layers, units, extra_options))
    trainer.model_saver, selected_batches = None, list(itertools.islice(batches, step_count))
    word_count = sum(
        (batch["srclen"] - 1 + batch["tgtlen"] - 2).sum().item() for batch, _ in selected_batches
    )
    return lambda: trainer.train(iter(selected_batches), 0) and {"token_count": word_count}


def _iter_half_epochs(learning_rate: float) -> Iterator[dict[str, float]]:
    """Train from raw text, and yield metrics. The time excludes saving and scoring the model."""
    start_time, seconds = time.perf_counter(), 0.0
    tokenizers = {
        "source": sacremoses.MosesTokenizer("en"),
        "target": sacremoses.MosesTokenizer("fr"),
    }
    _write_corpus(
        *(
            [
                tokenizer.tokenize(line, escape=False, return_str=True)
                for line in load_lines(f"train.{side}")
            ]
            for side, tokenizer in tokenizers.items()
        )
    )
    trainer, batches = _build_trainer(
        _parse_training_options(2, 256, f"-dropout 0.1 -optim adam -learning_rate {learning_rate}")
    )
    saver, trainer.model_saver = trainer.model_saver, None
    for half_epoch in itertools.count(1):
        trainer.train(itertools.islice(batches, (EPOCH_STEPS + half_epoch % 2) // 2), 0)
        seconds += time.perf_counter() - start_time
        saved, _ = saver._save(half_epoch, trainer.model)
        translations = _build_translator([saved], 1)(load_lines("valid.tokens.source"))
        os.remove(saved)
        references = [load_lines("valid.tokens.target")]
        bleu = sacrebleu.corpus_bleu(translations, references, tokenize="none", force=True).score
        print(
            metrics := {
                "seconds": seconds,
                "epochs": half_epoch / 2,
                "bleu": bleu,
                "learning_rate": learning_rate,
            }
        )
        yield metrics
        start_time = time.perf_counter()


def _run_trial(learning_rate: float) -> float:
    if not (path := Path(f"onmt-trial-{learning_rate}")).exists():
        *_, last = itertools.islice(_iter_half_epochs(learning_rate), TRIAL_HALF_EPOCHS)
        path.write_text(str(last["bleu"]))
    return float(path.read_text())


def train_to_bleu(bleu: float) -> Round:
    learning_rate = max(LEARNING_RATES, key=_run_trial)
    return lambda: next(
        metrics
        for metrics in _iter_half_epochs(learning_rate)
        if metrics["bleu"] >= bleu or metrics["seconds"] > TIMEOUT_SECONDS
    )


def _write_checkpoint(index: int | str) -> str:
    """Convert seqstudy's trained weights, so that both implementations search the same model."""
    weights = {
        name: torch.from_numpy(array) for name, array in np.load(f"model-{index}.npz").items()
    }
    generator = {part: weights.pop(f"output.{part}") for part in ("weight", "bias")}
    attention = {
        f"decoder.attn.{name}.weight": weights.pop(name)
        for name in ("linear_in", "linear_out")
        if name in weights
    }
    layer_count = sum(name.startswith("decoder.weight_hh") for name in weights)
    model = {
        f"{stack}.embeddings.make_embedding.emb_luts.0.weight": weights.pop(f"{side}.weight")
        for stack, side in [("encoder", "source"), ("decoder", "target")]
    } | {name.replace(".", ".rnn."): tensor for name, tensor in weights.items()}
    reserved = ["<blank>", "<unk>", "</s>"]
    vocabularies = {
        "src": reserved + load_lines("source.vocab"),
        "tgt": reserved + load_lines("target.vocab"),
    }
    checkpoint = {
        "model": model | attention,
        "generator": generator,
        "vocab": vocabularies | {"data_task": "seq2seq", "decoder_start_token": "</s>"},
        "opt": _parse_training_options(
            layer_count, generator["weight"].shape[1], ATTENTION_OPTIONS * bool(attention)
        ),
    }
    torch.save(checkpoint, path := f"model-{index}.pt")
    return path


def translate(members: list[int | str], beam: int, sentence_count: int) -> Round:
    search = _build_translator(list(map(_write_checkpoint, members)), beam)
    sources = load_lines("valid.tokens.source")[:sentence_count]
    return lambda: write_lines(
        "peer.out", [line.replace("<unk>", "UNK") for line in search(sources)]
    )


if __name__ == "__main__":
    serve(train, train_to_bleu, translate)
