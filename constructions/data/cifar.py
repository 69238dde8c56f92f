"""Read a folder of CIFAR-10, in its official binary or Python version."""

import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError, errors_prefixed
from ...spreadsheets import file_content

Labelled = tuple[NDArray[Any], NDArray[Any]]  # images by channel, row and column; and their labels

_FILES = (*(f"data_batch_{number}" for number in range(1, 6)), "test_batch")
_SHAPE, _PIXELS, _CLASSES = (3, 32, 32), 3072, 10
_AGAIN = "Unpack the archive again, or download it anew."


class _Inert:
    """Stands for whatever NumPy call a pickle asks for, and only keeps what it was given."""

    def __init__(self, *arguments: object) -> None:
        self.given = arguments

    def __setstate__(self, state: tuple[object, ...]) -> None:
        self.given = state


class _Unpickler(pickle.Unpickler):
    """The Python version is a pickle, which may name any function. None that it names is called."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("_codecs", "encode"):  # how Python 3 writes bytes for Python 2
            return lambda text, encoding: text.encode("latin-1")
        if module.startswith("numpy") and name in (
            "_reconstruct",
            "_frombuffer",
            "ndarray",
            "dtype",
        ):
            return _Inert
        raise InputError(f"it asks to run {module}.{name}, which CIFAR-10 never does. {_AGAIN}")


def _from_pickle(content: bytes) -> Labelled:
    try:
        batch = _Unpickler(io.BytesIO(content), encoding="bytes").load()
        batch = {key.decode() if isinstance(key, bytes) else key: batch[key] for key in batch}
        [pixels] = [each for each in batch["data"].given if isinstance(each, bytes | bytearray)]
        labels = np.array([int(label) for label in batch["labels"]])
        if any(each in (True, "F") for each in batch["data"].given[3:4]):
            images = np.frombuffer(pixels, np.uint8).reshape(_PIXELS, len(labels)).T
        else:
            images = np.frombuffer(pixels, np.uint8)
        return images.reshape(len(labels), *_SHAPE), labels
    except InputError:
        raise
    except Exception:  # a damaged pickle can raise nearly anything
        raise InputError(f"it is cut short, or is not a batch of CIFAR-10. {_AGAIN}") from None


def _from_binary(content: bytes) -> Labelled:
    if len(content) % (1 + _PIXELS):
        raise InputError(f"its {len(content)} bytes are no whole number of images. {_AGAIN}")
    records = np.frombuffer(content, np.uint8).reshape(-1, 1 + _PIXELS)
    return records[:, 1:].reshape(-1, *_SHAPE), records[:, 0].astype(np.int64)


def _batch(file: Path) -> Labelled:
    content = file_content(file)
    with errors_prefixed(str(file)):
        images, labels = (_from_binary if file.suffix == ".bin" else _from_pickle)(content)
        if not len(labels) or labels.min() < 0 or labels.max() >= _CLASSES:
            raise InputError(f"it has no images, or a label outside 0 to 9. {_AGAIN}")
    return images, labels


def _files_in(folder: Path) -> list[Path]:
    """Find the six files, also in the folder that an archive unpacks to. Either version will do."""
    places = [folder, *sorted(folder.glob("cifar-10-*")), *sorted(folder.glob("cifar-10-*/cifar*"))]
    sets = [[place / f"{name}{end}" for name in _FILES] for place in places for end in (".bin", "")]
    files = max(sets, key=lambda own: sum(file.is_file() for file in own))
    missing = [file.name for file in files if not file.is_file()]
    if len(missing) == len(files):
        raise InputError(
            f"{folder} has no CIFAR-10. Unpack cifar-10-binary.tar.gz or cifar-10-python.tar.gz "
            "into it, or name the folder that holds data_batch_1."
        )
    if missing:
        raise InputError(f"{files[0].parent} lacks {', '.join(missing)}. {_AGAIN}")
    return files


def read_cifar(folder: Path) -> tuple[Labelled, Labelled]:
    """Return the training set and the test set."""
    files = _files_in(folder)
    *training, test = map(_batch, files)
    counts = [len(labels) for _, labels in training]
    if min(counts) < max(counts):
        raise InputError(
            f"{files[int(np.argmin(counts))]} has {min(counts)} images, where another batch has "
            f"{max(counts)}. {_AGAIN}"
        )
    images, labels = map(np.concatenate, zip(*training, strict=True))
    return (images, labels), test
