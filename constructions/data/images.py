"""Labelled images for a ResNet: CIFAR-10, an NPZ file, or scikit-learn's digits."""

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError, errors_prefixed, normalise_name
from ...extras import require
from ...spreadsheets import file_content
from .cifar import Labelled, read_cifar
from .datasets import DIGITS, npz_arrays

_TRAINING_SHARE = 2 / 3
_CIFAR_SIZES = 50_000, 10_000
_CHANNELS = (1, 2, 3, 4)
_IMAGES, _LABELS = ("x", "images", "data"), ("y", "labels", "label", "target", "targets")
_SAVE = "Save it with np.savez(file, x=images, y=labels), and any x_test and y_test."


@dataclass(frozen=True, eq=False)
class Images:
    name: str  # for a caption
    training: Labelled  # the labels count from 0
    test: Labelled

    @property
    def classes(self) -> int:
        return int(max(self.training[1].max(), self.test[1].max())) + 1

    @cached_property
    def digest(self) -> str:
        whole = hashlib.sha256()
        for array in (*self.training, *self.test):
            whole.update(f"{array.shape}{array.dtype}".encode())
            whole.update(np.ascontiguousarray(array).data)
        return whole.hexdigest()


def _by_channel(images: NDArray[Any]) -> NDArray[Any]:
    if images.ndim == 3:
        return images[:, None]
    first, last = (images.ndim == 4 and images.shape[k] in _CHANNELS for k in (1, 3))
    if first == last:
        raise InputError(
            f"its images have shape {images.shape}, which does not show their rows, columns and "
            "channels. Reshape them to (count, rows, columns), with up to 4 channels first or "
            "last, and over 4 rows and columns."
        )
    return images if first else images.transpose(0, 3, 1, 2)


def _labelled(arrays: dict[str, NDArray[Any]], parts: tuple[str, ...]) -> Labelled | None:
    """Return the images and labels whose names have one of these parts, if there are any."""
    found = []
    for words in (_IMAGES, _LABELS):
        names = {f"{a}_{b}".strip("_") for w in words for p in parts for a, b in ((w, p), (p, w))}
        found.append([array for name, array in arrays.items() if name.lower() in names])
    if not any(found):
        return None
    if [len(each) for each in found] != [1, 1]:
        raise InputError(f"it holds {', '.join(arrays)}, which do not pair up. {_SAVE}")
    [images], [labels] = found
    images = _by_channel(images)
    if not len(images) or labels.shape not in ((len(images),), (len(images), 1)):
        raise InputError(
            f"it has {len(images)} images, and labels of shape {labels.shape}. Give each image "
            "one number or word."
        )
    if images.dtype.kind not in "biuf" or not np.isfinite(images).all():
        raise InputError("some pixels are missing, or are not numbers. Fill them in.")
    if labels.dtype.kind == "f" and not (labels == np.round(labels)).all():
        raise InputError("some labels are missing, or are not whole numbers. Fix them.")
    return images, labels.ravel()


def _split(whole: Labelled) -> tuple[Labelled, Labelled]:
    images, labels = whole
    order = np.random.RandomState(0).permutation(len(labels))  # NumPy never changes this stream
    training, test = np.split(order, [int(_TRAINING_SHARE * len(labels))])
    return (images[training], labels[training]), (images[test], labels[test])


def _from_npz(file: Path) -> tuple[Labelled, Labelled]:
    content = file_content(file)
    with errors_prefixed(str(file)):
        arrays = npz_arrays(content)
        if arrays.keys() == {"arr_0", "arr_1"}:
            arrays = dict(zip("yx", sorted(arrays.values(), key=np.ndim), strict=True))
        whole, test = _labelled(arrays, ("", "train")), _labelled(arrays, ("test",))
        if whole is None:
            raise InputError(f"it holds {', '.join(arrays) or 'nothing'}. {_SAVE}")
        training, test = (whole, test) if test else _split(whole)
        if training[0].shape[1:] != test[0].shape[1:]:
            raise InputError("its training and test images differ in shape. Resize either.")
        classes = np.unique(training[1])
        if len(classes) < 2 or not np.isin(test[1], classes).all():
            raise InputError(
                "its training images need two classes or more, and every class of the test images. "
                "Give it more images of each."
            )
    (x, y), (test_x, test_y) = training, test
    return (x, np.searchsorted(classes, y)), (test_x, np.searchsorted(classes, test_y))


def read_images(typed: str) -> Images:
    if normalise_name(typed) == DIGITS:
        require("digits", "data=digits")
        from sklearn.datasets import load_digits

        digits = load_digits()
        return Images("scikit-learn's digits", *_split((digits.images[:, None], digits.target)))
    path = Path(os.path.expanduser(typed))
    if path.is_dir():
        sets = read_cifar(path)
        whole = tuple(len(labels) for _, labels in sets) == _CIFAR_SIZES
        return Images("CIFAR-10" if whole else "a folder in CIFAR-10's format", *sets)
    if path.suffix.lower() != ".npz" or not path.exists():
        found = "is neither a folder nor an NPZ file" if path.exists() else "does not exist"
        raise InputError(
            f"{typed} {found}. Give the folder of CIFAR-10 once it is unpacked, an NPZ file of "
            "images, or digits."
        )
    return Images(path.name, *_from_npz(path))
