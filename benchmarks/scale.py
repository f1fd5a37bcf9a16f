"""Scaling towards WMT'14: preparing a large corpus, and the paper's model. See docs/gpus.md.

Both need the corpus europarl-2007-2010 in a mirror.
"""

import json
import tempfile
from pathlib import Path

import pandas as pd
import typer

from processes import measure_command
from seqstudy.config.loading import load_settings
from seqstudy.data.download import fetch
from seqstudy.utils.tables import write_table
from worker import write_lines

STEP_COUNT = 5

app = typer.Typer()


def _build_corpus_options(
    copy_count: int = 1, extra_parts: list[dict[str, str]] | None = None
) -> list[str]:
    corpus = load_settings("paper", "corpus=europarl-2007-2010").corpus
    parts = {
        split: [
            {"source": str(fetch(part.source)), "target": str(fetch(part.target))}
            for part in split_parts
        ]
        for split, split_parts in list(corpus.parts.items())[:3]
    }
    parts["train"] = parts["train"] * copy_count + (extra_parts or [])
    return ["--set", f"corpus={json.dumps(parts | {'paper_tokenization': True})}"]


@app.command()
def preparation(out: Path = Path("runs/benchmark")) -> None:
    """Notebook 1 with an empty cache, on Europarl and on ten copies of it."""
    rows = []
    for copy_count in (1, 10):
        with tempfile.TemporaryDirectory() as directory:
            single = "--set", "devices={strategy: single, needs_gpu: false}"
            options = *single, *_build_corpus_options(copy_count)
            metrics = measure_command("run", "paper", "--only", "01", "--out", directory, *options)
            pairs = pd.read_csv(f"{directory}/results/sizes.csv").pairs[0]
        rows.append({"pairs": pairs} | metrics)
    write_table(out / "preparation.csv", pd.DataFrame(rows))


@app.command()
def paper_model(out: Path = Path("runs/benchmark")) -> None:
    """A few steps under `layers`. Europarl has too few words, so synthetic ones are added."""
    with tempfile.TemporaryDirectory() as directory:
        filler, model = f"{directory}/filler", f"{directory}/model"
        sentence = Path(directory, "sentence")
        write_lines(filler, [" ".join(f"w{n}x{m}" for m in range(25)) for n in range(6400)])
        sentence.write_text("The debate is closed.\n")
        settings = [*_build_corpus_options(extra_parts=[{"source": filler, "target": filler}])]
        settings += ["--set", "devices.count=8", "--set", f"training.epochs={STEP_COUNT / 4500}"]
        training = measure_command("train", "paper", "--out", model, *settings)
        log = pd.read_csv(f"{model}/log.csv").iloc[0]
        training |= {"steps": log.step, "words_per_second": log.words_per_second}
        decoding = measure_command("translate", model, stdin=sentence)
        size = {"model_megabytes": Path(model, "model.keras").stat().st_size / 1e6}
    rows = [{"command": "train"} | training | size, {"command": "translate"} | decoding]
    write_table(out / "paper_model.csv", pd.DataFrame(rows))


if __name__ == "__main__":
    app()
