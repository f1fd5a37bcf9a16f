"""The `seqstudy` command. Each subcommand imports what it needs, so that `--help` is instant."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import seqstudy
from seqstudy.utils.errors import StudyError
from seqstudy.utils.tensorflow_import import skip_integrations

CHUNK_LINES = 5000

app = typer.Typer(
    help=seqstudy.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Profile = Annotated[str, typer.Argument(help="A built-in profile's name, or a YAML file.")]
Models = Annotated[
    list[Path],
    typer.Argument(help="Model directories, or tatoeba-en-fr. Several make an ensemble."),
]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override one setting.")
]
BeamSize = Annotated[int, typer.Option(help="The beam size: hypotheses kept at each step.")]
LengthPenalty = Annotated[
    float, typer.Option(help="Rank by log-probability over length to this power.")
]
Tokenized = Annotated[bool, typer.Option("--tokenized", help="Text is Moses-tokenised already.")]
Encoding = Annotated[str, typer.Option(help="The encoding of the input. Output is UTF-8.")]


@app.command()
def run(
    profile: Profile = "demo",
    out: Annotated[
        Path | None, typer.Option(help="The run directory [default: runs/PROFILE].")
    ] = None,
    only: Annotated[str | None, typer.Option(help="Notebook numbers, such as 03,04.")] = None,
    models: Annotated[
        str | None,
        typer.Option(help="Only train and evaluate these, such as reversed-2,forward-*."),
    ] = None,
    plan: Annotated[bool, typer.Option("--plan", help="List the requirements, and exit.")] = False,
    overrides: Overrides = None,
) -> None:
    """Run the notebooks in order. Running again resumes, and reuses finished work."""
    if plan and profile == "recorded":
        print("It analyses the published records, and downloads and trains nothing.")
        return
    if plan:
        from seqstudy.config.loading import load_settings
        from seqstudy.study.plan import format_plan

        print(format_plan(load_settings(profile, overrides or [])))
        return
    from seqstudy.study.runner import run_models, run_notebooks

    if models is None:
        print(run_notebooks(profile, out, only, overrides or []))
    elif only is None:
        print(run_models(profile, out, models, overrides or []))
    else:
        raise StudyError("--models runs no notebook, so it cannot be combined with --only.")


@app.command()
def train(
    out: Annotated[Path, typer.Option(help="The model directory to write or resume.")],
    profile: Profile = "general",
    source: Annotated[
        Path | None, typer.Option(help="Sentences to train on, one per line.")
    ] = None,
    target: Annotated[Path | None, typer.Option(help="Their translations.")] = None,
    valid_source: Annotated[Path | None, typer.Option(help="Sentences to validate on.")] = None,
    valid_target: Annotated[Path | None, typer.Option(help="Their translations.")] = None,
    overrides: Overrides = None,
    tokenized: Tokenized = False,
    encoding: Annotated[str | None, typer.Option(help="The encoding of the files.")] = None,
) -> None:
    """Train one model, on the profile's corpus or on your files."""
    from seqstudy.config.loading import load_settings, parse_overrides
    from seqstudy.training.jobs import train_model
    from seqstudy.training.model_directory import has_legacy_models

    corpus: dict[str, Any] = {
        "corpus.train": _build_file_pair(source, target, "--source and --target"),
        "corpus.valid": _build_file_pair(
            valid_source, valid_target, "--valid-source and --valid-target"
        ),
        "corpus.tokenized": tokenized,
        "corpus.encoding": encoding,
    }
    corpus_overrides = {key: value for key, value in corpus.items() if value}
    settings = load_settings(
        profile, parse_overrides(overrides or []) | corpus_overrides, has_legacy_models([out])
    )
    train_model(settings, out, exclude_test=not source)
    print(out)


def _build_file_pair(
    source: Path | None, target: Path | None, options: str
) -> dict[str, Path] | None:
    if source and target:
        return {"source": source, "target": target}
    if source or target:
        raise StudyError(f"Give both {options}, or neither.")
    return None


@app.command()
def translate(
    models: Models,
    beam: BeamSize = 12,
    nbest: Annotated[int | None, typer.Option(help="Write this many, in Moses's format.")] = None,
    length_penalty: LengthPenalty = 0,
    tokenized: Tokenized = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Translate standard input to standard output, one sentence a line."""
    from seqstudy.data.readers.lines import check_length, decode_lines
    from seqstudy.data.readers.nbest import format_entry
    from seqstudy.utils.parallel import iter_chunks

    translator = seqstudy.load(models)
    lines = (
        check_length(line, f"Standard input, line {number}")
        for number, line in enumerate(decode_lines(sys.stdin.buffer, "Standard input", encoding), 1)
    )
    lists = (
        translations
        for chunk in iter_chunks(lines, 1 if sys.stdin.isatty() else CHUNK_LINES)
        for translations in translator.nbest(
            chunk,
            1 if nbest is None else nbest,
            beam,
            length_penalty=length_penalty,
            tokenized=tokenized,
        )
    )
    for index, translations in enumerate(lists):
        for translation in translations:
            if nbest is None:
                print(translation.text)
            else:
                words = translator.target.tokenizer.escape(translation.words)
                features = f"LSTM0= {translation.log_prob:.4f}"
                print(format_entry(index, words, features, translation.score))


@app.command()
def score(
    models: Models,
    source: Annotated[Path, typer.Option(help="Source sentences, one per line.")],
    target: Annotated[Path, typer.Option(help="The translations to score.")],
    tokenized: Tokenized = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Write each translation's log-probability in nats, end token included."""
    from seqstudy.data.readers.lines import read_pairs
    from seqstudy.utils.parallel import iter_chunks

    translator = seqstudy.load(models)
    for chunk in iter_chunks(read_pairs(source, target, encoding), CHUNK_LINES):
        sources, targets = zip(*chunk)
        for log_prob in translator.score(sources, targets, tokenized=tokenized):
            print(f"{log_prob:.4f}")


@app.command()
def rescore(
    models: Models,
    source: Annotated[Path, typer.Option(help="Source sentences, one per line.")],
    nbest: Annotated[Path, typer.Option(help="Their n-best lists, in Moses's format.")],
    weight: Annotated[float, typer.Option(help="The models' interpolation weight, 0 to 1.")] = 0.5,
    tokenized: Tokenized = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Write the best hypothesis of each n-best list, verbatim."""
    from seqstudy.data.readers.lines import read_lines

    model, sources = seqstudy.load(models), read_lines(source, encoding)
    for line in seqstudy.rescore(
        model, sources, nbest, weight, tokenized=tokenized, encoding=encoding
    ):
        print(line)


@app.command()
def evaluate(
    models: Models,
    source: Annotated[Path, typer.Option(help="Source sentences, one per line.")],
    reference: Annotated[list[Path], typer.Option(help="Their translations. It may be repeated.")],
    baseline: Annotated[
        Path | None, typer.Option(help="Another system's output, for a paired test.")
    ] = None,
    beam: BeamSize = 12,
    length_penalty: LengthPenalty = 0,
    encoding: Encoding = "utf-8",
) -> None:
    """Translate a test set, and write its BLEU, sacreBLEU and chrF with 95% intervals."""
    from seqstudy.data.readers.lines import read_lines, read_pairs
    from seqstudy.figures.table_format import format_markdown, format_table

    def read_aligned(path: Path) -> list[str]:
        return [line for _, line in read_pairs(source, path, encoding)]

    sources, references = list(read_lines(source, encoding)), list(map(read_aligned, reference))
    baseline_lines = read_aligned(baseline) if baseline else None
    options: dict[str, Any] = {"beam": beam, "length_penalty": length_penalty}
    model = seqstudy.load(models)
    table = seqstudy.evaluate(model, sources, *references, baseline=baseline_lines, **options)
    signatures = table.filter(like="_signature")
    print(format_markdown(format_table(table.drop(columns=signatures.columns))))
    for name, signature in signatures.iloc[0].items():
        print(f"{name.replace('_', ' ')}: {signature}")


@app.command()
def compare(
    runs: Annotated[list[Path], typer.Argument(help="Run directories.")],
    out: Annotated[Path | None, typer.Option(help="The output directory.")] = None,
) -> None:
    """Write the runs' validation scores against the settings in which they differ."""
    from seqstudy.figures.table_format import format_markdown, format_table
    from seqstudy.study.comparison import save_comparison

    table = seqstudy.compare(runs)
    columns = ["run", "setting", "seeds", "perplexity", "bleu"]
    print(format_markdown(format_table(table, columns)), end="")
    if out:
        save_comparison(table, out)


@app.command()
def figures(
    results: Annotated[Path, typer.Argument(help="A directory of result tables.")],
    out: Annotated[
        Path | None, typer.Option(help="Where to write [default: figures, beside a run's results].")
    ] = None,
) -> None:
    """From result tables, redraw figures as PNG and PDF, and tables as Markdown and LaTeX."""
    from seqstudy.figures import save_all_figures

    for path in save_all_figures(results, out):
        print(path)


def main() -> None:
    """Run the command. An error that the user can correct is printed without a traceback."""
    sys.stdout.reconfigure(encoding="utf-8", line_buffering=True)  # type: ignore[union-attr]
    skip_integrations()
    try:
        app(prog_name="seqstudy")
    except (StudyError, OSError) as error:
        sys.exit(f"seqstudy: {error}")
