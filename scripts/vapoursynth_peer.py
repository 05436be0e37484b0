"""One VapourSynth peer for `measure_peers.py`: NAME STRENGTH RAW_FILE FRAMES HEIGHT WIDTH

The grey result goes to standard output, and its frames a second to standard error. It needs Python 3.12 or later, with
numpy, vapoursynth-bm3dcpu, vapoursynth-mvtools and vapoursynth 78: version 81 no longer loads the first.
"""

import sys
import time

import numpy as np
import vapoursynth as vs


def vbm3d(clip, sigma):
    """Both steps, over five frames."""
    noisy, estimate = clip.std.Expr("x 255 /", format=vs.GRAYS), None
    for _ in range(2):
        estimate = noisy.bm3dcpu.BM3Dv2(ref=estimate, sigma=sigma, radius=2, block_step=4)
    return estimate.std.Expr("x 255 *", format=vs.GRAY8)


def degrain(clip, threshold):
    levels = clip.mv.Super(pel=2)
    search = {"blksize": 16, "overlap": 8, "chroma": False}
    vectors = [levels.mv.Analyse(isb=1 - index % 2, delta=1 + index // 2, **search) for index in range(6)]
    return clip.mv.Degrain3(levels, *vectors, thsad=threshold, thscd1=16_000, plane=0)


if __name__ == "__main__":
    name, strength, path, *sides = sys.argv[1:]
    count, height, width = map(int, sides)
    frames = np.fromfile(path, np.uint8).reshape(count, height, width)

    def load(n, f):
        frame = f.copy()
        np.copyto(np.asarray(frame[0]), frames[n])
        return frame

    empty = vs.core.std.BlankClip(format=vs.GRAY8, length=count, width=width, height=height)
    peer = {"vbm3d": vbm3d, "degrain": degrain}[name](empty.std.ModifyFrame(empty, load), int(strength))
    start = time.perf_counter()
    results = np.array([np.array(frame[0]) for frame in peer.frames()])
    print(count / (time.perf_counter() - start), file=sys.stderr)
    sys.stdout.buffer.write(results.tobytes())
