"""Times every way in and out, from 64x64 to 4K, and prints Markdown tables. The window needs a display.

xvfb-run -s "-screen 0 1920x1080x24" python scripts/time_paths.py [PART ...] [--size WxH ...] [--cpu]

The clips are made here: a drifting texture with detail at every scale, under white noise. No model was trained on them.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import tifffile

from arf_app.cli.options import parse_size
from arf_core import Denoiser, denoise_stack
from arf_core.denoiser import warm_up
from arf_core.errors import SinkError
from arf_core.export import Job, export
from arf_core.frame import Appearance, Colour, Frame
from arf_core.look_ahead import LookAhead
from arf_core.measure.benchmark import describe_machine
from arf_core.run.player import Origin
from arf_core.settings import LOOK_AHEAD, Settings
from arf_core.sinks import SinkOptions, open_sink
from arf_core.sources import SourceInfo, SourceOptions, open_source

SIZES = ("64x64", "512x512", "1920x1080", "3840x2160")
COLOUR, DEEP_COLOUR, GREY, DEEP_GREY = "8-bit 4:2:0", "10-bit 4:2:0", "8-bit grey", "16-bit grey"
PEAKS = {COLOUR: 255, DEEP_COLOUR: 1023, GREY: 255, DEEP_GREY: 65535}
FORMATS = (
    ("H.264", ".mp4", SinkOptions(codec="h264"), (COLOUR, DEEP_COLOUR, DEEP_GREY)),
    ("HEVC", ".mp4", SinkOptions(codec="hevc"), (COLOUR, DEEP_COLOUR)),
    ("AV1", ".mp4", SinkOptions(codec="av1"), (COLOUR,)),
    ("ProRes", ".mov", SinkOptions(codec="prores"), (COLOUR, DEEP_COLOUR)),
    ("DNxHR", ".mov", SinkOptions(codec="dnxhr"), (COLOUR, DEEP_COLOUR)),
    ("FFV1", ".mkv", SinkOptions(codec="ffv1"), (COLOUR, DEEP_GREY)),
    ("Y4M", ".y4m", SinkOptions(), (COLOUR, DEEP_GREY)),
    ("PNG", ".png", SinkOptions(), (COLOUR, DEEP_GREY)),
    ("TIFF", ".tif", SinkOptions(), (COLOUR, GREY, DEEP_GREY)),
    ("DICOM", ".dcm", SinkOptions(), (COLOUR, GREY, DEEP_GREY)),
)
RATE_FPS, SIGMA, DRIFT = 30, 8, 2
RUN_PIXELS, CODED_PIXELS, MOST_FRAMES, LEAST_RUN, LEAST_CODED = 50_000_000, 8_000_000, 96, 8, 3
"""A whole path gets a clip of so many pixels, and a format a shorter one."""
PLAY_S = 1.0
NOISE_POOL = 2_000_000
"""Each frame's noise starts at a random one of so many samples, which is quicker than drawing it anew."""
ARF = [sys.executable, "-c", "import sys; from arf_app.cli import main; sys.exit(main())"]
Size = tuple[int, int]
Cells = Iterator[tuple[str, str, str]]
"""A row's path and kind of frame, and its text for one size."""


def cpu_time() -> float:
    return time.process_time() + sum(os.times()[2:4])


def make_frames(kind: str, size: Size, count: int, sigma: float) -> list[Frame]:
    random, peak = np.random.default_rng(16), PEAKS[kind]
    shrinks, dtype = (1, 2, 2) if "4:2:0" in kind else (1,), np.uint8 if peak == 255 else np.uint16
    videos = []
    for shrink in shrinks:
        width, height, drift = size[0] // shrink, size[1] // shrink, DRIFT // shrink
        scene = np.zeros((1, 1), np.float32)
        for level in range(6, -1, -1):
            shape = ((height >> level) + 1, (width + drift * count >> level) + 1)
            scene = cv2.resize(scene, shape[::-1]) + random.standard_normal(shape, np.float32) * 3 * level / shrink
        noise = sigma * random.standard_normal(width * height + NOISE_POOL, np.float32)
        grains = (noise[at:][: width * height].reshape(height, width) for at in random.choice(NOISE_POOL, count))
        planes = (128 + scene[:height, drift * n :][:, :width] + grain for n, grain in enumerate(grains))
        videos.append([(plane.clip(16, 235) * ((peak + 1) // 256)).astype(dtype) for plane in planes])
    look = Appearance(Colour(full_range=len(shrinks) == 1), window=(0, peak) if kind == DEEP_GREY else None)
    return [Frame(planes, peak, n, n / RATE_FPS, appearance=look) for n, planes in enumerate(zip(*videos, strict=True))]


def frames_for(size: Size, pixels: int, least: int) -> int:
    return min(max(pixels // (size[0] * size[1]), least), MOST_FRAMES)


def writing(frames: list[Frame], path: Path, options: SinkOptions) -> Iterator[None]:
    """Yields after each frame."""
    info = SourceInfo("clip", "demo", *frames[0].size, Fraction(RATE_FPS), len(frames), len(frames) / RATE_FPS)
    sink = open_sink(path, info, Settings(), options)
    try:
        yield from map(sink.write, frames)
        sink.finish()
    except SinkError:
        sink.abandon()
        raise


def reading(path: Path, options: SourceOptions | None = None) -> Iterator[Frame]:
    with open_source(path if path.exists() else path.with_suffix(""), options) as source:  # PNGs go into a folder
        yield from source.frames()


def exhaust(steps: Iterable[object]) -> None:
    deque(steps, 0)


@dataclass(frozen=True)
class Timer:
    """Each part gives one size's cells, and may leave files in the folder."""

    clock: Callable[[], float]
    folder: Path

    def ms(self, count: int, work: Callable[..., object], *arguments: object, **keywords: object) -> str:
        start_s = self.clock()
        work(*arguments, **keywords)
        each_ms = 1000 * (self.clock() - start_s) / count
        return f"{each_ms:,.{0 if each_ms >= 10 else 1 if each_ms >= 1 else 2}f}"

    def ms_after_first(self, count: int, steps: Iterator[object]) -> str:
        next(steps)
        return self.ms(count - 1, exhaust, steps)

    def paths(self, size: Size) -> Cells:
        """Milliseconds a frame, of a whole clip. Colour files are H.264, and grey ones TIFF."""
        count = frames_for(size, RUN_PIXELS, LEAST_RUN)
        for kind in (COLOUR, DEEP_GREY):
            frames = make_frames(kind, size, count, SIGMA)
            source, pictures = self._noisy_file(kind, frames), [frame.planes for frame in frames]
            yield "`Denoiser`", kind, self.ms(count, exhaust, map(Denoiser().denoise_planes, pictures))
            ahead = LookAhead(Settings(), LOOK_AHEAD)
            steps = itertools.chain(map(ahead.push, pictures), map(LookAhead.flush, [ahead]))
            yield "The same, looking ahead", kind, self.ms(count, exhaust, steps)
            if kind == DEEP_GREY:
                stack = np.stack([planes[0] for planes in pictures])
                yield "`denoise_stack`", kind, self.ms(count, denoise_stack, stack)
                yield "`denoise_stack`, to float32", kind, self.ms(count, denoise_stack, stack, dtype=np.float32)
            yield "`export`", kind, self.ms(count, export, Job(source, source.with_stem("exported")))
            command = [*ARF, "denoise", source, source.with_stem("commanded")]
            yield "`arf denoise`, with its start", kind, self.ms(count, run, command)

    def formats(self, size: Size) -> Cells:
        """Milliseconds to write, and to read, each frame after the first. They are as smooth as denoised ones."""
        count = frames_for(size, CODED_PIXELS, LEAST_CODED)
        clips = {kind: make_frames(kind, size, count, 1) for kind in PEAKS}
        for name, suffix, options, kinds in FORMATS:
            for kind in kinds:
                path = self.folder / f"{name}-{kinds.index(kind)}{suffix}"
                try:
                    written = self.ms_after_first(count, writing(clips[kind], path, options))
                except SinkError:
                    yield name, kind, "refused"
                else:
                    yield name, kind, f"{written} / {self.ms_after_first(count, reading(path))}"
        stack = np.stack([frame.planes[0] for frame in clips[DEEP_GREY]])
        tifffile.imwrite(path := self.folder / "deflated.tif", stack, compression="zlib", photometric="minisblack")
        yield "Deflated TIFF", DEEP_GREY, f"– / {self.ms_after_first(count, reading(path))}"
        stack.tofile(path := self.folder / "frames.raw")
        yield "Raw", DEEP_GREY, f"– / {self.ms_after_first(count, reading(path, SourceOptions(size, None, 'uint16')))}"
        (path := self.folder / "jpegs").mkdir()
        for frame in clips[GREY]:
            cv2.imwrite(path / f"{frame.index}.jpg", frame.planes[0])
        yield "JPEG", GREY, f"– / {self.ms_after_first(count, reading(path))}"

    def window(self, size: Size) -> Cells:
        """Frames shown a second, of 30 and side by side; and milliseconds of the window's own thread for each."""
        from screenshots import wait

        from arf_app.gui.shell.controller import Controller
        from arf_app.gui.shell.preferences import Preferences
        from arf_app.gui.shell.window_benchmark import raise_errors

        for kind in (COLOUR, DEEP_GREY):
            source = self._noisy_file(kind, make_frames(kind, size, frames_for(size, RUN_PIXELS, LEAST_RUN), SIGMA))
            controller = Controller(Preferences(muted=True, look_ahead=False))
            try:
                controller.open(Origin(str(source)))
                (window := controller.window).show()
                wait(0.2, lambda window=window: window.view.picture or raise_errors(window.banner.notices))
                first, start_s, thread_s = controller.readings().shown, time.perf_counter(), time.thread_time()
                wait(PLAY_S, lambda own=controller, first=first: own.readings().shown > first)
                shown, took_s = controller.readings().shown - first, time.perf_counter() - start_s
                yield "Playing", kind, f"{shown / took_s:.0f} / {1000 * (time.thread_time() - thread_s) / shown:.1f}"
            finally:
                controller.shut_down()
                controller.window.close()

    def start(self, size: Size) -> Cells:
        """Milliseconds from a new process's start to its end, with the kernels compiled before."""
        source = self._noisy_file(COLOUR, make_frames(COLOUR, size, 2, SIGMA))
        library = f"import arf_core, numpy; arf_core.Denoiser()(numpy.random.default_rng(0).random({size[::-1]}))"
        yield "`arf --help`", "", self.ms(1, run, [*ARF, "--help"])
        yield "`Denoiser`, one frame", "float grey", self.ms(1, run, [sys.executable, "-c", library])
        yield "`arf denoise`, two frames", COLOUR, self.ms(1, run, [*ARF, "denoise", source, source.with_stem("out")])

    def _noisy_file(self, kind: str, frames: list[Frame]) -> Path:
        path = self.folder / ("noisy.mp4" if kind == COLOUR else "noisy.tif")
        exhaust(writing(frames, path, SinkOptions(quality=60 if kind == COLOUR else None)))
        return path


def run(command: list[str | Path]) -> None:
    subprocess.run(command, check=True, capture_output=True)


def print_table(part: Callable[[Timer, Size], Cells], sizes: list[str], timer: Timer) -> None:
    rows: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            for name, kind, cell in part(replace(timer, folder=Path(folder)), parse_size(size)):
                rows[name, kind].append(cell)
    lines = [["Path", "Frames", *sizes], ["---"] * (2 + len(sizes)), *([*key, *cells] for key, cells in rows.items())]
    print("", part.__doc__, "", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (Timer.start, Timer.paths, Timer.formats, Timer.window)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", default=list(parts), help=", ".join(parts))
    parser.add_argument("--size", nargs="+", default=list(SIZES), metavar="WxH", help="with even sides")
    parser.add_argument("--cpu", action="store_true", help="count processor time, which a busy machine changes less")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    sys.setswitchinterval(0.0005)  # as `arf` does
    warm_up()
    print(f"{'Processor' if arguments.cpu else 'Elapsed'} time, on {describe_machine()}")
    timer = Timer(cpu_time if arguments.cpu else time.perf_counter, Path())
    for name in arguments.parts:
        if name == "window":
            from arf_app.gui.shell.application import start_qt

            _app = start_qt()
        print_table(parts[name], arguments.size[:1] if name == "start" else arguments.size, timer)


if __name__ == "__main__":
    main()
