"""What a run will need, from its settings alone."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from seqstudy.backends import hardware
from seqstudy.config.corpus import Download
from seqstudy.config.schema import Settings
from seqstudy.data.download import find_local_copy
from seqstudy.data.readers.streams import resolve_files
from seqstudy.models import sizes
from seqstudy.study.model_configs import build_character_configs, build_translation_configs

# For the estimates, which err on the large side.
COMPRESSION_RATIO = 3.5
BYTES_PER_PAIR = 350


class _ModelSize(NamedTuple):
    parameter_count: int
    checkpoint_bytes: int
    training_bytes: int


def list_skipped_claims(settings: Settings) -> Iterator[str]:
    """Yield a message for each missing input, with the claims that need it."""
    if not settings.smt.train and not settings.smt.test_lists:
        yield (
            "The claims that need a phrase-based system will not run. Name its Moses n-best files "
            "in smt.test_lists and smt.valid_lists."
        )
    if skip_reason := settings.characters.skip_reason:
        yield f"The character study will not run. {skip_reason}"


def format_plan(settings: Settings) -> str:
    """Return the downloads, models, disk space and memory that the run needs, as text."""
    corpus, characters = settings.corpus, settings.characters
    pair_files = [file for parts in corpus.parts.values() for part in parts for file in part.files]
    languages = [] if characters.skip_reason else characters.languages.values()
    paragraph_files = [file for text in languages for file in text.files]
    downloads = {
        file.name: file
        for file in pair_files + paragraph_files
        if isinstance(file, Download) and not find_local_copy(file)
    }.values()
    models = _estimate_model_sizes(settings)
    pair_count = corpus.max_pairs or corpus.generated_pairs or 10**12
    text_bytes = min(_estimate_text_bytes(pair_files) or float("inf"), BYTES_PER_PAIR * pair_count)
    disk_bytes = {
        "downloads": 1e6 * sum(file.megabytes or 1 for file in downloads),
        "prepared text": 1.5 * text_bytes + 3 * _estimate_text_bytes(paragraph_files),
        "models": 4 * sum(size.parameter_count for size in models.values()),
        "checkpoints while training": 3 * max(size.checkpoint_bytes for size in models.values()),
    }
    memory_bytes = max(size.training_bytes for size in models.values())
    devices = hardware.resolve_strategy(settings.devices, memory_bytes)
    process_count = len(hardware.build_worker_environments(devices, len(models)))
    sections = {
        "Downloads": [
            (file.resolved_url or file.name)
            + f" (about {file.megabytes} MB)" * bool(file.megabytes)
            for file in downloads
        ],
        "Models, with at most these parameters": [
            f"{name}: {size.parameter_count:,}" for name, size in models.items()
        ],
        f"Disk, about {_format_bytes(sum(disk_bytes.values()))}": [
            f"{name}: {_format_bytes(size)}" for name, size in disk_bytes.items()
        ],
        "Memory": [
            f"about {_format_bytes(memory_bytes + hardware.RUNTIME_BYTES)} to train the largest "
            "model on its longest batch, shared among its devices",
            f"{process_count} trained at a time; {len(hardware.list_gpus())} GPUs found; "
            f"devices.strategy is {devices.strategy or 'automatic'}",
        ],
        "Left out": list(list_skipped_claims(settings)),
    }
    return "\n".join(
        "\n  ".join([f"{title}:", *(lines or ["none"])]) for title, lines in sections.items()
    )


def _estimate_model_sizes(settings: Settings) -> dict[str, _ModelSize]:
    vocabularies, characters = settings.text.vocabularies, settings.characters
    models = {
        name: _ModelSize(
            sizes.count_parameters(config.resolved_model, vocabularies)["total"],
            sizes.estimate_checkpoint_bytes(config, vocabularies),
            sizes.estimate_training_bytes(config, vocabularies),
        )
        for group in build_translation_configs(settings, vocabularies).values()
        for name, config in group.items()
    }
    for name, rnn in (
        {} if characters.skip_reason else build_character_configs(characters)
    ).items():
        count = sizes.count_character_parameters(
            rnn.cell, characters.symbols, rnn.units, rnn.layers
        )
        models[name] = _ModelSize(count, 12 * count, 20 * count)
    return models


def _estimate_text_bytes(files: list[Path | Download]) -> float:
    byte_counts: dict[object, float] = {}
    for file in files:
        if isinstance(file, Download):
            byte_counts[file.name] = 1e6 * (file.megabytes or 1) * COMPRESSION_RATIO
            continue
        for path, _ in resolve_files(file):
            is_compressed = path.suffix.lower() in (".gz", ".tgz", ".bz2", ".xz", ".zip")
            byte_counts[path] = path.stat().st_size * (COMPRESSION_RATIO if is_compressed else 1)
    return sum(byte_counts.values())


def _format_bytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"
