"""Model files: a zip of `model.json` and one raw little-endian float32 member for each array."""

import functools
import json
import zipfile
import zlib
from dataclasses import dataclass
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import numpy as np

from arf_core.errors import ModelError
from arf_core.frame import Array
from arf_core.settings import SHIPPED_MODELS

MODEL_SUFFIX = ".arf"
FORMAT_VERSION = 3
MAX_BYTES = 64 << 20
_LARGEST_WEIGHT = 1e4
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, AttributeError, RuntimeError)


@dataclass(frozen=True)
class Model:
    kind: str
    """The engine that runs it."""
    arrays: dict[str, Array]
    training: dict[str, Any]
    """How it was made, and in a checkpoint how far it got. No engine reads it."""

    def require(self, shapes: dict[str, tuple[int, ...]]) -> None:
        """Kernels trust their weights' sizes, so an engine calls this first."""
        for name, shape in shapes.items():
            if name not in self.arrays or self.arrays[name].shape != shape:
                raise ModelError(f"this {self.kind} model is damaged: it has no array {name} of shape {shape}")


def save_model(model: Model, path: Path) -> None:
    """`path` is replaced in one step, so an interruption leaves the earlier file."""
    shapes = {name: array.shape for name, array in model.arrays.items()}
    header = {"format": FORMAT_VERSION, "kind": model.kind, "training": model.training, "arrays": shapes}
    partial = path.with_name(path.name + ".partial")
    try:
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as file:
            file.writestr("model.json", json.dumps(header))
            for name, array in model.arrays.items():
                file.writestr(name, np.asarray(array, "<f4").tobytes())
        partial.replace(path)
    except OSError as error:
        raise ModelError(f"cannot write {path}: {error.strerror}") from error


def load_model(name: str) -> Model:
    """A shipped denoising model by name, or any by path."""
    if name in SHIPPED_MODELS:
        return shipped_model(name)
    if not Path(name).is_file():
        raise ModelError(f"no model {name}: give {', '.join(SHIPPED_MODELS)} or the path of a model file")
    return _open(Path(name), name)


@functools.cache
def shipped_model(name: str) -> Model:
    return _open(resources.files("arf_models") / (name + MODEL_SUFFIX), name)


def _open(path: Traversable, name: str) -> Model:
    try:
        with path.open("rb") as stream, zipfile.ZipFile(stream) as file:
            return _read(file, name)
    except OSError as error:
        raise ModelError(f"cannot read the model {name}: {error.strerror or 'it is damaged'}") from error
    except _DAMAGE as error:
        raise ModelError(f"{name} is not a model file, or is damaged") from error


def _read(file: zipfile.ZipFile, name: str) -> Model:
    if sum(member.file_size for member in file.infolist()) > MAX_BYTES:
        raise ModelError(f"{name} claims to hold more than the {MAX_BYTES >> 20} MB that a model may")
    header = json.loads(file.read("model.json"))
    if header["format"] not in range(1, FORMAT_VERSION + 1):
        raise ModelError(f"{name} has model format {header['format']}, which needs a newer arf-denoise")
    arrays = {
        member: np.frombuffer(file.read(member), "<f4").reshape(shape).astype(np.float32)
        for member, shape in header["arrays"].items()
    }
    if not all((np.abs(array) < _LARGEST_WEIGHT).all() for array in arrays.values()):
        raise ModelError(f"{name} is damaged: its weights hold NaN or absurd values")
    return Model(str(header["kind"]), arrays, dict(header["training"]))
