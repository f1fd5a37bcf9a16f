"""Work that runs under either backend, so that `backends/test_jax.py` can compare the results.

As a script it runs with TensorFlow blocked: python backend_cases.py DIRECTORY
"""

import itertools
import pickle
import shutil
import sys
from pathlib import Path
from unittest import mock

import numpy as np

import seqstudy
from seqstudy.backends import load_class
from seqstudy.config.loading import load_settings
from seqstudy.data.token_ids import END
from seqstudy.training.jobs import train_model
from seqstudy.utils.errors import StudyError

SMALL = {
    "corpus.generated_pairs": 200,
    "text.max_training_words": 15,  # so that JAX compiles for few widths
    "model.layers": 1,
    "model.units": 8,
    "training.batch_size": 24,
    "training.epochs": 1,
    "characters.max_items": 100,
    "characters.paper_units": [6],
    "characters.lstm_units": 5,
    "characters.lstm_layers": 2,
    "characters.epochs": 1,
}
PAPER = {"training.recipe": "paper"}
# By case name: the model's name and its overrides.
STEP_CASES = {
    "paper": ("reversed-1", PAPER | {"model.layers": 2}),
    "tuned-attention-gru": ("reversed-1", {"model.attention": True, "model.cell": "gru"}),
    "characters": ("char-lstm", {}),
    "paper-characters": ("char-paper-6", {}),
}
RESUMABLE = SMALL | {"checkpoint_minutes": 0}
WORDPIECE = (
    SMALL
    | PAPER
    | {
        "text.subwords": True,
        "text.source_vocabulary": 500,
        "text.target_vocabulary": 500,
        "training.dropout": 0.3,
    }
)


def build_task(directory, model_name, overrides):
    study = seqstudy.Study("demo", directory / "study", SMALL | overrides)
    job = (study.characters if model_name.startswith("char") else study).build_job(model_name)
    return job.build_task(study.settings.devices)


def run_steps(directory, case, overrides=None):
    """Return the weights and each step's (loss, norm), from the first caller's initial weights."""
    model_name, case_overrides = STEP_CASES[case]
    task = build_task(directory, model_name, case_overrides | (overrides or {}))
    if not (path := directory / f"{case}.weights.h5").exists():
        task.model.save_weights(path)
    task.model.load_weights(path)
    batches = [*itertools.islice(task.iter_batches(0), 2)]
    batches.append(tuple(ids[:3] for ids in batches[1]))
    if task.state_size:
        batches.append(next(task.iter_batches(0, 2)))
    else:
        batches.append((np.array([[5] * 14 + [END]] * 2, np.int32),) * 2)
    step = task.build_train_step()
    results = [[*map(float, step(batch, task.recipe.settings.learning_rate))] for batch in batches]
    return np.concatenate([weight.numpy().ravel() for weight in task.model.weights]), results


def train_until(path, overrides, step):
    """Leave `path` as a run that was interrupted at `step`."""
    trainer_class = load_class("seqstudy.training.trainer.Trainer")
    train_batch = trainer_class._train_batch

    def train_or_interrupt(trainer, batch):
        if trainer.state.step == step:
            raise KeyboardInterrupt
        train_batch(trainer, batch)

    with mock.patch.object(trainer_class, "_train_batch", train_or_interrupt):
        try:
            train_model(load_settings("demo", overrides), path)
        except KeyboardInterrupt:
            return
    raise AssertionError(f"Training ended before step {step}.")


def apply_models(directory):
    """Return the results of the documented calls on the models that `directory` links to."""
    sources, targets = ((directory / x).read_text().splitlines() for x in ("source", "target"))
    model = seqstudy.load(directory / "model")
    ensemble = seqstudy.load(directory / "model", directory / "attention-model")
    rnn = seqstudy.load_rnn(directory / "rnn")
    return {
        "translations": model.translate(sources),
        "nbest": [(x.text, x.log_prob) for xs in ensemble.nbest(sources, 3, 4) for x in xs],
        "rescored": list(seqstudy.rescore(ensemble, sources, directory / "nbest")),
        "scores": ensemble.score(sources, targets),
        "vectors": model.encode(sources),
        "cross_entropy": rnn.cross_entropy([*sources, " ".join(sources)]),
        "next_probabilities": rnn.next_probabilities("The"),
    }


def get_error_message(function, *arguments):
    try:
        function(*arguments)
    except StudyError as error:
        return str(error)


def run_without_tensorflow(directory):
    results = {case: run_steps(directory, case) for case in STEP_CASES} | apply_models(directory)
    train_until(directory / "resumed-by-jax", RESUMABLE, 4)
    shutil.copytree(directory / "resumed-by-jax", directory / "resumed-by-both")
    train_model(load_settings("demo", RESUMABLE), directory / "resumed-by-jax")
    task = build_task(directory, "reversed-1", WORDPIECE)
    step, batch = task.build_train_step(), next(task.iter_batches(0))
    subword_study = seqstudy.Study("demo", directory / "study", WORDPIECE)
    subword_model = subword_study.model("reversed-1")
    mirrored = load_settings("demo", {"devices.count": 2})
    return results | {
        "mixed": run_steps(directory, "paper", {"devices.mixed_precision": True}),
        "dropout_losses": [float(step(batch, 0)[0]) for _ in range(2)],
        "subword_scores": subword_model.ensemble.score(subword_study.corpus.load_split("valid")),
        "subword_error": get_error_message(subword_model.translate, ["The dog"]),
        "strategy_error": get_error_message(train_model, mirrored, directory / "mirrored"),
    }


if __name__ == "__main__":
    sys.modules["tensorflow"] = None  # as if it were not installed
    directory = Path(sys.argv[1])
    (directory / "results.pickle").write_bytes(pickle.dumps(run_without_tensorflow(directory)))
