"""A model folder on disk: a JSON manifest beside arrays, ONNX and text. Nothing in it is code."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from newstag import shipped
from newstag.errors import BundleError, NewstagError, UsageError

FORMAT = 1
MANIFEST, CARD = "manifest.json", "README.md"
_REMEDY = "Copy the folder again, or train it again."


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(manifest: dict[str, Any]) -> str:
    """Covers all that can change a result: the weights, the settings and the calibration."""
    decisive = {key: value for key, value in manifest.items() if key not in ("digest", "training")}
    return hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()


class Bundle:
    """A verified folder. Its parts are bundles too: a cascade's stages, the shared English tables.

    A part lies inside the folder. Only the shipped models keep theirs beside it, to share them.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.resolve().name
        try:
            self.manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
            self._verify()
        except OSError as error:
            raise self._damaged(f"{Path(error.filename).name}: {error.strerror}") from None
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self._damaged(f"{MANIFEST} is cut short or altered") from None
        self.digest: str = self.manifest["digest"]
        self.parts = {name: self._part(name) for name in self.manifest["parts"]}

    @classmethod
    def open(cls, model: str | Path) -> "Bundle":
        folder = shipped.locate(model)
        if not (folder / MANIFEST).is_file():
            cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
            raise BundleError(
                f"'{model}' is not a model: {cause}. Use {', '.join(shipped.MODEL_NAMES)} "
                "or a folder that `newstag train` wrote."
            )
        return cls(folder)

    def copy_to(self, folder: Path) -> None:
        """A self-contained copy."""
        for name in (MANIFEST, CARD, *self.manifest["files"]):
            if (self.folder / name).exists():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self.folder / name, folder / name)
        for name, part in self.parts.items():
            part.copy_to(folder / name)

    def walk(self) -> Iterator["Bundle"]:
        yield self
        for part in self.parts.values():
            yield from part.walk()

    def find(self, architecture: str) -> "Bundle | None":
        """The first bundle of that architecture, here or among the parts."""
        return next((b for b in self.walk() if b.manifest["architecture"] == architecture), None)

    @property
    def size(self) -> int:
        files = {b.folder / name for b in self.walk() for name in b.manifest["files"]}
        return sum(path.stat().st_size for path in files)

    def _verify(self) -> None:
        if self.manifest["format"] > FORMAT:
            raise BundleError(
                f"{self.folder} has bundle format {self.manifest['format']}, and this newstag "
                f"reads up to {FORMAT}. Upgrade newstag."
            )
        if self.manifest["digest"] != _digest(self.manifest):
            raise ValueError
        for name in (*self.manifest["files"], *self.manifest["parts"]):
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise self._damaged(f"it names a path outside itself, {name}")
        for name, checksum in self.manifest["files"].items():
            if _checksum(self.folder / name) != checksum:
                raise self._damaged(f"{name} does not match its checksum")

    def _part(self, name: str) -> "Bundle":
        for folder in (self.folder / name, self.folder.parent / name):
            if folder != self.folder and (folder / MANIFEST).is_file():
                part = Bundle(folder)
                if part.digest == self.manifest["parts"][name]:
                    return part
        raise self._damaged(f"its part '{name}' is missing or belongs to another model")

    def _damaged(self, cause: str) -> BundleError:
        return BundleError(f"The model in {self.folder} is damaged: {cause}. {_REMEDY}")


def seal(folder: Path, **entries: Any) -> Bundle:
    """Writes the manifest for whatever the folder now holds."""
    parts = {path.parent.name: Bundle(path.parent).digest for path in folder.glob(f"*/{MANIFEST}")}
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    files = {
        name.as_posix(): _checksum(folder / name)
        for name in sorted(names)
        if name.parts[0] not in (MANIFEST, CARD, *parts)
    }
    manifest = {"format": FORMAT, **entries, "files": files, "parts": dict(sorted(parts.items()))}
    manifest = json.loads(json.dumps(manifest))
    manifest["digest"] = _digest(manifest)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", "utf-8")
    return Bundle(folder)


def check_destination(folder: Path, force: bool) -> None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not force:
        raise UsageError(f"{folder} already exists. Choose another -o, or add --force.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        own = {MANIFEST, CARD, *manifest["parts"], *(Path(f).parts[0] for f in manifest["files"])}
    except (OSError, ValueError, KeyError, TypeError):
        raise UsageError(
            f"{folder} is not a model, so --force will not replace it. Choose another -o."
        ) from None
    if others := sorted({path.name for path in folder.iterdir()} - own - {".DS_Store"}):
        raise UsageError(
            f"{folder} holds {others[0]}, which is no part of the model, and --force would "
            "delete it. Move it out, or choose another -o."
        )


@contextmanager
def writing(folder: Path, force: bool = False) -> Iterator[Path]:
    """A temporary folder of the same name, which takes `folder`'s place if all goes well."""
    check_destination(folder, force)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
        new, old = Path(scratch, folder.name), Path(scratch, f"{folder.name}.old")
        new.mkdir()
        yield new
        check_destination(folder, force)
        if folder.exists():
            os.rename(folder, old)
        try:
            os.rename(new, folder)
        except OSError as error:
            if old.exists():
                os.rename(old, folder)
            raise NewstagError(f"Cannot write {folder}: {error.strerror}.") from None
