"""Sound, subtitles and chapters, carried from a source's file into an output in step with its picture."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeAlias, cast

import av
from av.container import OutputContainer
from av.stream import Disposition, Stream
from av.subtitles.stream import SubtitleStream

from arf_core.sources.container import fraction, open_container, packets_of

Packet: TypeAlias = "av.Packet[Any]"
# FFmpeg lists these as fitting, but then refuses them, or writes what few players read.
_NOT_COPIED = {"mp4": ("pcm_", "vorbis", "truehd"), "mov": ("flac", "opus", "libopus", "truehd"), "matroska": ()}
_STALE_TAGS = ("encoder", "duration", "bps", "number_of", "_statistics", "major_brand", "minor_version", "compatible_b")
_AAC_BITS_PER_CHANNEL = 128_000
_MILLISECOND = Fraction(1, 1000)


class Tracks:
    """Reads the source's file a second time, so that whoever feeds the sink need only pass it frames."""

    def __init__(
        self, path: Path, output: OutputContainer, lossless: bool, whole: bool, note: Callable[[str], None]
    ) -> None:
        self._input, self._output, self._note = open_container(path), output, note
        self._whole = whole
        self._tracks: dict[int, _Copy] = {}
        self._packets: Iterator[Packet | av.FFmpegError] = iter(())
        self._pending: Packet | None = None
        self._offset_s: float | None = None
        self._from_s = -math.inf
        output.metadata.update(_lasting(self._input.metadata))
        pictures = [s for s in self._input.streams.video if not s.disposition & Disposition.attached_pic]
        output.streams[0].metadata.update(_lasting(pictures[0].metadata))
        if len(self._input.streams.video) > 1:
            note("only the first video track was kept")
        fitting = output.supported_codecs
        for stream in self._input.streams:
            if stream.type in ("audio", "subtitle"):
                self._add(stream, fitting, lossless)
            elif stream.type == "attachment" and output.format.name == "matroska":
                output.add_stream_from_template(stream)  # the subtitles' fonts

    def sound_start_s(self) -> float:
        """When the earliest sound begins, on the source's clock."""
        streams = (track.source for track in self._tracks.values() if track.source.type == "audio")
        starts = (float(s.start_time * fraction(s.time_base)) for s in streams if s.start_time is not None)
        return min(starts, default=math.inf)

    def add_chapters(self, offset_s: float) -> None:
        chapters = self._input.chapters()
        for chapter in chapters:
            tick_s = chapter["time_base"] = fraction(chapter["time_base"]) or _MILLISECOND
            chapter["start"] = max(chapter["start"] + round(offset_s / tick_s), 0)
            chapter["end"] = max(chapter["end"] + round(offset_s / tick_s), chapter["start"])
        self._output.set_chapters(chapters)

    def carry(self, from_s: float, until_s: float, offset_s: float) -> None:
        """Write all that begins before `until_s` on the source's clock, moved by `offset_s`.

        A new offset means that the picture has jumped to `from_s`.
        """
        if not self._tracks:
            return
        if offset_s != self._offset_s:
            self._jump(from_s, offset_s)
        while packet := self._pending or self._next():
            time_s = self._tracks[packet.stream.index].time_s(packet)
            self._pending = packet if time_s >= until_s else None
            if self._pending:
                return
            if time_s >= self._from_s:
                self._tracks[packet.stream.index].write(packet, time_s + offset_s)

    def flush(self) -> None:
        for track in self._tracks.values():
            track.flush()

    def close(self) -> None:
        self._input.close()

    def _add(self, stream: Stream, fitting: set[str], lossless: bool) -> None:
        codec, container = stream.codec_context, self._output.format.name
        kind: type[_Copy] | None = None
        if codec is None or (isinstance(stream, av.AudioStream) and not (stream.rate and stream.channels)):
            pass
        elif codec.name in fitting and not codec.name.startswith(_NOT_COPIED[container]):
            kind = _Copy
        elif stream.type == "audio":
            kind = _ConvertedSound
            self._note(f"{codec.name} sound was converted to {_sound_codec(container, lossless).upper()}")
        elif codec.codec.text_sub:
            kind = _ConvertedText
        if kind is None:
            self._note(f"{stream.type} track {stream.index} was left out: it is unreadable, or needs .mkv")
            return
        track = self._tracks[stream.index] = kind(stream, self._output, lossless)
        track.target.metadata.update(_lasting(stream.metadata))
        track.target.disposition = stream.disposition

    def _jump(self, from_s: float, offset_s: float) -> None:
        first, self._offset_s, self._pending = self._offset_s is None, offset_s, None
        for track in self._tracks.values():
            track.jump(first)
        if not (first and self._whole):
            self._from_s = from_s - 1e-6
            with suppress(av.FFmpegError):  # it is then read on from where it is
                self._input.seek(max(round((from_s - 1) * av.time_base), self._input.start_time or 0))
        self._packets = packets_of(self._input, *(track.source for track in self._tracks.values()))

    def _next(self) -> Packet | None:
        packet = next(self._packets, None)
        return packet if isinstance(packet, av.Packet) else None  # the source reports a break in the file


class _Copy:
    """A track whose packets pass unchanged."""

    def __init__(self, source: Stream, output: OutputContainer, lossless: bool) -> None:
        self.source, self._output = source, output
        self.target = self._add_target(lossless)
        self._tick_s = fraction(source.time_base)
        self._end_s: float | None = None
        self._restart_s = 0.0
        self._last_ticks: int | None = None

    def jump(self, first: bool) -> None:
        self._end_s, self._restart_s = None, 0.0
        if first and self.target.codec_context.name == "mov_text":
            # MP4 writes no header, and so nothing that outlives a crash, until every track has had a packet.
            self._mux(av.Packet(b"\0\0"), 0, 0)

    def time_s(self, packet: Packet) -> float:
        """On the source's clock, made to run on where joined recordings start it again."""
        if packet.pts is None:
            return self._end_s or 0.0
        time_s = float(packet.pts * self._tick_s) + self._restart_s
        if self.source.type == "audio" and self._end_s is not None and time_s < self._end_s - 0.25:
            self._restart_s += self._end_s - time_s
            return self._end_s
        return time_s

    def write(self, packet: Packet, time_s: float) -> None:
        duration_s = float((packet.duration or 0) * self._tick_s)
        self._end_s = self.time_s(packet) + duration_s
        self._store(packet, time_s, duration_s)

    def flush(self) -> None:
        pass

    def _add_target(self, lossless: bool) -> Stream:
        return self._output.add_stream_from_template(self.source)

    def _store(self, packet: Packet, time_s: float, duration_s: float) -> None:
        if time_s >= 0 or self.source.type == "audio":  # sound before zero is the encoder's run-up, and is not played
            self._mux(packet, time_s, duration_s)
        elif time_s + duration_s > 0:
            self._mux(packet, 0, time_s + duration_s)

    def _mux(self, packet: Packet, time_s: float, duration_s: float) -> None:
        tick_s = fraction(self.target.time_base)
        ticks = round(time_s / tick_s)
        if self._last_ticks is not None:  # Matroska alone lets two packets share a time
            ticks = max(ticks, self._last_ticks + (self._output.format.name != "matroska"))
        packet.stream, packet.time_base, packet.duration = self.target, tick_s, round(duration_s / tick_s)
        packet.pts = packet.dts = self._last_ticks = ticks
        self._output.mux(packet)


class _ConvertedSound(_Copy):
    def flush(self) -> None:
        self._encode(None)

    def _add_target(self, lossless: bool) -> Stream:
        source = cast(av.AudioStream, self.source)
        codec = av.Codec(_sound_codec(self._output.format.name, lossless), "w")
        rates = sorted(codec.audio_rates or (source.rate,))
        rate = next((rate for rate in rates if rate >= source.rate), rates[-1])
        target = cast(av.AudioStream, self._output.add_stream(codec.name, rate, time_base=Fraction(1, rate)))
        target.layout = f"{source.channels}c"
        if codec.name == "aac":
            target.bit_rate = min(_AAC_BITS_PER_CHANNEL, 4 * rate) * source.channels
        else:
            target.format = max(codec.audio_formats or (), key=lambda form: form.bits).name
        return target

    def _store(self, packet: Packet, time_s: float, duration_s: float) -> None:
        with suppress(av.InvalidDataError):
            for sound in packet.decode():
                assert isinstance(sound, av.AudioFrame)
                sound.pts, sound.time_base = round(time_s * sound.rate), Fraction(1, sound.rate)
                time_s += sound.samples / sound.rate
                self._encode(sound)

    def _encode(self, sound: av.AudioFrame | None) -> None:
        for packet in cast(av.AudioStream, self.target).encode(sound):
            tick_s = fraction(packet.time_base)
            self._mux(packet, float((packet.pts or 0) * tick_s), float((packet.duration or 0) * tick_s))


class _ConvertedText(_Copy):
    def _add_target(self, lossless: bool) -> Stream:
        source = cast(SubtitleStream, self.source).codec_context
        source.open()
        name = "subrip" if self._output.format.name == "matroska" else "mov_text"
        target = cast(SubtitleStream, self._output.add_stream(name, time_base=_MILLISECOND))
        target.codec_context.subtitle_header = source.subtitle_header
        return target

    def _store(self, packet: Packet, time_s: float, duration_s: float) -> None:
        with suppress(av.InvalidDataError):
            text = cast(SubtitleStream, self.source).decode2(packet)
            if text and (packet := cast(SubtitleStream, self.target).codec_context.encode_subtitle(text)).size:
                super()._store(packet, time_s, duration_s)


def _sound_codec(container: str, lossless: bool) -> str:
    return "flac" if container == "matroska" else "alac" if lossless else "aac"


def _lasting(tags: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in tags.items() if not name.lower().startswith((*_STALE_TAGS, "timecode"))}
