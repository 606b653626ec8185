import copy
import io
import json
import re

import pytest

from probekit import Results


def comparison(results, tag, baseline="word"):
    wanted = "oracle", baseline, tag
    found = results.data["comparisons"]
    return next(c for c in found if (c["features"], c["baseline"], c["tag"]) == wanted)


def table_row(results, tag):
    return next((line for line in str(results).splitlines() if line.startswith(f"{tag} ")), None)


@pytest.fixture
def edited(results):
    return Results(copy.deepcopy(results.data), [])


def test_a_tags_row_shows_its_own_numbers(results):
    scores = {p["features"]: p["per_tag"]["VERB"] for p in results.data["probes"]}
    recalls = [scores[f]["recall"] for f in ("word", "word+prev", "word+prev+next", "oracle")]
    expected = [scores["word"]["support"], *recalls, scores["word"]["f1"], scores["oracle"]["f1"]]
    expected += [comparison(results, "VERB")[key] for key in ("rer", "low", "high")]
    shown = [float(number) for number in re.findall(r"-?[\d.]+", table_row(results, "VERB"))]
    assert shown[:10] == pytest.approx(expected, abs=0.0051)


@pytest.mark.parametrize(
    ("errors", "cell"), [(19, r"\(-580\.0\) +\[-700, -4\]"), (20, r" -580\.0 +\[")]
)
def test_a_reduction_from_few_errors_is_marked(edited, errors, cell):
    comparison(edited, "VERB").update(rer=-580, low=-700, high=-4, baseline_errors=errors)
    assert re.search(cell, table_row(edited, "VERB"))


def test_rare_tags_are_hidden_and_counted(edited):
    edited.data["settings"]["min_support"] = 10**6
    assert table_row(edited, "VERB") is None
    assert "Tags hidden by --min-support 1000000: 10." in str(edited)
    assert len(edited.figure("pos").axes[0].get_yticks()) == 1


def test_the_snli_accuracy_stands_above_the_tables(edited):
    edited.data["encoder"]["nli_accuracy"] = 0.791
    assert "SNLI accuracy: 79.1%" in str(edited).splitlines()[0]


def test_the_figure_puts_each_reduction_beside_its_tag(edited):
    comparison(edited, "VERB", "word+prev").update(rer=37.5)
    comparison(edited, "NOUN", "word+prev").update(rer=-580)
    first, second, _ = edited.figure("pos").axes
    tags = [label.get_text().split()[0] for label in first.get_yticklabels()]
    points = {tuple(point) for line in second.lines for point in line.get_xydata()}
    assert {(37.5, tags.index("VERB")), (-100, tags.index("NOUN"))} <= points
    assert "\N{MINUS SIGN}580" in [text.get_text() for text in second.texts]


def test_a_tag_is_never_markup_maths_or_an_escape_code(results):
    tag = r"[bold]$\nope$"
    odd = Results(json.loads(json.dumps(results.data).replace('"VERB"', json.dumps(tag))), [])
    assert table_row(odd, tag)
    odd.figure("pos").savefig(io.BytesIO())  # parsing it as maths would raise
    odd.data["encoder"]["name"] = "\x1b[2J"
    assert "\x1b" not in str(odd)
