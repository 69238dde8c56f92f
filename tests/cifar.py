"""A small folder in CIFAR-10's own format, whose images' colours give their classes away."""

import pickle
import struct

import numpy as np

NAMES = [*(f"data_batch_{k}" for k in range(1, 6)), "test_batch"]


def batches(count=20):
    rng = np.random.default_rng(0)
    colours = rng.integers(0, 200, (10, 3, 1))
    for _ in NAMES:
        labels = rng.permutation(count) % 10
        pixels = colours[labels] + rng.integers(0, 56, (count, 3, 1024))
        yield pixels.reshape(count, -1).astype(np.uint8), labels


def _as_python_2_wrote_it(pixels, labels):
    """Python 2 wrote its strings with opcodes that Python 3 never does."""

    def text(value):
        return b"T" + struct.pack("<i", len(value)) + value

    def number(value):
        return b"J" + struct.pack("<i", value)

    array = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85" + text(b"b")
    array += b"\x87R(K\x01" + number(len(pixels)) + number(3072) + b"\x86cnumpy\ndtype\n"
    array += text(b"u1") + b"K\x00K\x01\x87R(K\x03" + text(b"|") + b"NNN" + 2 * number(-1)
    array += b"K\x00tb\x89" + text(pixels.tobytes()) + b"tb"
    listed = b"](" + b"".join(map(number, labels)) + b"e"
    return b"\x80\x02}(" + text(b"data") + array + text(b"labels") + listed + b"u."


def write_cifar(folder, version):
    """`version` is "binary", "python 2", or the protocol of a pickle that was saved again."""
    folder.mkdir(parents=True)
    for name, (pixels, labels) in zip(NAMES, batches(), strict=True):
        if version == "binary":
            records = np.column_stack([labels.astype(np.uint8), pixels])
            (folder / f"{name}.bin").write_bytes(records.tobytes())
        elif version == "python 2":
            (folder / name).write_bytes(_as_python_2_wrote_it(pixels, labels))
        else:
            batch = {"data": np.asfortranarray(pixels) if version % 2 else pixels}
            (folder / name).write_bytes(pickle.dumps(batch | {"labels": labels.tolist()}, version))
    return folder
