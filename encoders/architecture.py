"""The trainable encoders by name, and the settings that each one takes."""

from typing import Any, NamedTuple, Self

from probekit.encoders.bow import BagOfWords
from probekit.encoders.depspinn import DepSPINN, FullDepSPINN
from probekit.encoders.lstm import LSTM, BiLSTMMax
from probekit.encoders.network import Network
from probekit.encoders.spinn import SPINN, FullSPINN, TrackedSPINN
from probekit.models.config import ArchitectureRecord
from probekit.runtime.errors import InputError, argument, check_choice

TREE_SOURCES = ("spacy", "file")


class Trainable(NamedTuple):
    """A network, and the default of each option that it takes."""

    network: type[Network]
    defaults: dict[str, Any]


NETWORKS = {
    "bow": Trainable(BagOfWords, {"dim": 100}),
    "lstm": Trainable(LSTM, {"dim": 100}),
    "bilstm-max": Trainable(BiLSTMMax, {"dim": 100}),
    "spinn": Trainable(SPINN, {"dim": 100}),
    "spinn-pi": Trainable(TrackedSPINN, {"dim": 100, "tracker_dim": 61}),
    "spinn-full": Trainable(FullSPINN, {"dim": 100, "tracker_dim": 79}),
    "depspinn": Trainable(
        DepSPINN, {"dim": 100, "child_matrices": 1, "lexical": False, "relations": False}
    ),
    "depspinn-full": Trainable(FullDepSPINN, {"dim": 100, "tracker_dim": 79}),
}


class Architecture(ArchitectureRecord):
    """One of the ``NETWORKS`` with all its sizes, which can be built as well as stored."""

    @classmethod
    def choose(cls, name: str, spacy: str, trees: str | None = None, **sizes: Any) -> Self:
        """Fill in the defaults, and refuse an option that would have no effect."""
        check_choice("encoder", name, NETWORKS)
        network, defaults = NETWORKS[name]
        for option, value in sizes.items():
            spelt = argument(option)
            if option == "relations" and value and network is FullDepSPINN:
                raise InputError(
                    f"{name} is given no parse, and so no labels of arcs. Leave out {spelt}, or "
                    "train depspinn."
                )
            if option not in defaults:
                raise InputError(f"The encoder {name} has no option {spelt}. Leave it out.")
            if option == "child_matrices" and value not in (1, 2):
                raise InputError(f"{spelt} must be 1 or 2, not {value}.")
            if option.endswith("dim") and value < 1:
                raise InputError(f"{spelt} must be at least 1, not {value}.")
        if network.tree:
            trees = trees or "spacy"
            check_choice("source of trees", trees, TREE_SOURCES)
        elif trees:
            raise InputError(f"The encoder {name} reads no tree. Leave out {argument('trees')}.")
        if sizes.get("relations") and trees == "file":
            raise InputError(
                f"{argument('relations', True)} takes spaCy's labels, and so needs its trees too. "
                f"Leave out {argument('trees', 'file')}."
            )
        sizes = {**defaults, **sizes}
        if not sizes.get("relations"):  # as in version 0.1, whose unfinished runs then resume
            sizes.pop("relations", None)
        return cls(name=name, sizes=sizes, trees=trees, spacy=spacy)

    @property
    def network(self) -> type[Network]:
        return NETWORKS[self.name].network

    @property
    def reads_relations(self) -> bool:
        return "relations" in self.sizes

    @property
    def title(self) -> str:
        """The name with the form of DepSPINN, as the thesis writes it."""
        if self.network is not DepSPINN:
            return self.name
        lexical = "+lexical" if self.sizes["lexical"] else ""
        relations = "+relations" if self.reads_relations else ""
        return f"depspinn-{self.sizes['child_matrices']}TMa{lexical}{relations}"

    def build(self, word_dim: int) -> Network:
        """Return a new network, with torch's initial weights."""
        sizes = dict(self.sizes)
        if self.reads_relations:
            sizes["relations"] = len(self.relations)
        return self.network(word_dim, **sizes)
