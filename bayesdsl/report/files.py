"""Writing a report's files without ever harming what is already there."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from bayesdsl.errors import SpecError, listing

EXTENSIONS = ("html", "md", "docx", "tex", "json", "csv", "txt", "bib", "svg", "png", "pdf")
_FORMATS = {name: name for name in EXTENSIONS} | {"txt": "text", "htm": "html", "markdown": "md"}


def check_target(path: Path, protected: Sequence[Path] = ()) -> str:
    """The format that `path` asks for, if a report may be written there."""
    format = _FORMATS.get(path.suffix[1:].lower())
    if format is None:
        hint = f"end the name with {listing((f'.{name}' for name in EXTENSIONS), 'or')}"
        raise SpecError(f"cannot tell which format to write from the name {path}", hint=hint)
    check_place(path, protected)
    return format


def check_place(path: Path, protected: Sequence[Path]) -> None:
    with _explained(path):
        _check_file(path, protected)
        folder = Path(os.path.realpath(path)).parent
        if not folder.is_dir():
            raise SpecError(f"cannot write {path}: the folder {path.parent} does not exist")
        if not os.access(folder, os.W_OK):
            raise SpecError(f"cannot write {path}: the folder is read-only")


def write_all(files: Mapping[Path, bytes], protected: Sequence[Path]) -> None:
    """Every file is written in full before any takes its name, and the first takes its name last."""
    drafts: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            with _explained(path):
                _check_file(path, protected)
                path.parent.mkdir(exist_ok=True)
                target = Path(os.path.realpath(path))  # a link stays a link
                draft = target.with_name(f".bayesdsl-{os.urandom(6).hex()}.tmp")
                drafts[draft] = target
                draft.touch(exist_ok=False)
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                draft.write_bytes(content)
        for draft, target in reversed(drafts.items()):
            with _explained(target):
                draft.replace(target)
    finally:
        for draft in drafts:
            if os.path.lexists(draft):
                draft.unlink()


def _check_file(path: Path, protected: Sequence[Path]) -> None:
    if not path.exists():
        return
    if any(source.exists() and path.samefile(source) for source in protected):
        raise SpecError(
            f"will not overwrite {path}: this run reads it", hint="choose another name for the output"
        )
    if not path.is_file():
        raise SpecError(
            f"cannot write {path}: it is {'a folder' if path.is_dir() else 'not an ordinary file'}"
        )
    if not os.access(path, os.W_OK):
        raise SpecError(f"cannot write {path}: the file is read-only")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise SpecError(f"cannot write {path}: {str(getattr(error, 'strerror', error)).lower()}") from None
