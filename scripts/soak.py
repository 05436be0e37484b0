"""Loop a clip in the real window while recording; then print the memory, and whether every frame is in the file.

python scripts/soak.py [MINUTES] [--stream] [--size W H] [--rate FPS]    Linux only; needs a display.

With --stream, the clip comes as a live stream from a server on 127.0.0.1, which hangs up every five minutes.
"""

import argparse
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import numpy as np

from arf_core.settings import Settings
from arf_core.sinks import SinkOptions, open_sink
from arf_core.sources import SourceOptions, open_source

BITS, SQUARE = 6, 16
HANG_UP_S = 300


def write_numbered_clip(path: Path, options: SourceOptions) -> None:
    """The demo, with each frame's number along its top, as black and white squares."""
    with open_source("demo", options) as demo:
        sink = open_sink(path, demo.info, Settings(), SinkOptions())
        for number, frame in zip(range(2**BITS), demo.frames(), strict=False):
            picture = frame.planes[0].copy()
            picture[:SQUARE, : BITS * SQUARE] = np.repeat(255 * (number >> np.arange(BITS) & 1), SQUARE)
            sink.write(replace(frame, planes=(picture,)))
        sink.finish()


def serve(clip: Path) -> str:
    """The address at which the clip loops in real time, as MPEG-TS."""

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.end_headers()
            with (
                suppress(OSError, av.FFmpegError),
                av.open(clip) as file,
                av.open(self.wfile, "w", "mpegts", container_options={"flush_packets": "1"}) as output,
            ):
                source, start_s, sent = file.streams.video[0], time.perf_counter(), 0
                target, period_s = output.add_stream_from_template(source), 1 / float(source.average_rate)
                while sent * period_s < HANG_UP_S:
                    file.seek(0)
                    for packet in (packet for packet in file.demux(source) if packet.size):
                        packet.pts = packet.dts = round(sent * period_s / float(packet.time_base))
                        packet.stream = target
                        time.sleep(max(start_s + sent * period_s - time.perf_counter(), 0))
                        output.mux(packet)
                        sent += 1

    server = ThreadingHTTPServer(("127.0.0.1", 0), Camera)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/"


def read_numbers(path: Path) -> list[int]:
    with open_source(path) as source:
        squares = (frame.planes[0][SQUARE // 2, SQUARE // 2 :: SQUARE][:BITS] > 128 for frame in source.frames())
        return [int(bits @ 2 ** np.arange(BITS)) for bits in squares]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=int, nargs="?", default=20)
    parser.add_argument("--stream", action="store_true")
    parser.add_argument("--size", type=int, nargs=2, default=(640, 360), help=f"at least {BITS * SQUARE} wide")
    parser.add_argument("--rate", type=float, default=30)
    arguments = parser.parse_args()
    minutes = arguments.minutes
    with tempfile.TemporaryDirectory() as folder:
        clip, recording = Path(folder, "clip.mp4"), Path(folder, "recording.mp4")
        write_numbered_clip(clip, SourceOptions(tuple(arguments.size), arguments.rate))
        source = serve(clip) if arguments.stream else clip
        command = ["arf", "bench", "--window", source, "--seconds", str(60 * minutes), "--record", recording]
        with subprocess.Popen(command) as window:
            for minute in range(1, minutes + 1):
                time.sleep(60)
                pages = int(Path(f"/proc/{window.pid}/statm").read_text().split()[1])
                print(f"minute {minute}: {pages * 4096 / 1e6:.0f} MB", flush=True)
        numbers = read_numbers(recording)
        print(f"{len(numbers):,} frames, {np.count_nonzero(np.diff(numbers) % 2**BITS != 1)} out of sequence")
