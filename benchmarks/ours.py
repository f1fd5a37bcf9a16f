"""seqstudy, through its public calls and commands."""

import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import seqstudy
from seqstudy.data.characters.alphabet import Alphabet
from seqstudy.data.readers.lines import read_lines
from seqstudy.training.jobs import TrainingJob
from seqstudy.utils.parallel import iter_chunks
from worker import Round, load_lines, serve, write_lines


def _prepare_steps(job: TrainingJob, study: seqstudy.Study, batches: list | int) -> Round:
    """Return a round that trains on `batches`, or on that many of the task's own."""
    task = job.build_task(study.settings.devices)
    step = task.build_train_step()
    if isinstance(batches, int):
        batches = list(itertools.islice(task.iter_batches(0), batches))

    def run_round() -> dict[str, float]:
        for batch in batches:
            step(batch, 1e-4)
        return {"token_count": sum(task.count_tokens(batch)[1] for batch in batches)}

    return run_round


def train(layers: int, units: int, step_count: int, attention: bool = False) -> Round:
    overrides = {"model.layers": layers, "model.units": units, "training.recipe": "paper"}
    study = seqstudy.Study("quick", "study", overrides)
    arrays = list(np.load("batches.npz").values())
    batches = list(zip(arrays[::2], arrays[1::2]))[:step_count]
    return _prepare_steps(
        study.build_job("attention-1" if attention else "reversed-1"), study, batches
    )


def train_characters(units: int, batch_size: int, step_count: int) -> Round:
    overrides = {"characters.paper_units": [units], "characters.paper_batch_size": batch_size}
    study = seqstudy.Study("general", "study", overrides)
    return _prepare_steps(study.characters.build_job(f"char-paper-{units}"), study, step_count)


def train_to_bleu(bleu: float) -> Round:
    """Time the entire command. Longer schedules are tried until one reaches `bleu`."""
    from seqstudy.evaluation.metrics import compute_tokenized_bleu

    references = [line.split() for line in load_lines("valid.tokens.target")]
    command = "-m seqstudy train quick --source train.source --target train.target"
    command += " --set text.subwords=false"
    command += " --valid-source valid.source --valid-target valid.target --set"

    def run_round() -> dict[str, float]:
        for epochs in np.arange(1.75, 10, 0.25):
            with tempfile.TemporaryDirectory() as directory:
                start_time, model = time.perf_counter(), f"{directory}/model"
                arguments = [*command.split(), f"training.epochs={epochs}", "--out", model]
                subprocess.run([sys.executable, *arguments], check=True)
                seconds = time.perf_counter() - start_time
                translations = seqstudy.load(model).nbest(load_lines("valid.source"), 1, beam=1)
            hypotheses = [best.words for (best,) in translations]
            score = compute_tokenized_bleu(hypotheses, references).value
            if score >= bleu:
                return {"seconds": seconds, "epochs": epochs, "bleu": score}
        sys.exit(f"No schedule reached {bleu} BLEU.")

    return run_round


def translate(members: list[int | str], beam: int, sentence_count: int) -> Round:
    model = seqstudy.load([f"model-{index}" for index in members])
    sources = load_lines("valid.tokens.source")[:sentence_count]
    return lambda: write_lines("ours.out", model.translate(sources, beam, tokenized=True))


def rescore(sentence_count: int) -> Round:
    model, sources = seqstudy.load("model-0"), load_lines("valid.tokens.source")[:sentence_count]
    return lambda: write_lines(
        "ours.out", list(seqstudy.rescore(model, sources, "lists.nbest", tokenized=True))
    )


def build_ngrams(name: str) -> Round:
    """Build orders 1 to 9 under both smoothings, from the file."""
    alphabet = Alphabet(Path("alphabet").read_text(encoding="utf-8"))

    def run_round() -> None:
        texts = map(alphabet.encode, iter_chunks(read_lines(Path(f"characters.{name}")), 20_000))
        for _ in seqstudy.NGramModel.fit_all(texts, alphabet, range(1, 10)):
            pass

    return run_round


def score_ngrams() -> Round:
    model = seqstudy.NGramModel(9).fit(load_lines("characters.train"))
    return lambda: {"nats": model.cross_entropy(read_lines(Path("characters.test")))}


if __name__ == "__main__":
    serve(train, train_characters, train_to_bleu, translate, rescore, build_ngrams, score_ngrams)
