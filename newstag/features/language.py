"""Is a text English? A vectorised screen clears nearly all; the few suspects get a closer look."""

import re
from collections.abc import Callable, Container
from functools import cache

import numpy as np

from newstag.features.hashing import bucket, hash_words, mix, sum_between
from newstag.features.stories import Stories

_ENGLISH = "the of and to with from that for by its has have are will after says said this on at"
# Function words and news words of other languages in the Latin script.
_FOREIGN = frozenset(
    """
    le la les de des du un une et est sont dans pour sur avec par pas qui que au aux ses ce cette
    auprès lève rachète rachat levée fonds milliards entreprise être après selon leur vers chez
    el los las del una unos por para con su sus se al como más tras sobre entre desde según es y en
    millones empresa compra adquiere ronda recauda levanta dólares nuevo nueva acuerdo fusión
    os da das dos um uma em na nas nos ao pelo pela não são mais seu sua é milhões bilhões rodada
    il lo gli di della delle dei degli nel nella alla che è sul sulla dal dalla milioni miliardi
    acquisisce raccoglie azienda anche sono
    der die den dem ein eine einen einer und ist sind für mit von zu zum zur auf aus bei nach über
    im nicht sich wird werden vom auch als wie millionen milliarden übernimmt übernahme kauft
    sammelt erhält unternehmen neue
    het een van voor naar niet zijn wordt bij uit ook op te aan miljoen miljard neemt haalt koopt
    och att av på är för med till som inte ett har det og af til fra ikke er miljoner miljarder
    millioner milliarder köper kjøper køber
    ja että ei miljoonaa ostaa się nie jest dla przez że oraz przejmuje milionów złotych za od
    ve bir için ile bu milyon milyar yatırım aldı satın dolar
    yang dan untuk dengan dari ini itu akan ke juta miliar pendanaan tidak
    și în cu din pentru milioane și az és egy hogy millió của và là có cho được với triệu tỷ
    """.split()  # noqa: SIM905
)
_WORD = re.compile(r"(?<![\w$#@.])[^\W\d_]+")
_BITS = 18


@cache
def _votes() -> np.ndarray:
    """By hash of a word: 1 for a foreign marker, -1 for an English one."""
    votes = np.zeros(1 << _BITS, np.int8)
    for words, vote in ((" ".join(_FOREIGN), 1), (_ENGLISH, -1)):
        votes[bucket(mix(hash_words([words, words.upper()]).keys), _BITS)] = vote
    return votes


def _is_foreign(text: str, lexicon: Container[str]) -> bool:
    """Names are not evidence: they are capitalised, and "de" or "van" in one is only a particle."""
    words = _WORD.findall(text)
    latin = [word for word in words if word[0] < "\u0370" or "\u1e00" <= word[0] <= "\u1eff"]
    # One letter of Chinese says as much as several of ours.
    other = sum(3 if letter >= "\u3000" else 1 for letter in "".join(words) if letter >= "\u0370")
    if len(latin) < len(words) and other > sum(map(len, latin)):
        return True
    markers, unknown, english = set(), 0, 0
    for word in latin:
        lower = word.lower()
        if lower in _FOREIGN:
            markers.add(lower)
        elif len(word) > 1 and lower in lexicon:
            english += 1
        elif len(word) > 3 and word == lower:
            unknown += 1
    # In text that is all lower case, names look like unknown words.
    evidence = len(markers) + (0 if text.islower() and len(markers) < 2 else unknown)
    # Particles are short. A longer marker, or an unknown common word, is the language itself.
    beyond_names = (
        evidence > len(markers) or len(markers) > 2 or max(map(len, markers), default=0) > 3
    )
    return bool(markers) and evidence >= 2 and evidence > english and beyond_names


def keep_english(
    stories: Stories, lexicon: Callable[[], Container[str]]
) -> tuple[Stories, list[int]]:
    """The stories without their foreign parts, and the rows that have no English part.

    The lexicon is only loaded if a text is suspect.
    """
    words, count = stories.words, len(stories)
    votes = sum_between(_votes().take(bucket(mix(words.keys), _BITS)), words.bounds)
    suspects = np.flatnonzero((votes > 0) | (words.non_latin > 1)).tolist()
    parts = stories.leads + stories.rests
    foreign = [at for at in suspects if _is_foreign(parts[at], lexicon())]
    if not foreign:
        return stories, []
    for at in foreign:
        parts[at] = ""
    kept = Stories.of(parts[:count], parts[count:])
    rows = sorted({at % count for at in foreign})
    return kept, [row for row in rows if not any(map(str.isalpha, kept.leads[row]))]
