"""A classifier over sentence vectors, wherever those come from, and its score."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from probekit.encoders.engine.batch import Indices, Item
from probekit.models.config import NLIConfig, SkipThoughtsConfig
from probekit.models.folder import ModelFolder
from probekit.runtime.errors import InputError
from probekit.runtime.progress import progress_bar
from probekit.runtime.seeds import seeded
from probekit.text.readers.nli_labels import LABELS
from probekit.text.trees.given import InputTree
from probekit.training.nli.data import Pairs
from probekit.training.nli.parsing import ParsingScore
from probekit.training.syntax import SyntaxTargets

_SCORED_TOGETHER = 8192  # pairs


class Classifier(nn.Module):
    """Does the premise entail the hypothesis? The classifier of Segeblad (2017, section 3.2)."""

    def __init__(self, dim: int, hidden: int, dropout: float = 0, init: str = "torch") -> None:
        super().__init__()
        self.dim = dim
        self.input_norm = nn.BatchNorm1d(4 * dim)
        self.hidden = nn.Linear(4 * dim, hidden)
        self.hidden_norm = nn.BatchNorm1d(hidden)
        self.output = nn.Linear(hidden, len(LABELS))
        self.dropout = nn.Dropout(dropout)
        if init == "thesis":
            nn.init.kaiming_normal_(self.hidden.weight, nonlinearity="relu")
            nn.init.zeros_(self.hidden.bias)
            for parameter in self.output.parameters():
                nn.init.uniform_(parameter, -0.005, 0.005)

    def forward(self, p: Tensor, h: Tensor) -> Tensor:
        """Score each label, from the vectors of the premises and of the hypotheses."""
        features = torch.cat([p, h, p - h, p * h], dim=1)
        hidden = self.hidden(self.dropout(self.input_norm(features))).relu()
        scores: Tensor = self.output(self.dropout(self.hidden_norm(hidden)))
        return scores


def nli_config(folder: ModelFolder) -> NLIConfig:
    """Return a model folder's configuration, or refuse a folder that has no classifier."""
    config = folder.configuration
    if isinstance(config, SkipThoughtsConfig):
        raise InputError(
            f"{folder.path} has no classifier to score. Train one with `probekit train nli "
            f"--encoder {folder.path} --freeze`."
        )
    return config


def load_classifier(folder: ModelFolder) -> Classifier:
    """Return the trained classifier of a model folder."""
    config = nli_config(folder)
    with seeded(0):  # or building would move the caller's random state
        classifier = Classifier(config.sentence_dim, config.training.hidden)
    folder.load_weights("classifier", classifier)
    return classifier


@dataclass(frozen=True, kw_only=True)
class Prepared:
    """Pairs as a model reads them: with an item, or else a vector, for each distinct sentence."""

    pairs: Pairs
    unknown_word_rate: float
    trees: Sequence[InputTree]
    items: Sequence[Item] = ()
    vectors: Tensor = field(default_factory=lambda: torch.empty(0))
    syntax: SyntaxTargets | None = None  # if a network is to be taught those

    @property
    def tree_kinds(self) -> list[str]:
        return sorted({tree.kind for tree in self.trees})


@dataclass(frozen=True)
class Score:
    confusion: NDArray[np.int64]  # gold by predicted, in the classes of the pairs
    right: NDArray[np.bool_]  # for each pair
    parsing: ParsingScore

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())


class NLIModel(nn.Module):
    """A subclass says where the sentence vectors come from."""

    classifier: Classifier

    @property
    def device(self) -> torch.device:
        return self.classifier.output.weight.device

    def loss(self, data: Prepared, examples: Indices) -> Tensor:
        premises_then_hypotheses = data.pairs.sides[examples].T.ravel()
        vectors, own_loss = self._embed_to_train(data, premises_then_hypotheses)
        labels = torch.as_tensor(data.pairs.labels[examples], device=self.device)
        return cross_entropy(self.classifier(*vectors.chunk(2)), labels) + own_loss

    @torch.no_grad()
    def score(self, data: Prepared) -> Score | None:
        """Score every pair, or return None if an output is not finite."""
        self.eval()
        guesses = np.empty_like(data.pairs.labels)
        parsing = ParsingScore()
        order = np.argsort(data.pairs.sides[:, 0], kind="stable")  # a premise's pairs together
        with progress_bar("Scoring", unit="pairs", total=len(order)) as bar:
            for block in np.split(order, range(_SCORED_TOGETHER, len(order), _SCORED_TOGETHER)):
                sentences, sides, uses = np.unique(
                    data.pairs.sides[block], return_inverse=True, return_counts=True
                )
                vectors = self._embed_to_score(data, sentences, uses, parsing)
                premises, hypotheses = sides.reshape(-1, 2).T
                scores = self.classifier(vectors[premises], vectors[hypotheses]).cpu().numpy()
                if not np.isfinite(scores).all():
                    return None
                guesses[block] = data.pairs.as_classes(scores.argmax(1))
                bar.update(len(block))
        classes = len(data.pairs.classes)
        confusion = np.zeros((classes, classes), dtype=np.int64)
        np.add.at(confusion, (data.pairs.labels, guesses), 1)
        return Score(confusion, guesses == data.pairs.labels, parsing)

    def _embed_to_train(self, data: Prepared, sentences: Indices) -> tuple[Tensor, Tensor | float]:
        """Return the sentences' vectors, and any loss of the encoder's own."""
        raise NotImplementedError

    def _embed_to_score(
        self, data: Prepared, sentences: Indices, uses: Indices, parsing: ParsingScore
    ) -> Tensor:
        """Return the vectors. If the network parses the sentences, add its trees to ``parsing``."""
        raise NotImplementedError
