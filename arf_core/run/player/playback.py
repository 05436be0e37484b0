"""Which frame is denoised next, and when: the state of play, pause, seek and loop."""

import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Any

from arf_core.errors import FrameError, SourceError
from arf_core.frame import Frame
from arf_core.recipe import Recipe
from arf_core.run.keeping_up import Governor
from arf_core.run.pipeline import WARM_UP_FRAMES, Pipeline, Result
from arf_core.run.player.meter import Meter
from arf_core.run.player.origin import Origin
from arf_core.run.player.outlets import Outlets
from arf_core.run.player.status import Notice, Outbox, Picture, Prepared, Status
from arf_core.run.reader import End, Reader

MAX_LAG_S = 0.25
"""Lateness up to this is made up by hurrying. Beyond it a file plays slower, since no frame is ever skipped."""
_PROMPT_S = 0.06
"""A warm-up that would take longer than this is preceded by a quick look."""


class Playback:
    """Owned by the worker thread. It never waits, save for a file's writers: `turn` says how long its owner may."""

    def __init__(self, outbox: Outbox, meter: Meter) -> None:
        self.status = Status()
        self.recipe = Recipe()
        self.reader: Reader | None = None
        self.outlets = Outlets(self.report, meter)
        self.governor: Governor | None = None
        self._auto_iterations = False
        self._outbox, self._meter = outbox, meter
        self._pipeline = Pipeline(self.recipe)
        self._recent: deque[Frame] = deque(maxlen=WARM_UP_FRAMES + 1)  # the current frame and those before it
        self._backlog: deque[Frame] = deque()  # what is left of a warm-up; the last one will be shown
        self._seeking = False  # `_recent` is being refilled, up to `status.index`
        self._look_first = False
        self._steps = 0
        self._due_s = 0.0  # of the current frame
        self._step_s = 0.0
        self._prepared: Prepared | None = None

    def report(self, *notices: Notice, **changes: Any) -> None:
        self.status = replace(self.status, **changes)
        self._outbox.post(self.status, None, *notices)

    def adopt(self, reader: Reader, origin: Origin) -> None:
        """Switch to a reader that has opened. The same file with another reference keeps its place."""
        assert reader.info
        old, count = self.status, reader.info.frame_count
        same = old.origin is not None and old.origin != origin == replace(old.origin, reference=origin.reference)
        self.close_reader()
        self.reader, self.outlets.current = reader, None
        self._meter.clear()
        self.status = replace(old, opening=None, origin=origin, source=reader.info, reconnecting=False, outage=None)
        self.governor = None
        self._apply(self.recipe)
        if not same:
            self.status = replace(self.status, playing=count != 1, last_index=count and count - 1, marks=(None, None))
        self._cue(old.index if same else 0)

    def close_reader(self) -> None:
        self.outlets.stop_recording()
        if self.reader:
            self.reader.close()
        self.reader = None

    def configure(self, recipe: Recipe, auto_iterations: bool = False) -> None:
        self._auto_iterations = auto_iterations
        self._apply(recipe)
        self._meter.restart()
        if (self._backlog or not self.status.playing) and not self._seeking:
            self._render_again()

    def offer(self, prepared: Prepared | None, show: bool) -> None:
        self._prepared = prepared
        result = self._prepared_result(self.status.index)
        if result and show and not (self._seeking or self._backlog or self.status.playing):
            self._present(result, None, as_exported=True)

    def play(self) -> None:
        if self.reader is None or self.status.playing or self.status.last_index == 0:
            return
        first, last = self.status.marks
        at_end = self.status.index == self.status.last_index or isinstance(self.reader.peek(), End)
        self._due_s, self._steps = time.perf_counter(), 0
        self._meter.restart()
        self.report(playing=True)
        if self.status.live:  # the scene has moved on
            self._cue(self.status.index + 1, history=0)
        elif at_end or self.status.index < (first or 0) or (last is not None and self.status.index >= last):
            self.seek(first or 0)

    def pause(self) -> None:
        if not (self.status.live and self.outlets.writers):  # a camera's recording keeps true time
            self.report(playing=False)

    def seek(self, index: int) -> None:
        if self.reader and self.status.last_index is not None:
            self._meter.restart()
            self._cue(min(max(index, 0), max(self.status.last_index, self.status.index)))
            if result := self._prepared_result(self.status.index):  # before the reader has got there
                self._outbox.post(self.status, Picture(result, as_exported=True))

    def step(self, forward: bool) -> None:
        if self.status.live:
            return
        self.pause()
        if forward:
            self._steps += 1
        elif self._steps:
            self._steps -= 1
        else:
            self.seek(self.status.index - 1)

    def mark(self, first: int | None, last: int | None) -> None:
        if self.status.last_index is not None:
            self.report(marks=(first, last) if first is None or last is None or first <= last else (last, first))

    def halt(self, error: Exception) -> None:
        """Stop where we are after a failure."""
        self._backlog.clear()
        self._seeking, self._steps = False, 0
        self.report(Notice.of_error(error), playing=False)
        self.outlets.stop_recording()

    def turn(self) -> float | None:
        """Do one frame's work. Returns the seconds until there is more, or None if that depends on others."""
        if self.reader is None or self.status.compiling:
            return None
        if self._backlog:
            self._warm_up()
            return 0
        item = self.reader.peek()
        if item is None or (self.status.live and isinstance(item, End)):
            return None
        if self._seeking:
            self._approach(item)
        elif self._steps:
            self._steps -= 1
            if isinstance(item, Frame):
                self._advance(self.reader.take())
        elif not self.status.playing:
            return None
        elif self.status.live:
            self._play_camera(self.reader.take())
        else:
            return self._play_file(self.reader, item)
        return 0

    def _apply(self, recipe: Recipe) -> None:
        if not (self._auto_iterations and self.status.live):
            self._pipeline.configure(recipe)
            self.governor = None
        elif self.governor and recipe.settings.model == self.recipe.settings.model:
            self.governor.configure(recipe)
        else:
            self.governor = Governor(self._pipeline, recipe)
        self.recipe = recipe

    def _cue(self, index: int, history: int = WARM_UP_FRAMES) -> None:
        assert self.reader
        self.reader.cue(max(index - history, 0))
        self._recent.clear()
        self._backlog.clear()
        self._seeking, self._steps = True, 0
        self.report(index=index)

    def _approach(self, item: Frame | End) -> None:
        """Gather the sought frame's history."""
        assert self.reader
        if isinstance(item, Frame):
            self._recent.append(self.reader.take())
            if item.index < self.status.index:
                return
        elif not self._recent:
            self.halt(item.error or SourceError(f"the source ends before frame {self.status.index + 1}"))
            if (shown := self.outlets.current) and shown.noisy.index < self.status.index:
                self._cue(shown.noisy.index)
            return
        elif item.error:
            self.halt(item.error)
        self._seeking, self.outlets.current = False, None
        self.outlets.owe()
        self._render_again()

    def _render_again(self) -> None:
        self._backlog = deque(self._recent, 1 if self._is_whole else None)
        self._look_first = self._step_s * (len(self._backlog) - 1) > _PROMPT_S and not self.status.playing
        self._pipeline.reset()

    def _warm_up(self) -> None:
        if self._look_first:
            self._look_first = False
            self._outbox.post(self.status, Picture(self._denoise(self._backlog[-1]), settled=False))
            self._pipeline.reset()
        elif len(self._backlog) > 1:
            with suppress(FrameError):  # a bad frame is reported only when it is the one wanted
                self._denoise(self._backlog.popleft())
        else:
            slack_s = MAX_LAG_S if self.status.index == 0 else self._period_s  # a loop keeps its beat over the rewind
            if (now_s := time.perf_counter()) - self._due_s > slack_s:
                self._due_s = now_s
            self._show(self._backlog.popleft(), self._period_s)

    def _play_camera(self, frame: Frame) -> None:
        before = self._recent[-1] if self._recent else frame
        taken = max(frame.index - before.index, 1)
        self._meter.dropped("camera", taken - 1)
        self._advance(frame, (frame.timestamp_s - before.timestamp_s) / taken)
        if self.governor:
            self.governor.observe(frame, self._step_s)

    def _play_file(self, reader: Reader, item: Frame | End) -> float:
        gap_s = item.timestamp_s - self._recent[-1].timestamp_s if isinstance(item, Frame) and self._recent else 0
        gap_s = gap_s / self.status.speed if gap_s > 0 else self._period_s
        now_s = time.perf_counter()
        if (wait_s := self._due_s + gap_s - now_s) > 0:
            return wait_s
        self._due_s = max(self._due_s + gap_s, now_s - MAX_LAG_S)
        first, last = self.status.marks
        if isinstance(item, Frame) and (last is None or item.index <= last):
            self._advance(reader.take(), gap_s)
            return 0
        self.outlets.record()
        if isinstance(item, End) and item.error:
            self.halt(item.error)
        elif self.status.loop and self.status.last_index is not None:
            self._cue(first or 0)
        else:
            self.report(playing=False)
            self.outlets.stop_recording()
        return 0

    @property
    def _period_s(self) -> float:
        assert self.status.source
        return 1 / float(self.status.source.rate_fps) / (1 if self.status.live else self.status.speed)

    def _advance(self, frame: Frame, stands_for_s: float = 0.0) -> None:
        self.outlets.record()
        self._show(frame, stands_for_s)
        self._recent.append(frame)
        self.outlets.owe()
        self.outlets.record()

    def _show(self, frame: Frame, stands_for_s: float) -> None:
        source = self.status.source
        since_s = source.started_at_s + frame.timestamp_s if source and source.live else time.perf_counter()
        prepared = self._prepared_result(frame.index)
        if prepared and self._is_whole:
            result, self._step_s = prepared, 0.0
            self._pipeline.reset()  # its history would be stale when it is next needed
        else:
            own = self._denoise(frame)  # for the history of the frames that follow
            result = prepared or own
        if self.status.playing:
            self._meter.processed(since_s, stands_for_s, self._step_s)
        self._present(result, since_s if self.status.playing else None, as_exported=prepared is not None)

    def _present(self, result: Result, since_s: float | None, as_exported: bool) -> None:
        self.outlets.show(result)
        self.status = replace(self.status, index=result.noisy.index)
        self._outbox.post(self.status, Picture(result, since_s, as_exported=as_exported))

    def _prepared_result(self, index: int) -> Result | None:
        return self._prepared.result_for(self.status, self.recipe, index) if self._prepared else None

    @property
    def _is_whole(self) -> bool:
        return bool(self._prepared and self._prepared.whole and self._prepared_result(self.status.index))

    def _denoise(self, frame: Frame) -> Result:
        start_s = time.perf_counter()
        result = self._pipeline.step(frame)
        self._step_s = time.perf_counter() - start_s
        return result
