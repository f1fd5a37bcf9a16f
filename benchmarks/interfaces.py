"""Times each command and Python call, on a small input and on large ones. See docs/performance.md.

The large inputs are captions that nothing was tuned on, 1,000 and then 10,000 of them.
"""

import statistics
import timeit
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import typer

import seqstudy
from processes import measure_command
from seqstudy.data.download import fetch
from seqstudy.data.readers.lines import read_pairs
from seqstudy.utils.tables import write_table
from worker import write_lines

SIZES = 1, 1000, 10_000


def main(run: Path = Path("runs/benchmark/quick"), out: Path = Path("runs/benchmark")) -> None:
    study, rows = seqstudy.Study("quick", run), []
    model_path, model = study.train_model("reversed-1").path, study.model("reversed-1")
    pairs = list(read_pairs(*map(fetch, study.settings.corpus.train[0].files)))
    source, target, lists = (out / f"interface.{name}" for name in ("en", "fr", "nbest"))

    def time_command(name: str, size: int | None, *arguments: object, **options: Path) -> None:
        rows.append({"interface": f"seqstudy {name}", "sentences": size})
        rows[-1] |= measure_command(*name.split(), *arguments, **options)

    def time_call(name: str, size: int, function: Callable, *arguments: object) -> None:
        times = timeit.repeat(lambda: function(*arguments), number=1, repeat=9 if size == 1 else 1)
        rows.append({"interface": name, "sentences": size, "seconds": statistics.median(times)})

    time_command("--help", None)
    time_command("run paper --plan", None)
    time_command("figures", None, study.results, "--out", out / "figures")
    for number in ("04", "06", "09"):
        time_command(f"run quick --only {number}", None, "--out", run)
    for size in SIZES:
        sources, targets = map(list, zip(*pairs[-size:]))
        write_lines(str(source), sources)
        write_lines(str(target), targets)
        if size < SIZES[-1]:
            time_command("translate", size, model_path, stdin=source)
        time_command("translate --beam 4 --nbest 4", size, model_path, stdin=source, stdout=lists)
        time_command("score", size, model_path, "--source", source, "--target", target)
        time_command("rescore", size, model_path, "--source", source, "--nbest", lists)
        if size < SIZES[-1]:
            time_call("model.translate", size, model.translate, sources)
        time_call("model.score", size, model.score, sources, targets)
        time_call("model.encode", size, model.encode, sources)
    table = pd.DataFrame(rows).sort_values("interface", kind="stable")
    write_table(out / "interfaces.csv", table)
    print(table.round(3).to_string(index=False))


if __name__ == "__main__":
    typer.run(main)
