import pytest

from probekit.text.parse_cache import Cache
from probekit.text.parser import Parser
from probekit.text.readers.plain import RawText
from probekit.text.trees.dependencies import check_tree


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PROBEKIT_CACHE", str(tmp_path))


def ask(model, questions, asked):
    def answer(new):
        asked.extend(new)
        return [question.upper() for question in new]

    return Cache(model).answers("upper", questions, answer, lambda _: None)


def test_each_question_is_asked_once_for_each_model():
    asked = []
    assert ask("m1", ["a", "b", "a"], asked) == ["A", "B", "A"]
    assert ask("m1", ["c", "b"], asked) == ["C", "B"]
    assert ask("m2", ["a"], asked) == ["A"]
    assert asked == ["a", "b", "c", "a"]


def test_a_damaged_cache_costs_only_time(tmp_path, caplog):
    ask("m", ["a"], [])
    (tmp_path / "parses/m.sqlite").write_text("not a database" * 99)
    assert ask("m", ["a"], []) == ["A"]
    assert "the cache cannot be used" in caplog.text


def test_a_second_parser_reads_the_firsts_trees(monkeypatch):
    parser = Parser("en_core_web_sm")
    sentences = parser.tokenise([RawText("It rains. We don't go.", "a:1"), RawText("Hi", "a:2")])
    assert sentences[0].words == ("It", "rains", ".", "We", "do", "n't", "go", ".")
    trees = parser.parse(sentences)
    assert trees == [check_tree(heads, "") for heads in trees]
    monkeypatch.setattr(Parser, "_parse", None)
    assert Parser("en_core_web_sm").parse(sentences) == trees
