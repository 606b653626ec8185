"""The page, in headless Chromium."""

import csv
import os
import shutil
from contextlib import contextmanager
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect, sync_playwright

import probekit
from probekit import Report
from probekit.study.demo.grammar import generate
from support import HOSTILE, SHORT_SCHEDULE, PlantedEncoder, quick_probe, write_conllu

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
WIDE, NARROW = 1300, 380


@pytest.fixture(scope="module")
def browser():
    found = map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])
    if not (path := os.environ.get("CHROMIUM") or next(filter(None, found), None)):
        pytest.skip("needs Chromium on the PATH, or named by CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@contextmanager
def opened(browser, file, width=WIDE, *, ready=True, **options):
    """Open a page, and check afterwards that it logged nothing and asked for no other file."""
    page = browser.new_page(viewport={"width": width, "height": 900}, offline=True, **options)
    requests, messages = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.on("pageerror", lambda error: messages.append(error.message))
    page.goto(file.as_uri())
    if ready:
        page.wait_for_selector("body[data-ready]")
    yield page
    assert messages == []
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [file.as_uri()]
    page.close()


@pytest.fixture(scope="module")
def mixed(folders, across, trained, tmp_path_factory):
    report = Report(*folders, *across.values(), trained)
    return report.save(tmp_path_factory.mktemp("page") / "report.html")


@pytest.fixture(scope="module")
def layers(study, tmp_path_factory):
    return Report(study).save(tmp_path_factory.mktemp("page") / "report.html")


def point_at_cell(page, layer, tag):
    """Move the mouse over a cell of the map, and return where it is."""
    page.locator("#map").scroll_into_view_if_needed()
    box = page.locator("#map .nsewdrag").bounding_box()
    columns, rows = (page.locator(f"#{name} option").count() for name in ("layer", "tag"))
    x = box["x"] + box["width"] * (layer + 0.5) / columns
    y = box["y"] + box["height"] * (tag + 0.5) / rows
    page.mouse.move(x, y, steps=3)
    return x, y


def save(page, what, kind):
    with page.expect_download() as waiting:
        page.get_by_label(f"Save {what} as {kind}", exact=True).first.click()
    return waiting.value


def errs_on(tag, row, features):
    guess = row[f"predicted:{features}"]
    return guess != row["gold"] and tag in (guess, row["gold"])


@pytest.mark.parametrize("width", [WIDE, NARROW])
def test_the_page_stands_alone_fits_and_shows_text_as_text(browser, mixed, width):
    with opened(browser, mixed, width) as page:
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].every(i => i.naturalWidth > 200 && i.alt)")
        assert page.locator("img").count() == page.locator("figure").count() >= 3
        assert HOSTILE in page.locator("tbody th").all_inner_texts()
        assert HOSTILE in " ".join(page.locator(".excerpts").all_inner_texts())
        for link in page.locator("nav a").all():
            heading = page.locator(f"{link.get_attribute('href')} h2")
            assert heading.inner_text() == link.inner_text()


def test_text_stays_text_in_the_views_and_in_what_they_save(browser, folders, tmp_path):
    with opened(browser, Report(*folders).save(tmp_path / "report.html")) as page:
        page.select_option("#encoder", label=HOSTILE)
        assert HOSTILE in page.locator("#map .ytick").all_text_contents()
        assert HOSTILE in page.locator("#sentence-list").inner_text()
        point_at_cell(page, 0, page.locator("#tag option").all_inner_texts().index(HOSTILE))
        expect(page.locator("#map .hovertext")).to_contain_text(HOSTILE)
        assert (
            HOSTILE in ElementTree.parse(save(page, "the map", "SVG").path()).getroot().itertext()
        )
        with save(page, "the map", "CSV").path().open() as file:
            assert f"'{HOSTILE}" in [row["tag"] for row in csv.DictReader(file)]


def test_every_task_encoder_and_baseline_can_be_chosen(browser, mixed):
    with opened(browser, mixed) as page:
        seen = set()
        for task in range(page.locator("#task option").count()):
            page.select_option("#task", index=task)
            for encoder in page.locator("#encoder option").all_inner_texts():
                page.select_option("#encoder", label=encoder)
                for baseline in page.locator("#baseline option").all_inner_texts():
                    page.select_option("#baseline", label=baseline)
                    title = page.locator("#map").get_attribute("aria-label")
                    assert title.startswith(f"{encoder}: ")
                    assert title.endswith(f" over {baseline}")
                    seen.add(title)
        assert len(seen) > 10


def test_a_cell_shows_its_counts_and_a_click_leads_to_its_words(browser, layers, study):
    rows = probekit.Results.load(study / "base").predictions
    own, word = (np.array([errs_on("NOUN", row, name) for row in rows]) for name in ("1", "word"))
    with opened(browser, layers) as page:
        page.select_option("#encoder", label="base")
        page.select_option("#baseline", label="word")
        tag = page.locator("#tag option").all_inner_texts().index("NOUN (noun)")
        place = point_at_cell(page, 0, tag)
        label = page.locator("#map .hovertext")
        expect(label).to_contain_text(f"{own.sum()} errors, where the baseline makes {word.sum()}")
        expect(label).to_contain_text(f"{sum(row['gold'] == 'NOUN' for row in rows)} test words")
        expect(label).to_contain_text("[")

        page.mouse.click(*place)
        expect(page.locator("#sentences")).to_be_focused()
        while page.locator("#more-sentences").is_enabled():
            page.click("#more-sentences")
        for verdict, where in ("won", word & ~own), ("lost", own & ~word):
            marked = page.locator(f"#sentence-list mark.{verdict} > bdi").all_inner_texts()
            assert marked == [
                row["form"] for row, is_one in zip(rows, where, strict=True) if is_one
            ]
            assert marked


def test_the_keyboard_alone_leads_from_the_map_to_the_sentences(browser, layers):
    with opened(browser, layers) as page:
        page.focus("#task")
        for _ in range(12):
            if page.evaluate("document.activeElement.id") != "map":
                page.keyboard.press("Tab")
        for key in "ArrowRight", "ArrowDown", "ArrowDown":
            page.keyboard.press(key)
        second_tag = page.locator("#tag option").all_inner_texts()[2]
        expect(page.locator("#cell")).to_contain_text(f"Chosen: {second_tag}, layer 2;")
        page.keyboard.press("Enter")
        expect(page.locator("#sentences")).to_be_focused()


def test_layer_curves_have_bands_and_the_word_line_on_an_axis_that_fits(browser, layers):
    with opened(browser, layers) as page:
        page.select_option("#encoder", label="base")
        legend = page.locator("#curves .legendtext").all_text_contents()
        assert {"base", "its untrained twin", "word"} <= set(legend)
        traces = page.evaluate("document.getElementById('curves').data")
        assert sum(trace.get("fill") == "toself" for trace in traces) == 2
        values = [y for trace in traces for y in trace["y"]]
        low, high = page.evaluate("document.getElementById('curves').layout.yaxis.range")
        assert max(values) - min(values) > 0.8 * (high - low)


def test_tables_and_figures_are_saved_as_they_are_exported(browser, layers, study, tmp_path):
    exported = {path.name: path for path in Report(study).export(tmp_path)}
    with opened(browser, layers) as page:
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        names = page.locator("table").evaluate_all("all => all.map(table => table.dataset.name)")
        for name, kind in (names[0], "LaTeX"), (names[2], "CSV"), (names[-1], "Markdown"):
            saved = save(page, f"the table {name}", kind)
            assert saved.path().read_bytes() == exported[saved.suggested_filename].read_bytes()

        assert "layer by layer" in ElementTree.tostring(
            ElementTree.parse(save(page, "the layer curves", "SVG").path()).getroot(), "unicode"
        )
        with save(page, "the map", "PNG").path().open("rb") as file:
            assert imread(file, format="png").std() > 0.01


def test_a_tree_has_the_gold_arcs_above_and_the_probes_below(browser, tmp_path):
    corpus = write_conllu(tmp_path / "corpus.conllu", generate(80, seed=1))
    states = probekit.extract(PlantedEncoder(), corpus, tmp_path / "states.h5")
    results = quick_probe(states, tasks=["distance"], features=["oracle"], schedule=SHORT_SCHEDULE)
    with opened(browser, Report(results).save(tmp_path / "report.html")) as page:
        tree = page.locator("svg.tree").first
        line = tree.locator("text[style*='15px']").first.bounding_box()["y"]
        gold, found, wrong = (tree.locator(f".{kind}").all() for kind in ("gold", "found", "wrong"))
        assert len(gold) == len(found) + len(wrong) > 0
        assert all(arc.bounding_box()["y"] < line for arc in gold)
        assert all(arc.bounding_box()["y"] > line for arc in found + wrong)
        assert ElementTree.parse(save(page, "this tree", "SVG").path()).getroot().get("width")


def test_without_scripts_the_findings_and_the_tables_are_there(browser, layers):
    with opened(browser, layers, ready=False, java_script_enabled=False) as page:
        expect(page.locator("#findings")).to_contain_text("What can be read.")
        expect(page.locator("#views")).to_be_hidden()
        for summary in page.locator("#details > details:not([open]) > summary").element_handles():
            summary.click()
        assert sum(table.is_visible() for table in page.locator("table").all()) >= 5


def test_a_notebook_shows_the_same_views(browser, study, tmp_path):
    file = tmp_path / "notebook.html"
    file.write_text(f"<meta charset=utf-8>{Report(study)._repr_html_()}", encoding="utf-8")
    with opened(browser, file, ready=False) as page:
        frame = page.frame_locator("iframe")
        frame.locator("body[data-ready]").wait_for()
        frame.locator("#encoder").select_option(label="tuned")
        expect(frame.locator("#curves .legend")).to_contain_text("tuned")
        expect(page.locator("body")).to_contain_text("What can be read.")
