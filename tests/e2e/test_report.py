"""`sepset run --report`, as headless Chromium shows it."""

import shutil

import pytest
from awkward import NAMES, STATES, write_awkward
from playwright.sync_api import sync_playwright
from programs import EXAMPLES, VENDORS, flags, line, observed, probabilities, sepset

CIRCUIT = EXAMPLES / "circuit" / "system.yaml"
FINDINGS = [finding for vendor in VENDORS for finding in observed(vendor)]
# By card: its variable, and for each state the share of its cell that each bar covers on screen.
MEASURE_BARS = """cards => cards.map(card => {
  card.scrollIntoView();
  const width = element => element.getBoundingClientRect().width;
  const cell = row => row.querySelector(".bars");
  const bars = row => [...cell(row).children].map(bar => width(bar) / (width(cell(row)) - 2));
  return [card.querySelector("h3").textContent,
          [...card.querySelectorAll("tr")].map(row => [row.cells[0].textContent, ...bars(row)])];
})"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium") or "chromium")


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report of a run. The page must load nothing else, and raise no error."""
    report = tmp_path / "report.html"
    page = browser.new_page()
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))

    def show(*words, **options):
        sepset("run", *words, "--in-process", "--report", report, **options)
        page.goto(report.as_uri())
        return page

    yield show
    page.close()
    assert (set(requests), errors) == ({report.as_uri()}, [])


def marginals(*words):
    answer = line(sepset("run", CIRCUIT, "--in-process", "--json", *words))
    return {key[1:]: probability for key, probability in probabilities(answer).items()}


def test_bars_show_the_answers_with_the_largest_changes_first(show):
    page = show(CIRCUIT, *flags("--observe", FINDINGS), "--rank", "faulty", "--top", 3)
    assert set(VENDORS) < set(page.locator("#topology svg text").all_text_contents())
    assert [x.replace(" ", "") for x in page.locator("#evidence li").all_inner_texts()] == FINDINGS
    assert page.locator("#ranking tr").count() == 3

    prior, posterior = marginals(), marginals(*flags("--observe", FINDINGS))
    cards = page.locator("article").evaluate_all(MEASURE_BARS)
    seen = {finding.split("=")[0] for finding in FINDINGS}
    assert sorted(name for name, _ in cards) == sorted({name for name, _ in prior} - seen)
    changes = []
    for name, states in cards:
        for state, *bars in states:
            assert bars == pytest.approx([prior[name, state], posterior[name, state]], abs=0.01)
        changes.append(sum(abs(prior[name, s] - posterior[name, s]) for s, *_ in states))
    assert changes == pytest.approx(sorted(changes, reverse=True), abs=1e-6)


def test_the_filter_narrows_the_cards_and_a_phone_needs_no_side_scrolling(show):
    page = show(CIRCUIT)
    page.fill("input", "Carry")
    assert page.locator("article:visible h3").all_text_contents() == ["carry_gate", "carry"]
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_names_stay_text(show, tmp_path):
    sepset("split", write_awkward(tmp_path), "--agents", 6, "--out", tmp_path / "<img>")
    page = show(
        tmp_path / "<img>" / "system.yaml",
        *["--observe", f"{NAMES[2]}={STATES[1]}", "--likelihood", f"{NAMES[1]}=1,2"],
        *["--rank", STATES[1], "--next-test", NAMES[3]],
    )
    assert page.locator("h1").inner_text() == "<img>/system.yaml"
    assert page.title().startswith("<img>/system.yaml")
    assert set(page.locator("h3").all_text_contents()) == set(NAMES) - {NAMES[2]}
    assert set(page.locator("#ranking th").all_text_contents()) == set(NAMES)
    assert page.locator("#evidence li").first.inner_text() == f"{NAMES[2]} = {STATES[1]}"
    assert set(NAMES[1:-1]) < set(page.locator("svg text").all_text_contents())
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)


def test_without_graphviz_the_links_are_a_table(show, tmp_path):
    page = show(CIRCUIT, env={"PATH": str(tmp_path)})
    assert page.locator("svg").count() == 0
    assert page.locator("#topology tr:visible").count() == 4


def test_the_explanation_is_shown_if_asked_for(show):
    evidence = flags("--observe", FINDINGS)
    assert show(CIRCUIT, *evidence).locator("#explanation").count() == 0
    shown = show(CIRCUIT, *evidence, "--mpe").locator("#explanation li").all_inner_texts()
    answer = line(sepset("run", CIRCUIT, "--in-process", "--json", "--mpe", *evidence))
    states = {name: s for part in answer["agents"].values() for name, s in part["mpe"].items()}
    unobserved = {f"{name} = {s}" for name, s in states.items() if f"{name}={s}" not in FINDINGS}
    assert sorted(shown) == sorted(unobserved)
