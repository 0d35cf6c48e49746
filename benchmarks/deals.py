"""Deal fields end to end, and the merging of repeated stories."""

import csv
from pathlib import Path

from benchmarks.common import arguments, dataset, points, show
from newstag.dataset import Dataset
from newstag.deals.mentions import mention
from newstag.deals.merging import group
from newstag.evaluation.deal_fields import FIELDS, score_deals
from newstag.features.money import find_money
from newstag.features.stories import Stories
from newstag.records.reader import Reader, read_records
from newstag.records.sources import find_sources
from newstag.tagger import Tagger

PAIRS = Path(__file__).parent / "pairs.tsv"  # Model-labelled: do two stories report one deal?
STORIES = {"dev": ("news/dev", "news/feed-dev"), "test": ("news/test", "news/feed-test")}
NER = "dslim/bert-base-NER"


def extracted(tagger, data: Dataset):
    return score_deals(data.deals(), [r["newstag"].get("deal") for r in tagger.tag(data.records)])


def baseline(data: Dataset):
    """Given the true label: a general NER model's organisations in order, and the first sum."""
    from transformers import pipeline

    recognise, deals = pipeline("ner", NER, aggregation_strategy="first", device="cpu"), []
    for text, label in zip(data.stories.texts(), data.labels, strict=True):
        names = [text[e["start"] : e["end"]] for e in recognise(text) if e["entity_group"] == "ORG"]
        names = list(dict.fromkeys(names))
        company, others = (names[1:2], names[:1]) if label == "m_and_a" else (names[:1], names[1:])
        amount = next(({"currency": m.currency, "value": m.value} for m in find_money(text)), None)
        deals.append(
            {"company": company, "counterparties": others, "amount": amount, "status": None}
        )
    return score_deals(data.deals(), deals)


def stories_by_id(data, part):
    """The corpus's stories have no dates. Those of the saved feeds, which count as test, do."""
    stories = {r["id"]: r for name in STORIES[part] for r in dataset(data, name).records}
    for source in find_sources([data / "feeds"]) if part == "test" else []:
        records, _ = read_records([source], Reader())
        stories |= {f"{source.within}#{at}": record for at, record in enumerate(records)}
    return stories


def mentions_of(tagger, stories):
    leads = Stories.clean(*tagger.fields.pick(list(stories.values()))).leads
    tagged = zip(stories, tagger.tag(stories.values()), leads, strict=True)
    return {
        key: mention(r, r["newstag"], lead) for key, r, lead in tagged if "deal" in r["newstag"]
    }


def merging(tagger, data, part):
    with open(PAIRS, encoding="utf-8") as file:
        pairs = [pair for pair in csv.DictReader(file, delimiter="\t") if pair["part"] == part]
    stories = stories_by_id(data, part)
    mentions = mentions_of(tagger, {p[side]: stories[p[side]] for p in pairs for side in "ab"})
    from_feeds = [pair for pair in pairs if "#" in pair["a"]]
    from_corpus = [pair for pair in pairs if "#" not in pair["a"]]
    for name, chosen, change in (
        ("saved feeds", from_feeds, {}),
        ("corpus, undated", from_corpus, {}),
        ("corpus, as if all on one day", from_corpus, {"time": 1.0}),
    ):
        # A story that is foreign, or not tagged as a deal, has no row to merge.
        shown = [pair for pair in chosen if pair["a"] in mentions and pair["b"] in mentions]
        merged = [len(group(mentions[p[side]] | change for side in "ab")) == 1 for p in shown]
        same = [pair["same"] == "1" for pair in shown]
        if right := sum(m and s for m, s in zip(merged, same, strict=True)):
            counts = len(chosen), len(shown), sum(same), sum(merged)
            yield [name, *counts, points(right / sum(merged)), points(right / sum(same))]


def main():
    args = arguments(
        __doc__,
        part={"choices": list(STORIES), "default": "test"},
        baseline={"action": "store_true", "help": f"also run {NER}"},
    )
    tagger, data = Tagger(extract=True), dataset(args.data, f"news/{args.part}").with_deals()
    ours = extracted(tagger, data)
    rows = [
        [
            "newstag",
            *(points(ours[field]["f1"]) for field in FIELDS),
            points(ours["status_accuracy"]),
        ]
    ]
    if args.baseline:
        theirs = baseline(data)
        rows.append(
            ["baseline", *(points(theirs[field]["f1"]) for field in FIELDS[:3]), "", "", ""]
        )
    show(f"F1 on {len(data)} deals", ["", *FIELDS, "status right"], rows)
    if args.part == "test":
        dev = extracted(tagger, dataset(args.data, "news/dev").with_deals())
        caught, total = (ours[key] + dev[key] for key in ("called_off_caught", "called_off"))
        print(f"\nCalled-off deals caught, dev and test pooled: {caught} of {total}.")
    show(
        "Merging",
        ["", "pairs", "both on the sheet", "same deal", "merged", "precision", "recall"],
        list(merging(tagger, args.data, args.part)),
    )


if __name__ == "__main__":
    main()
