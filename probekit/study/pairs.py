"""The section ``[nli]`` of a study file: the pairs, and how classifiers are trained on them."""

from probekit.encoders.architecture import TREE_SOURCES
from probekit.runtime.errors import InputError, check_choice
from probekit.study.inputs import InputFinder
from probekit.study.sections import (
    OtherPairsSection,
    PairsSection,
    Schema,
    TableValues,
    build,
    check_section,
    omit,
    schema_of,
    within,
)
from probekit.text.readers.nli_labels import parse_coding
from probekit.text.spacy_models import DEFAULT_MODEL
from probekit.training.nli.groups import Grouping
from probekit.training.nli.settings import NetworkSettings, NLISettings

# The keys of [nli] that reach every network, and no frozen encoder.
FOR_NETWORKS: Schema = {**schema_of(NetworkSettings), "dim": int}
# The key that gives the size of each split's random sample.
SAMPLE_SIZES = {"train": "pairs", "dev": "dev_pairs", "test": "test_pairs"}


def read_nli(section: object, finder: InputFinder) -> tuple[TableValues, dict[str, TableValues]]:
    """Return what all encoders share in training, and how to score each further test set.

    The first are arguments of ``train_nli``, with the ``SAMPLE_SIZES``.
    """
    schema = {**schema_of(PairsSection), **FOR_NETWORKS, **schema_of(NLISettings)}
    values = check_section(section, schema)
    pairs = build(PairsSection, values)
    build(NLISettings, values)
    network = build(NetworkSettings, values)
    if network.trees is not None:
        check_choice("source of trees", network.trees, TREE_SOURCES)
    if pairs.test_pairs and pairs.test is None:
        raise InputError("`test_pairs` is a sample of `test`. Name that file, or leave it out.")
    names = {"train": pairs.train, "dev": pairs.dev, "test": pairs.test}
    files = {split: finder.file(name) for split, name in names.items() if name is not None}
    other_tests = {}
    for name, given in pairs.other_tests.items():
        with within(f"other_tests.{name}"):
            other_tests[name] = _read_other_test(given, finder)
    return {**find_models(omit(values, ["other_tests"]), finder), **files}, other_tests


def find_models(values: TableValues, finder: InputFinder) -> TableValues:
    """Turn the names of the spaCy model and of the word vectors into inputs."""
    values = {"spacy": DEFAULT_MODEL, **values}  # even the default's version belongs in a cache key
    if isinstance(values["spacy"], str):
        values["spacy"] = finder.spacy(values["spacy"])
    if isinstance(values.get("vectors"), str):
        values["vectors"] = finder.vectors(values["vectors"])
    return values


def _read_other_test(given: object, finder: InputFinder) -> TableValues:
    """Return arguments of ``evaluate``, and ``pairs``. A file alone stands for its table."""
    table = {"file": given} if isinstance(given, str) else given
    values = check_section(table, schema_of(OtherPairsSection))
    section = build(OtherPairsSection, values)
    parse_coding(section.labels)  # which checks it
    Grouping(section.by)  # likewise
    return {**values, "file": finder.file(section.file)}
