"""Which exceptions are expected failures, to be shown as one line."""

from newstag.errors import NewstagError

_TRAIN_EXTRA = {
    "torch",
    "onnx",
    "transformers",
    "sentence_transformers",
    "huggingface_hub",
    "nltk",
    "h5py",
}


def explain(error: BaseException) -> NewstagError | None:
    if isinstance(error, NewstagError):
        return error
    if isinstance(error, ModuleNotFoundError) and (error.name or "").split(".")[0] in _TRAIN_EXTRA:
        return NewstagError(
            f"This needs {error.name}, which is in the train extra. "
            'In newstag\'s folder, run: pip install ".[train]"'
        )
    if isinstance(error, OSError):
        return NewstagError(
            f"{error.filename}: {error.strerror}." if error.filename else str(error)
        )
    if type(error).__name__ == "OutOfMemoryError":  # torch's, which is not imported here.
        return NewstagError("The GPU is out of memory. Use --device cpu, or a smaller encoder.")
    if isinstance(error, RecursionError):
        return NewstagError("A record is nested too deeply. Flatten it, or leave it out.")
    if isinstance(error, MemoryError):
        return NewstagError("Out of memory. Try a lower --jobs, or less data at once.")
    return None
