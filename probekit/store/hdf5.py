"""Opening HDF5 files, also on file systems that have no locks or no room."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import h5py


def open_to_read(path: Path) -> h5py.File:
    """Another program's lock is respected. Where there are none, as on some NFS, go without."""
    try:
        return h5py.File(path, "r", rdcc_nbytes=0)
    except OSError as error:
        if isinstance(error, BlockingIOError) or "unable to lock" not in str(error).lower():
            raise
    return h5py.File(path, "r", rdcc_nbytes=0, locking=False)


@contextmanager
def create(path: Path) -> Iterator[h5py.File]:
    """Write a file that no one else knows of yet, and so needs no lock.

    It has no chunk cache, as h5py cannot raise an error from flushing one.
    """
    file = h5py.File(path, "w", locking=False, rdcc_nbytes=0)
    try:
        yield file
        file.close()
    except BaseException as error:
        with suppress(OSError, RuntimeError):
            file.close()
        number = re.search(r"errno = (\d+)", str(error))
        if number and int(number[1]) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(int(number[1]), os.strerror(int(number[1]))) from error
        raise
