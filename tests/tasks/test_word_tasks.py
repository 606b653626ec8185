import pytest

from probekit import InputError
from probekit.plugins import load_task
from probekit.text.readers.conllu import read_conllu


@pytest.mark.parametrize(
    ("task", "column"), [("pos", "pos"), ("tag", "tag"), ("dep:subtypes", "dep")]
)
def test_each_word_is_an_example(planted, treebank, task, column):
    examples = load_task(task).examples(planted)
    assert examples.labels == [v for s in read_conllu(treebank) for v in getattr(s, column)]
    assert examples.rows.tolist() == list(range(planted.offsets[-1]))


def test_subtypes_are_cut_unless_asked_for(planted):
    cut, whole = (load_task(name).examples(planted).labels for name in ("dep", "dep:subtypes"))
    assert {(a, b) for a, b in zip(cut, whole, strict=True) if a != b} == {("nmod", "nmod:poss")}


@pytest.mark.parametrize(
    ("name", "message"),
    [("deps", "Did you mean 'dep'"), ("dep:all", "dep:subtypes"), ("pos:fine", "Write just pos")],
)
def test_an_unknown_task_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        load_task(name)
