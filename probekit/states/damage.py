"""Finding zeroed bytes in those parts of an HDF5 file that the library trusts.

HDF5 reads a block of rows that its index has lost as zeros, and a zeroed reference to a string as
the empty string. On a zeroed heap, where the strings themselves lie, it loops for ever. Its own
checksums cover none of these. The layouts are those of the HDF5 File Format Specification.
"""

import math
import os
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

import h5py
import numpy as np

_HEAP = re.compile(rb"GCOL\x01\0\0\0(.{8})", re.DOTALL)  # a heap's signature, version and size
_OBJECT = struct.Struct("<H6xQ")  # an object's number and size. Number 0 is the heap's free space.
_REFERENCE = np.dtype([("length", "<u4"), ("heap", "<u8"), ("number", "<u4")])


class _Extent(NamedTuple):
    start: int
    size: int


def check_structure(file: h5py.File) -> None:
    """Raise a ValueError if the file is damaged. Call this before any string is read."""
    names: list[str] = []
    file.visit(names.append)
    extents: list[_Extent] = []
    for name in names:
        dataset = file[name]
        if isinstance(dataset, h5py.Dataset):
            extents += _extents(dataset)
            _check_references(dataset)
    for gap in _between(file.filename, extents):
        for heap in _HEAP.finditer(gap):
            _check_heap(gap, heap.end(), heap.start() + int.from_bytes(heap[1], "little"))


def _extents(dataset: h5py.Dataset) -> list[_Extent]:
    """Return where a dataset's values lie in the file, and refuse one that has lost some."""
    if dataset.chunks is None:
        start = dataset.id.get_offset()
        return [] if start is None else [_Extent(start, dataset.id.get_storage_size())]
    chunks: list[h5py.h5d.StoreInfo] = []
    dataset.id.chunk_iter(chunks.append)
    counts = [math.ceil(n / step) for n, step in zip(dataset.shape, dataset.chunks, strict=True)]
    places = {chunk.chunk_offset for chunk in chunks if chunk.byte_offset and chunk.size}
    if len(places) != math.prod(counts):
        raise ValueError(f"{dataset.name} has lost some of its rows")
    return [_Extent(chunk.byte_offset, chunk.size) for chunk in chunks]


def _check_references(dataset: h5py.Dataset) -> None:
    """Each row of a column of text refers to an object in a heap, even if it is empty."""
    text = h5py.check_string_dtype(dataset.dtype)
    if not text or text.length or not dataset.chunks or dataset.ndim != 1:
        return
    if dataset.id.get_create_plist().get_nfilters():
        return  # another program has compressed it
    for start in range(0, len(dataset), dataset.chunks[0]):
        _, stored = dataset.id.read_direct_chunk((start,))
        references = np.frombuffer(stored, _REFERENCE)[: len(dataset) - start]
        if not (references["heap"].all() and references["number"].all()):
            raise ValueError(f"{dataset.name} has lost some of its text")


def _between(path: str, extents: list[_Extent]) -> Iterator[bytes]:
    """Yield the stretches of the file that hold no dataset's values. The heaps are among them."""
    with open(path, "rb") as file:  # noqa: PTH123
        end = os.fstat(file.fileno()).st_size
        position = 0
        for extent in [*sorted(extents), _Extent(end, 0)]:
            if extent.start + extent.size > end:
                raise ValueError("it refers to bytes past its end")
            if extent.start > position:
                file.seek(position)
                yield file.read(extent.start - position)
            position = extent.start + extent.size


def _check_heap(content: bytes, position: int, end: int) -> None:
    """The objects follow each other, and the free space after them reaches to the heap's end."""
    last = min(end, len(content)) - _OBJECT.size
    while position <= last:
        number, size = _OBJECT.unpack_from(content, position)
        if number == 0 and position + size == end:
            return
        start = position + _OBJECT.size
        if number == 0 or content.find(0, start, start + size) >= 0:  # no string has a zero byte
            raise ValueError("some of its text is overwritten")
        position = start + (size + 7) // 8 * 8  # an object is padded to whole 8 bytes
