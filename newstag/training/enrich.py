"""More training rows than the user labelled: altered copies, and a teacher's labels."""

import numpy as np

from newstag.architectures.base import Examples, Job, Model
from newstag.architectures.splits import story_keys
from newstag.errors import UsageError
from newstag.features.stories import Stories

_SHORTEST_SYNOPSIS = 100


def _altered(lead: str, rest: str, choice: int) -> tuple[str, str]:
    if choice == 0 and rest:
        return lead, ""
    if choice == 1 and len(rest) >= _SHORTEST_SYNOPSIS:
        return rest, ""
    if choice == 2:
        return lead.title(), rest
    if choice == 3:
        return lead.upper(), rest
    return (lead.upper(), rest.upper()) if choice % 2 else (lead.lower(), rest.lower())


def augmented(examples: Examples, share: float, seed: int) -> Examples:
    """Adds copies as another feed might carry them: in another case, or with one part only."""
    random = np.random.default_rng(seed)
    copies = examples.take(np.flatnonzero(random.random(len(examples)) < share))
    choices = random.integers(7, size=len(copies))
    pairs = [_altered(*pair, c) for pair, c in zip(copies.stories.pairs(), choices, strict=True)]
    stories = Stories([lead for lead, _ in pairs], [rest for _, rest in pairs])
    return examples + Examples(stories, copies.targets)


def taught(teacher: Model, unlabelled: Stories, job: Job) -> Examples:
    """Distillation: the teacher's probabilities for the stories that are not already labelled."""
    classes, known = job.classes, (job.train + job.dev if job.dev else job.train).stories
    if teacher.classes.names == classes.names:
        to_ours = np.eye(len(classes))
    elif teacher.classes.labels == classes.names:
        to_ours = teacher.classes.membership
    else:
        raise UsageError(
            f"The teacher knows {', '.join(teacher.classes.names)}, but the data has "
            f"{', '.join(classes.names)}. Train a teacher on this data first."
        )
    labelled = {"", *story_keys(known)}
    new = unlabelled.take(r for r, key in enumerate(story_keys(unlabelled)) if key not in labelled)
    if not new:
        raise UsageError("--unlabelled holds no story that is not already labelled.")
    return Examples(new, job.compute("Asking the teacher", teacher.probabilities, new) @ to_ours)
