"""Every command, model, format and option: on ten records and on many, with peak memory."""

import csv
import gzip
import sys
from xml.sax.saxutils import escape

import orjson

from benchmarks.common import arguments, machine, show
from benchmarks.timing import NEWSTAG, feed_records, timed, write_feed
from newstag import shipped
from newstag.architectures import ARCHITECTURES
from newstag.bundle import Bundle

API = "import json, sys, newstag; t = newstag.load(); r = map(json.loads, open(sys.argv[1])); "
MANY = 10_000


def shaped(data, count, shape):
    records = list(feed_records(data, count + 20))
    for number, record in enumerate(records[:count]):
        if shape == "headlines":
            record = {"headline": f"{record['headline'] or record['synopsis'][:80]} {number}"}
        elif shape == "articles":
            body = "".join(f"<p>{each['synopsis']}</p>" for each in records[number : number + 20])
            record = {"headline": record["headline"], "content": body}
        elif shape == "words":  # Ten words a record that no other record has.
            spelled = "".join(chr(97 + int(digit)) for digit in str(number))
            record = record | {
                "synopsis": record["synopsis"] + "".join(f" {c}{spelled}" for c in "ABCDEFGHIJ")
            }
        yield record


def write(args, count, shape):
    """The feed in another shape, or in the format that `shape` is the extension of."""
    if "." not in shape:
        return write_feed(args.work / f"{shape}-{count}.jsonl", shaped(args.data, count, shape))
    path, records = args.work / f"feed-{count}{shape}", list(feed_records(args.data, count))
    with (gzip.open if shape.endswith("gz") else open)(
        path, "wt", encoding="utf-8", newline=""
    ) as file:
        if shape == ".csv":
            csv.writer(file).writerows([records[0], *(record.values() for record in records)])
        elif shape == ".json":
            file.write(orjson.dumps({"articles": records}).decode())
        elif shape == ".rss":
            item = "<item><title>{}</title><description>{}</description></item>"
            items = (item.format(escape(r["headline"]), escape(r["synopsis"])) for r in records)
            file.write(f"<rss><channel>{''.join(items)}</channel></rss>")
        elif shape == ".txt":
            file.writelines(
                " ".join(f"{r['headline']} {r['synopsis']}".split()) + "\n" for r in records
            )
        else:
            file.writelines(orjson.dumps(record).decode() + "\n" for record in records)
    return path


def cases(work):
    """A name, the command without its input, the input's shape, and how many records are many."""
    tag = [*NEWSTAG, "tag"]
    for model, many in (("default", MANY), ("fast", 20 * MANY), ("rnn-plus", 4 * MANY)):
        yield f"tag -m {model}", [*tag, "-m", model], "feed", many
        yield f"tag -m {model}, headlines", [*tag, "-m", model], "headlines", many
        yield (
            f"tag -m {model}, HTML articles",
            [*tag, "-m", model],
            "articles",
            min(many, 2 * MANY) // 2,
        )
    for many in (MANY, 10 * MANY):
        yield "tag -m rnn-plus, ten new words a record", [*tag, "-m", "rnn-plus"], "words", many
    for ending in (".jsonl.gz", ".json", ".csv", ".rss", ".txt"):
        yield f"tag, from {ending}", tag, ending, MANY
    yield "tag -o .csv", [*tag, "-o", work / "out.csv"], "feed", MANY
    yield "tag -m fast -o .csv", [*tag, "-m", "fast", "-o", work / "out.csv"], "feed", 20 * MANY
    yield "tag --extract", [*tag, "--extract"], "feed", MANY
    yield "tag --explain", [*tag, "--explain"], "feed", MANY // 20
    yield "tag --explain -m fast", [*tag, "--explain", "-m", "fast"], "feed", MANY
    yield "deals", [*NEWSTAG, "deals"], "feed", MANY
    yield "featurize", [*NEWSTAG, "featurize"], "feed", 4 * MANY
    yield "evaluate", [*NEWSTAG, "evaluate"], "feed", MANY
    yield "Python, all in one call", [sys.executable, "-c", API + "t.tag(r)"], "feed", MANY // 2
    yield (
        "Python, a call a record",
        [sys.executable, "-c", API + "list(map(t.tag, r))"],
        "feed",
        MANY // 4,
    )


def row(args, name, command, shape, many):
    few, large = (timed([*command, write(args, count, shape)]) for count in (10, many))
    return [
        name,
        f"{few.seconds:.2f}",
        f"{many:,}",
        f"{many / large.seconds:,.0f}",
        large.megabytes,
    ]


def architecture_row(args, arch):
    """Trained on the sample, with its default settings."""
    options = {"correction": ["--from", "default"], "transfer-svm": ["--from", "rnn-plus"]}
    options["elmo-dense"] = ["--encoder", args.data / "elmo"]
    folder = args.work / f"width-{arch}"
    command = [*NEWSTAG, "train", shipped.LABELLED_SAMPLE, "--arch", arch, "-o", folder, "--force"]
    training = timed(command + options.get(arch, []))
    slow = Bundle(folder).find("transformer") and arch != "correction" or arch.startswith("use")
    tagging = row(args, arch, [*NEWSTAG, "tag", "-m", folder], "feed", 400 if slow else MANY // 2)
    return [*tagging, f"{training.seconds:.0f}", training.megabytes]


def main():
    args = arguments(__doc__, only={"choices": ["commands", "architectures"]})
    headings = ["", "ten records, s", "many", "records a second", "peak MB"]
    print(machine())
    if args.only != "architectures":
        show("Commands", headings, [row(args, *case) for case in cases(args.work)])
    if args.only != "commands":
        rows = [architecture_row(args, arch) for arch in ARCHITECTURES]
        show("Architectures", [*headings, "training, s", "training, peak MB"], rows)


if __name__ == "__main__":
    main()
