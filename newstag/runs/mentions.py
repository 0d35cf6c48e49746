"""For `newstag deals`: a block of raw or tagged records to the deals that they report."""

from collections import Counter
from datetime import datetime

import orjson

from newstag.annotator import readable
from newstag.deals.mentions import earlier_result, is_since, mention
from newstag.features.stories import Stories
from newstag.labels import DEAL_LABELS
from newstag.records.blocks import Block, parse, to_json
from newstag.runs.tally import Tally
from newstag.tagger import Tagger


def find_mentions(since: datetime | None, tagger: Tagger, block: Block) -> tuple[bytes, Tally]:
    """A JSON line a deal story. A record that is already tagged keeps its label."""
    assert tagger.extractor
    parsed = parse(block)
    records, tally = parsed.records, Tally(len(parsed.records))
    results = {
        row: earlier_result(record)
        for row, record in enumerate(records)
        if not since or is_since(record, since)
    }
    if raw := [row for row, result in results.items() if not result]:
        lines = [parsed.lines[row] for row in raw]
        problems = {
            at: parsed.problems[row] for at, row in enumerate(raw) if row in parsed.problems
        }
        found = tagger.annotate([records[row] for row in raw], lines, problems)
        results |= zip(raw, map(orjson.loads, found.results), strict=True)
        for at, problem in sorted(problems.items()):
            tally.count_problem(problem, lines[at])
    tally.labels = Counter(r["label"] for r in results.values() if r and "label" in r)
    deals = {row: r for row, r in results.items() if r and r.get("label") in DEAL_LABELS}
    stories = Stories.clean(*tagger.fields.pick([records[row] for row in deals]))
    stories, outcomes = readable(stories, tagger.bundle)[0], list(deals.values())
    unread = [at for at, result in enumerate(outcomes) if not result.get("deal")]
    extracted = tagger.extractor.extract(
        stories.take(unread), [outcomes[at]["label"] for at in unread]
    )
    for at, deal in zip(unread, extracted, strict=True):
        outcomes[at]["deal"] = deal
    mentions = map(mention, (records[row] for row in deals), outcomes, stories.leads)
    return b"".join(to_json(each) + b"\n" for each in mentions), tally
