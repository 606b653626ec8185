"""``convert_skipthoughts``: from released files, or a model folder, to a model folder."""

from typing import Any

from probekit.encoders.skipthoughts.expansion import Expansion
from probekit.encoders.skipthoughts.folder import read_model, write_model
from probekit.encoders.skipthoughts.released import read_released
from probekit.models.config import SkipThoughtsConfig
from probekit.models.folder import ModelFolder, check_model_folder, is_model_folder
from probekit.models.spec import SKIPTHOUGHTS, EncoderSpec, VectorsSpec
from probekit.models.word_vectors import load_vectors
from probekit.runtime.errors import InputError
from probekit.runtime.outputs import owns_output
from probekit.runtime.paths import PathLike, as_path
from probekit.training.skipthoughts.metrics import summarise


@owns_output
def convert_skipthoughts(
    source: PathLike, output: PathLike, *, vectors: PathLike | None = None, force: bool = False
) -> dict[str, Any]:
    """Write a model folder that loads in seconds, and return the content of its metrics.json.

    ``source`` holds the files released by Kiros et al., or is a model folder of skip-thoughts.
    With ``vectors``, the vocabulary is expanded to their words.
    """
    spec = EncoderSpec.parse(str(source), kinds=[SKIPTHOUGHTS])  # the prefix may be left out
    origin = as_path(source if spec.bare else spec.source)
    folder = as_path(output)
    if origin.resolve() == folder.resolve():
        raise InputError(f"{folder} is both the source and the output. Choose another output.")
    read = [file for file in origin.glob("*") if file.is_file()]
    if vectors:
        read.append(VectorsSpec.parse(vectors).path)
    check_model_folder(folder, force=force, inputs=read)
    given = None if vectors is None else load_vectors(str(vectors))
    if is_model_folder(origin):
        earlier = ModelFolder(origin)
        model = read_model(earlier)  # which refuses a folder of another kind
        assert isinstance(earlier.configuration, SkipThoughtsConfig)
        training = earlier.configuration.training
        metrics = earlier.metrics
    else:
        model = read_released(origin, None)
        training = None
        metrics = {"expansion": None}
    if given and metrics["expansion"]:
        raise InputError(
            f"{origin} is expanded already, with {metrics['expansion']['vectors']}. "
            "Start from a model that has only its trained words."
        )
    if given:
        expansion = Expansion(
            str(vectors), given, dict(model.vocabulary), lowercase=model.lowercase
        )
        model, metrics["expansion"] = expansion.apply(model)
    metrics |= summarise(model)
    write_model(folder, model, training=training, metrics=metrics, figures={})
    return metrics
