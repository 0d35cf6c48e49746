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
_TUNING_BUDGET = 620_000  # 8
_READING_BUDGET = 150_000  # 1
_RNN_BUDGET = 4_000_000  # 2
_ROWS_TO_TUNE, _ROWS_FOR_NGRAMS, _ROWS_TO_BLEND, _ROWS_FOR_RNN = 100, 400, 2_000, 2_000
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
    if words <= (_READING_BUDGET if has_encoder else 2 * _READING_BUDGET):
        candidates.append(Candidate("encoder-head", shipped_encoder=not has_encoder))
    if rows >= _ROWS_FOR_NGRAMS or not candidates:
        candidates.insert(0, Candidate("ngram", refit=True))
    epochs = min(4, _TUNING_BUDGET // words)
    if has_encoder and rows >= _ROWS_TO_TUNE and epochs:
        refit = 3 * (epochs + 1) * words <= _TUNING_BUDGET
        tuning = {"epochs": epochs, "label_names": "true"}
        if rows < _ROWS_TO_BLEND:
            candidates.append(Candidate("transformer", tuning, refit=refit))
        else:
            tuning |= {"learning_rate": 2e-4, "revisit": 0.3}
            settings = {"stages": "ngram,transformer", "max_loss": 0}
            settings |= {f"transformer.{key}": value for key, value in tuning.items()}
            candidates.append(Candidate("cascade", settings, refit=refit))
    elif has_torch and rows >= _ROWS_FOR_RNN:
        settings = {"stages": "ngram,rnn-plus", "max_loss": 0}
        settings["rnn-plus.epochs"] = max(1, min(10, _RNN_BUDGET // words))
        candidates.append(Candidate("cascade", settings))
    return candidates


def _encoder_is_at_hand(plan: Plan, job: Job) -> bool:
    cause = "--offline was given" if plan.offline else "the train extra is not installed"
    if not plan.offline and find_spec("torch") and find_spec("transformers"):
        from newstag.networks.transformer import load_encoder

        try:
            load_encoder(DEFAULT_ENCODER, 1, 8, job.progress)
            return True
        except NewstagError:
            cause = f"{DEFAULT_ENCODER} is out of reach"
    job.progress.warn(f"Using only what ships, because {cause}.")
    return False


def _job_for(candidate: Candidate, job: Job, folder: Path) -> Job:
    folder.mkdir(exist_ok=True)
    settings, part_settings = Plan(candidate.arch, candidate.settings).parsed_settings()
    sources = [open_model(Bundle.open("default"))] if candidate.shipped_encoder else []
    return replace(
        job, folder=folder, settings=settings, part_settings=part_settings, sources=sources
    )


def _winner(scores: dict[int, float], rows: int) -> int:
    """The dearest candidate is usually the best, so a few dev rows must beat it clearly."""
    if not scores:
        return 0
    best, dearest = max(scores.values()), max(scores)
    within_noise = best - scores[dearest] <= (best * (1 - best) / rows) ** 0.5
    return dearest if within_noise else max(scores, key=scores.__getitem__)


def choose_and_fit(job: Job, plan: Plan, about: dict[str, Any], everything: Examples) -> None:
    words = sum(
        min(len(text.encode()) // 6 + 3, _WORDS_READ) for text in everything.stories.texts()
    )
    has_encoder, has_torch = _encoder_is_at_hand(plan, job), bool(find_spec("torch"))
    # With no dev rows nothing can be compared, so only the method for few labels is planned.
    candidates = plan_candidates(len(everything) if job.dev else 0, words, has_encoder, has_torch)
    with tempfile.TemporaryDirectory(dir=job.folder.parent) as scratch:
        trials: dict[int, Bundle] = {}
        for at, candidate in enumerate(candidates if len(candidates) > 1 else []):
            job.progress.note(f"Trying {candidate.options()}")
            trials[at] = fit_model(
                candidate.arch, _job_for(candidate, job, Path(scratch, str(at))), about
            ).bundle
        scores = {at: bundle.manifest["training"]["dev accuracy"] for at, bundle in trials.items()}
        winner = _winner(scores, len(job.dev or ()))
        best, tried = candidates[winner], trials.get(winner)
        best.refit &= not plan.dev  # The user's own dev rows are never trained on.
        final = _job_for(best, job, job.folder)
        if architecture(best.arch).cross_validates and not plan.dev:
            fit_model(best.arch, replace(final, train=everything, dev=None), about)
        elif best.refit:
            refit_model(best.arch, final, about, tried)
        elif tried:
            shutil.copytree(tried.folder, job.folder, dirs_exist_ok=True)
        else:
            fit_model(best.arch, final, about)
    results = {_name(candidates[at]): f"{score:.1%}" for at, score in scores.items()}
    command = f"{plan.command or 'newstag train FILE -o DIR'} {best.options()}"
    describe(job.folder, {"tried": results, "chose": _name(best), "command": command})


def _name(candidate: Candidate) -> str:
    stages = candidate.settings.get("stages")
    return f"{candidate.arch} of {stages.replace(',', ' and ')}" if stages else candidate.arch
