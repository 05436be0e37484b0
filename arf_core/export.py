"""Denoise one input into one output, with reading, denoising and writing overlapped."""

import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace

from arf_core.errors import ArfError, SinkError
from arf_core.frame import Frame
from arf_core.geometry import side_by_side
from arf_core.pipeline import WARM_UP_FRAMES, Pipeline
from arf_core.settings import Settings
from arf_core.sinks import Saved, Sink, SinkOptions, open_sink
from arf_core.sources import SourceInfo, SourceOptions, open_source

_QUEUED_FRAMES = 4


@dataclass(frozen=True)
class Job:
    source: str | os.PathLike[str]
    target: str | os.PathLike[str]
    settings: Settings = Settings()
    source_options: SourceOptions = SourceOptions()
    sink_options: SinkOptions = SinkOptions()
    start: int = 0
    stop: int | None = None
    """The index after the last frame wanted."""
    seconds: float | None = None
    """Stop after this much of the source."""
    added_sigma: float = 0.0
    side_by_side: bool = False


@dataclass(frozen=True)
class Progress:
    done: int
    total: int | None
    dropped: int
    """A camera's pictures that came while the denoiser was busy. Always 0 for a file."""


@dataclass(frozen=True)
class Outcome:
    saved: Saved | None
    """Under its partial name if the job was cancelled; None if that was before the first frame."""
    cancelled: bool
    dropped: int


def export(
    job: Job, progress: Callable[[Progress], None] = lambda _: None, cancel: threading.Event | None = None
) -> Outcome:
    """Block until the job is done or `cancel` is set; `progress` is called on this thread after each frame.

    Cancelling is how a camera's recording ends, so that file counts as whole. A failure raises ArfError, whose message
    says what was kept.
    """
    raise NotImplementedError
