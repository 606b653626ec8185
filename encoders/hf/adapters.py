"""LoRA adapters, through peft."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from probekit.encoders.hf.repository import ADAPTER_CONFIG, Repository, first_line, require
from probekit.runtime.errors import InputError

_PEFT_PREFIX = "base_model.model."
_WHOLE_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin")
_MERGE = "Load it with peft, and save the result of `merge_and_unload` to a folder of its own."


def check_adapter(adapter: Repository) -> None:
    """Refuse an adapter that cannot be applied, before the model beneath it is loaded."""
    require("peft")
    kind = adapter.json(ADAPTER_CONFIG).get("peft_type")
    if kind != "LORA":
        raise InputError(f"{adapter.name} is a {kind} adapter, and only LoRA is read. {_MERGE}")
    if adapter.commit is None and any(map(adapter.has, _WHOLE_WEIGHTS)):
        raise InputError(
            f"{adapter.name} holds both an adapter and a whole model, which may have it merged "
            "in already. Move the files adapter_* to a folder of their own, and name either."
        )


def add_adapter(adapter: Repository, whole: Any, body: nn.Module) -> None:
    """Put an adapter into ``whole``, and make sure that all of it reaches the ``body``.

    It is not merged, as in half precision that would round much of it away.
    """
    peft = require("peft")
    try:
        saved = adapter.weights("adapter_model.safetensors", "adapter_model.bin")
        weights = {key.removeprefix(_PEFT_PREFIX): weight for key, weight in saved.items()}
        trained = _as_trained(whole, weights)
        config = peft.LoraConfig.from_peft_type(**adapter.json(ADAPTER_CONFIG))
        peft.inject_adapter_in_model(config, trained)
        outcome = peft.set_peft_model_state_dict(trained, weights)
    except Exception as error:  # peft, torch and safetensors each raise their own
        raise InputError(f"Cannot apply {adapter.name}: {first_line(error)}. {_MERGE}") from error

    path = next(name for name, module in trained.named_modules() if module is body)
    prefix = f"{path}." if path else ""
    unfilled = [key for key in outcome.missing_keys if "lora_" in key]
    astray = [
        key
        for key in [*outcome.unexpected_keys, *unfilled]
        if key.startswith(prefix) and "pooler" not in key
    ]
    if astray:
        raise InputError(
            f"{adapter.name} does not fit the model that it names: {len(astray)} weights have no "
            f"match, such as {astray[0]}. Correct base_model_name_or_path in {ADAPTER_CONFIG}."
        )


def _as_trained(whole: Any, weights: Mapping[str, Tensor]) -> nn.Module:
    """An adapter that was trained with a head, as most are, names its modules from there."""
    prefix = whole.base_model_prefix
    from_head = any(key.startswith(f"{prefix}.") for key in weights)
    if hasattr(whole, prefix) or not from_head:
        is_for_body = not from_head and whole.get_output_embeddings() is not None
        model: nn.Module = whole.base_model if is_for_body else whole
        return model
    with_head = nn.Module()
    with_head.add_module(prefix, whole)
    with_head.config = whole.config
    return with_head


def adapter_strengths(model: nn.Module) -> dict[str, Any]:
    """Return what, besides their weights, decides how much each LoRA layer adds."""
    return {
        name: [layer.scaling, layer.active_adapters, layer.disable_adapters]
        for name, layer in model.named_modules()
        if hasattr(layer, "lora_A")
    }
