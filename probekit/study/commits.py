"""Pinning a model on the Hugging Face hub to the commit that its name stands for now."""

import logging
from dataclasses import replace
from pathlib import Path

from probekit.encoders.hf.repository import adapter_base, commit_of
from probekit.models.spec import HF, EncoderSpec
from probekit.results.study_index import last_commits
from probekit.runtime.errors import InputError
from probekit.runtime.paths import as_path
from probekit.study.inputs import Input
from probekit.study.snapshots import Snapshot, hash_json

_log = logging.getLogger(__name__)


class Commits:
    """Each name is looked up once, so all steps load the same weights even if a branch moves."""

    def __init__(self, root: Path) -> None:
        self._of_last_run = last_commits(root)
        self.by_name: dict[str, str] = {}

    def pin(self, source: Input) -> Input:
        """Put an ``hf:`` encoder's commit into its name and its digest. Others stay as they are."""
        spec = EncoderSpec.parse(source.value)
        if spec.kind != HF:
            return source
        try:
            commit = self._look_up(spec)
        except InputError as error:
            return self._pin_as_before(source, spec, error)
        if commit is not None:
            spec = replace(spec, revision=commit)
            source = _at_commit(source, spec)
        base = adapter_base(spec)
        return source if base is None else self._with_base(source, base)

    def _look_up(self, spec: EncoderSpec) -> str | None:
        commit = self.by_name.get(str(spec)) or commit_of(spec)
        if commit is not None:
            self.by_name[str(spec)] = commit
        return commit

    def _pin_as_before(self, source: Input, spec: EncoderSpec, error: InputError) -> Input:
        """A finished study still finds its results on a machine that cannot get the model."""
        commit = self._of_last_run.get(str(spec))
        if commit is not None:
            _log.warning(f"{spec} cannot be looked up, so it stays at the commit {commit}.")
            self.by_name[str(spec)] = commit
            return _at_commit(source, replace(spec, revision=commit))
        if spec.revision is not None:
            raise error
        return source  # whose steps fail as they load it, and stop no other encoder

    def _with_base(self, adapter: Input, base: EncoderSpec) -> Input:
        """An adapter's states depend on the model beneath it too."""
        folder = as_path(base.source)
        if folder.is_dir():
            snapshot = Snapshot.take(folder.absolute())
            beneath = Input(str(base), snapshot.digest, [snapshot])
        else:
            beneath = self.pin(Input(str(base), base.source))
        digest = hash_json([adapter.digest, beneath.digest])
        return Input(adapter.value, digest, [*adapter.snapshots, *beneath.snapshots])


def _at_commit(source: Input, pinned: EncoderSpec) -> Input:
    return Input(str(pinned), hash_json([source.digest, pinned.revision]))
