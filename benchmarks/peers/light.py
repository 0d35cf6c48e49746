"""The peers that run a process a core: fastText, TF-IDF with an SVM, and the paper's features.

python -m benchmarks.peers.light train fasttext|tfidf TRAIN.jsonl.gz FILE
python -m benchmarks.peers.light tag fasttext|tfidf|nltk FILE FEED.jsonl > labelled.jsonl
"""

import gzip
import multiprocessing
import os
import pickle
import sys
from pathlib import Path

import orjson

# fastText splits on spaces only. This is the quickest way to give it words.
SPACED = bytes(ord(" ") if chr(b) in "\n\r\t.,:;!?()\"'-/" else b for b in range(256))
label_all = None


def text_of(record):
    return f"{record['headline']} {record['synopsis']}"


def words_of(record):
    return text_of(record).encode().lower().translate(SPACED).decode()


def train(peer, source, path):
    with gzip.open(source) as lines:
        records = [orjson.loads(line) for line in lines]
    if peer == "fasttext":
        import fasttext

        rows = Path(f"{path}.txt")
        rows.write_text("".join(f"__label__{r['label']} {words_of(r)}\n" for r in records), "utf-8")
        settings = {"wordNgrams": 2, "epoch": 25, "lr": 0.5, "dim": 16, "bucket": 500_000}
        # With fewer threads this build stops on NaN.
        fasttext.train_supervised(str(rows), thread=12, verbose=0, **settings).save_model(path)
    else:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.pipeline import make_pipeline
        from sklearn.svm import LinearSVC

        model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LinearSVC())
        model.fit([text_of(record) for record in records], [record["label"] for record in records])
        Path(path).write_bytes(pickle.dumps(model))


def load_fasttext(path):
    import fasttext

    model = fasttext.load_model(path)

    def label(records):
        labels, scores = model.predict([words_of(record) for record in records])
        pairs = zip(labels, scores, strict=True)
        return [{"label": name[0][9:], "confidence": float(score[0])} for name, score in pairs]

    return label


def load_tfidf(path):
    model = pickle.loads(Path(path).read_bytes())
    return lambda records: [{"label": str(x)} for x in model.predict(list(map(text_of, records)))]


def load_nltk(nltk_data):
    """Only RNN-Plus's features, record by record, with no model."""
    import enchant
    import nltk

    nltk.data.path.insert(0, os.path.abspath(nltk_data))
    tagger, dictionary = nltk.tag.PerceptronTagger(), enchant.Dict("en")

    def features(record):
        tokens = nltk.wordpunct_tokenize(text_of(record))[:50]
        return [
            (tag, token[0].isupper(), dictionary.check(token), ".com" in token or ".ai" in token)
            for token, tag in tagger.tag(tokens)
        ]

    return lambda records: [{"tokens": len(features(record))} for record in records]


def work(block):
    records = [orjson.loads(line) for line in block.splitlines()]
    for record, result in zip(records, label_all(records), strict=True):
        record["peer"] = result
    return b"".join([orjson.dumps(record) + b"\n" for record in records])


def tag(peer, path, feed):
    global label_all
    label_all = {"fasttext": load_fasttext, "tfidf": load_tfidf, "nltk": load_nltk}[peer](path)
    cores = len(os.sched_getaffinity(0))
    with open(feed, "rb") as file, multiprocessing.get_context("fork").Pool(cores) as pool:
        for lines in pool.imap(work, iter(lambda: file.read(1 << 18) + file.readline(), b"")):
            sys.stdout.buffer.write(lines)


if __name__ == "__main__":
    {"train": train, "tag": tag}[sys.argv[1]](*sys.argv[2:])
