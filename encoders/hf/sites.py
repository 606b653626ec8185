"""The places in a running transformer at which states can be read or replaced."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from difflib import get_close_matches
from functools import partial
from typing import Any

from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from probekit.models.sites import ATTENTION, MLP, PARTS, Site, parse_site
from probekit.runtime.errors import InputError, unknown_name

# It is given a site's states (inputs, tokens, dim). What it returns, if anything, replaces them.
Hook = Callable[[Tensor], Tensor | None]

# For each family: the modules in a block whose outputs its attention and its MLP add to the
# stream, and the family's values of ``model_type``.
_FAMILIES = [
    ("attention.output.dense", "output.dense", "bert roberta xlm-roberta camembert electra dpr"),
    ("attention.out_lin", "ffn", "distilbert"),
    ("layer.0.SelfAttention", "layer.1.DenseReluDense", "t5 mt5 umt5"),
    ("attn", "mlp", "gpt2"),
    ("attention", "mlp", "gpt_neox"),
    ("self_attn", "mlp", "llama mistral mixtral qwen2 qwen3 qwen3_moe gemma olmo phi3 smollm3"),
    ("post_attention_layernorm", "post_feedforward_layernorm", "gemma2 gemma3_text olmo2 olmo3"),
]
PART_MODULES = {
    model_type: {ATTENTION: attention, MLP: mlp}
    for attention, mlp, model_types in _FAMILIES
    for model_type in model_types.split()
}

_PART = rf"(?:\.({'|'.join(PARTS)}))?"
_FROM_THE_TOP = re.compile(rf"-([1-9][0-9]{{0,5}}){_PART}")
_EVERY = re.compile(rf"every:([1-9][0-9]{{0,5}}){_PART}")


class Sites:
    """The sites of one model, whose layers are numbered from 0 to ``top``.

    A site's name is a layer (``3``), a part of the block that gives a layer (``3.mlp``), or the
    path of a module. ``blocks`` is empty if the model has no list of them.
    """

    def __init__(self, name: str, model: Any, top: int) -> None:
        self._name = name
        self._model = model
        self.top = top
        lists = (module for module in model.modules() if isinstance(module, nn.ModuleList))
        self.blocks: list[nn.Module] = list(next((each for each in lists if len(each) == top), []))

    def resolve(self, wanted: Sequence[str]) -> list[str]:
        """Spell out negative numbers and ``every:K``. Sites come as they run, and then paths."""
        sites: set[Site] = set()
        paths: list[str] = []
        for name in wanted:
            if numbered := self._numbered(name):
                sites.update(numbered)
            elif name not in paths:
                self._module_at(name)
                paths.append(name)
        order = [*PARTS, None]
        in_order = sorted(sites, key=lambda site: (site.layer, order.index(site.part)))
        return [*map(str, in_order), *paths]

    @contextmanager
    def hooked(self, hooks: Mapping[str, Hook]) -> Iterator[None]:
        """Within this, the running model calls each hook at the site of that name."""
        with ExitStack() as stack:
            for name, hook in hooks.items():
                stack.enter_context(self._attach(name, hook))
            yield

    def _attach(self, name: str, hook: Hook) -> RemovableHandle:
        """A layer is what the next block is given. The top one has passed any final norm."""
        site = parse_site(name)
        if site is None:
            module = self._module_at(name)
        elif site.part is not None:
            module = self.blocks[site.layer - 1].get_submodule(self._part_modules()[site.part])
        elif site.layer == self.top:
            module = self._model
        else:
            block = self.blocks[site.layer]
            return block.register_forward_pre_hook(partial(_on_input, hook), with_kwargs=True)
        return module.register_forward_hook(partial(_on_output, hook))

    def _numbered(self, name: str) -> list[Site]:
        """Return the sites that a name stands for, or none if it is not numbered."""
        if match := _EVERY.fullmatch(name):
            step = int(match[1])
            part = match[2]
            if step > self.top:
                raise InputError(
                    f"{self._name} has only {self.top} blocks, which is too few for {name}. "
                    "Take a smaller step."
                )
            first = step if part else 0
            sites = [Site(layer, part) for layer in range(first, self.top + 1, step)]
        elif match := _FROM_THE_TOP.fullmatch(name):
            sites = [Site(self.top + 1 - int(match[1]), match[2])]
        elif site := parse_site(name):
            sites = [site]
        else:
            return []
        for site in sites:
            self._check(name, site)
        return sites

    def _check(self, name: str, site: Site) -> None:
        if not 0 <= site.layer <= self.top:
            layers = ["word", *map(str, range(self.top + 1))]
            raise unknown_name("layer", name, layers, place=self._name)
        if site.part is not None:
            self._part_modules()
            if site.layer == 0:
                raise InputError(
                    f"{self._name} has no {name}, as no block gives layer 0. "
                    f"Choose from 1.{site.part} to {self.top}.{site.part}."
                )

    def _part_modules(self) -> dict[str, str]:
        model_type = self._model.config.model_type
        if model_type not in PART_MODULES or not self.blocks:
            raise InputError(
                f"{self._name}: probekit does not know which modules of a {model_type} model are "
                f"its attention and its MLP. Name one by its path{self._example()}."
            )
        return PART_MODULES[model_type]

    def _module_at(self, path: str) -> nn.Module:
        """A path may also start above the model that runs, as in ``model.layers.0``."""
        modules: dict[str, nn.Module] = dict(self._model.named_modules(remove_duplicate=False))
        del modules[""]
        without_head = path.removeprefix(f"{self._model.base_model_prefix}.")
        for candidate in path, without_head, without_head.removeprefix("encoder."):
            if candidate in modules:
                return modules[candidate]
        nearest = get_close_matches(path, ["word", *modules], n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise InputError(
            f"{self._name}: unknown layer {path!r}.{hint} Give a number from 0 to {self.top}, a "
            "negative one, N.attention, N.mlp, every:K, or the path of a module"
            f"{self._example()}."
        )

    def _example(self) -> str:
        """Name the first block's parts, as the way to write a path."""
        children = set(self.blocks[0].children()) if self.blocks else set()
        paths = [path for path, module in self._model.named_modules() if module in children]
        return f", such as {', '.join(paths)}" if paths else ""


@contextmanager
def returning(module: nn.Module, output: Callable[[], Any]) -> Iterator[None]:
    """Within this, a module computes nothing, and returns what ``output`` does."""
    own = vars(module).get("forward")  # which accelerate may have set
    vars(module)["forward"] = lambda *_, **__: output()
    try:
        yield
    finally:
        del vars(module)["forward"]
        if own is not None:
            vars(module)["forward"] = own


def _on_input(
    hook: Hook, _: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]] | None:
    replacement = hook(args[0] if args else kwargs["hidden_states"])
    if replacement is None:
        return None
    if args:
        return (replacement, *args[1:]), kwargs
    return args, {**kwargs, "hidden_states": replacement}


def _on_output(hook: Hook, _: nn.Module, args: tuple[Any, ...], output: Any) -> Any:
    """Of several outputs, the states are the first."""
    if isinstance(output, dict):
        first = next(iter(output))
        if (replacement := hook(output[first])) is not None:
            output[first] = replacement
        return output
    if isinstance(output, tuple):
        replacement = hook(output[0])
        return None if replacement is None else (replacement, *output[1:])
    return hook(output)
