"""The report in a real browser, and users' text in it and in the exports."""

import os
import shutil

import pytest
from matplotlib.figure import Figure
from pandas import DataFrame
from selenium import webdriver

from scolab.analysis.figures.canvas import file_of
from scolab.analysis.means import Estimate
from scolab.analysis.reports import exports
from scolab.analysis.reports.report import report
from scolab.analysis.reports.scoreboard import Chapter, Check, Evidence, Heading

MARKUP = '<b id="mine">a_b & $5</b> | \\input{x} 100% "#1" 名'
WIDTHS = {"desktop": 1280, "phone": 360}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (binary and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    flags = (
        "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    )
    flags += " disable-component-update disable-dev-shm-usage"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    for flag in [*flags.split(), f"user-data-dir={tmp_path_factory.mktemp('profile')}"]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


def show(browser, file, width):
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 600}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.get(file.as_uri())
    return lambda script: browser.execute_script(f"return {script}")


@pytest.mark.parametrize("width", WIDTHS.values(), ids=WIDTHS)
def test_the_report_opens_alone_and_fits_the_screen(browser, verified, tmp_path, width):
    alone = tmp_path / "report.html"
    shutil.copy(verified.folder / "report.html", alone)
    ask = show(browser, alone, width)
    claims = list(verified.verdicts["claim"].unique())
    assert "2 fail, 6 are loose" in ask("document.getElementById('conclusion').innerText")
    titles = ask("[...document.querySelectorAll('h2')].map(h => h.textContent)")
    assert titles[:4] == ["Fails", "Loose", "Tight", "Every claim"]
    assert ask("[...document.querySelectorAll('.claim .name')].map(h => h.textContent)") == claims
    assert ask("[...document.images].every(i => i.naturalWidth > 50)")
    assert ask("[...document.querySelectorAll('.finding')].every(f => f.querySelector('img'))")
    assert len(ask("document.body.innerText").split()) < 1500
    assert ask("document.documentElement.scrollWidth") <= width

    # A finding's link unfolds its claim.
    link = browser.find_element("css selector", ".finding a")
    assert link.text == "smooth-sco/lemma14-large-horizon"
    link.click()
    assert ask("document.querySelector('details[open] .name').textContent") == link.text
    assert abs(ask("document.querySelector(':target').getBoundingClientRect().top")) < 80

    ask("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert ask(
        "[...document.querySelectorAll('.claim')].every(c => "
        "c.querySelector('.meaning').innerText.length > 20 && "
        "c.querySelector('code').innerText.startsWith('scolab verify'))"
    )
    assert ask("performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []
    assert ask("document.documentElement.scrollWidth") <= width
    assert "f(w, z) = w²/(2τ) + z·w" in ask("document.getElementById('instances').innerText")


def test_the_terminal_leads_with_what_fails(verified):
    said = " ".join(verified.out.split())
    assert "2 fail, 6 are loose, 12 are tight and 7 hold." in said[:130]
    assert said.index("Fails:") < said.index("Loose:") < said.index("Tight:")
    assert "See lemma14-large-horizon.png" in said
    assert verified.out.count("\n") < 90


def test_the_second_paper_s_report_fits_a_phone(browser, verified_homogeneous):
    ask = show(browser, verified_homogeneous.folder / "report.html", WIDTHS["phone"])
    assert ask("document.documentElement.scrollWidth") <= WIDTHS["phone"]


def chapter():
    measured = Estimate(1.0, 0.9, 1.1)
    check = Check(
        name=MARKUP,
        algorithm=MARKUP,
        quantity="slope",
        predicted=-1,
        measured=measured,
        verdict="fails",
        expected="tight",
        note=MARKUP,
    )
    evidence = Evidence([check], Figure((1, 1)), DataFrame({MARKUP: [MARKUP]}), MARKUP)
    return Chapter(Heading(MARKUP, MARKUP, MARKUP, "1/n"), evidence, MARKUP)


def test_users_text_stays_text_in_the_page(browser, tmp_path):
    one = chapter()
    about = {
        "key": {},
        "caveat": "",
        "sources": [],
        "instances": {},
        "listings": {},
        "versions": {},
        "command": MARKUP,
    }
    page = report([one], {MARKUP: file_of(one.evidence.figure, "png")}, None, about)
    (tmp_path / "page.html").write_text(page, "utf-8")
    ask = show(browser, tmp_path / "page.html", 360)
    assert ask("document.getElementById('mine')") is None
    for text in (
        "querySelector('.claim .name').textContent",
        "querySelector('.formula').alt",
        "querySelector('code').textContent",
    ):
        assert ask(f"document.{text}") == MARKUP
    assert "where tight was expected" in ask("document.querySelector('.finding').textContent")


def test_users_text_stays_text_in_markdown_and_latex():
    table = exports.scoreboard_table([chapter()], "")
    assert r'\<b id="mine"\>a\_b \& \$5\</b\> \| \\input{x} 100% "\#1" 名' in exports.markdown(
        table
    )
    escaped = r"a\_b \& \$5\ensuremath{<}/b\ensuremath{>} $|$ {\textbackslash}input\{x\} 100\% "
    assert escaped in exports.latex(table)
    assert "U+540D" in exports.latex(table)
