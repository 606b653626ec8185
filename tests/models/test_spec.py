from pathlib import Path

import pytest

from probekit import InputError
from probekit.models.spec import EncoderSpec, VectorsSpec, parse_encoder
from support import PlantedEncoder


@pytest.mark.parametrize(
    ("written", "kind", "source"),
    [
        ("hf:org/name", "hf", "org/name"),
        ("vectors:spacy:en_core_web_md", "vectors", "spacy:en_core_web_md"),
        ("hf:", "hf", ""),
        ("hf", "hf", ""),
        ("models/lstm", None, "models/lstm"),
        ("C:models", None, "C:models"),
    ],
)
def test_a_spec_is_spelt_as_it_was_written(written, kind, source):
    spec = EncoderSpec.parse(written)
    assert (spec.kind, spec.source, str(spec)) == (kind, source, written)


@pytest.mark.parametrize(
    ("written", "source", "revision"),
    [
        ("hf:org/name@step1000", "org/name", "step1000"),
        ("hf:name@refs/pr/1", "name", "refs/pr/1"),
        ("hf:run@2", "run@2", None),
        ("hf:./missing@2", "./missing@2", None),
        ("vectors:a@b", "a@b", None),
    ],
)
def test_a_revision_follows_a_name_on_the_hub(written, source, revision, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("run@2").mkdir()
    spec = EncoderSpec.parse(written)
    assert (spec.source, spec.revision, str(spec)) == (source, revision, written)
    assert (spec.path is None) == (revision is not None)


def test_a_folder_wins_over_a_bare_kind_and_loses_to_one_with_a_colon(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hf").mkdir()
    assert EncoderSpec.parse("hf").kind is None
    assert EncoderSpec.parse("hf:hf").kind == "hf"
    assert EncoderSpec.parse(Path("hf:hf")).kind is None


def test_only_a_source_that_exists_is_made_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("here").mkdir()
    assert str(EncoderSpec.parse("hf:here").absolute()) == f"hf:{tmp_path.resolve() / 'here'}"
    assert str(EncoderSpec.parse("hf:gpt2").absolute()) == "hf:gpt2"


@pytest.mark.parametrize(("written", "from_spacy"), [("spacy:model", True), ("model", False)])
def test_word_vectors_name_a_path_with_or_without_spacy(written, from_spacy):
    spec = VectorsSpec.parse(written)
    assert (spec.from_spacy, str(spec)) == (from_spacy, written)
    assert spec.path == EncoderSpec.parse(f"vectors:{written}").path == Path("model")


def test_an_object_takes_no_options():
    with pytest.raises(InputError, match="pooling: options apply only to an encoder given by name"):
        parse_encoder(PlantedEncoder(), {"pooling": "last"})
