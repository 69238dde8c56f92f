import pytest
from support import ROOT, run_python

SWEEP = "sweep --construction lemma14"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("swep", "Did you mean 'sweep'?"),
        ("--construction lemma14", "begin with a command"),
        ("sweep", "--construction lemma14"),
        ("list lemma41", "Choose from: lemma12"),
        ("sweep --construction lema14", "Did you mean 'lemma14'?"),
        (f"{SWEEP} --regime large", "Did you mean 'large_horizon'?"),
        (f"{SWEEP} --algorithm gd,sdg", "Did you mean 'sgd'?"),
        (f"{SWEEP} --iterate avg", "Did you mean 'average'?"),
        (f"{SWEEP} --backend refrence", "Did you mean 'reference'?"),
        (f"{SWEEP} --trails 4", "Did you mean --trials?"),
        (f"{SWEEP} --eta", "expected one argument"),
        (f"{SWEEP} --eta 0", "η must be positive"),
        (f"{SWEEP} --eta -1e-3", "η must be positive"),
        (f"{SWEEP} --eta nan", "not a finite number"),
        (f"{SWEEP} --eta -inf", "not a finite number"),
        (f"{SWEEP} --eta 0,5", "decimal point, write 0.5"),
        (f"{SWEEP} --n 1,000", "write 1000"),
        (f"{SWEEP} --n 16, 32", "a list has no spaces"),
        (f"{SWEEP} --n 0", "n must be a whole number from 1"),
        (f"{SWEEP} --n 16.5", "not 16.5"),
        (f"{SWEEP} --n 16:64", "FIRST:LAST:POINTS"),
        (f"{SWEEP} --n 0:64:3", "not 0"),
        (f"{SWEEP} -T -3", "T must be a whole number from 1"),
        (f"{SWEEP} -T 1/2", "not 0.5"),
        (f"{SWEEP} --horizon 4n", "* for every product"),
        (f"{SWEEP} --horizon 4*n -T 5", "Give one of them"),
        (f"{SWEEP} --horizon 4*n --eta 1/T", "depend on each other"),
        (f"{SWEEP} --set copis=3", "Did you mean 'copies'?"),
        (f"{SWEEP} --set copies", "KEY=VALUE"),
        (f"{SWEEP} --set copies=0", "copies must be a whole number from 1"),
        (f"{SWEEP} --set copies=n-20", "--set copies=n-20"),
        (f"{SWEEP} --set c=-1", "c must be a positive number"),
        (f"{SWEEP} --set c=1 --set C=2", "given twice"),
        (f"{SWEEP} --set start=sprad", "Did you mean 'spread'?"),
        (f"{SWEEP} --set T=3", "Write --steps 3"),
        (f"{SWEEP} --set witness=search", "--set witness=law"),
        ("sweep --construction lemma12 --set d=3", "there are none"),
        (f"{SWEEP} --n 16 --n 32", "--n is given twice"),
        (f"{SWEEP} --horizon n:4*n:3", "the ends of a range"),
        (f"{SWEEP} --set start=spread --set witness=law", "no effect"),
        (f"{SWEEP} --trials 0", "--trials"),
        (f"{SWEEP} --threads 0", "--threads"),
        (f"{SWEEP} --seed -1", "--seed"),
        (f"{SWEEP} --n 2^26 --set start=spread", "about 10 GiB"),
        (f"{SWEEP} -T 1e12", "e+14 updates"),
        (f"{SWEEP} --backend reference", "--backend cpu"),
        (f"{SWEEP} -T 1e4:1e5:400 --eta 0.1:1:400", "160000 points"),
        (f"{SWEEP} --trials 1e6 --save-trials", "rows"),
    ],
)
def test_one_message_and_nothing_started(scolab, tmp_path, line, said):
    ran = scolab(line)
    assert (ran.status, ran.out) == (2, "")
    assert said in ran.err
    assert ran.err.count("\n") == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("out", ["file", "file/folder"])
def test_a_folder_that_cannot_be_written(scolab, tmp_path, out):
    (tmp_path / "file").write_text("mine")
    ran = scolab(f"{SWEEP} --out {out}")
    assert (ran.status, ran.out) == (2, "")
    assert "Choose another with --out" in ran.err


@pytest.mark.parametrize("name", ["results.csv", "run.json"])
def test_a_user_s_own_file_is_not_overwritten(scolab, tmp_path, name):
    (tmp_path / name).write_text("[]")
    ran = scolab(f"{SWEEP} --out .")
    assert ran.status == 2
    assert name in ran.err
    assert (tmp_path / name).read_text() == "[]"


@pytest.mark.parametrize(
    ("arguments", "status"),
    [("sweep --help", 0), ("list lemma14", 0), (f"{SWEEP} --eta 0", 2), (f"{SWEEP} -T 1e12", 2)],
)
def test_help_and_bad_input_load_nothing_heavy(arguments, status):
    ran = run_python("-X", "importtime", "-m", "scolab", *arguments.split())
    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert ran.returncode == status
    assert "scolab.runners.cli" in loaded
    assert not loaded & {"numba", "pandas", "matplotlib", "scipy"}


def test_the_script_says_what_to_install():
    ran = run_python("-S", ROOT / "runners/sweep.py", "--construction", "lemma14")
    assert ran.returncode == 2
    assert "pip install" in ran.stderr
