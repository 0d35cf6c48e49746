"""Held-out rows: stratified, and with every duplicate on one side."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from newstag.features.stories import Stories

DEV_SHARE, MOST_DEV_ROWS, FEWEST_DEV_ROWS = 0.15, 3_000, 15
_NOT_WORDS = re.compile(r"[\W_]+")
_WIRE_PREFIX = re.compile(
    r"^(?:(?:update ?\d*|rpt|refile|corrected|exclusive|breaking|brief) ?[:-] ?)+"
)
_OPENING, _MOST_COPIES = 60, 10


def _key(text: str) -> str:
    return _NOT_WORDS.sub("", _WIRE_PREFIX.sub("", text.casefold()))


def story_keys(stories: Stories) -> list[str]:
    """Equal for two copies of a story, whatever their case, spacing and punctuation."""
    # Feeds cut and reword a synopsis, so a headline that is long enough decides alone.
    return [_key(lead if lead.count(" ") >= 4 else lead + rest) for lead, rest in stories.pairs()]


def shuffled_groups(stories: Stories, labels: Sequence[object], seed: int) -> list[list[list[int]]]:
    """For each label, its groups of duplicates in random order.

    Duplicates share a key, or the opening of a synopsis, unless that is the source's boilerplate.
    """
    from scipy.sparse import coo_matrix, csgraph

    openings = [_key(rest[: 3 * _OPENING])[:_OPENING] for rest in stories.rests]
    first: dict[str, int] = {}
    uses, links = Counter(openings), []
    for row, (key, opening) in enumerate(zip(story_keys(stories), openings, strict=True)):
        links.append((row, first.setdefault(key, row)))
        if len(opening) == _OPENING and uses[opening] <= _MOST_COPIES:
            links.append((row, first.setdefault(f" {opening}", row)))
    graph = coo_matrix((np.ones(len(links)), np.transpose(links)), (len(stories), len(stories)))
    groups = defaultdict(list)
    for row, group in enumerate(csgraph.connected_components(graph, directed=False)[1]):
        groups[group].append(row)
    by_label = defaultdict(list)
    for group in np.random.default_rng(seed).permutation(len(groups)):
        by_label[labels[groups[group][0]]].append(groups[group])
    return list(by_label.values())


def hold_out(stories: Stories, labels: Sequence[object], seed: int) -> tuple[list[int], list[int]]:
    """Training rows and dev rows. No dev rows if they would be too few to mean anything."""
    share = min(DEV_SHARE, MOST_DEV_ROWS / len(labels))
    dev = {
        row
        for groups in shuffled_groups(stories, labels, seed)
        for group in groups[: round(share * len(groups))]
        for row in group
    }
    if len(dev) < FEWEST_DEV_ROWS:
        dev = set()
    return [row for row in range(len(labels)) if row not in dev], sorted(dev)


def folds(stories: Stories, labels: Sequence[object], seed: int, count: int = 5) -> np.ndarray:
    """Each row's fold. A class's only story gets -1: it can be trained on, never tested."""
    fold = np.full(len(labels), -1)
    turn = 0
    for groups in shuffled_groups(stories, labels, seed):
        for group in groups if len(groups) > 1 else []:
            fold[group] = turn % count
            turn += 1
    return fold
