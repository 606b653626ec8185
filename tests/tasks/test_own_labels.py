import pytest

import probekit
from probekit import InputError
from probekit.plugins import load_task
from support import PlantedEncoder


@pytest.fixture
def states(tmp_path):
    (tmp_path / "a.conllu").write_text(
        "1\tdogs\tdog\tNOUN\t_\tCase=Nom|Number=Plur\t2\tnsubj\t_\tNE=x=y|SpaceAfter=No\n"
        "2\tran\trun\tVERB\t_\tNumber[psor]=Sing\t0\troot\t_\t_\n\n"
        "1\tit\tit\tPRON\t_\tNumber=Sing\t0\troot\t_\tNE=O\n\n"
    )
    return probekit.extract(PlantedEncoder(), tmp_path / "a.conllu", tmp_path / "a.h5")


def labels(spec, states):
    examples = load_task(spec).examples(states)
    return dict(zip(examples.rows.tolist(), examples.labels, strict=True))


def test_labels_come_from_a_key_or_a_whole_column(states):
    assert labels("feats:Number", states) == {0: "Plur", 2: "Sing"}
    assert labels("misc:NE", states) == {0: "x=y", 2: "O"}
    assert labels("column:LEMMA", states) == {0: "dog", 1: "run", 2: "it"}
    with pytest.raises(InputError, match="Did you mean 'Number'"):
        labels("feats:number", states)


@pytest.mark.parametrize("text", ["a _\nb\n", "a\n_\n\nb\n\n"], ids=["lines", "blocks"])
def test_a_parallel_file_serves_the_states_that_it_fits(states, tmp_path, text):
    (mine := tmp_path / "mine").write_text(text)
    (other := tmp_path / "other").write_text("a b c\nd\n")
    assert labels(f"labels:{other}+{mine}", states) == {0: "a", 2: "b"}
    with pytest.raises(InputError, match="other:1 has 3 labels, but sentence 1 has 2 words"):
        labels(f"labels:{other}", states)
    other.write_text("x y\nz\n")
    with pytest.raises(InputError, match="Several label files fit"):
        labels(f"labels:{other}+{mine}", states)
