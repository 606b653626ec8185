"""The public data that ``download`` fetches, and where a copy is found."""

import logging
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from probekit.runtime.errors import InputError, check_choice
from probekit.runtime.paths import as_path, cache_folder

_log = logging.getLogger(__name__)
_RETRIES = 2


@dataclass(frozen=True)
class Remote:
    url: str
    sha256: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


_EWT = "https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/15d613d"
_EWT_DIGESTS = {
    "train": "3fb78e2b55482c8ee00caa653af436c88c9e5bc9a73ce26e4ae3ddc79d2b7e7b",
    "dev": "531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6",
    "test": "e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd",
}
REMOTES = {
    "blimp": [
        Remote(
            "https://raw.githubusercontent.com/alexwarstadt/blimp/3e56b06/BLiMP.zip",
            "172a1a714d72e72a89e8384dd531483f3d0f8a9aee3d33dccaf7992d8cecbb73",
        )
    ],
    "ewt": [Remote(f"{_EWT}/en_ewt-ud-{split}.conllu", h) for split, h in _EWT_DIGESTS.items()],
    "glove": [
        Remote(
            "https://huggingface.co/stanfordnlp/glove/resolve/main/glove.6B.zip",
            "6471382cdd837544bf3ac72497a38715e845897d265b2b424b4761832009c837",
        )
    ],
    "snli": [
        Remote(
            "https://nlp.stanford.edu/projects/snli/snli_1.0.zip",
            "afb3d70a5af5d8de0d9d81e2637e0fb8c22d1235c2749d83125ca43dab0dbd3e",
        )
    ],
}
# The files that may hold each part, as downloaded or unpacked. Any of them may also be gzipped.
_PARTS = {
    "blimp": ["BLiMP.zip", "data"],
    **{f"ewt/{split}": [f"en_ewt-ud-{split}.conllu"] for split in _EWT_DIGESTS},
    **{
        f"snli/{split}": [
            f"{at}snli_1.0_{split}.jsonl" for at in ("snli_1.0.zip/", "snli_1.0/", "")
        ]
        for split in ("train", "dev", "test")
    },
    **{
        f"glove/{dim}d": [f"glove.6B.zip/glove.6B.{dim}d.txt", f"glove.6B.{dim}d.txt"]
        for dim in (50, 100, 200, 300)
    },
}
_STAND_INS = {"snli/train": "snli/train-subset.tsv.gz"}


def download(name: str, *, force: bool = False) -> list[Path]:
    """Fetch "snli", "glove", "ewt" or "blimp" into the cache, and return the paths of its parts.

    Nothing is fetched if the cache or the folder ``PROBEKIT_DATA`` has them all. ``force`` makes
    sure that the cache has each file, with the right checksum.
    """
    check_choice("data set", name, REMOTES)
    if force or not is_at_hand(name):
        for remote in REMOTES[name]:
            _fetch(remote, _roots()[-1] / name)
    return [locate(part) for part in _parts_of(name)]


def is_at_hand(name: str) -> bool:
    """Tell whether all parts of a data set are found with no download."""
    return all(_find(part) or _find(_STAND_INS.get(part, part)) for part in _parts_of(name))


def locate(name: str) -> Path:
    """Find a part, such as ``snli/dev``, or any other path within the data folders."""
    if found := _find(name):
        return found
    if found := _find(_STAND_INS.get(name, name)):
        _log.warning(
            f"data:{name} is only the subset {found}. "
            "For the whole, run `probekit download snli --force`."
        )
        return found
    remedy = f"Put it there, or give its path. The downloadable parts are {', '.join(_PARTS)}."
    if name in _PARTS:
        remedy = f"Run `probekit download {name.partition('/')[0]}`, or give the file's path."
    places = "PROBEKIT_DATA is not set, and it is not" if len(_roots()) == 1 else "it is not"
    raise InputError(f"data:{name}: {places} in {' or '.join(map(str, _roots()))}. {remedy}")


def _parts_of(name: str) -> list[str]:
    return [part for part in _PARTS if part.partition("/")[0] == name]


def _roots() -> list[Path]:
    own = os.environ.get("PROBEKIT_DATA")
    return [*([as_path(own)] if own else []), cache_folder() / "data"]


def _find(name: str) -> Path | None:
    folder = name.partition("/")[0]
    spellings = [f"{folder}/{file}{end}" for file in _PARTS.get(name, ()) for end in ("", ".gz")]
    paths = (root / spelling for root in _roots() for spelling in spellings or [name])
    return next((p.absolute() for p in paths if p.exists() or _in_archive(p)), None)


def _in_archive(path: Path) -> bool:
    return path.parent.suffix == ".zip" and path.parent.is_file()


def _fetch(remote: Remote, folder: Path) -> None:
    """A file that is there with the right checksum stays. So does any other, if the fetch fails."""
    import pooch

    store = pooch.create(
        folder,
        base_url=remote.url.removesuffix(remote.name),
        registry={remote.name: f"sha256:{remote.sha256}"},
        retry_if_failed=_RETRIES,
    )
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), chunk_size=2**16, timeout=60)
    try:
        store.fetch(remote.name, downloader=downloader)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{remote.url} could not be fetched ({error}). "
            f"Try again, or put the file in the folder {folder.name} of PROBEKIT_DATA."
        ) from error
