"""Whatever FFmpeg reads: videos, single pictures, and Y4M from a pipe."""

import heapq
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO, cast

import av

from arf_core.errors import SourceError
from arf_core.formats.container import (
    CODEC_THREADS,
    HEAD_BYTES,
    UNREADABLE,
    fraction,
    head_of,
    is_cut_off,
    is_torn,
    open_container,
    packets_of,
    video_stream,
)
from arf_core.formats.geometry import cropped
from arf_core.formats.pixel_formats import unpack
from arf_core.formats.source_info import SourceInfo
from arf_core.frame import Frame, check_size
from arf_core.sources.source import CUT_OFF, Frames, Source, SourceOptions, closing_on_error, reading
from arf_core.sources.video_index import VideoIndex, index_video
from arf_core.sources.video_tags import appearance_of, crop_of, extras_of, losses_of, retagged

Pictures = Iterator[tuple[int | None, av.VideoFrame]]
"""Each with its time in the stream's ticks, if it has one."""

_COUNTED_UP_TO_BYTES = 2**29  # counting reads the whole file, so a larger one opens with an estimate
_WITHOUT_TIMING = ("h264", "hevc", "mjpeg", "image2", "_pipe")


class VideoSource(Source):
    """The first video track of a file, or a Y4M stream."""

    def __init__(self, file: Path | BinaryIO, options: SourceOptions) -> None:
        self._path = file if isinstance(file, Path) else None
        self._pipe = None if isinstance(file, Path) else _CountingPipe(file)
        self._open()
        with closing_on_error(self):
            if self._format == "yuv4mpegpipe":
                _check_y4m_samples(self._pipe.head if self._pipe else head_of(cast(Path, self._path)), self._stream)
            pictures = self._decode()
            if (first := next(pictures, None)) is None:
                raise SourceError(CUT_OFF if self._damage == CUT_OFF else UNREADABLE)
            self._unread: Pictures | None = chain((first,), pictures)
            self._first_ticks = first[0] or 0
            self._crop = crop_of(self._stream)
            self.info = self._describe(first[1], options)

    def frames(self, start: int = 0) -> Frames:
        with reading(self.info.name):
            index, pictures = self._seek(start)
            look, period_s = self.info.appearance, 1 / float(self.info.rate_fps)
            origin_ticks, origin_s, last_s = self._first_ticks, 0.0, None
            for ticks, picture in pictures:
                due_s = 0.0 if last_s is None else last_s + period_s
                time_s = due_s if ticks is None else origin_s + float((ticks - origin_ticks) * self._tick_s)
                if ticks is not None and last_s is not None and time_s <= last_s:
                    if picture.key_frame:  # two recordings were joined, and the clock starts again
                        origin_ticks, origin_s = ticks, due_s
                    time_s = due_s if picture.key_frame else last_s + period_s / 8
                if index >= start:
                    check_size(picture.width, picture.height)
                    planes, alpha, peak = unpack(picture)
                    look = replace(look, colour=retagged(look.colour, picture))
                    frame = Frame(planes, peak, index, time_s, picture.interlaced_frame, appearance=look, alpha=alpha)
                    yield cropped(frame, *self._crop) if self._crop else frame
                index, last_s = index + 1, time_s
            if self._damage:
                raise SourceError(self._damage)

    def close(self) -> None:
        self._unread = None
        self._container.close()

    def _open(self) -> None:
        try:
            self._container = open_container(self._path or cast(BinaryIO, self._pipe))
        except SourceError:
            if self._pipe and not self._pipe.size:
                raise SourceError("it is empty; the program before this one wrote nothing") from None
            raise
        with closing_on_error(self):
            self._stream = video_stream(self._container)
        self._stream.codec_context.thread_type, self._stream.codec_context.thread_count = "AUTO", CODEC_THREADS
        self._format = self._container.format.name
        self._has_timing = not self._format.endswith(_WITHOUT_TIMING)
        self._tick_s = fraction(self._stream.time_base)
        self._damage = ""

    def _describe(self, first: av.VideoFrame, options: SourceOptions) -> SourceInfo:
        stream, path = self._stream, self._path
        rate = fraction(stream.guessed_rate)
        if not 0 < rate <= 240:  # of a variable rate, FFmpeg guesses the clock's
            rate = fraction(stream.average_rate) or rate or options.rate_or()
        self._rate_fps = rate = rate if self._has_timing else options.rate_or(rate)
        count = duration_s = None
        if path:
            duration_s = float(stream.duration * self._tick_s if stream.duration else 0)
            duration_s = duration_s or (self._container.duration or 0) / av.time_base
            if path.stat().st_size > _COUNTED_UP_TO_BYTES and duration_s:
                count = stream.frames or round(duration_s * rate)
            else:
                count, span_ticks = self._index.frame_count, self._index.span_ticks if self._has_timing else 0
                duration_s = float(span_ticks * self._tick_s + 1 / rate if span_ticks else count / rate)
        is_picture = count == 1 and not self._has_timing
        return SourceInfo(
            name=path.name if path else "standard input",
            kind="pictures" if is_picture else "video",
            width=first.width - sum(self._crop[2:]),
            height=first.height - sum(self._crop[:2]),
            rate_fps=rate,
            frame_count=count,
            duration_s=duration_s,
            appearance=appearance_of(stream, first, path),
            files=(path,) if path else (),
            start_s=float(self._first_ticks * self._tick_s),
            ticks_per_s=self._tick_s.denominator if self._has_timing else None,
            timed=self._has_timing or bool(options.rate_fps) or self._format in ("h264", "hevc"),
            lossy=stream.codec_context.codec.lossy,
            codec=(stream.codec_context.name, stream.profile or ""),
            notes=losses_of(stream, first),
            extras=extras_of(stream),
            full_chroma=not is_picture,
            open_tracks=partial(open_container, path) if path and not is_picture else None,
        )

    @cached_property
    def _index(self) -> VideoIndex:
        assert self._path
        return index_video(self._path, self._stream.index, self._first_ticks, float(self._rate_fps))

    def _seek(self, start: int) -> tuple[int, Pictures]:
        """Pictures from a known index at or before `start`."""
        unread, self._unread = self._unread, None
        if unread and (start == 0 or not self._path):
            return 0, unread
        if not self._path:
            raise SourceError("a pipe can be read only once")
        key_frames = self._index.key_frames if start and self._has_timing else {}
        # Some containers land after the time asked for, so the key frame that was really reached is what counts.
        for asked in [ticks for ticks, index in key_frames.items() if 0 < index <= start][:-4:-1]:
            with suppress(av.FFmpegError):
                self._container.seek(asked, stream=self._stream)
                pictures = self._decode()
                reached = next(((t, picture) for t, picture in pictures if t in key_frames and picture.key_frame), None)
                if reached and (index := key_frames[reached[0] or 0]) <= start:
                    self._damage = ""
                    return index, chain((reached,), pictures)
        self._container.close()
        self._open()
        return 0, self._decode()

    def _decode(self) -> Pictures:
        """Every picture that can be had from here on. What went wrong is left in `_damage`."""
        # AVI has no times for reordered frames: the nth picture shown takes the nth time stored.
        in_stored_order = self._format == "avi" and self._stream.codec_context.name in ("h264", "hevc")
        stored_ticks: list[int] = []
        started = False
        for packet in chain(self._packets(), (None, None)):  # an error can interrupt the first flush
            if in_stored_order and packet and packet.pts is not None:
                heapq.heappush(stored_ticks, packet.pts)
            started = started or bool(packet and packet.is_keyframe)
            try:
                pictures = self._stream.codec_context.decode(packet)
            except av.EOFError:
                break
            except av.FFmpegError:
                if started:  # a recording of a broadcast may well begin between two key frames
                    self._damage = self._damage or "some of its frames are damaged"
                continue
            for picture in pictures:
                if picture.is_corrupt:
                    self._damage = self._damage or "some of its frames are damaged"
                ticks = heapq.heappop(stored_ticks) if stored_ticks else picture.best_effort_timestamp
                yield ticks if self._has_timing else None, picture

    def _packets(self) -> Iterator["av.Packet[av.VideoStream]"]:
        end = 0
        for packet in packets_of(self._container, self._stream):
            if not isinstance(packet, av.Packet):
                self._damage = "it is damaged, and breaks off"
            elif is_torn(packet):
                self._damage = CUT_OFF
            else:
                end = (packet.pos or 0) + packet.size
                yield packet
        size = self._pipe.size if self._pipe else self._container.size
        if (self._format == "yuv4mpegpipe" and end != size) or (self._path and is_cut_off(self._path, self._container)):
            self._damage = CUT_OFF


def _check_y4m_samples(head: bytes, stream: av.VideoStream) -> None:
    """FFmpeg takes a sample type that it does not know, such as VapourSynth's floats, for 8 bits."""
    named = re.match(rb"[^\n]* (C(?:\d{3}p|mono)(\d+|[hs]))\s", head)
    if named and named[2] != b"8" and (layout := stream.codec_context.format) and layout.components[0].bits == 8:
        raise SourceError(f"Y4M of type {named[1].decode()} is not supported; send integers of 8, 10, 12 or 16 bits")


class _CountingPipe:
    """Counts an unbuffered pipe's bytes, which is the only way to tell a Y4M stream's torn end."""

    def __init__(self, pipe: BinaryIO) -> None:
        self._pipe, self.size, self.head = pipe, 0, b""

    def read(self, most: int) -> bytes:
        data = self._pipe.read(most)
        self.size += len(data)
        self.head += data[: HEAD_BYTES - len(self.head)]
        return data
