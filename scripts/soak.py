"""Loop a clip in the real window while recording; then print the memory, and whether every frame is in the file.

python scripts/soak.py [MINUTES]    Linux only; needs a display.
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from arf_core.settings import Settings
from arf_core.sinks import SinkOptions, open_sink
from arf_core.sources import SourceOptions, open_source

BITS, SQUARE = 6, 16


def write_numbered_clip(path: Path) -> None:
    """The demo, with each frame's number along its top, as black and white squares."""
    with open_source("demo", SourceOptions((640, 360))) as demo:
        sink = open_sink(path, demo.info, Settings(), SinkOptions())
        for number, frame in zip(range(2**BITS), demo.frames(), strict=False):
            picture = frame.planes[0].copy()
            picture[:SQUARE, : BITS * SQUARE] = np.repeat(255 * (number >> np.arange(BITS) & 1), SQUARE)
            sink.write(replace(frame, planes=(picture,)))
        sink.finish()


def read_numbers(path: Path) -> list[int]:
    with open_source(path) as source:
        squares = (frame.planes[0][SQUARE // 2, SQUARE // 2 :: SQUARE][:BITS] > 128 for frame in source.frames())
        return [int(bits @ 2 ** np.arange(BITS)) for bits in squares]


if __name__ == "__main__":
    minutes = int(sys.argv[1]) if sys.argv[1:] else 20
    with tempfile.TemporaryDirectory() as folder:
        clip, recording = Path(folder, "clip.mp4"), Path(folder, "recording.mp4")
        write_numbered_clip(clip)
        command = ["arf", "bench", "--window", clip, "--seconds", str(60 * minutes), "--record", recording]
        with subprocess.Popen(command) as window:
            for minute in range(1, minutes + 1):
                time.sleep(60)
                pages = int(Path(f"/proc/{window.pid}/statm").read_text().split()[1])
                print(f"minute {minute}: {pages * 4096 / 1e6:.0f} MB", flush=True)
        numbers = read_numbers(recording)
        print(f"{len(numbers):,} frames, {np.count_nonzero(np.diff(numbers) % 2**BITS != 1)} out of sequence")
