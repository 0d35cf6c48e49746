"""The frozen English tables: pyenchant's verdicts and NLTK's perceptron, as a bundle part."""

import gzip
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from newstag import shipped
from newstag.bundle import Bundle, seal
from newstag.errors import NewstagError
from newstag.features.pos import PosTagger, compile_perceptron

PART = "english"
_LEXICON, _POS = "lexicon.txt.gz", "pos.npz"


def write_words(path: Path, words: Iterable[str]) -> None:
    path.write_bytes(gzip.compress("\n".join(words).encode(), mtime=0))


def read_words(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode().split("\n")


class English:
    _opened: ClassVar[dict[str, "English"]] = {}

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle

    @classmethod
    def of(cls, bundle: Bundle) -> "English":
        """The tables inside a model, loaded once however many models hold a copy."""
        part = bundle.find(PART) or shipped_english()
        known = cls._opened.setdefault(part.digest, cls(part))
        known._bundle = part  # The copy that was seen first may be gone by now.
        return known

    @cached_property
    def lexicon(self) -> frozenset[str]:
        return frozenset(read_words(self._bundle.folder / _LEXICON))

    @cached_property
    def pos(self) -> PosTagger:
        with np.load(self._bundle.folder / _POS) as arrays:
            return PosTagger(arrays)


@cache
def shipped_english() -> Bundle:
    return Bundle(shipped.MODELS / PART)


def freeze_english(
    folder: Path, candidates: Iterable[str], dictionary: str | None, pos_tagger: Path | None
) -> Bundle:
    """New tables from pyenchant and NLTK; whichever is not asked for is the shipped one."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (dictionary and pos_tagger):
        shipped_english().copy_to(folder)
    if dictionary:
        write_words(folder / _LEXICON, _accepted(candidates, dictionary))
    if pos_tagger:
        np.savez_compressed(folder / _POS, allow_pickle=False, **_compiled(pos_tagger))
    return seal(folder, architecture=PART)


def _accepted(candidates: Iterable[str], dictionary: str) -> list[str]:
    try:
        import enchant
    except ImportError:
        raise NewstagError(
            "--dictionary needs pyenchant and its C library. "
            "On Debian: apt install libenchant-2-2 aspell-en"
        ) from None
    if not enchant.dict_exists(dictionary):
        installed = ", ".join(enchant.list_languages()) or "none"
        raise NewstagError(f"Enchant has no dictionary '{dictionary}'. Installed: {installed}.")
    check = enchant.Dict(dictionary).check
    return sorted(word for word in set(candidates) if word.isalpha() and check(word))


def _compiled(nltk_data: Path) -> dict[str, np.ndarray]:
    import nltk
    from nltk.tag.perceptron import PerceptronTagger

    searched = nltk.data.path[:]
    nltk.data.path[:] = [str(nltk_data.resolve())]
    try:
        tagger = PerceptronTagger()
    except LookupError:
        raise NewstagError(
            f"{nltk_data} holds no English perceptron. Fetch it with: "
            f"python -m nltk.downloader -d {nltk_data} averaged_perceptron_tagger_eng"
        ) from None
    finally:
        nltk.data.path[:] = searched
    return compile_perceptron(tagger.model.weights, tagger.tagdict, tagger.classes)
