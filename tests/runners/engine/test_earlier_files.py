"""No file that a user made or edited, and no other job's result, is ever lost."""

import json
import sqlite3

import pandas as pd
import pytest

import scolab as lab
from scolab.runners.engine.store import Store

JOB = "sweep --construction lemma20 --algorithm gd -T 8:64:4"
FOLDER = "results/lemma20-grid"


def test_an_edited_file_survives_and_the_output_says_where(scolab, tmp_path):
    folder = tmp_path / FOLDER
    assert scolab(f"{JOB} --style icml --save-trials").status == 0
    (folder / "rates.tex").write_text("My own caption.")
    said = scolab(f"{JOB} --eta 0.25").err
    assert "with your edits to rates.tex, are now in" in said
    assert f"{JOB} --style icml --save-trials`" in said
    assert (folder / "earlier-1/rates.tex").read_text() == "My own caption."
    assert (folder / "earlier-1/trials.csv").exists()
    assert not (folder / "rates.tex").exists()
    assert scolab(f"plot {FOLDER}/earlier-1").status == 0


@pytest.mark.renders
def test_the_same_job_replaces_its_files_unless_one_was_edited(scolab, tmp_path):
    folder = tmp_path / FOLDER
    for line in (JOB, JOB, f"{JOB} --threads 1"):  # the last is another command with the same files
        assert "now in" not in scolab(line).err
    assert not list(folder.glob("earlier*"))
    for number in (1, 2):
        (folder / "fits.csv").write_text(f"note {number}")
        assert "edits to fits.csv" in scolab(f"{JOB} --threads 1").err
        assert (folder / f"earlier-{number}/fits.csv").read_text() == f"note {number}"


def test_a_record_without_digests_vouches_for_no_file(scolab, tmp_path):
    folder = tmp_path / FOLDER
    scolab(JOB)
    record = json.loads((folder / "run.json").read_text())
    del record["digests"]
    (folder / "run.json").write_text(json.dumps(record))
    (folder / "fits.csv").write_text("my note")
    assert "earlier-1" in scolab(JOB).err
    assert (folder / "earlier-1/fits.csv").read_text() == "my note"


def test_two_tables_of_one_name_are_both_kept(scolab, tmp_path):
    for name, power in (("A", 1), ("B", 2)):
        (tmp_path / name).mkdir()
        rows = "".join(f"{n},{n**-power}\n" for n in (2, 4, 8))
        (tmp_path / name / "results.csv").write_text(f"n,risk\n{rows}")
        said = scolab(f"fit {name}/results.csv --x n --y risk").out
    assert "The files of `scolab fit A/results.csv" in said
    folder = tmp_path / "results/results-fit"
    assert ",-1.0" in (folder / "earlier-1/fits.csv").read_text()
    assert ",-2.0" in (folder / "fits.csv").read_text()


def test_a_caption_is_never_left_beside_another_figure(scolab, tmp_path):
    scolab("sweep --construction lemma20 --out out")
    folder = tmp_path / "out/plot"
    for form in ("pdf", "svg"):
        assert scolab(f"plot out --style icml --panels 1 --format {form}").status == 0
    assert {file.suffix for file in folder.glob("rates.*")} == {".pdf", ".svg", ".tex"}
    assert scolab("plot out --panels 2 --format pdf").status == 0
    assert [file.name for file in folder.glob("rates.*")] == ["rates.pdf"]
    assert len(list(folder.glob("earlier-1/rates.*"))) == 3


def test_save_respects_another_run_s_lock(tmp_path):
    result = lab.sweep("lemma20", algorithm="gd", steps=8)
    with Store.opened(tmp_path), pytest.raises(lab.InputError, match="another scolab is using"):
        result.save(tmp_path)
    assert not (tmp_path / "results.csv").exists()
    result.save(tmp_path / "free")
    assert not [file for file in (tmp_path / "free").iterdir() if "store" in file.name]


def test_a_passing_read_error_is_not_called_damage(tmp_path, monkeypatch):
    lab.sweep("lemma20", algorithm="gd", steps=8, store=tmp_path)

    class Failing(sqlite3.Connection):
        def execute(self, query, *values):
            if "FROM batches" in query:
                error = sqlite3.OperationalError("disk I/O error")
                error.sqlite_errorcode = sqlite3.SQLITE_IOERR_READ
                raise error
            return super().execute(query, *values)

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k, factory=Failing))
    with pytest.raises(lab.InputError, match="run the same command") as caught:
        lab.sweep("lemma20", algorithm="gd", steps=8, store=tmp_path)
    assert "damaged" not in str(caught.value)


def test_an_edited_toml_file_is_another_job(scolab, tmp_path):
    for n in (4, 4, 8):
        (tmp_path / "a.toml").write_text(f'construction = "lemma20"\nsteps = 4\nn = {n}\n')
        assert ("earlier-1" in scolab("run a.toml").err) == (n == 8)
    assert set(pd.read_csv(tmp_path / "results/a/earlier-1/results.csv")["n"]) == {4}
