"""Is a text English? A vectorised screen clears nearly all; the few suspects get a closer look."""

import re
from functools import lru_cache

import numpy as np

from newstag.features.hashing import bucket, hash_words, mix, sum_between
from newstag.features.stories import Stories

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
# These also stand in the names of people and companies, in any language.
_PARTICLES = frozenset(
    "de la le les du des del el los las al y da das dos di der den van von en et".split()  # noqa: SIM905
)
_FIGURES = " ".join(
    f"{s}{'0' * n}{u}" for s in ("", "$") for n in (1, 2, 3, 4) for u in ("", *"kmb%")
)
_WORD = re.compile(r"(?<![\w$#@.])[^\W\d_]+")
_OTHER_SCRIPT = re.compile("[\u0370-\u1dff\u1f00-\U0001d3ff]")
_BITS = 20


@lru_cache(maxsize=4)
def _votes(lexicon: frozenset[str]) -> np.ndarray:
    """By hash of a word: how foreign it looks. An unknown word is as likely a name."""
    votes = np.ones(1 << _BITS, np.int8)
    markers = " ".join(_FOREIGN)
    for words, vote in (
        (" ".join(lexicon), -2),
        (_FIGURES, -1),
        (f"{markers} {markers.upper()}", 3),
    ):
        votes[bucket(mix(hash_words([words]).keys), _BITS)] = vote
    return votes


def _is_foreign(text: str, lexicon: frozenset[str]) -> bool:
    """Names are no evidence: they are capitalised, and "de" or "van" in one is only a particle."""
    letters = "".join(filter(str.isalpha, text))
    other = _OTHER_SCRIPT.findall(letters)
    # One letter of Chinese says as much as several of ours.
    if sum(3 if letter >= "\u3000" else 1 for letter in other) > len(letters) - len(other):
        return True
    markers, unknown, english = set(), set(), 0
    for word in _WORD.findall(text):
        if word.lower() in _FOREIGN:
            markers.add(word.lower())
        elif word.lower() in lexicon:
            english += len(word) > 2
        elif len(word) > 3 and word.islower() and not (text.islower() and word.isascii()):
            unknown.add(word)  # In text that is all lower case, a name looks the same.
    evidence = len(markers) + len(unknown)
    return evidence > max(1, english) and bool(unknown or markers - _PARTICLES)


def keep_english(stories: Stories, lexicon: frozenset[str]) -> tuple[Stories, list[int]]:
    """The stories without their foreign parts, and the rows that have no English part."""
    words, count = stories.words, len(stories)
    votes = sum_between(_votes(lexicon).take(bucket(mix(words.keys), _BITS)), words.bounds)
    suspects = np.flatnonzero((votes > 0) | (words.non_latin > 1)).tolist()
    parts = stories.leads + stories.rests
    foreign = [at for at in suspects if _is_foreign(parts[at], lexicon)]
    if not foreign:
        return stories, []
    for at in foreign:
        parts[at] = ""
    kept = Stories.of(parts[:count], parts[count:])
    rows = sorted({at % count for at in foreign})
    return kept, [row for row in rows if not any(map(str.isalpha, kept.leads[row]))]
