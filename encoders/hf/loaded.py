"""A model that the user has loaded already. It is left as it was, and its weights are shared."""

import copy
from typing import Any

import torch
from torch import nn

from probekit.encoders.hf.architectures import NoHeadError, check_head
from probekit.encoders.hf.embedding import LoadedSteps, load_embedding
from probekit.encoders.hf.language.model import LanguageTransformer
from probekit.encoders.hf.model import Transformer
from probekit.encoders.hf.options import TransformerOptions
from probekit.encoders.hf.pretrained import Pretrained, precision_of
from probekit.encoders.hf.repository import require
from probekit.encoders.hf.tokenizer import usable_tokenizer
from probekit.encoders.hf.weights import TwinPlan, body_of, place
from probekit.models.spec import HF, LoadedModel
from probekit.runtime.errors import InputError, argument
from probekit.runtime.seeds import seeded

_FORMS = "Give a pair (model, tokenizer) of transformers, or a SentenceTransformer alone."


def adopt(given: LoadedModel, *, device: torch.device, seed: int) -> Transformer:
    """Make an encoder of a model and its tokenizer, or of a ``SentenceTransformer``."""
    options = TransformerOptions.of(given.options)
    has_steps = _is_a(given.model, "SentenceTransformer")
    model, tokenizer = _parts(given.model) if has_steps else (given.model, given.tokenizer)
    whole = _without_peft(model).base_model
    name = _checked_name(model, tokenizer, options)
    is_fixed = _is_fixed_to_its_devices(whole)
    tokenizer = usable_tokenizer(name, copy.deepcopy(tokenizer))
    whole = _copy_sharing_weights(whole)
    body = TwinPlan.of(whole).build(seed) if options.untrained else body_of(whole)
    pretrained = Pretrained.of(name, body, tokenizer, origin={})
    if options.untrained or not (is_fixed or body.device.type == device.type):
        place(name, body, device)
    embedding = None
    if has_steps and options.sentence_vector == "model":
        with seeded(seed):
            embedding = load_embedding(LoadedSteps(name, given.model), untrained=options.untrained)
    return Transformer(pretrained, embedding, options)


def adopt_language(given: LoadedModel, *, device: torch.device, seed: int) -> LanguageTransformer:
    """Do as ``adopt`` does, but keep the model's head. Raise ``NoHeadError`` if it has none."""
    options = TransformerOptions.of(given.options)
    if _is_a(given.model, "SentenceTransformer"):
        raise NoHeadError
    whole = _without_peft(given.model)
    name = _checked_name(given.model, given.tokenizer, options)
    check_head(name, whole)
    is_fixed = _is_fixed_to_its_devices(whole)
    tokenizer = usable_tokenizer(name, copy.deepcopy(given.tokenizer))
    whole = _copy_sharing_weights(whole)
    if options.untrained:
        whole = TwinPlan.of(whole.base_model).build_with_head(type(whole), seed)
    pretrained = Pretrained.of_language_model(name, whole, tokenizer, origin={})
    if options.untrained or not (is_fixed or whole.device.type == device.type):
        place(name, whole, device)
    return LanguageTransformer(pretrained, None, options)


def _checked_name(model: Any, tokenizer: Any, options: TransformerOptions) -> str:
    """Name a model, or refuse one that cannot be used with this tokenizer and these options."""
    whole = _without_peft(model).base_model
    if not isinstance(tokenizer, require("transformers").PreTrainedTokenizerBase):
        raise InputError(f"The {type(model).__name__} comes without its tokenizer. {_FORMS}")
    name = f"{HF}:{whole.config.name_or_path or type(whole).__name__} (loaded)"
    if options.precision not in (None, precision_of(whole)):
        raise InputError(
            f"{name} is in {precision_of(whole)}. Load it with dtype={options.precision!r}, or "
            f"leave out {argument('precision')}."
        )
    if options.untrained and _is_fixed_to_its_devices(whole):
        raise InputError(
            f"{name} is quantised or spread over devices, so no twin can be made of it. "
            "Give the model by its name, as hf:NAME."
        )
    return name


def _is_a(model: object, class_name: str) -> bool:
    """Ask by name, as the class's package need not be installed."""
    return any(ancestor.__name__ == class_name for ancestor in type(model).__mro__)


def _parts(sentence_transformer: Any) -> tuple[Any, Any]:
    first = sentence_transformer[0]
    if not _is_a(first, "Transformer"):
        raise InputError(
            f"The SentenceTransformer starts with a {type(first).__name__}, which has no layers "
            "to probe. Give one that starts with a Transformer."
        )
    return first.auto_model, first.tokenizer


def _without_peft(model: Any) -> Any:
    if _is_a(model, "PeftModel"):
        config = model.active_peft_config
        if config.peft_type != "LORA":
            raise InputError(
                f"The model has a {config.peft_type.value} adapter, and only LoRA is read. "
                "If it can be merged, give the result of `merge_and_unload`."
            )
        model = model.get_base_model()
    if not isinstance(model, require("transformers").PreTrainedModel):
        raise InputError(f"The encoder cannot be a {type(model).__name__}. {_FORMS}")
    return model


def _is_fixed_to_its_devices(whole: nn.Module) -> bool:
    is_quantised = any(type(weight) is not nn.Parameter for weight in whole.parameters())
    return is_quantised or bool(_accelerate_hooks(whole))


def _accelerate_hooks(whole: nn.Module) -> list[object]:
    return [vars(module)["_hf_hook"] for module in whole.modules() if "_hf_hook" in vars(module)]


def _copy_sharing_weights(whole: Any) -> Any:
    """Copy the modules, whose mode, device and hooks can then change without the user's."""
    if whole.config.model_type == "rwkv":  # which rescales its weights in place as it starts
        return copy.deepcopy(whole)
    shared = [*whole.parameters(), *whole.buffers(), *_accelerate_hooks(whole)]
    stand_ins = {id(item): item for item in shared}
    for weight in whole.parameters():
        if type(weight) is nn.Parameter:
            stand_ins[id(weight)] = nn.Parameter(weight.detach(), requires_grad=False)
    return copy.deepcopy(whole, stand_ins)
