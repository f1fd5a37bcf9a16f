"""Copies a model into the package, in half precision: `python docs/bundle_model.py MODEL`."""

import io
import shutil
import sys
import zipfile
from pathlib import Path

import h5py

from seqstudy.inference.loading import BUNDLED_MODEL
from seqstudy.utils.code_digest import PACKAGE_DIRECTORY

COPIED_PATTERNS = "settings.json", "provenance.json", "log.csv", "source.*", "target.*"


def convert_weights(content: bytes) -> bytes:
    """Return the HDF5 file `content` with its floats in half precision. Keras loads either."""
    with h5py.File(io.BytesIO(content)) as source, h5py.File(buffer := io.BytesIO(), "w") as target:

        def copy_entry(name: str, entry: h5py.Group | h5py.Dataset) -> None:
            if isinstance(entry, h5py.Group):
                target.create_group(name)
            else:
                target[name] = entry[()].astype(
                    "float16" if entry.dtype.kind == "f" else entry.dtype
                )

        source.visititems(copy_entry)
    return buffer.getvalue()


def bundle_model(model_directory: Path, output_directory: Path) -> None:
    """Write the files that `seqstudy.load` needs, and the model's log and provenance."""
    output_directory.mkdir(parents=True, exist_ok=True)
    for pattern in COPIED_PATTERNS:
        for path in model_directory.glob(pattern):
            shutil.copy(path, output_directory)
    with (
        zipfile.ZipFile(model_directory / "model.keras") as source,
        zipfile.ZipFile(output_directory / "model.keras", "w") as target,
    ):
        for name in source.namelist():
            content = source.read(name)
            target.writestr(name, convert_weights(content) if name.endswith(".h5") else content)


if __name__ == "__main__":
    bundle_model(Path(sys.argv[1]), PACKAGE_DIRECTORY / "pretrained" / BUNDLED_MODEL)
