"""One small sweep on a local Dask worker. The slow tests in test_cluster.py cover the rest."""

import pandas as pd


def test_a_worker_runs_a_user_s_file_and_gives_the_local_bits(scolab, sweep, tmp_path):
    scolab("new mine.py")
    line = "mine.py --n 4,8 -T 8 --trials 3 --algorithm sgd --backend reference"
    local = sweep(line).results
    assert (local["excess_risk"] > 0).all()
    (tmp_path / "out").rename(tmp_path / "local")  # or its store would supply the trials
    pd.testing.assert_frame_equal(sweep(f"{line} --workers 1").results, local, check_exact=True)
