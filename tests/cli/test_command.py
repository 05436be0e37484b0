"""The `arf` command as people run it."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from arf_app.cli import main
from made_media import decode, random_pixels, read, write_dicom, write_video

ARF = [sys.executable, "-c", "import sys; from arf_app.cli import main; sys.exit(main())"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "in.mp4", 5)
    return tmp_path


def test_the_options_reach_the_output_and_its_metadata(folder, capsys):
    options = "--model classic --sigma 12 --iterations 1 --strength 0.5 --chroma-strength 2 --no-temporal --lossless"
    assert main(["denoise", "in.mp4", "out.mkv", "--seconds", "0.12", *options.split()]) == 0
    assert capsys.readouterr() == ("", "Saved 3 frames (0.1 s) in out.mkv\n")
    described = b"model=classic sigma=12 iterations=1 strength=0.5 chroma_strength=2 temporal=off"
    assert described in (folder / "out.mkv").read_bytes()


def test_raw_frames_take_their_size_type_and_rate_from_options(folder):
    random_pixels((3, 8, 10), 999).tofile("in.bin")
    assert main(["denoise", "in.bin", "out.tif", "--raw", "uint16", "--size", "10x8", "--rate", "5"]) == 0
    assert [(frame.size, frame.timestamp_s) for frame in read("out.tif")] == [((10, 8), t) for t in (0, 0.2, 0.4)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.mp4 out.mp4", "missing.mp4"),
        ("missing.mp4 out/", "missing.mp4"),
        ("in.mp4", "a source and an output"),
        ("in.mp4 in.mp4 --overwrite", "never overwritten"),
        ("in.mp4 . --overwrite", "never overwritten"),
        ("in.mp4 out.gif", "extension"),
        ("in.mp4 in.mp4 out.mp4", "needs a folder"),
        ("in.mp4 out/ --format avi", "format must be"),
        ("in.mp4 out.mp4 --iterations 9", "iterations"),
        ("in.mp4 out.mp4 --sigma much", "--sigma"),
        ("in.mp4 out.mp4 --sigma nan", "sigma"),
        ("in.mp4 out.mp4 --seconds -1", "seconds"),
        ("in.mp4 out.mp4 --size big", "640x480"),
        ("in.mp4 out.mp4 --model nowhere", "nowhere"),
        ("in.mp4 out.mp4 --bogus", "--bogus"),
        ("in.mp4 out.mp4 --depth 9", "--depth"),
        ("in.mp4 out.mp4 --depth float", "floating-point"),
        ("in.mp4 out.mp4 --axes TT", "axes"),
        pytest.param(f"in.mp4 {'a' * 300}.mp4", "aaa", id="a long output name"),
        pytest.param(f"{'a' * 300}.mp4 out/", "aaa", id="a long source name"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(folder, capsys, arguments, cause):
    assert main(["denoise", *arguments.split()]) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("arf: ")
    assert cause in line
    assert [path.name for path in folder.iterdir()] == ["in.mp4"]


def test_a_batch_keeps_formats_and_goes_on_after_a_bad_file(folder, capsys):
    (folder / "bad.mp4").write_text("no video")
    write_video(folder / "in.avi", 2)
    write_dicom(folder / "1.2.840", random_pixels((2, 8, 8)))
    assert main(["denoise", "in.mp4", "bad.mp4", "in.avi", "1.2.840", "clean"]) == 1
    assert sorted(path.name for path in (folder / "clean").iterdir()) == ["1.2.840.dcm", "in-2.mp4", "in.mp4"]
    assert [len(decode(folder / "clean" / name)) for name in ("in.mp4", "in-2.mp4")] == [5, 2]
    assert capsys.readouterr().err.endswith("3 of 4 done\n")


def test_an_untidy_patient_tag_is_not_printed(folder, capsys):
    path = write_dicom(folder / "in.dcm", random_pixels((2, 8, 8)), SeriesDescription="x" * 64)
    path.write_bytes(path.read_bytes().replace(b"1.2.3.4\0", b"Doe Jane"))
    assert main(["denoise", "in.dcm", "out.dcm"]) == 0
    assert capsys.readouterr().err == "Saved 2 frames (0.1 s) in out.dcm\n"


@pytest.mark.parametrize("arguments", [[], ["in.mp4"], ["window", "denoise"]])
def test_without_a_command_the_window_opens(monkeypatch, arguments):
    opened = []
    monkeypatch.setitem(sys.modules, "arf_app.gui", SimpleNamespace(run=lambda source: opened.append(source) or 7))
    assert main(arguments) == 7
    assert opened == (arguments[-1:] or [None])


def test_help_imports_nothing_heavy():
    code = "import sys; from arf_app.cli import main; main(['--help']); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert b"denoise" in done.stdout
    assert not {"numpy", "numba", "av", "cv2", "PyQt6", "pydicom", "jax"} & set(done.stderr.decode().split())


def test_y4m_passes_from_standard_input_to_standard_output(folder):
    stream = write_video(folder / "in.y4m", 4, codec="wrapped_avframe").read_bytes()
    done = subprocess.run([*ARF, "denoise", "-", "-"], input=stream, capture_output=True)
    assert (done.returncode, done.stderr.strip()) == (0, b"Saved 4 frames (0.2 s) in standard output")
    assert main(["denoise", "in.y4m", "out.y4m", "--look-ahead", "0"]) == 0
    assert done.stdout == (folder / "out.y4m").read_bytes()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these signals to one process")
@pytest.mark.parametrize("number", ["SIGINT", "SIGHUP", "SIGKILL"])
def test_an_interrupted_or_killed_run_leaves_a_partial_file_that_plays(folder, number):
    frame = b"FRAME\n" + random_pixels(128 * 128).tobytes()
    with subprocess.Popen([*ARF, "denoise", "-", "out.mp4"], stdin=subprocess.PIPE, stderr=subprocess.PIPE) as arf:
        arf.stdin.write(b"YUV4MPEG2 W128 H128 F25:1 Cmono\n" + frame * 100)  # returns once nearly all was read
        arf.stdin.flush()
        arf.send_signal(getattr(signal, number))
        said = arf.communicate(frame)[1].decode()
    played = len(decode(folder / "out.partial.mp4"))
    assert played >= 60
    assert not (folder / "out.mp4").exists()
    assert number == "SIGKILL" or (arf.returncode, said.startswith(f"Stopped. Kept {played} frames")) == (130, True)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send this signal to one process")
@pytest.mark.parametrize("frame_count", [0, 1])
def test_ctrl_c_ends_a_run_whose_pipe_has_stalled(folder, frame_count):
    announcing = (
        "import sys; from arf_app.cli import main; from arf_core.sources.video import _CountingPipe as Pipe;"
        "read = Pipe.read; Pipe.read = lambda pipe, most: print(pipe.size, flush=True) or read(pipe, most);"
        "sys.exit(main())"
    )
    sent = b"YUV4MPEG2 W8 H8 F25:1 Cmono\n" + (b"FRAME\n" + bytes(64)) * frame_count
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", announcing, "denoise", "-", "out.mp4"], **pipes) as arf:
        arf.stdin.write(sent)
        arf.stdin.flush()
        while int(arf.stdout.readline()) < len(sent):
            pass
        arf.send_signal(signal.SIGINT)
        assert arf.wait(120) == 130
        assert arf.stderr.read().startswith(b"Stopped. Kept")


def test_a_closed_standard_output_is_named(capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert main(["denoise", "in.mp4", "-"]) == 1
    assert capsys.readouterr().err == "arf: cannot write standard output: it is closed\n"


def test_help_goes_into_a_pipe_that_has_no_greek():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*ARF, "evaluate", "--help"], capture_output=True, env=environment)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no process groups of this kind")
def test_ctrl_c_through_the_start_script_is_left_to_the_program(folder):
    shutil.copy(Path(__file__).parents[2] / "scripts/start.py", folder / "start.py")
    (folder / "arf").write_text("#!/bin/sh\ntrap 'exit 7' INT\nkill -INT 0\n")
    (folder / "arf").chmod(0o700)
    code = "import pathlib, start; start.install, start.PROGRAMS = lambda: None, pathlib.Path.cwd(); start.main()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, start_new_session=True)
    assert (done.returncode, done.stderr) == (7, b"")
