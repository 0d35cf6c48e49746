"""Held-out rows: stratified, and with every duplicate on one side."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from newstag.features.stories import Stories

DEV_SHARE, MOST_DEV_ROWS, FEWEST_DEV_ROWS = 0.15, 3_000, 15
_NOT_WORDS = re.compile(r"[\W_]+")


def story_keys(stories: Stories) -> list[str]:
    """Equal for two copies of a story, whatever their case, spacing and punctuation."""
    # Feeds cut and reword a synopsis, so a headline that is long enough decides alone.
    return [
        _NOT_WORDS.sub("", (lead if lead.count(" ") >= 5 else lead + rest).casefold())
        for lead, rest in stories.pairs()
    ]


def shuffled_groups(stories: Stories, labels: Sequence[object], seed: int) -> list[list[list[int]]]:
    """For each label, its groups of duplicate rows in random order."""
    groups = defaultdict(list)
    for row, key in enumerate(story_keys(stories)):
        groups[key].append(row)
    rows = list(groups.values())
    by_label = defaultdict(list)
    for index in np.random.default_rng(seed).permutation(len(rows)):
        by_label[labels[rows[index][0]]].append(rows[index])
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
