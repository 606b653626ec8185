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

    It has neither a chunk cache nor a sieve buffer. Both are flushed when a dataset is dropped,
    where h5py cannot raise an error, and HDF5 crashes later on the half-closed dataset.
    """
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_libver_bounds(h5py.h5f.LIBVER_EARLIEST, h5py.h5f.LIBVER_LATEST)
    access.set_file_locking(False, ignore_when_disabled=True)
    access.set_cache(0, 0, 0, 0)
    access.set_sieve_buf_size(0)
    creation = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    creation.set_obj_track_times(False)
    file = h5py.File(h5py.h5f.create(os.fsencode(path), fcpl=creation, fapl=access))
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
