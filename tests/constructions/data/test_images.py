"""Reading images, which needs no PyTorch."""

import os
import pickle

import numpy as np
import pytest
from cifar import batches, write_cifar
from support import run_python

from scolab.constructions.data.images import read_images
from scolab.errors import InputError

X, Y = np.random.default_rng(0).integers(256, size=(30, 3, 6, 8), dtype=np.uint8), np.arange(30) % 3


@pytest.mark.parametrize("within", ["", "cifar-10-batches-py"])
@pytest.mark.parametrize("version", ["binary", "python 2", 2, 3, 4, 5])
def test_every_version_of_cifar_gives_the_same_images(tmp_path, version, within):
    write_cifar(tmp_path / "data" / within, version)
    found, (*training, test) = read_images(str(tmp_path / "data")), batches()
    assert np.array_equal(found.training[0].reshape(100, -1), np.vstack([x for x, _ in training]))
    assert np.array_equal(found.test[1], test[1])
    assert (found.test[0].shape, found.classes) == ((20, 3, 32, 32), 10)


@pytest.mark.filterwarnings("ignore")  # NumPy has since renamed what it names
def test_the_tests_python_2_file_is_one_that_pickle_reads(tmp_path):
    content = (write_cifar(tmp_path / "data", "python 2") / "data_batch_1").read_bytes()
    assert np.array_equal(pickle.loads(content, encoding="bytes")[b"data"], next(batches())[0])


def test_a_pickle_runs_no_code(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (write_cifar(tmp_path / "data", 4) / "test_batch").write_bytes(pickle.dumps({"data": Maker()}))
    with pytest.raises(InputError, match=r"test_batch: it asks to run \w+\.mkdir"):
        read_images(str(tmp_path / "data"))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("version", "damage", "message"),
    [
        ("binary", lambda content: content[:-5], "no whole number of images"),
        ("binary", lambda content: content[:-3073], "has 19 images, where another batch has 20"),
        ("binary", lambda content: b"\x0a" + content[1:], "a label outside 0 to 9"),
        ("binary", lambda content: b"", "has no images"),
        ("binary", None, "lacks data_batch_3.bin"),
        ("python 2", lambda content: content[:-900], "is cut short"),
        ("python 2", lambda content: b"<html>Not found", "is cut short"),
    ],
)
def test_damage_is_named(tmp_path, version, damage, message):
    [file] = write_cifar(tmp_path / "data", version).glob("data_batch_3*")
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    with pytest.raises(InputError, match=message):
        read_images(str(tmp_path / "data"))


@pytest.mark.parametrize(
    "arrays",
    [
        {"x": X, "y": Y},
        {"images": X.transpose(0, 2, 3, 1), "labels": np.array(["ant", "bee", "cat"])[Y]},
        {"X": X.astype(float), "Y": (10.0 + Y)[:, None]},
        {"arr_0": X, "arr_1": Y},
    ],
)
def test_an_npz_file_as_people_save_it(tmp_path, arrays):
    np.savez_compressed(tmp_path / "mine.npz", **arrays)
    found = read_images(str(tmp_path / "mine.npz"))
    assert (len(found.training[1]), len(found.test[1])) == (20, 10)
    for images, labels in (found.training, found.test):
        rows = [np.flatnonzero((image == X).all(axis=(1, 2, 3)))[0] for image in images]
        assert list(labels) == list(Y[rows])


def test_an_npz_file_s_own_test_set_is_kept(tmp_path):
    np.savez(tmp_path / "a.npz", x_train=X[:9, 0], y_train=Y[:9], x_test=X[9:, 0], y_test=Y[9:])
    assert np.array_equal(read_images(str(tmp_path / "a.npz")).test[0], X[9:, :1])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": X.reshape(30, -1), "y": Y}, "Reshape them"),
        ({"x": X[..., :3], "y": Y}, "Reshape them"),
        ({"x": X, "y": np.eye(3)[Y]}, "one number or word"),
        ({"x": X * np.nan, "y": Y}, "pixels are missing"),
        ({"x": X, "y": 0 * Y}, "two classes"),
        ({"x": X, "y": Y, "x_test": X}, "do not pair up"),
        ({"a": X}, "it holds a"),
        ({"x": X, "y": Y.astype(object)}, "plain arrays"),
    ],
)
def test_an_npz_file_that_cannot_be_read(tmp_path, arrays, message):
    np.savez(tmp_path / "mine.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read_images(str(tmp_path / "mine.npz"))


def test_without_pytorch_its_features_say_how_to_install_it(tmp_path):
    hidden = "import sys; sys.modules['torch'] = None; "
    command = (
        "from scolab.runners.cli import main; main('schedules --construction resnet18'.split())"
    )
    for program in ("import scolab.torch", command):
        assert 'pip install ".[torch]"' in run_python("-c", hidden + program, cwd=tmp_path).stderr


def test_nothing_else_imports_pytorch(tmp_path):
    program = "import sys; from scolab import *; from scolab.runners import cli; cli.main(['list'])"
    ran = run_python("-c", f"{program}; sys.exit('torch' in sys.modules)", cwd=tmp_path)
    assert (ran.returncode, ran.stderr) == (0, "")
