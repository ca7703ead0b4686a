"""The report in headless Chromium, which must be on PATH."""

import json
import re
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from fim_spark import GRBPSO, Apriori
from fim_spark.engine import tables
from tests.brute_force import mixed_baskets

MARKUP = "</script><b>"
LINK = '<a href="x">&amp; %{x}</a>'
BASKETS = (
    [["1", "2"]] * 30
    + [["1"]] * 10
    + [[MARKUP, LINK]] * 20
    + [[MARKUP]] * 2
    + [["gin", "tonic"]] * 9
    + [["gin"]] * 9
)
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def model(frame_of):
    model = Apriori(minCount=5, minConfidence=0.3).fit(frame_of(BASKETS))
    named = replace(model._result.catalogue, labels={"1": "Crème fraîche", "2": "Salmon"})
    model._result = replace(model._result, catalogue=named)
    return model


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a model's report, and fails the test on a script error or a request for anything else."""
    page, faults = browser.new_page(offline=True, viewport={"width": 1300, "height": 900}), []
    path = tmp_path / "report.html"
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def open_report(model, **settings):
        model.report(path, **settings)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert faults == []


def column(page, number):
    return page.locator(f"#rules td:nth-child({number})")


def test_search_sort_and_click(opened, model):
    page = opened(model)
    dots = page.locator("#scatter .point")
    expect(dots).to_have_count(6)

    page.get_by_role("button", name="Confidence").click()
    expect(column(page, 4)).to_have_text(["100%", "100%", "100%", "91%", "75%", "50%"])
    page.get_by_role("button", name="Confidence").click()
    expect(column(page, 2).first).to_have_text("gin")

    page.fill("#search", "CREME salmon")
    expect(column(page, 2)).to_have_text(["Crème fraîche", "Salmon"])
    page.fill("#search", "no such thing")
    expect(page.locator("#page")).to_have_text("No rule matches")

    page.locator("#top-items").get_by_role("button", name="gin").click()
    expect(column(page, 2)).to_have_text(["gin", "tonic"])
    expect(dots).to_have_count(2)
    expect(page.locator("#shortlist li")).to_have_text(re.compile("100% of baskets with tonic also have gin"))
    page.click("#clear")
    expect(dots).to_have_count(6)

    page.locator("#network .annotation-text-g", has_text="Salmon").click()
    expect(page.locator("#clear")).to_contain_text("Salmon")
    expect(column(page, 2)).to_have_count(2)


def test_names_stay_text(opened, model):
    page = opened(model.where(mustContain=[MARKUP]))
    expect(page.locator("header")).to_contain_text(f"include {MARKUP}")
    expect(column(page, 2)).to_have_text([LINK, MARKUP])
    page.locator("#rules").get_by_role("button", name=MARKUP).first.click()
    expect(page.locator("#clear")).to_contain_text(MARKUP)
    labels = page.locator("#network .annotation-text").all_text_contents()
    assert {label.replace(" ", "") for label in labels} >= {MARKUP, LINK.replace(" ", "")}
    page.locator("#scatter .point").first.hover(force=True)
    expect(page.locator("#scatter .hovertext")).to_contain_text(MARKUP)
    expect(page.locator("main b, nav b, a")).to_have_count(0)


def test_a_swarm_shows_its_progress_and_what_is_left_out(opened, frame_of):
    swarm = GRBPSO(minCount=5, minConfidence=0.3, seed=1).fit(frame_of(BASKETS))
    page = opened(swarm, top=2)
    expect(page.locator("#left-out")).to_contain_text("leaves out 4")
    expect(page.locator(".warning")).to_contain_text("Some rules may be missing")
    expect(page.locator("#progress .point")).to_have_count(len(swarm.run["iterations"]))


def test_no_rules(opened, model):
    expect(opened(model.where(minLift=50)).locator(".warning")).to_contain_text("--min-lift")


def test_the_same_rules_are_chosen_on_executors(frame_of, tmp_path, monkeypatch):
    model = Apriori(minCount=3, minConfidence=0.1).fit(frame_of(mixed_baskets(3), "int"))

    def shown(top):
        model.report(tmp_path / "page.html", top, overwrite=True)
        text = (tmp_path / "page.html").read_text(encoding="utf-8")
        return json.loads(re.search('type="application/json">(.*?)</script>', text)[1])["rules"]

    everything = shown(5000)
    assert len(everything) == model.associationRules.count() > 100
    monkeypatch.setattr(tables, "DRIVER_RULES", 0)
    monkeypatch.setattr(tables, "TASK_ROWS", 10)
    assert shown(25) == everything[:25]
