"""A step of a study: one action, whose output lies in a folder named by all that it depends on.

What depends on a trained model is named by that model's files, and not by how it was trained. So
if a model is trained again and comes out otherwise, nothing that was made from the old one is used.
"""

import threading
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from probekit.models import folder as model_folder
from probekit.results import behaviour_folder, interventions_folder
from probekit.results import folder as results_folder
from probekit.runtime.errors import InputError
from probekit.runtime.outputs import locked
from probekit.runtime.paths import file_name
from probekit.study.actions import Action
from probekit.study.inputs import Input, ObjectInput
from probekit.study.sections import listed
from probekit.study.snapshots import Snapshot, Stamps, differing, hash_files, hash_json

# A step's kind is the folder that it goes into. It makes one file, which appears only when it is
# whole, or else a folder of several.
_PRODUCTS = {
    "corpora": "[!.]*.conllu",
    "pairs": "[!.]*.jsonl",
    "states": "[!.]*.h5",
    "evaluations": "[!.]*.json",
}
_IS_WHOLE = {"models": model_folder.is_whole, "results": results_folder.is_whole}
_READERS: dict[str, Callable[[Path], object]] = {  # of folders that are whole if they can be read
    "scores": behaviour_folder.read_scores,
    "interventions": interventions_folder.read_folder,
}
_MODEL_FILES = (model_folder.CONFIG, "metrics.json", "weights.safetensors")
_LOCK = ".lock"
_UNCHECKED = ".unchecked"  # is there from a step's start until its inputs prove to be unchanged
_DISCARDED = "discarded"
_ONE_AT_A_TIME = threading.Lock()  # torch's random state belongs to the whole process


@dataclass(frozen=True)
class Outcome:
    error: str | None = None
    skipped: bool = False  # because a step before it failed
    seconds: float = 0

    @property
    def succeeded(self) -> bool:
        return not self.error and not self.skipped


@dataclass(frozen=True, eq=False)
class Step:
    root: Path
    title: str
    action: Action
    arguments: Mapping[str, Any]  # may hold an input or a ``Step``, also in a list
    extras: Mapping[str, Any] = field(default_factory=dict)  # have no bearing on the result
    version: str = ""  # of probekit, for a step that is to be taken again with a newer one

    @property
    def kind(self) -> str:
        return self.action.kind

    @property
    def description(self) -> str:
        return f"{self.action.verb} {self.title}"

    @cached_property
    def needs(self) -> list["Step"]:
        return [value for value in self._values if isinstance(value, Step)]

    @cached_property
    def signature(self) -> str:
        """Equal for steps that do the same, and known before any has run."""
        return self._hash(lambda step: step.signature)

    @cached_property
    def folder(self) -> Path:
        """Known once the models before it are trained. A new title does not lose an old folder."""
        parent = self.root / self.kind
        key = self._key[:16]
        found = (path for path in sorted(parent.glob(f"*-{key}")) if path.is_dir())
        return next(found, parent / f"{file_name(self.title)}-{key}")

    @property
    def files(self) -> list[Path]:
        """The files that it reads from outside the study's folder."""
        return list(self._stamps())

    def done(self) -> bool:
        models = (step for step in self.ancestors() if step.kind == "models")
        if not all(model.done() for model in models) or (self.folder / _UNCHECKED).exists():
            return False
        if self.kind in _IS_WHOLE:
            return _IS_WHOLE[self.kind](self.folder)
        if self.kind in _READERS:
            return _can_read(_READERS[self.kind], self.folder)
        return self.product() is not None

    def ancestors(self) -> Iterator["Step"]:
        for step in self.needs:
            yield from step.ancestors()
            yield step

    def attempt(self, *before: Outcome) -> Outcome:
        """Run, unless it is done by now. A failure is returned, so that other steps go on."""
        if not all(outcome.succeeded for outcome in before):
            return Outcome(skipped=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        with _ONE_AT_A_TIME, locked(self.folder / _LOCK, wait=True):
            start = time.monotonic()
            log = self.folder / "error.log"
            try:
                if not self.done():
                    log.unlink(missing_ok=True)
                    self._run()
            except InputError as error:
                return Outcome(str(error))
            except OSError as error:
                return Outcome(f"{error}. Check the paths and the free disk space.")
            except Exception as error:
                log.write_text(traceback.format_exc(), encoding="utf-8", errors="replace")
                return Outcome(f"{error!r}. The traceback is in {log.relative_to(self.root)}.")
        return Outcome(seconds=time.monotonic() - start)

    def _run(self) -> None:
        """The folder's name stands for the inputs as they were planned, so only those may count."""
        stamps = self._stamps()
        for snapshot in self._snapshots:
            if edited := snapshot.edited(outside=self.root):
                raise InputError(f"{edited[0]} was changed while the study ran. Run it again.")
        arguments = _replace(self.arguments, lambda given: given.value, Step._path)
        (self.folder / _UNCHECKED).touch()
        try:
            self.action.function(self.folder, **arguments, **self.extras)
        except Exception:
            self._refuse_changes(stamps)  # which would be the better explanation
            raise
        self._refuse_changes(stamps)
        (self.folder / _UNCHECKED).unlink()

    def _refuse_changes(self, before: Stamps) -> None:
        """An edit that was undone counts too, since the step may have read the file meanwhile."""
        changed = differing(before, self._stamps())
        if not changed:
            return
        aside = self.root / _DISCARDED / f"{self.folder.name}-{time.time_ns()}"
        aside.mkdir(parents=True)
        for path in list(self.folder.iterdir()):
            if path.name not in (_LOCK, _UNCHECKED):
                path.rename(aside / path.name)
        raise InputError(
            f"{changed[0]} was changed while this step ran, so its work was moved to "
            f"{aside.relative_to(self.root)}. Run the study again."
        )

    @property
    def takes_objects(self) -> bool:
        """Whether it needs a Python object, which only this process has."""
        return any(isinstance(value, ObjectInput) for value in self._values)

    @cached_property
    def _values(self) -> list[Any]:
        return [item for value in self.arguments.values() for item in listed(value)]

    @cached_property
    def _snapshots(self) -> list[Snapshot]:
        inputs = [value for value in self._values if isinstance(value, Input)]
        return [snapshot for given in inputs for snapshot in given.snapshots]

    def _stamps(self) -> Stamps:
        stamps: Stamps = {}
        for snapshot in self._snapshots:
            stamps |= snapshot.stamps_now(outside=self.root)
        return stamps

    @cached_property
    def _key(self) -> str:
        return self._hash(lambda step: step._content)

    @cached_property
    def _content(self) -> str:
        if self.kind != "models":
            return self._key
        return hash_files(self.folder / name for name in _MODEL_FILES)

    def _hash(self, of_step: Callable[["Step"], str]) -> str:
        arguments = _replace(self.arguments, lambda given: given.digest, of_step)
        return hash_json([self.action.key, self.version, arguments])

    def product(self) -> Path | None:
        """Return the file of a step that makes one, once it is there."""
        return next(self.folder.glob(_PRODUCTS[self.kind]), None)

    def _path(self) -> str:
        return str(self.folder if self.kind == "models" else self.product())


def _can_read(read: Callable[[Path], object], folder: Path) -> bool:
    try:
        read(folder)
    except InputError:
        return False
    return True


def _replace(
    value: Any, of_input: Callable[[Input | ObjectInput], Any], of_step: Callable[[Step], str]
) -> Any:
    if isinstance(value, Mapping):
        return {key: _replace(item, of_input, of_step) for key, item in value.items()}
    if isinstance(value, list):
        return [_replace(item, of_input, of_step) for item in value]
    if isinstance(value, Input | ObjectInput):
        return of_input(value)
    return of_step(value) if isinstance(value, Step) else value
