"""The player's public face: its threads, and the orders that it takes from any other."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from arf_core.denoiser import warm_up
from arf_core.errors import SettingsError
from arf_core.frame import Box
from arf_core.recipe import Recipe
from arf_core.run.keeping_up import VaryingRecipe
from arf_core.run.player.meter import Meter
from arf_core.run.player.origin import Origin
from arf_core.run.player.playback import Playback
from arf_core.run.player.status import Notice, Outbox, Prepared, Update
from arf_core.run.reader import End, Reader
from arf_core.run.writer import Output, Writer, Written
from arf_core.sinks.virtual_camera import VIRTUAL_CAMERA
from arf_core.sources import SourceInfo

_PATIENCE_S = 0.7
_LONGEST_WAIT_S = 60.0


class Player:
    """Every order returns at once, and the worker carries it out between two frames.

    `wake` is called, on the worker thread, when there is something to `collect` and was not before.
    """

    def __init__(self, wake: Callable[[], None]) -> None:
        self.meter = Meter()
        self._outbox = Outbox(wake)
        self._orders: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._playback = Playback(self._outbox, self.meter)
        self._outlets = self._playback.outlets
        self._opening: Reader | None = None
        self._closing = False
        self._readers: list[threading.Thread] = []
        self._writers: list[threading.Thread] = []
        self._compiler = threading.Thread(target=self._compile, name="arf-compiler", daemon=True)
        self._worker = threading.Thread(target=self._work, name="arf-worker", daemon=True)
        self._compiler.start()
        self._worker.start()

    def collect(self) -> Update:
        return self._outbox.collect()

    @property
    def written(self) -> Written | None:
        """Of the output that was started first."""
        return next((writer.written for writer in self._outlets.writers), None)

    def open(self, origin: Origin) -> None:
        """Play another source. The present one plays on until that has opened, and stays if it cannot be."""
        self._order(self._open, origin, False)

    def configure(self, recipe: Recipe, auto_iterations: bool = False) -> None:
        """Acts on the next frame, or on the paused one. With `auto_iterations`, a live source takes what keeps up."""
        self._order(self._playback.configure, recipe, auto_iterations)

    def offer(self, prepared: Prepared | None, show: bool = True) -> None:
        """Use these results in place of its own. Unless `show`, a paused picture stays as it is."""
        self._order(self._playback.offer, prepared, show)

    def play(self) -> None:
        self._order(self._playback.play)

    def pause(self) -> None:
        self._order(self._playback.pause)

    def seek(self, index: int) -> None:
        self._order(self._playback.seek, index)

    def step(self, forward: bool) -> None:
        self._order(self._playback.step, forward)

    def mark(self, first: int | None, last: int | None) -> None:
        self._order(self._playback.mark, first, last)

    def set_loop(self, loop: bool) -> None:
        self._order(partial(self._playback.report, loop=loop))

    def set_speed(self, speed: float) -> None:
        if not speed > 0:
            raise SettingsError(f"the speed must be above 0, not {speed}")
        self._order(partial(self._playback.report, speed=speed))
        self._order(self.meter.restart)

    def record(self, output: Output) -> None:
        """Play, and write each frame until told to stop, or until the source ends or is replaced.

        Outputs that are being written already go on beside it.
        """
        self._order(self._record, output)

    def stop_recording(self, output: Output | None = None) -> None:
        """That output, or all."""
        self._order(self._outlets.stop_recording, output)

    def set_virtual_camera(self, on: bool) -> None:
        """Send it every picture that is shown. Unlike a recording, it outlasts a pause and a change of source."""
        self._order(self._set_virtual_camera, on)

    def set_blanks(self, blanks: tuple[Box, ...]) -> None:
        """Paint over these boxes of all that the virtual camera gets from now on. A recording has its own."""
        self._order(self._outlets.set_blanks, blanks)

    def close(self) -> bool:
        """Wait for recordings to be whole, however long that takes.

        False if a thread is left in a compiler or a read that cannot be interrupted. It holds nothing of value.
        """
        self._order(self._close)
        self._worker.join()
        for writer in self._writers:
            writer.join()
        deadline_s = time.perf_counter() + _PATIENCE_S
        others = [*self._readers, self._compiler]
        for thread in others:
            thread.join(max(deadline_s - time.perf_counter(), 0))
        self._obey(0)  # the writers' last words
        return not any(thread.is_alive() for thread in others)

    def _order(self, action: Callable[..., object], *arguments: object) -> None:
        self._orders.put(partial(action, *arguments))

    def _rouse(self) -> None:
        self._orders.put(lambda: None)

    def _compile(self) -> None:
        try:
            warm_up()
        except Exception as error:
            self._order(self._playback.report, Notice.of_error(error))
        self._order(partial(self._playback.report, compiling=False))

    def _work(self) -> None:
        wait_s: float | None = None
        while True:
            self._obey(wait_s)
            if self._closing:
                return
            try:
                self._watch_readers()
                wait_s = self._playback.turn()
            except Exception as error:
                self._playback.halt(error)
                wait_s = 0

    def _obey(self, wait_s: float | None) -> None:
        """Carry out all the orders that there are, after waiting so long for the first."""
        with suppress(queue.Empty):
            order = self._orders.get(timeout=wait_s and min(wait_s, _LONGEST_WAIT_S))
            while True:
                try:
                    order()
                except Exception as error:
                    self._playback.report(Notice.of_error(error))
                order = self._orders.get_nowait()

    def _open(self, origin: Origin, retry: bool) -> None:
        if self._closing:
            return
        playback, status = self._playback, self._playback.status
        holder = self._opening if status.opening and status.opening.spec == origin.spec else None
        if self._opening:
            self._opening.close()
        if playback.reader and status.live and status.origin and status.origin.spec == origin.spec:
            holder = playback.reader  # a camera cannot be open twice
            playback.close_reader()
            playback.report(playing=False)
        self._opening = Reader(origin.open, self._rouse, after=holder, retry=retry)
        self._readers = [*filter(threading.Thread.is_alive, self._readers), self._opening.thread]
        playback.report(opening=origin, reconnecting=retry)

    def _watch_readers(self) -> None:
        playback = self._playback
        if self._opening and (info := self._opening.info) and (origin := playback.status.opening):
            reader, self._opening = self._opening, None
            if playback.status.reconnecting:
                playback.report(Notice(f"{info.name} is back."))
            playback.adopt(reader, origin)
        elif self._opening and isinstance(end := self._opening.peek(), End) and end.error:
            self._opening = None
            playback.report(Notice.of_error(end.error), opening=None)
        if playback.reader and playback.status.live:
            self._watch_live(playback.reader)

    def _watch_live(self, reader: Reader) -> None:
        playback = self._playback
        if (outage := reader.outage) != playback.status.outage:
            self.meter.restart()
            playback.report(outage=outage)
        if not isinstance(end := reader.peek(), End):
            return
        if end.error:
            playback.report(Notice.of_error(end.error), playing=False)
            if self._opening:
                playback.close_reader()
            elif playback.status.origin:
                self._open(playback.status.origin, retry=True)
        elif playback.status.playing:
            playback.report(playing=False)
            self._outlets.stop_recording()

    def _record(self, output: Output) -> None:
        playback = self._playback
        if playback.reader is None or playback.status.source is None:
            raise SettingsError("nothing is playing, so there is nothing to record")
        writer = self._new_writer(output, playback.status.source, self._writer_ended)
        self._outlets.start_recording(writer, with_current=not playback.status.live)  # a paused camera's is stale
        playback.play()

    def _set_virtual_camera(self, on: bool) -> None:
        source = self._playback.status.source
        if not on:
            self._outlets.set_feed(None)
        elif source is None:
            raise SettingsError("nothing is open, so there is nothing to send to the virtual camera")
        elif self._outlets.feed is None:  # as for a live source, it must neither set the pace nor be waited for
            size = source.width, source.height
            shown = SourceInfo(source.name, source.kind, *size, source.rate_fps, None, None, live=True)
            self._outlets.set_feed(self._new_writer(Output(VIRTUAL_CAMERA), shown, self._feed_ended))

    def _new_writer(self, output: Output, source: SourceInfo, ended: Callable[[Writer], None]) -> Writer:
        recipe = VaryingRecipe.like(self._playback.recipe) if self._playback.governor else self._playback.recipe
        writer = Writer(output, source, recipe, partial(self._order, ended))
        self._writers = [*filter(threading.Thread.is_alive, self._writers), writer.thread]
        return writer

    def _feed_ended(self, writer: Writer) -> None:
        if writer is self._outlets.feed:
            self._outlets.set_feed(None)
        if error := writer.written.error:
            self._playback.report(Notice.of_error(error))

    def _writer_ended(self, writer: Writer) -> None:
        if writer in self._outlets.writers:  # it failed
            self._outlets.stop_recording(writer.output)
        self._playback.report(Notice.of_written(writer.written))

    def _close(self) -> None:
        self._closing = True
        self._playback.close_reader()
        self._outlets.set_feed(None)
        if self._opening:
            self._opening.close()
