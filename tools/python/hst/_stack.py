"""Images in files, indexed like a NumPy array."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

Read: TypeAlias = Callable[[list[int], int, int, npt.NDArray[Any]], None]
"""Fills an array with the rows from top to bottom of some planes, which are counted through all leading axes."""

_READERS = 8
_BATCH_BYTES = 32 << 20


def _one_for_each_axis(key: Any, axes: int) -> list[Any]:
    keys = list(key) if isinstance(key, tuple) else [key]
    dots = [place for place, one in enumerate(keys) if one is Ellipsis]
    missing = axes - len(keys) + len(dots)
    if missing < 0 or len(dots) > 1 or any(one is None or isinstance(one, bool) for one in keys):
        raise IndexError(f"give at most {axes} indices, each a number, a slice or a list, and one ... at most")
    place = dots[0] if dots else len(keys)
    return keys[:place] + [slice(None)] * missing + keys[place + 1 :]


def _narrowed(key: Any, length: int) -> tuple[npt.NDArray[np.intp], Any]:
    """The places on an axis that an index needs, and the index that has the same effect on those alone."""
    places = np.arange(length)[key]
    if isinstance(key, slice):
        return places, slice(None)
    needed = np.unique(places)
    return needed, np.searchsorted(needed, places)


class Stack:
    """Images that stay in their files. Indexing reads what is asked for, and `numpy.asarray` reads all."""

    def __init__(self, shape: tuple[int, ...], dtype: npt.DTypeLike, read: Read, block: int = 1) -> None:
        self.shape = shape
        self.dtype = np.dtype(dtype)
        self._read = read
        self._block = block  # Planes that are stored together.

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[npt.NDArray[Any]]:
        return (self[place] for place in range(len(self)))

    def __repr__(self) -> str:
        return f"<hst.{type(self).__name__} of {' x '.join(map(str, self.shape))} {self.dtype}>"

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        if copy is False:
            raise ValueError("the images are in files, so an array of them is a copy")
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> Any:
        needed, keys = zip(*map(_narrowed, _one_for_each_axis(key, self.ndim), self.shape), strict=True)
        *leading, rows, columns = needed
        values = np.empty([len(places) for places in needed], self.dtype)
        if values.size:
            planes = np.ravel_multi_index(np.ix_(*leading), self.shape[:-2]).ravel().tolist()
            self._gather(planes, rows, columns, values.reshape(-1, len(rows), len(columns)))
        return values[keys]

    def _gather(
        self, planes: list[int], rows: npt.NDArray[np.intp], columns: npt.NDArray[np.intp], out: npt.NDArray[Any]
    ) -> None:
        top, bottom, width = int(rows.min()), int(rows.max()) + 1, self.shape[-1]
        takes_all = np.array_equal(rows, np.arange(top, bottom)) and np.array_equal(columns, np.arange(width))
        fitting = _BATCH_BYTES // ((bottom - top) * width * self.dtype.itemsize)
        batch = self._block * max(1, min(fitting, math.ceil(len(planes) / _READERS)) // self._block)

        def read(first: int) -> None:
            some, part = planes[first : first + batch], out[first : first + batch]
            band = part if takes_all else np.empty((len(some), bottom - top, width), self.dtype)
            self._read(some, top, bottom, band)
            if not takes_all:
                part[:] = band[:, rows[:, None] - top, columns]

        with ThreadPoolExecutor(_READERS) as readers:
            list(readers.map(read, range(0, len(planes), batch)))
