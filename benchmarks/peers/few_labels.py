"""Peers for a user's own labels. Each trains on texts and labels, and returns a predictor."""

import tempfile
from functools import cache

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.peers.light import SPACED

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SETFIT_STEPS, SETFIT_PAIRS = 120, 16


def fasttext(texts, labels):
    import fasttext

    def words(text):
        return text.encode().lower().translate(SPACED).decode()

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.writelines(f"__label__{k} {words(t)}\n" for t, k in zip(texts, labels, strict=True))
        file.flush()
        model = fasttext.train_supervised(
            file.name, wordNgrams=2, epoch=25, lr=0.5, dim=16, thread=12, verbose=0
        )
    return lambda new: [name[0][9:] for name in model.predict(list(map(words, new)))[0]]


def tfidf(texts, labels):
    steps = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LinearSVC()
    return make_pipeline(*steps).fit(texts, labels).predict


def _encoder():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(ENCODER, device="cpu")


@cache
def _frozen_vectors(texts):
    return _encoder().encode(list(texts))


def frozen_minilm(texts, labels):
    head = LogisticRegression(C=10, max_iter=500).fit(_encoder().encode(texts), labels)
    return lambda new: head.predict(_frozen_vectors(tuple(new)))


def setfit(texts, labels):
    """Tunstall et al. (2022), written out: cosine loss on pairs, half of them alike; then a head.

    The steps are capped, to keep its time near newstag's.
    """
    import torch

    torch.manual_seed(0)
    encoder, random, labels = _encoder(), np.random.default_rng(0), np.array(labels)
    body, tokenizer = encoder[0].auto_model.train(), encoder.tokenizer
    optimizer = torch.optim.AdamW(body.parameters(), 2e-5, fused=True)

    def embed(rows):
        batch = tokenizer(
            [texts[row] for row in rows],
            padding=True,
            truncation=True,
            max_length=64,
            return_tensors="pt",
        )
        return (body(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(1)

    for _ in range(SETFIT_STEPS):
        first, alike = random.integers(len(texts), size=SETFIT_PAIRS), np.arange(SETFIT_PAIRS) % 2
        second = [
            random.choice(np.flatnonzero((labels == labels[row]) == same))
            for row, same in zip(first, alike, strict=True)
        ]
        (
            (torch.cosine_similarity(embed(first), embed(second)) - torch.tensor(alike)) ** 2
        ).mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    head = LogisticRegression(C=10, max_iter=500).fit(encoder.encode(texts), labels)
    return lambda new: head.predict(encoder.encode(new))
