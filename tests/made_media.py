"""Small videos and DICOM files made on the spot, and ways to read them back that do not use the product."""

import struct
from fractions import Fraction

import av
import imagecodecs
import numpy as np
import pydicom
from pydicom import uid

from arf_core.frame import Frame
from arf_core.settings import Settings
from arf_core.sinks import SinkOptions, open_sink
from arf_core.sources import SourceInfo, open_source

PATIENT = "Doe^Jane"
SAMPLE_RATE = 8000
MILLISECOND = Fraction(1, 1000)


def numbered(index, size=(64, 48)):
    """RGB, smooth, and unlike that of any other index."""
    y, x = np.mgrid[: size[1], : size[0]]
    channels = [128 + 90 * np.sin((x + 3 * index) / 9 + turn) * np.cos(y / 11 - index / 7) for turn in (0, 0.3, 0.6)]
    return np.dstack(channels).astype(np.uint8)


def picture(pixels, pixel_format="yuv420p"):
    return av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(format=pixel_format)


def write_video(
    path,
    pictures=10,
    *,
    codec="libx264",
    options=None,
    times_ms=None,
    sounds=(),
    container_options=None,
    prepare=None,
    **tags,
):
    """25 fps unless times are given. Each sound codec gets a track that is silent but for a beep from 0.2 to 0.3 s.

    `prepare(container, stream)` may add to the file and return packets for it; `tags` are set on the encoder.
    """
    pictures = [picture(numbered(index)) for index in range(pictures)] if isinstance(pictures, int) else pictures
    times_ms = times_ms or [40 * index for index in range(len(pictures))]
    tick_s = Fraction(1, 25) if all(time % 40 == 0 for time in times_ms) else Fraction(1, 1000)
    with av.open(f"file:{path}", "w", container_options=container_options or {}) as container:
        stream = container.add_stream(codec, 25, options or {}, time_base=tick_s)
        shape = {"width": pictures[0].width, "height": pictures[0].height, "pix_fmt": pictures[0].format.name}
        for name, value in (shape | tags).items():
            setattr(stream.codec_context, name, value)
        tracks = [
            container.add_stream(sound, 48_000 if sound in ("mp2", "libopus") else SAMPLE_RATE) for sound in sounds
        ]
        packets = (prepare and prepare(container, stream)) or []
        container.start_encoding()
        for each, time_ms in zip(pictures, times_ms, strict=True):
            each.pts, each.time_base = round(Fraction(time_ms, 1000) / tick_s), tick_s
            packets += stream.encode(each)
        packets += stream.encode(None)
        for track in tracks:
            time_s = np.arange((times_ms[-1] + 40) * SAMPLE_RATE // 1000) / SAMPLE_RATE
            beep = 20_000 * np.sin(2000 * np.pi * time_s) * ((time_s >= 0.2) & (time_s < 0.3))
            for start in range(0, len(beep), 160):
                sound = av.AudioFrame.from_ndarray(beep[None, start : start + 160].astype(np.int16), "s16", "mono")
                sound.rate, sound.pts, sound.time_base = SAMPLE_RATE, start, Fraction(1, SAMPLE_RATE)
                packets += track.encode(sound)
            packets += track.encode(None)
        container.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * packet.time_base))
    return path


def subtitles(container, cues):
    stream = container.add_mux_stream("subrip", time_base=MILLISECOND)
    stream.metadata["language"] = "fra"
    packets = [av.Packet(text.encode()) for _, _, text in cues]
    for packet, (start_ms, end_ms, _) in zip(packets, cues, strict=True):
        packet.stream, packet.time_base = stream, MILLISECOND
        packet.pts, packet.dts, packet.duration = start_ms, start_ms, end_ms - start_ms
    return packets


def decode(path):
    with av.open(f"file:{path}") as container:
        return list(container.decode(video=0))


def beeps_s(path, track=0):
    """When each beep begins, counted from the first frame."""
    loud = []
    with av.open(f"file:{path}") as container:
        for sound in container.decode(audio=track):
            samples = av.AudioResampler("dbl", "mono").resample(sound)[0].to_ndarray()[0]
            loud += list(sound.time + np.flatnonzero(abs(samples) > 0.2) / sound.rate)
    loud = np.array(loud) - decode(path)[0].time
    return list(loud[np.diff(loud, prepend=-np.inf) > 0.05])


def write_dicom(path, pixels, *, bits=None, syntax=uid.ExplicitVRLittleEndian, encoded=None, **tags):
    """A valid angiogram of frames x H x W (x 3) pixels. `encoded` replaces their bytes; a tag of ... is left out."""
    data = pydicom.Dataset()
    data.file_meta = pydicom.dataset.FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    photometric = tags.pop("PhotometricInterpretation", "RGB" if pixels.ndim == 4 else "MONOCHROME2")
    data.set_pixel_data(pixels if len(pixels) > 1 else pixels[0], photometric, 8 * pixels.itemsize)
    data.BitsStored, data.HighBit = bits or data.BitsStored, (bits or data.BitsStored) - 1
    empty = """PatientBirthDate PatientSex StudyDate StudyTime StudyID AccessionNumber ReferringPhysicianName Laterality
        SeriesNumber InstanceNumber PatientOrientation Manufacturer KVP Exposure PositionerPrimaryAngle
        PositionerSecondaryAngle"""
    usual = {
        **dict.fromkeys(empty.split()),
        "SOPClassUID": uid.XRayAngiographicImageStorage,
        "StudyInstanceUID": "1.2.3",
        "SeriesInstanceUID": "1.2.3.4",
        "Modality": "XA",
        "PatientName": PATIENT,
        "PatientID": "ID-4711",
        "ImageType": ["ORIGINAL", "PRIMARY", "SINGLE PLANE"],
        "PixelIntensityRelationship": "LIN",
        "RadiationSetting": "GR",
    }
    if len(pixels) > 1:
        timing = "FrameTimeVector" if "FrameTimeVector" in tags else "FrameTime"
        usual |= {timing: 40, "FrameIncrementPointer": timing, "PositionerMotion": "STATIC"}
    data.update({name: value for name, value in (usual | tags).items() if value is not ...})
    if syntax == uid.JPEGLSLossless and encoded is None:  # pydicom has no encoder of its own
        encoded = pydicom.encaps.encapsulate([imagecodecs.jpegls_encode(frame) for frame in pixels])
    if encoded is not None:
        data.PixelData = encoded
        data["PixelData"].VR = "OB" if syntax.is_encapsulated else "OW"
    if syntax.is_compressed and encoded is None:
        data.compress(syntax)
    data.file_meta.TransferSyntaxUID = syntax
    pydicom.dcmwrite(path, data, enforce_file_format=True)
    return path


def enhanced_xa(times_s):
    """The tags that make `write_dicom`'s file an Enhanced XA whose frames were taken at these times."""
    contents = (item(FrameAcquisitionDateTime=f"202001011200{time_s:09.6f}") for time_s in times_s)
    properties = item(FrameType=["ORIGINAL", "PRIMARY", "SINGLE PLANE", "NONE"], PixelIntensityRelationship="LIN")
    return {
        **dict.fromkeys(("FrameTime", "FrameIncrementPointer", "PositionerMotion"), ...),
        "SOPClassUID": uid.EnhancedXAImageStorage,
        "ImageType": properties.FrameType,
        "SharedFunctionalGroupsSequence": [item(FramePixelDataPropertiesSequence=[properties])],
        "PerFrameFunctionalGroupsSequence": [item(FrameContentSequence=[content]) for content in contents],
    }


def item(**tags):
    data = pydicom.Dataset()
    data.update(tags)
    return data


def write_ser(path, values, bits, colour=0, stamps=()):
    header = b"LUCAM-RECORDER" + struct.pack("<7i136x", 0, colour, 0, *values.shape[2:0:-1], bits, len(values))
    path.write_bytes(header + values.tobytes() + np.array(stamps, "<i8").tobytes())
    return path


def write_fits(path, stored, **more):
    cards = {"SIMPLE": "T", "BITPIX": 8 * stored.itemsize * (-1 if stored.dtype.kind == "f" else 1)}
    cards |= {"NAXIS": stored.ndim, **{f"NAXIS{n + 1}": side for n, side in enumerate(stored.shape[::-1])}, **more}
    header = "".join(f"{key:8}= {value!s:>20} / remark".ljust(80) for key, value in cards.items()) + "END"
    path.write_bytes(header.ljust(2880).encode() + stored.astype(stored.dtype.newbyteorder(">")).tobytes())
    return path


def random_pixels(shape, peak=255, seed=0):
    return np.random.default_rng(seed).integers(0, peak + 1, shape).astype(np.uint8 if peak < 256 else np.uint16)


def read(spec, options=None):
    with open_source(spec, options) as source:
        return list(source.frames())


def save(frames, target, info=None, **options):
    """Write frames, or bare arrays at 25 fps, through the product's sink with no denoising."""
    frames = [
        each if isinstance(each, Frame) else Frame((each,), 256**each.itemsize - 1, index, index / 25)
        for index, each in enumerate(frames)
    ]
    info = info or SourceInfo("made", "demo", *frames[0].size, Fraction(25), len(frames), None)
    sink = open_sink(target, info, Settings(), SinkOptions(**options))
    try:
        for frame in frames:
            sink.write(frame)
        return sink.finish()
    except BaseException:
        sink.abandon()
        raise


def copy(spec, target, **options):
    """From source to sink with no denoising, so that whatever differs is their doing."""
    with open_source(spec) as source:
        return save(source.frames(), target, source.info, whole=True, **options)


def same_pixels(frames, others):
    pairs = (zip(a.planes, b.planes, strict=True) for a, b in zip(frames, others, strict=True))
    return all(np.array_equal(a, b) and a.dtype == b.dtype for planes in pairs for a, b in planes)
