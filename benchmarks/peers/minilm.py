"""The transformer peer: all-MiniLM-L6-v2, fine-tuned and run under `transformers`.

python -m benchmarks.peers.minilm train TRAIN.jsonl.gz FOLDER
python -m benchmarks.peers.minilm tag FOLDER FEED.jsonl [float32|bfloat16] > labelled.jsonl
"""

import gzip
import itertools
import random
import sys

import orjson
import torch
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
)

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
EPOCHS, LEARNING_RATE, BATCH, MAX_TOKENS = 3, 1e-4, 32, 128


def text_of(record):
    return f"{record['headline']} {record['synopsis']}".strip()


def encode(tokenizer, records):
    texts = [text_of(record) for record in records]
    return tokenizer(
        texts, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
    )


def by_length(records):
    """Batches of like length, so that the peer wastes no time on padding."""
    ordered = sorted(records, key=lambda record: len(text_of(record)))
    return [ordered[at : at + BATCH] for at in range(0, len(ordered), BATCH)]


def train(source, folder):
    random.seed(0)
    torch.manual_seed(0)
    with gzip.open(source) as lines:
        records = [orjson.loads(line) for line in lines]
    labels = sorted({record["label"] for record in records})
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    model = AutoModelForSequenceClassification.from_pretrained(
        ENCODER, id2label=dict(enumerate(labels))
    ).train()
    steps = EPOCHS * len(by_length(records))
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, steps // 16, steps)
    for _ in range(EPOCHS):
        random.shuffle(records)
        pool = BATCH * 32
        batches = [
            batch
            for at in range(0, len(records), pool)
            for batch in by_length(records[at : at + pool])
        ]
        random.shuffle(batches)
        for batch in batches:
            targets = torch.tensor([labels.index(record["label"]) for record in batch])
            with torch.autocast("cpu", enabled=torch.cpu.get_capabilities().get("avx512_bf16")):
                loss = model(**encode(tokenizer, batch), labels=targets).loss
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


@torch.inference_mode()
def tag(folder, feed, precision="float32"):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(
        folder, dtype=getattr(torch, precision)
    )
    with open(feed, "rb") as lines:
        while records := [orjson.loads(line) for line in itertools.islice(lines, 1024)]:
            for batch in by_length(records):
                scores = model(**encode(tokenizer, batch)).logits.float().softmax(-1)
                for record, row in zip(batch, scores, strict=True):
                    label = model.config.id2label[int(row.argmax())]
                    record["peer"] = {"label": label, "confidence": float(row.max())}
            sys.stdout.buffer.write(b"".join(orjson.dumps(record) + b"\n" for record in records))


if __name__ == "__main__":
    {"train": train, "tag": tag}[sys.argv[1]](*sys.argv[2:])
