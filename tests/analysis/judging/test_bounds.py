"""Verdicts on sums, logarithms, explicit constants and lost cells, from tables and from runs."""

import math

import numpy as np
import pandas as pd
import pytest
from support import ROOT

import scolab

DATA = ROOT / "tests/data/verdicts"
UP, DOWN = ({"bound": side, "toward": "large"} for side in ("upper", "lower"))
N = 2.0 ** np.arange(4, 14)


def judged(y, rate, claim, x=N, noise=1e-4, **more):
    table = pd.DataFrame({"n": x, "risk": y, "se": noise * np.nan_to_num(np.abs(y), posinf=0)})
    return scolab.fit(table, x="n", y="risk", rate=rate, **claim, **more).iloc[0]


def exactly(risk):
    """A construction whose excess risk under GD is `risk(p)`, and that compiles nothing."""
    return scolab.Construction(
        loss=lambda w, z, p: w[0] ** 2 / 2 + risk(p),
        gradient=lambda w, z, p: 1.0 * w,
        start=lambda data, p: np.zeros(1),
        minimum_risk=0.0,
    )


# With no samples SGD is GD, and takes one gradient in Python where GD takes n.
QUICK = {"algorithm": "sgd", "backend": "reference"}


@pytest.mark.parametrize(
    ("file", "rate", "claim", "verdict", "said"),
    [
        ("minimum", "min(1,0.1*sqrt(n))", UP, "inconclusive", "unknown constants"),
        ("lower-order", "1/sqrt(n)", DOWN, "inconclusive", "still about 4.1 times above"),
        ("log-far-out", "1/T", UP, "fails", "grows as log T (power 0.98 to 1.02)"),
        ("log-far-out", "1/T", DOWN, "loose", "tight up to log T"),
        ("log-far-out", "log(T)/T", DOWN, "tight", "settles at 1.00"),
        ("bump", "x", UP, "inconclusive", "peaks at x = 4, by a factor of 1e6"),
        ("bump", "x", {}, "inconclusive", "peaks at x = 4"),
    ],
)
def test_tables_that_a_slope_misjudges(file, rate, claim, verdict, said):
    table = pd.read_csv(DATA / f"{file}.csv")
    [row] = scolab.fit(
        table, x=table.columns[0], y=table.columns[1], rate=rate, **claim
    ).itertuples()
    assert (row.verdict, said in row.reason) == (verdict, True), row.reason


def test_a_run_under_one_term_of_a_sum_obeys_it():
    job = {"algorithm": "gd", "n": "8:64:4", "steps": 4096, "rate": "1/(eta*T)+1/n"}
    [row] = scolab.sweep("lemma20", **job, **UP).fits.itertuples()
    assert (row.verdict, row.reason[:30]) == ("holds", "risk/(1/(ηT)) settles at 0.200")


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("term", [N**-1, N**-0.5, N**0])
@pytest.mark.parametrize(
    "rate",
    ["1/n + 1e-9/sqrt(n) + 1e-12", "max(max(1e9/n, 1/sqrt(n)), 1)"],
)
def test_an_upper_bound_never_fails_on_one_of_its_terms(rate, term, noise):
    assert judged(term, rate, UP, noise=noise).verdict in ("tight", "holds", "loose")


@pytest.mark.parametrize(
    ("rate", "risk"),
    [
        ("1/n + 0.001", 30 / N + 0.1),
        ("sqrt(1/n + 0.001)", np.sqrt(1 / N + 0.03)),
        ("(1/n + 0.001)/n", (5 / N + 0.1) / N),
        ("1/(n + 100)", 3 / (N + 2000)),
        ("min(1, 100/n)", np.minimum(0.2, 300 / N)),
        ("max(1/n, min(0.01, 1/sqrt(n)))", np.maximum(3 / N, np.minimum(0.01, 0.3 / N**0.5))),
        ("log(n)/n", (np.log(N) + 4) / N),
    ],
)
@pytest.mark.parametrize("claim", [UP, DOWN])
def test_every_term_has_its_own_constant_at_any_depth(rate, risk, claim):
    assert judged(risk, rate, claim).verdict == "tight"


def test_a_sum_still_fails_where_no_constants_save_it():
    assert judged(N**0.3, "1/n + 0.01", UP).verdict == "fails"
    assert judged(N**-2, "1/n + 0.01", DOWN).verdict == "fails"
    assert judged(N**0.0, "min(1, 1000/n)", UP, x=N**3).verdict == "fails"


def test_constants_that_hide_a_term_do_not_pass_a_lower_bound():
    assert judged(1 / N, "1/n + 0.01", DOWN).verdict == "inconclusive"
    assert judged(1 / N, "1/n + 100", DOWN).verdict == "fails"


def grid_of(law):
    n, d = (each.ravel() for each in np.meshgrid(4.0 ** np.arange(3, 9), 2.0 ** np.arange(2, 8)))
    return pd.DataFrame({"n": n, "d": d, "risk": law(n, d), "se": 0.002 * law(n, d)})


def test_a_grid_tells_the_right_law_from_one_that_each_sweep_obeys():
    table = grid_of(lambda n, d: 0.3 / d + 0.7 / n**0.5)
    right, wrong = (
        scolab.fit(table, x="n", y="risk", by="d", rate=rate, **UP)
        for rate in ("1/d + 1/sqrt(n)", "1/d^2 + 1/n")
    )
    assert list(right.verdict) == ["tight"] * 6
    assert {*wrong.verdict[:6]} <= {"holds", "inconclusive"}
    assert (wrong.verdict[6], wrong.reason[6]) == ("fails", "risk/rate grows as n^0.50")


@pytest.mark.parametrize(
    ("rate", "verdict"),
    [("1/T + 1/sqrt(n)", "bounded"), ("1/T^2 + 1/n", "unbounded"), ("1", "unbounded")],
)
def test_a_crossover_is_judged_with_one_set_of_constants(rate, verdict):
    sweep = scolab.Sweep("grid", n="16:4096:4", steps="2:32:4", crossover=True)
    law = exactly(lambda p: 0.3 / p.T + 0.7 / p.n**0.5)
    claim = scolab.Claim("law", construction=law, rate=rate, bound="upper", sweeps=[sweep], **QUICK)
    paper = scolab.Paper(citation={"authors": ["A. B"], "title": "A law"}, claims=[claim])
    found = scolab.verify(paper).verdicts
    assert list(found.verdict[found.quantity == "ratio"]) == [verdict] * 8


def test_a_rate_of_one_term_has_one_constant_on_the_whole_grid():
    table = grid_of(lambda n, d: d**2 / n)
    right, wrong = (
        scolab.fit(table, x="n", y="risk", by="d", rate=rate, **UP) for rate in ("d^2/n", "d/n")
    )
    assert list(right.verdict) == ["tight"] * 6
    assert list(wrong.verdict) == ["holds"] * 6 + ["fails"]
    assert wrong.algorithm.is_unique


def single_values(y, rate, claim, x=N[:9]):
    return scolab.fit(pd.DataFrame({"n": x, "y": y}), x="n", y="y", rate=rate, **claim).iloc[0]


@pytest.mark.parametrize("claim", [UP, DOWN])
def test_one_stray_point_makes_no_trend(claim):
    n = N[:9]
    assert single_values(np.round(1 / n, 4), "1/n", claim).verdict == "tight"
    for factor in (1.2, 0.8):
        stray = np.where(n == n[-1], factor, 1) / n
        assert single_values(stray, "1/n", claim).verdict not in ("fails", "loose")


@pytest.mark.parametrize(
    ("power", "rate", "more"),
    [
        (-0.8, "log(n)^2/n", {}),
        (-0.8, "1/n", {"up_to": "log(n)^2"}),
        (-2 / 3, "log(n)^3/n", {}),
    ],
)
def test_a_power_does_not_pass_for_the_logarithm_that_imitates_it(power, rate, more):
    assert single_values(N[:9] ** power, rate, UP | more).verdict in ("fails", "inconclusive")


@pytest.mark.parametrize("ratio", [np.log(np.log(N[:9])), 10 + np.log(N[:9])])
def test_a_ratio_that_is_still_climbing_slowly_is_not_tight(ratio):
    assert single_values(ratio / N[:9], "1/n", UP).verdict in ("fails", "inconclusive")


def test_linear_convergence_is_faster_than_any_power():
    n = N[:6] / 4
    upper, lower = (single_values(np.exp(-n / 10), "1/n", claim, n) for claim in (UP, DOWN))
    assert (upper.verdict, lower.verdict) == ("loose", "fails")
    assert "faster than any power" in lower.reason


def test_a_level_of_ordinary_size_is_no_round_off():
    n = np.geomspace(1, 1e4, 9)
    assert single_values(0.03 + 1e5 / n**3, "1/n", UP, n).verdict == "fails"


def test_explicit_constants_on_single_values():
    exact = {"exact_constants": True}
    words = [
        single_values(0 * N[:9], "1/n", exact | {"bound": b}).verdict for b in ("upper", "lower")
    ]
    assert words == ["holds", "fails"]
    # Beside replicates that show the noise, a single value is not taken as exact.
    y, x = [0.08, 0.09, 0.04, 0.045, 0.026], [10, 10, 20, 20, 40]
    assert single_values(y, "1/n", exact | {"bound": "upper"}, x).verdict == "inconclusive"


def test_a_redrawn_grid_keeps_its_diagonal(scolab, tmp_path):
    (tmp_path / "law.py").write_text(
        "import numpy as np, scolab\n"
        "construction = scolab.Construction(loss=lambda w, z, p: 1 / p.T + p.n**-0.5,\n"
        "    gradient=lambda w, z, p: 0 * w, start=lambda data, p: np.zeros(1), minimum_risk=0)\n"
    )
    line = "sweep --construction law.py --algorithm sgd --backend reference --n 16:4096:5 -T 4:64:5"
    ran = scolab(f"{line} --rate 1/T^2+1/n --bound upper --toward large --out out")
    assert "at the diagonal of" in ran.out
    assert "no constants make the rate describe the risk" in " ".join(ran.out.split())
    assert scolab("plot out --format svg").out.count("the diagonal") == 1


def test_a_factor_that_the_claim_leaves_open_is_honoured_and_shown():
    def verified(up_to):
        sweeps = [scolab.Sweep("steps", steps="2^6:2^12:7")]
        law = exactly(lambda p: math.log(p.T) ** 2 / p.T)
        stated = {"rate": "1/T", "up_to": up_to, "bound": "upper", "sweeps": sweeps}
        claim = scolab.Claim("tilde", construction=law, **stated, **QUICK)
        return scolab.verify(
            scolab.Paper(citation={"authors": ["A. B"], "title": "t"}, claims=[claim])
        )

    enough, too_small = verified("log(T)^2"), verified("log(T)")
    assert enough.as_expected
    assert "holds up to a factor of log²T" in enough.summary.splitlines()[0]
    assert "tight up to log² T" in enough.verdicts.reason[0]
    assert "up to a factor of log(T)" in too_small.summary.splitlines()[0]
    assert too_small.verdicts.verdict[0] == "fails"
    assert "fails by a logarithm" in too_small.verdicts.reason[0]


def test_a_lower_bound_is_divided_by_its_factor():
    assert judged(1 / N / np.log(N), "1/n", DOWN, up_to="log(n)").verdict == "holds"
    assert judged(N**-1.5, "1/n", DOWN, up_to="log(n)").verdict == "fails"


@pytest.mark.parametrize("curvature", [1e-4, 1e-7])
def test_a_run_that_has_barely_started_does_not_fail(curvature):
    slow = scolab.Construction(
        loss=lambda w, z, p: curvature * w[0] ** 2 / 2,
        gradient=lambda w, z, p: curvature * w,
        start=lambda data, p: np.ones(1),
        minimum_risk=0.0,
    )
    [row] = scolab.sweep(slow, rate="1/tau", **UP, **QUICK).fits.itertuples()
    assert (row.verdict, "may level off" in row.reason) == ("inconclusive", True)


def test_cells_that_diverge_at_the_claimed_end_are_evidence():
    job = {"algorithm": "sgd", "n": "8:1024:8", "eta": "n/50", "horizon": "16*n", "trials": 200}
    upper, lower = (scolab.sweep("lemma19", **job, rate="1/n", **claim) for claim in (UP, DOWN))
    assert "fails, because the last 4 cells diverged" in upper.summary.splitlines()[1]
    assert lower.fits.verdict[0] == "holds"


def test_a_divergence_outside_a_paper_s_conditions_is_no_evidence_against_it():
    job = {"algorithm": "gd", "eta": "2^-3:256:12", "steps": 4096, "n": 16, "toward": "large"}
    ran = scolab.sweep("lemma19", **job, trials=50)
    assert "diverged" in set(ran.results.status)
    assert not ran.fits.reason.str.contains("diverged").any()


@pytest.mark.parametrize(
    ("place", "value", "upper", "lower"),
    [
        (-1, np.inf, "fails", "holds"),
        (-1, -np.inf, "holds", "fails"),
        (-1, np.nan, "inconclusive", "inconclusive"),
        (4, np.nan, "tight", "tight"),
        (-1, 0, "holds", "fails"),
        (4, np.inf, "inconclusive", "holds"),
        (4, 0, "holds", "inconclusive"),
        (0, np.inf, "tight", "tight"),
    ],
)
def test_an_infinite_or_zero_row_counts_by_where_it_lies(place, value, upper, lower):
    risks = 1 / N
    risks[place] = value
    assert [judged(risks, "1/n", claim).verdict for claim in (UP, DOWN)] == [upper, lower]


def test_an_infinite_risk_is_never_loose():
    risks = np.append(N[:-1] ** -0.5, np.inf)
    assert [judged(risks, "1/n", claim).verdict for claim in (UP, DOWN)] == ["fails", "holds"]


def test_a_zero_that_rounding_or_round_off_explains_is_no_evidence():
    rounded = np.round(2 / N[:9] ** 1.0, 3)
    assert rounded[-1] == 0
    assert judged(rounded, "1/n", DOWN, x=N[:9], noise=0.1).verdict != "fails"
    cancelled = (1 + N**-5.0) - 1
    assert cancelled[-1] == 0
    assert judged(cancelled, "n^-5", DOWN).verdict == "tight"


def test_zeros_in_every_trial_may_hide_rare_samples():
    table = pd.DataFrame({"n": N, "risk": np.append(1 / N[:-1], 0), "se": 1e-3 / N, "trials": 50})
    [row] = scolab.fit(table, x="n", y="risk", rate="1/n", **DOWN).itertuples()
    assert (row.verdict, "missed rare samples" in row.reason) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("rate", "side", "verdict", "said"),
    [
        ("1.1/n", "upper", "holds", "n = 128, where risk/bound is 0.95 ± 0.02, or 4.5% under 1"),
        ("1.02/n", "upper", "fails", "n = 128, where risk/bound is 1.03 ± 0.02, or 2.9% over 1"),
        ("1.05/n", "upper", "inconclusive", "n = 128"),
        ("0.9/n", "lower", "holds", "is 1.11 ± 0.02"),
        ("1.2/n", "lower", "fails", "is 0.83 ± 0.01"),
    ],
)
def test_explicit_constants_name_the_worst_point(rate, side, verdict, said):
    risks = np.where(N == 128, 1.05, 1) / N
    row = judged(risks, rate, {"bound": side}, noise=0.009, exact_constants=True)
    assert (row.verdict, said in row.reason) == (verdict, True), row.reason


def test_explicit_constants_raise_few_false_alarms_on_a_long_grid():
    rng, x = np.random.default_rng(0), np.arange(1.0, 41)
    on_the_bound = ((1 + 0.01 * rng.normal(size=40)) / x for _ in range(60))
    claim = {"bound": "upper", "exact_constants": True}
    words = [judged(y, "1/n", claim, x=x, noise=0.01).verdict for y in on_the_bound]
    assert words.count("fails") <= 7  # point by point, at 95%, about 38 would
    assert "holds" not in words


def test_explicit_constants_need_no_grid_and_count_every_cell():
    job = {"algorithm": "gd", "steps": 4096, "bound": "upper", "exact_constants": True}
    exact = float(scolab.sweep("lemma20", algorithm="gd", steps=4096).results.exact[0])
    words = [
        scolab.sweep("lemma20", **job, rate=repr(factor * exact)).fits.verdict[0]
        for factor in (1, 0.999)
    ]
    assert words == ["holds", "fails"]
    diverging = scolab.sweep("lemma19", **job, eta=[0.5, 64], n=8, trials=8, rate="1e300")
    assert "η = 64, where risk/bound is infinite" in diverging.fits.reason[0]


def test_a_claim_with_explicit_constants():
    def outcome(rate):
        stated = {"rate": rate, "bound": "lower", "exact_constants": True}
        sweeps = [scolab.Sweep("steps", steps="8,64")]
        claim = scolab.Claim(
            "c", construction=exactly(lambda p: 1 / p.T), sweeps=sweeps, **stated, **QUICK
        )
        paper = scolab.Paper(citation={"authors": ["A. B"], "title": "t"}, claims=[claim])
        return scolab.verify(paper).verdicts.iloc[0]

    held, broken = outcome("1/(4*T)"), outcome("1/32")
    assert (held.outcome, held.measured) == ("as expected", pytest.approx(4))
    assert (broken.outcome, broken.measured) == ("contradicted", pytest.approx(0.5))
    assert "is at least 1/32" in broken.statement


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--exact-constants", "--exact-constants needs the rate"),
        ("--up-to log(n)", "--up-to needs the rate"),
        ("--rate 1/n --bound upper --up-to log(n) --exact-constants", "Write that factor into"),
        ("--rate 1/n --bound upper --up-to log(m)", "--up-to: cannot read"),
        ("--rate 1/n --bound upper --up-to log(n/8)", "must be positive"),
    ],
)
def test_bad_claims_are_refused(scolab, flags, said):
    ran = scolab(f"sweep --construction lemma19 --n 8:64:4 {flags}")
    assert (ran.status, said in ran.err) == (2, True), ran.err


def test_a_summary_fits_on_a_screen_however_long_the_table(scolab, tmp_path):
    steps, rng = np.arange(1, 20_001), np.random.default_rng(0)
    loss = steps**0.25 * (1 + 30 / steps) * np.exp(0.01 * rng.normal(size=len(steps)))
    pd.DataFrame({"step": steps, "train_loss": loss}).to_csv(tmp_path / "log.csv", index=False)
    ran = scolab("fit log.csv --x step --y train_loss")
    assert ran.out.startswith("train_loss grows as step^0.2")
    assert len(ran.out.splitlines()) <= 12
    judged_too = scolab(
        "fit log.csv --x step --y train_loss --rate step^0.25 --bound upper --toward large"
    )
    assert "tight, because train_loss/rate settles at 1.0" in judged_too.out
    many = pd.concat(pd.DataFrame({"k": k, "n": N, "y": N ** -(1 + (k < 40))}) for k in range(41))
    many.to_csv(tmp_path / "many.csv", index=False)
    ran = scolab("fit many.csv --x n --y y --by k --rate n^-2 --bound upper --toward large")
    assert len(ran.out.splitlines()) <= 45
    assert "* k = 40: y/rate grows as n^1.00" in ran.out  # the one that fails is not cut off


def test_rows_of_a_search_and_plain_rows_never_share_a_curve(scolab, tmp_path):
    job = "sweep --construction lemma19 --algorithm gd -T 64 --trials 8"
    assert scolab(f"{job} --n 4,8,16 --eta 0.5 --out plain").status == 0
    assert scolab(f"{job} --n 32,64,128 --best eta=0.1:1.9 --out best").status == 0
    assert scolab("merge plain best --out both").status == 0
    for by in ("", "--by algorithm,none"):
        assert scolab(f"fit both/results.csv --x n --y excess_risk {by} --out fit").status == 0
        fits = pd.read_csv(tmp_path / "fit/fits.csv")
        assert list(fits.points) == [3, 3]
        assert sorted("best η" in name for name in fits["algorithm" if by else "sweep"]) == [0, 1]
