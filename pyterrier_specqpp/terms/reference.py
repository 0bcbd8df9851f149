"""How common a candidate is in general language."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ..core.errors import check_choice
from .corpus import Corpus


class Reference(Protocol):
    """A reference corpus of `size` tokens."""

    size: float

    def count(self, phrase: Sequence[str]) -> float:
        """How often the phrase occurs in it."""


class CorpusReference:
    """The user's own reference corpus."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus, self.size = corpus, float(corpus.n_tokens)

    def count(self, phrase: Sequence[str]) -> float:
        return len(self._corpus.occurrences(phrase))


class WordFrequencies:
    """The wordfreq library's frequencies, as a corpus of 10^9 tokens in which a phrase has its rarest word's count."""

    size = 1e9

    def __init__(self, language: str) -> None:
        import wordfreq

        check_choice("language", language, sorted(wordfreq.available_languages()))
        self._frequencies = wordfreq.get_frequency_dict(language)

    def count(self, phrase: Sequence[str]) -> float:
        return self.size * min(self._frequencies.get(word.removesuffix("."), 0.0) for word in phrase)


def language_of(corpus: Corpus) -> str:
    """The language whose 200 most common words make up the most of the corpus."""
    import wordfreq

    def share(language: str) -> float:
        ids = [corpus.ids[word] for word in wordfreq.top_n_list(language, 200, "small") if word in corpus.ids]
        return np.sum(corpus.cf[ids]) / corpus.n_tokens

    return "en" if share("en") > 0.35 else max(["en", *sorted(wordfreq.available_languages("small"))], key=share)
