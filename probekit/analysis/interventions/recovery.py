"""Whether a probe finds a feature, at the edited layer and in those that follow it.

The probes use only sentences that the edit was not fitted on. Half of those fit them, and the other
half scores them.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from sklearn.model_selection import GroupKFold

from probekit.analysis.interventions.editing import (
    NO_EDIT,
    EditableLayers,
    EditedEncoder,
    Intervention,
)
from probekit.analysis.interventions.feature import Feature
from probekit.analysis.splits import Split, set_aside
from probekit.models.encoder import Encoder, Matrix
from probekit.probes.fitter import Fitter
from probekit.probes.linear import Linear
from probekit.probes.matrix import FeatureMatrix
from probekit.probes.scaling import Scaling
from probekit.probes.settings import FOLDS
from probekit.results.interventions import RecoveryRecord
from probekit.runtime.defaults import BATCH_SIZE
from probekit.runtime.errors import InputError, argument
from probekit.runtime.progress import progress_bar
from probekit.states.encoding import encode_blocks
from probekit.text.sentence import Sentence


class HeldOutText:
    """The held-out sentences of a corpus, and their states with or without an edit."""

    def __init__(
        self, encoder: Encoder, layers: EditableLayers, corpus: Sequence[Sentence], split: Split
    ) -> None:
        self.layers = layers
        self.sentences = [corpus[number] for number in np.flatnonzero(split.chosen).tolist()]
        self.rows = np.flatnonzero(np.repeat(split.chosen, np.diff(split.states.offsets)))
        self._encoder = encoder
        self._intact: Mapping[str, Matrix] = {}

    def intact(self, layer: str) -> Matrix:
        """Return the unedited states of ``word``, or of a layer from the first edited one on."""
        if not self._intact:
            probed = (name for swept in self.layers.swept for name in self.layers.from_on(swept))
            self._intact = self.states(NO_EDIT, ["word", *dict.fromkeys(probed)])
        return self._intact[layer]

    def states(self, intervention: Intervention, layers: Sequence[str]) -> dict[str, Matrix]:
        """Return each layer's states (words, dim), with its parts side by side."""
        parts = {layer: self.layers.parts.get(layer, [layer]) for layer in layers}
        wanted = [part for own in parts.values() for part in own]
        encoder = EditedEncoder(self._encoder, intervention, wanted)
        with progress_bar("Encoding", unit="sentences", total=len(self.sentences)) as bar:
            blocks = list(encode_blocks(encoder, self.sentences, wanted, BATCH_SIZE, bar.update))
        return {
            layer: np.block([[block.encoding.layers[part] for part in own] for block in blocks])
            for layer, own in parts.items()
        }


class Recovery:
    """The probes of one feature. Making it checks that there are enough words for them."""

    def __init__(self, feature: Feature, text: HeldOutText, fitter: Fitter, seed: int) -> None:
        words = feature.held_out
        if len(np.unique(words.groups)) < 4 * FOLDS:
            raise InputError(
                f"Of the corpus's held-out fifth, only {len(np.unique(words.groups))} sentences "
                f"have a tag of {feature.name}, and its probes need {4 * FOLDS}. Give a larger "
                f"corpus, or more {argument('words')}."
            )
        scored = set_aside(words.groups, 0.5, seed)
        places = np.searchsorted(text.rows, words.rows)
        self._fitting_rows = places[~scored]
        self._scored_rows = places[scored]
        self._classes, self._numbers = np.unique(words.labels[~scored], return_inverse=True)
        self._gold = words.labels[scored]
        splitter = GroupKFold(FOLDS, shuffle=True, random_state=seed)
        self._folds = list(splitter.split(self._numbers, groups=words.groups[~scored]))
        self._flips = feature.edit == "flip"
        self._text = text
        self._fitter = fitter.with_grid(standardize=False)
        self._intact_probes: dict[str, Linear] = {}

    @property
    def scored_words(self) -> int:
        return len(self._gold)

    @property
    def majority(self) -> float:
        """The accuracy of always guessing the commonest tag."""
        return float(np.mean(self._gold == self._classes[np.bincount(self._numbers).argmax()]))

    def intact_accuracy(self, layer: str) -> float:
        return self._accuracy(self._intact_probe(layer), self._standardised(layer))

    def after(self, intervention: Intervention, edited_layer: str) -> list[RecoveryRecord]:
        """Probe each layer from the edited one on.

        After an erasure, a new probe is fitted. A new one would just learn a flip, so there the
        intact layer's probe reads the edited states.
        """
        layers = self._text.layers.from_on(edited_layer)
        records = []
        for layer, edited in self._text.states(intervention, layers).items():
            states = self._standardised(layer, edited)
            intact_probe = self._intact_probe(layer)
            probe = intact_probe if self._flips else self._fit(states)
            record = RecoveryRecord(
                layer=layer,
                intact=self.intact_accuracy(layer),
                edited=self._accuracy(probe, states),
                converged=intact_probe.converged and probe.converged,
            )
            records.append(record)
        return records

    def _intact_probe(self, layer: str) -> Linear:
        if layer not in self._intact_probes:
            self._intact_probes[layer] = self._fit(self._standardised(layer))
        return self._intact_probes[layer]

    def _standardised(self, layer: str, edited: Matrix | None = None) -> Matrix:
        """Edited states get the intact scale. Their own would blow up a column that is gone."""
        intact = self._text.intact(layer)
        scaling = Scaling.fit(FeatureMatrix.of_array(intact[self._fitting_rows]), standardize=True)
        return scaling.apply_(torch.tensor(intact if edited is None else edited)).numpy()

    def _fit(self, states: Matrix) -> Linear:
        matrix = FeatureMatrix.of_array(states[self._fitting_rows])
        return self._fitter.fit(matrix, self._numbers, self._folds).model

    def _accuracy(self, probe: Linear, states: Matrix) -> float:
        guesses = probe.predict(FeatureMatrix.of_array(states[self._scored_rows]))
        return float(np.mean(self._classes[guesses] == self._gold))
