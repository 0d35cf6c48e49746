"""`train` with no --arch: plans candidates from the size of the data, and keeps the best."""

import shutil
import tempfile
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from newstag.architectures import architecture, open_model
from newstag.architectures.base import Examples, Job
from newstag.architectures.transformer import DEFAULT_ENCODER
from newstag.bundle import Bundle
from newstag.errors import NewstagError
from newstag.training.fitting import describe, fit_model, refit_model
from newstag.training.plan import Plan

# Budgets in words, which two cores get through in the minutes given.
_TUNING_BUDGET = 800_000  # 7
_READING_BUDGET = 150_000  # 1
_RNN_BUDGET = 4_000_000  # 2
_ROWS_TO_TUNE, _ROWS_FOR_RNN = 400, 2_000
_WORDS_READ = 70


@dataclass
class Candidate:
    arch: str
    settings: dict[str, Any] = field(default_factory=dict)
    shipped_encoder: bool = False
    refit: bool = False

    def options(self) -> str:
        """Those that go straight to this candidate."""
        words = ["--arch", self.arch, *(f"--set {k}={v}" for k, v in self.settings.items())]
        return " ".join(
            words + ["--from default"] * self.shipped_encoder + ["--refit"] * self.refit
        )


def plan_candidates(rows: int, words: int, has_encoder: bool, has_torch: bool) -> list[Candidate]:
    """Cheapest first. The size of the data decides, never the clock, so that a seed repeats."""
    candidates = []
    if words <= (_READING_BUDGET if has_encoder else 3 * _READING_BUDGET):
        candidates.append(Candidate("encoder-head", shipped_encoder=not has_encoder))
    if rows >= _ROWS_TO_TUNE or not candidates:
        candidates.insert(0, Candidate("ngram", refit=True))
    epochs = min(5, round(_TUNING_BUDGET / words))
    if has_encoder and rows >= _ROWS_TO_TUNE and epochs:
        settings = {"stages": "ngram,transformer", "max_loss": 0, "transformer.epochs": epochs}
        settings |= {"transformer.learning_rate": 2e-4, "transformer.batch_size": 16}
        refit = 2 * (epochs + 1) * words <= _TUNING_BUDGET
        candidates.append(Candidate("cascade", settings, refit=refit))
    elif has_torch and rows >= _ROWS_FOR_RNN:
        settings = {"stages": "ngram,rnn-plus", "max_loss": 0}
        settings["rnn-plus.epochs"] = max(1, min(10, _RNN_BUDGET // words))
        candidates.append(Candidate("cascade", settings))
    return candidates


def _encoder_is_at_hand(plan: Plan, job: Job) -> bool:
    if plan.encoder:
        return True
    cause = "--offline was given" if plan.offline else "the train extra is not installed"
    if not plan.offline and find_spec("torch") and find_spec("transformers"):
        from newstag.networks.transformer import is_downloaded, load_encoder

        if not is_downloaded(DEFAULT_ENCODER):
            job.progress.warn(
                f"Downloading {DEFAULT_ENCODER} (90 MB) from huggingface.co. No text is sent."
            )
        try:
            load_encoder(DEFAULT_ENCODER, 1, 8)
            return True
        except NewstagError:
            cause = f"{DEFAULT_ENCODER} is out of reach"
    job.progress.warn(f"Using only what ships, because {cause}.")
    return False


def choose_and_fit(job: Job, plan: Plan, about: dict[str, Any], everything: Examples) -> None:
    words = sum(min(text.count(" ") + 3, _WORDS_READ) for text in everything.stories.texts())
    has_encoder, has_torch = _encoder_is_at_hand(plan, job), bool(find_spec("torch"))
    candidates = plan_candidates(len(everything), words, has_encoder, has_torch)
    with tempfile.TemporaryDirectory(dir=job.folder.parent) as scratch:
        trials: list[tuple[Candidate, Job, Bundle]] = []
        for candidate in candidates:
            candidate.refit &= not plan.dev  # The user's own dev rows are never trained on.
            job.progress.note(f"Trying {candidate.options()}")
            settings, part_settings = Plan(candidate.arch, candidate.settings).parsed_settings()
            trial = replace(
                job,
                folder=Path(scratch, str(len(trials))),
                settings=settings,
                part_settings=part_settings,
            )
            if candidate.shipped_encoder:
                trial.sources = [open_model(Bundle.open("default"))]
            if architecture(candidate.arch).cross_validates and not plan.dev:
                trial.train, trial.dev = everything, None
            trial.folder.mkdir()
            trials.append((candidate, trial, fit_model(candidate.arch, trial, about).bundle))

        def accuracy(bundle: Bundle) -> float:
            return bundle.manifest["training"].get("dev accuracy", 0)

        best, trial, bundle = max(trials, key=lambda each: accuracy(each[2]))
        if best.refit and trial.dev:
            refit_model(best.arch, replace(trial, folder=job.folder), about, bundle)
        else:
            shutil.copytree(bundle.folder, job.folder, dirs_exist_ok=True)
    tried = {
        _name(c): f"{accuracy(b):.1%}" if accuracy(b) else "not validated" for c, _, b in trials
    }
    command = f"{plan.command or 'newstag train FILE -o DIR'} {best.options()}"
    describe(job.folder, {"tried": tried, "chose": _name(best), "command": command})


def _name(candidate: Candidate) -> str:
    stages = candidate.settings.get("stages")
    return f"{candidate.arch} of {stages.replace(',', ' and ')}" if stages else candidate.arch
