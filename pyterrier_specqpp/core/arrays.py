"""Small operations on arrays."""

from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

AGGREGATES = ("avg", "max", "min", "sum")


def unit(vectors: Array) -> Array:
    """`vectors` scaled to length 1 along the last axis. Zero stays zero."""
    return vectors / np.maximum(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)), 1e-30)[..., None]


def softmax(values: Array) -> Array:
    """Weights in proportion to exp(values) that sum to 1."""
    weights = np.exp(values - values.max())
    return weights / weights.sum()


def starts(counts: Array) -> Array:
    """Where each of several consecutive groups starts, given their sizes."""
    return np.cumsum(counts) - counts


def largest(values: Array, k: int, *ties: Array) -> Array:
    """The positions of the `k` largest values, largest first. Ties go to the lowest of `ties`, then the earliest."""
    near = np.flatnonzero(values >= np.partition(values, -k)[-k]) if len(values) > k else np.arange(len(values))
    return near[np.lexsort([*(tie[near] for tie in reversed(ties)), -values[near]])[:k]]


def aggregate(values: Array, counts: Array, agg: str, weights: Array | None = None) -> Array:
    """One row for each group of `counts` consecutive rows of `values`. NaN is left out; a group of none is NaN."""
    order = np.argsort(-counts, kind="stable")
    first = starts(counts)[order]
    longer = np.searchsorted(-counts[order], -np.arange(counts.max(initial=0)))

    def reduce(operation: Callable[..., Array], rows: Array, start: float) -> Array:
        # The i-th row of all groups at once: several times as fast as `reduceat` on many short groups.
        result = np.full((len(counts), rows.shape[1]), start)
        for i, n in enumerate(longer):
            operation(result[:n], rows[first[:n] + i], out=result[:n])
        return result

    if agg in ("max", "min"):
        result = reduce(np.fmax if agg == "max" else np.fmin, values, np.nan)
    else:
        known = values == values
        weighted = np.where(known, values if weights is None else values * weights[:, None], 0.0)
        mass = reduce(np.add, known if weights is None else known * weights[:, None], 0.0)
        result = reduce(np.add, weighted, 0.0)
        mass[mass == 0] = np.nan
        result /= mass if agg == "avg" else mass / mass
    unsorted = np.empty_like(result)
    unsorted[order] = result
    return unsorted


def _hashes(keys: Iterable[str]) -> Array:
    digests = (blake2b(key.encode(errors="replace"), digest_size=8).digest() for key in keys)
    return np.fromiter(digests, dtype="S8").view("<u8")


def build_lookup(keys: Iterable[str], rows: Array | None = None) -> Array:
    """A map from keys to rows that can be memory-mapped: sorted 64-bit hashes above their rows. The first key wins."""
    hashes, first = np.unique(_hashes(keys), return_index=True)
    return np.stack([hashes, (first if rows is None else rows[first]).astype("<u8")])


def look_up(lookup: Array, keys: Sequence[str]) -> Array:
    """The row of each key in the result of `build_lookup`, or -1."""
    if not lookup.size:
        return np.full(len(keys), -1)
    hashes = _hashes(keys)
    at = np.searchsorted(lookup[0], hashes).clip(max=lookup.shape[1] - 1)
    return np.where(lookup[0, at] == hashes, lookup[1, at].astype(np.int64), -1)
