"""Progress bars on stderr."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], label: str, verbose: bool, total: int | None = None) -> Iterable[T]:
    """`items`, behind a bar that appears after a second, and that redraws rarely when stderr is a log."""
    if not verbose:
        return items
    return tqdm(items, desc=label, total=total, delay=1, mininterval=0.2 if sys.stderr.isatty() else 5)
