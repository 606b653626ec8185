"""The trainable encoders by name, and the settings that each one takes."""

from dataclasses import asdict, dataclass
from typing import Any

from probekit.encoders.bow import BagOfWords
from probekit.encoders.depspinn import DepSPINN
from probekit.encoders.lstm import LSTM, BiLSTMMax
from probekit.encoders.network import Network
from probekit.encoders.spinn import SPINN, FullSPINN, TrackedSPINN
from probekit.runtime.errors import InputError, check_choice, flag

NETWORKS: dict[str, tuple[type[Network], dict[str, Any]]] = {
    "bow": (BagOfWords, {"dim": 100}),
    "lstm": (LSTM, {"dim": 100}),
    "bilstm-max": (BiLSTMMax, {"dim": 100}),
    "spinn": (SPINN, {"dim": 100}),
    "spinn-pi": (TrackedSPINN, {"dim": 100, "tracker_dim": 61}),
    "spinn-full": (FullSPINN, {"dim": 100, "tracker_dim": 79}),
    "depspinn": (DepSPINN, {"dim": 100, "child_matrices": 1, "lexical": False}),
}


@dataclass(frozen=True)
class Architecture:
    name: str
    sizes: dict[str, Any]  # the network's arguments, but for the word vectors' dimension
    trees: str | None  # "spacy" or "file", for a tree encoder
    spacy: str  # tokenises raw text and, with the trees "spacy", parses

    @classmethod
    def choose(
        cls, name: str, spacy: str, trees: str | None = None, **sizes: Any
    ) -> "Architecture":
        """Fill in the defaults, and refuse an option that would have no effect."""
        check_choice("encoder", name, NETWORKS)
        network, defaults = NETWORKS[name]
        for option, value in sizes.items():
            if option not in defaults:
                raise InputError(f"The encoder {name} has no option {flag(option)}. Leave it out.")
            if option == "child_matrices" and value not in (1, 2):
                raise InputError(f"{flag(option)} must be 1 or 2, not {value}.")
            if option.endswith("dim") and value < 1:
                raise InputError(f"{flag(option)} must be at least 1, not {value}.")
        if network.tree:
            check_choice("source of trees", trees := trees or "spacy", ["spacy", "file"])
        elif trees:
            raise InputError(f"The encoder {name} reads no tree. Leave out --trees.")
        return cls(name, {**defaults, **sizes}, trees, spacy)

    @property
    def network(self) -> type[Network]:
        return NETWORKS[self.name][0]

    @property
    def title(self) -> str:
        """The name with the form of DepSPINN, as the thesis writes it."""
        if self.network is not DepSPINN:
            return self.name
        return f"depspinn-{self.sizes['child_matrices']}TMa{'+lexical' * self.sizes['lexical']}"

    def build(self, word_dim: int) -> Network:
        return self.network(word_dim, **self.sizes)

    def as_json(self) -> dict[str, Any]:
        return asdict(self)
