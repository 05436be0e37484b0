"""The pictures of a TIFF file as tifffile's series lays them out, read one page at a time."""

import html
import logging
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from tifffile import EXTRASAMPLE, PHOTOMETRIC, FileHandle, TiffFile, TiffFrame, TiffPage, TiffPageSeries

from arf_core.errors import SourceError
from arf_core.formats.axes import Axes
from arf_core.frame import Array, check_size
from arf_core.sources.source import CAMERA_RAW, CUT_OFF

Page = TiffPage | TiffFrame
_UNNAMED = "IQ"
_MOSAICS = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
_THUMBNAIL_SHARE = 1 / 4
"""A lone page with at most this share of the picture's pixels is a preview, whether or not it says so."""

# Without a handler, tifffile's remarks on a damaged file would be printed beside our own message.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


class Series:
    """Pages of one layout. A page holds one plane, or one for each sample where those are channels."""

    def __init__(
        self,
        key: TiffPage,
        pages: Sequence[Page | None],
        axes: Axes,
        *,
        offset: int | None = None,
        named_channels: bool = False,
    ) -> None:
        """`axes` count pages. With an `offset`, those follow each other from there, and need no header of their own."""
        _check(key)
        self.key, self._pages, self._offset = key, pages, offset
        self.split = key.samplesperpixel if named_channels or _has_channels(key) else 1
        self.axes = Axes.squeezed(axes.letters + ("E" if "C" in axes.letters else "C"), (*axes.shape, self.split))
        stored = len(pages) if offset is None else (key.parent.filehandle.size - offset) // key.nbytes
        while offset is None and stored and not _was_written(pages[stored - 1]):  # an acquisition that was stopped
            stored -= 1
        self.plane_count = min(stored, axes.plane_count) * self.split

    @property
    def files(self) -> list[Path]:
        parents = {self.key.parent: None} | {page.parent: None for page in self._pages if page is not None}
        return [Path(parent.filehandle.path) for parent in parents]

    def read(self, number: int) -> tuple[TiffPage, Array]:
        """A page's tags, and its samples as HxWxS."""
        page = self.key if self._offset is not None else self._pages[number]
        if page is None or not _was_written(page):
            raise SourceError("it is missing from the recording's files")
        key = page.keyframe or self.key
        _check(key)
        with _opened(page.parent.filehandle) as handle:
            if self._offset is not None:
                dtype = np.dtype(key.dtype).newbyteorder(key.parent.byteorder)
                values = handle.read_array(dtype, key.size, self._offset + number * key.nbytes)
            else:
                ends = [start + length for start, length in zip(page.dataoffsets, page.databytecounts, strict=True)]
                if max(ends) > handle.size or len(ends) < math.prod(key.chunked):
                    raise SourceError(CUT_OFF)
                values = page.asarray(maxworkers=1)
        separate, _, height, width, together = key.shaped
        return key, np.moveaxis(values.reshape(separate, height, width, together), 0, 2).reshape(height, width, -1)


def open_tiff(path: Path) -> TiffFile:
    """With its recording's OME metadata, where it only names the file that holds that."""
    with TiffFile(path) as file:
        pointer = re.search(r'<(?:\w+:)?BinaryOnly[^>]*MetadataFile="([^"]+)"', file.ome_metadata or "")
    if not pointer or not (master := path.with_name(Path(html.unescape(pointer[1])).name)).is_file():
        return TiffFile(path)
    if master.suffix.lower() in (".ome", ".xml"):
        return TiffFile(path, omexml=master.read_text(encoding="utf-8"))
    return TiffFile(master)


def series_of(file: TiffFile, notes: list[str]) -> list[Series]:
    """Those that are no thumbnails. A file that breaks off gives the pages before the break."""
    first = file.pages.first
    if first.is_dng or (first.is_reduced and any(page.aspage().photometric in _MOSAICS for page in first.pages or ())):
        raise SourceError(CAMERA_RAW)
    _check(first)
    found: list[TiffPageSeries] = []
    with suppress(Exception):  # whatever tifffile makes of damaged bytes, the pages before them are good
        if first.is_shaped and len(file.pages) > 2 and all(file.pages.get(n).aspage().is_shaped for n in (1, 2, -1)):
            file.is_shaped = False  # type: ignore[attr-defined]  # a series for each page would take quadratic time
        found = _plain_series(file) or file.series
    if file.is_imagej and not (found and found[0].kind in ("imagej", "ome", "mmstack")):
        return [_short_imagej(file)]
    if first.is_shaped and len(found) == 1 and not chain_is_whole(file) and not first.is_final:
        return [_short_shaped(file)]
    found = _without_thumbnails(found, notes)
    if found and found[0].kind not in ("generic", "uniform"):
        return [_laid_out(series) for series in found]
    pages = [page for series in found for page in series if page is not None] or _listed_pages(file)
    pages.sort(key=lambda page: page.treeindex)  # tifffile sorts pages that differ into series, out of their order
    return [Series(pages[0].aspage(), pages, Axes("I", (len(pages),)))]


def chain_is_whole(file: TiffFile) -> bool:
    """The list of pages ends in zero."""
    with suppress(Exception):
        if (end := file.pages.next_page_offset) is None or file.is_scanimage:  # whose pages are counted, not followed
            return True
        file.filehandle.seek(end)
        return file.filehandle.read(file.tiff.offsetsize) == bytes(file.tiff.offsetsize)
    return False


def with_time_named(axes: Axes) -> Axes:
    """Where no axis is called time, the outermost one without a name is taken for it."""
    unnamed = next((letter for letter in axes.letters if letter in _UNNAMED), None)
    return axes if "T" in axes.letters or not unnamed else Axes(axes.letters.replace(unnamed, "T", 1), axes.shape)


def _plain_series(file: TiffFile) -> list[TiffPageSeries]:
    """One stack and its thumbnails, in a file with no metadata; else nothing. tifffile takes quadratic time there."""
    if file.is_uniform or file.flags - {"multipage"}:
        return []
    alike: dict[int, list[Page]] = {}
    for page in file.pages:
        if page.subifds or not page.shape:
            return []
        alike.setdefault(page.hash, []).append(page)
    stacks = [pages for pages in alike.values() if len(pages) > 1 and not pages[0].aspage().is_reduced]
    return [TiffPageSeries(pages, kind="generic") for pages in alike.values()] if len(stacks) == 1 else []


def _laid_out(series: TiffPageSeries) -> Series:
    key, file = series.keyframe, series.keyframe.parent
    above = [
        (letter, size)
        for letter, size in zip(series.axes, series.shape, strict=True)
        if letter not in "YX" and size > 1
    ]
    named_channels = key.samplesperpixel > 1 and bool(above) and above.pop()[0] == "C" and series.kind != "shaped"
    axes = Axes("".join(letter for letter, _ in above), tuple(size for _, size in above))
    if axes.plane_count * key.size != series.size or (series.axes.rstrip("SCQ")[-2:] != "YX" and above):
        raise SourceError(f"its axes are {series.axes}, and only stacks of YX planes are supported")
    if series.kind == "scanimage":  # its last volume may be incomplete, and tifffile rounds down
        inner = math.prod(axes.shape[1:])
        axes = Axes(axes.letters or "I", (-(-len(series) // inner), *axes.shape[1:]))
    offset = None if series.is_multifile else series.dataoffset
    if offset is not None and (len(series) == 1 or _follow_each_other(file, key)):
        return Series(key, (), axes, offset=offset, named_channels=named_channels)
    pages: list[Page | None] = []
    with suppress(Exception):  # as in `series_of`
        pages.extend(series)
    return Series(key, pages, axes, named_channels=named_channels)


def _short_imagej(file: TiffFile) -> Series:
    """One that holds less than it describes: cut off, or one part of a recording. tifffile gives up its axes."""
    first, tags, pages = file.pages.first, file.imagej_metadata or {}, _listed_pages(file)
    channels = int(tags.get("channels", 1)) if first.samplesperpixel == 1 else 1
    axes = Axes.squeezed("TZC", (int(tags.get("frames", 1)), int(tags.get("slices", 1)), channels))
    if axes.plane_count < len(pages):
        axes = Axes("I", (len(pages),))
    return Series(first, pages, axes, offset=first.dataoffsets[0] if len(pages) == 1 and first.is_final else None)


def _short_shaped(file: TiffFile) -> Series:
    """The same for tifffile's own description."""
    first, (described, *_) = file.pages.first, file.shaped_metadata or ({},)
    shape = tuple(described.get("shape", ()))[: -first.ndim]
    axes = Axes.squeezed(described.get("axes", "Q" * len(shape))[: len(shape)], shape)
    return Series(first, _listed_pages(file), axes)


def _listed_pages(file: TiffFile) -> list[Page]:
    pages: list[Page] = [file.pages.first]
    with suppress(Exception):  # as in `series_of`
        later = (file.pages.get(number).aspage() for number in range(1, len(file.pages)))
        pages.extend(page for page in later if not (page.is_reduced or page.is_mask))
    return pages


def _without_thumbnails(found: list[TiffPageSeries], notes: list[str]) -> list[TiffPageSeries]:
    def area(series: TiffPageSeries) -> int:
        return series.keyframe.imagewidth * series.keyframe.imagelength

    marked = [series for series in found if not (series.keyframe.is_reduced or series.keyframe.is_mask)] or found
    largest = max(map(area, marked), default=0)
    kept = [series for series in marked if len(series) > 1 or area(series) > _THUMBNAIL_SHARE * largest]
    if len(kept) < len(marked) or any(series.is_pyramidal for series in kept):
        notes.append("smaller pictures in the file, such as previews, were left out")
    return kept


def _follow_each_other(file: TiffFile, key: TiffPage) -> bool:
    """False where a page's header lies between it and the last, though the description promised otherwise."""
    with suppress(Exception):  # no second page has a header
        return bool(file.pages[key.index + 1].dataoffsets[0] == key.dataoffsets[0] + key.nbytes)
    return True


def _has_channels(page: TiffPage) -> bool:
    """Whether its samples are more than grey or colour with an opacity."""
    colours = 3 if page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) else 1
    has_alpha = page.extrasamples[:1] in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
    return page.samplesperpixel != colours + has_alpha


def _was_written(page: Page | None) -> bool:
    return page is not None and any(page.dataoffsets)


def _check(page: TiffPage) -> None:
    if page.photometric in _MOSAICS:
        raise SourceError(CAMERA_RAW)
    check_size(page.imagewidth, page.imagelength)
    if page.is_tiled:
        check_size(page.tilewidth, page.tilelength)
    if page.imagedepth != 1 or page.samplesperpixel > 256 or page.dtype is None:
        raise SourceError("its pages are not plain pictures")


@contextmanager
def _opened(handle: FileHandle) -> Iterator[FileHandle]:
    """A recording may have more files than a process can hold open."""
    was_closed = handle.closed
    if was_closed:
        handle.open()
    try:
        yield handle
    finally:
        if was_closed:
            handle.close()
