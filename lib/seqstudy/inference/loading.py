"""Loading trained models from their directories."""

from collections.abc import Sequence
from pathlib import Path

from seqstudy.backends import load_backend
from seqstudy.data.characters.alphabet import Alphabet
from seqstudy.inference.translator import Translator
from seqstudy.models.character_scorer import RNNModel
from seqstudy.training.model_directory import (
    CORRUPT_FILE_REMEDY,
    CharacterDirectory,
    TranslationDirectory,
)
from seqstudy.utils.code_digest import PACKAGE_DIRECTORY
from seqstudy.utils.errors import StudyError

BUNDLED_MODEL = "tatoeba-en-fr"


def load(*paths: str | Path | Sequence[str | Path]) -> Translator:
    """Load a translation model's directory. Several, as arguments or a list, make an ensemble.

    `tatoeba-en-fr` names the bundled model, unless the working directory has an entry of that name.
    """
    directories = [
        TranslationDirectory(_locate_model(Path(path).expanduser()))
        for group in paths
        for path in ([group] if isinstance(group, str | Path) else group)
    ]
    if not directories:
        raise StudyError("Name at least one model directory.")
    first, *others = directories
    text, vocabularies = first.read_spec().text, first.load_vocabularies()
    for other in others:
        languages = other.read_spec().text.languages
        if (languages, other.load_vocabularies()) != (text.languages, vocabularies):
            raise StudyError(
                f"{first.path} and {other.path} have different vocabularies or languages, "
                "so they make no ensemble. Train the members on one corpus, with different seeds."
            )
    load_backend().count_gpus()  # refuses a GPU that does not work
    models = [directory.load_model() for directory in directories]
    for directory, model in zip(directories, models):
        sizes = [model.source_embedding.input_dim, model.target_embedding.input_dim]
        if sizes != list(map(len, vocabularies)):
            raise StudyError(
                f"A vocabulary in {directory.path} does not belong to its model. "
                + CORRUPT_FILE_REMEDY
            )
    return Translator(models, text, vocabularies)


def _locate_model(path: Path) -> Path:
    is_bundled = str(path) == BUNDLED_MODEL and not path.exists()
    return PACKAGE_DIRECTORY / "pretrained" / BUNDLED_MODEL if is_bundled else path


def load_rnn(path: str | Path, epoch: int | None = None) -> RNNModel:
    """Load a character RNN. Under the paper's recipe, `epoch` selects an earlier state."""
    directory = CharacterDirectory(Path(path).expanduser())
    alphabet = Alphabet(directory.read_spec().alphabet)
    return RNNModel(load_backend().CharacterGraphs(directory.load_model(epoch)), alphabet)
