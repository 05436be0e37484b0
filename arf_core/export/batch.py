"""Several inputs into one folder: what each output is called."""

import os
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from arf_core.address import public_name, scheme_of
from arf_core.dark import Dark
from arf_core.errors import SettingsError, SinkError, SourceError
from arf_core.export.job import Job
from arf_core.recipe import Recipe
from arf_core.sinks import SUFFIXES
from arf_core.sinks.codecs import CODECS, editing_codec
from arf_core.sinks.file import identities
from arf_core.sinks.numbered import earlier_frames
from arf_core.sinks.virtual_camera import is_virtual_camera
from arf_core.sources import Source, SourceOptions, is_missing, open_source
from arf_core.sources.study import Study, find_study, may_be_study

_SUFFIX_BY_KIND = {"dicom": ".dcm", "tiff": ".tif", "raw": ".tif", "pictures": ".png"}


def plan_batch(pattern: Job, sources: Sequence[str | Study], folder: Path, extension: str | None) -> list[Job]:
    """One job like `pattern` for each source, or for each run of a study, whose tree is kept.

    No output lands on another output, or on any of the sources. Anonymous outputs are numbered, and not named.
    """
    suffix = extension and f".{extension.lower().lstrip('.')}"
    if suffix and suffix not in SUFFIXES:
        raise SettingsError(f"the format must be one of {' '.join(SUFFIXES)}, not {extension}")
    is_one_output = folder.suffix.lower() in SUFFIXES or str(folder) == "-" or is_virtual_camera(str(folder))
    if is_one_output and not folder.is_dir():
        raise SettingsError(f"a batch needs a folder to write into, not {folder}")
    pattern = replace(pattern, sink_options=replace(pattern.sink_options, batch=uuid.uuid4().hex))
    jobs, taken, folders = list[Job](), set(), {Path(): Path()}
    for job, place in (each for source in sources for each in _places(pattern, source, folder, len(sources) > 1)):
        ending = suffix or _own_suffix(job)
        place = _numbered(place, len(jobs) + 1, folders) if pattern.sink_options.anonymous else place
        name, number = f"{place}{ending}", 1
        while name.casefold() in taken:
            number += 1
            name = f"{place}-{number}{ending}"
        taken.add(name.casefold())
        jobs.append(replace(job, target=folder / name))
    _spare([os.fspath(job.source) for job in jobs], jobs)
    for inner in dict.fromkeys(Path(job.target).parent for job in jobs if not is_missing(job.source)):
        try:
            inner.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SinkError(f"cannot make the folder {inner}: {error.strerror}") from error
    return jobs


def with_dark(jobs: Sequence[Job], recording: str) -> list[Job]:
    """The same jobs, with the pattern of a dark recording taken out."""
    _spare([recording], jobs)
    with open_dark(recording, jobs[0].source_options) as source:
        dark = Dark.of(source.frames())
    return [replace(job, recipe=replace(Recipe.of(job.recipe), dark=dark)) for job in jobs]


def open_dark(recording: str, options: SourceOptions) -> Source:
    """It is read as the source that has these options is."""
    return open_source(recording, replace(options, files=()))


def _spare(sources: Sequence[str], jobs: Sequence[Job]) -> None:
    named = [Path(source) for source in sources]
    inputs = identities((*named, *(file for path in named if path.is_dir() for file in path.iterdir())))
    for target in (Path(job.target) for job in jobs):
        frames_folder = target.with_suffix("")
        numbered = (
            (frames_folder, *earlier_frames(target))
            if target.suffix in (".png", ".dcm") and frames_folder.is_dir()
            else ()
        )
        if taken_place := next((place for place in (target, *numbered) if identities((place,)) & inputs), None):
            raise SinkError(f"cannot write {taken_place}: it is a source, which is never overwritten")


def _places(pattern: Job, source: str | Study, folder: Path, in_own_folder: bool) -> Iterator[tuple[Job, Path]]:
    """Each job, and where its output lies in the batch's folder, without an extension."""
    if isinstance(source, str):
        if not (study := find_study(Path(source), folder) if may_be_study(source) else None):
            name = f"{public_name(source).partition('://')[2]}.mp4" if scheme_of(source) else source
            yield replace(pattern, source=source), Path(_stem(Path(name).absolute()))
            return
        source = study
    root = source.path if source.path.is_dir() else source.path.parent
    for run in source.runs:
        job = replace(pattern, source=str(run.path), source_options=run.options(pattern.source_options))
        yield job, Path(root.resolve().name * in_own_folder, run.place.parent, _stem(root / run.place))


def _stem(path: Path) -> str:
    """DICOM files are often named by dotted numbers, whose last is no extension."""
    return (path.name if path.is_dir() or path.suffix[1:].isdigit() else path.stem).replace(":", "-")


def _numbered(place: Path, number: int, folders: dict[Path, Path]) -> Path:
    """The same tree with other names, since a folder is often called after its patient, and a file after its date."""
    for inner in reversed(place.parents[:-1]):
        folders.setdefault(inner, folders[inner.parent] / f"folder-{len(folders)}")
    return folders[place.parent] / f"run-{number:03}"


def _own_suffix(job: Job) -> str:
    """The source's own format where it can be written, else the nearest."""
    source, codec = os.fspath(job.source), job.sink_options.codec
    suffix = "" if scheme_of(source) else Path(source).suffix.lower()
    if codec:
        return suffix if suffix in CODECS[codec].suffixes else CODECS[codec].suffixes[0]
    if suffix in SUFFIXES:
        return suffix
    if scheme_of(source) or not Path(source).exists():  # a camera or a pipe must not be opened twice
        return ".mp4"
    try:
        with open_source(source, job.source_options) as opened:
            return ".mov" if editing_codec(*opened.info.codec) else _SUFFIX_BY_KIND.get(opened.info.kind, ".mp4")
    except SourceError:  # it is reported when its turn comes
        return ".mp4"
