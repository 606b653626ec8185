"""Loading a spaCy pipeline by name or from a folder."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from probekit.runtime.errors import InputError

if TYPE_CHECKING:
    from spacy.language import Language

DEFAULT_MODEL = "en_core_web_sm"


def load_spacy(name: str, *, exclude: Sequence[str]) -> "Language":
    import spacy  # takes seconds, and a treebank has no need of it

    try:
        return spacy.load(name, exclude=exclude)
    except (AttributeError, ImportError, OSError, TypeError, ValueError) as error:
        cause = "it is neither installed nor a folder" if "[E050]" in str(error) else str(error)
        remedy = f"Install it with `python -m spacy download {name}`, or give a model's folder."
        if os.sep in name:
            remedy = "Correct the path; a model folder keeps it under `spacy` in its config.json."
        raise InputError(f"Cannot load the spaCy model {name!r}: {cause}. {remedy}") from error


def model_name(nlp: "Language") -> str:
    return f"spaCy {nlp.meta['lang']}_{nlp.meta['name']} {nlp.meta['version']}"
