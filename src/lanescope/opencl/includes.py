"""A unit's saved includes, laid out in a scratch folder where compilers can find them."""

import os
import posixpath
import re
from collections.abc import Callable
from pathlib import Path

from lanescope.capture.model import BlobId, Unit
from lanescope.capture.options import parse_options
from lanescope.errors import CaptureError

_ABSOLUTE_INCLUDE = re.compile(rb'^([ \t]*#[ \t]*include[ \t]*["<])(?=/)', re.MULTILINE)
_PATH_IN_MACRO = re.compile(
    rb'^(-D\w+=["<]?|[ \t]*#[ \t]*define[ \t]+\w+[ \t]+["<]?)(/[^/*">\r\n][^">\r\n]*)',
    re.MULTILINE,
)


class IncludeTree:
    """The files keep their absolute paths under one root, so relative includes still meet."""

    def __init__(self, unit: Unit, read: Callable[[BlobId], bytes], folder: Path) -> None:
        self._root = folder / "root"
        self._headers = folder / "headers"
        self._saved = {path for name in unit.files for path in (Path(name), *Path(name).parents)}
        self.texts: list[bytes] = []
        for path, blob in unit.files.items():
            self._write(self._root, path, read(blob))
        for name, blob in unit.headers.items():
            self._write(self._headers, name, read(blob))
        searched = [".", *parse_options(unit.options).include_folders]
        self.folders = [self._headers] if unit.headers else []
        for name in searched:
            self.folders.append(self._inside(self._root, posixpath.join(unit.directory, name)))
        # Drivers disagree on how to quote a path, so they are given links with plain names.
        self.links = [folder / f"include{number}" for number in range(len(self.folders))]
        for link, target in zip(self.links, self.folders, strict=True):
            target.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target.absolute())

    def redirect(self, text: bytes) -> bytes:
        """Point includes by absolute path at the saved copies, also where a macro has the path."""
        root = bytes(self._root.absolute())

        def in_macro(match: re.Match[bytes]) -> bytes:
            is_saved = Path(posixpath.normpath(os.fsdecode(match[2].rstrip()))) in self._saved
            return match[1] + root * is_saved + match[2]

        text = _ABSOLUTE_INCLUDE.sub(lambda match: match[1] + root, text)
        return _PATH_IN_MACRO.sub(in_macro, text) if self._saved else text

    def redirect_macro(self, option: str) -> str:
        return os.fsdecode(self.redirect(os.fsencode(option)))

    def original_path(self, path: str) -> str | None:
        """The name that a file of this tree has in the capture."""
        resolved = Path(path).resolve()
        for base, prefix in ((self._root, "/"), (self._headers, "")):
            if resolved.is_relative_to(base.resolve()):
                return prefix + str(resolved.relative_to(base.resolve()))
        return None

    def _write(self, base: Path, name: str, text: bytes) -> None:
        path = self._inside(base, name)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self.redirect(text))
        except (IsADirectoryError, NotADirectoryError, FileExistsError, ValueError) as error:
            raise CaptureError(f"the capture holds a file with a bad name: {name}") from error
        self.texts.append(text)

    @staticmethod
    def _inside(base: Path, name: str) -> Path:
        return base / posixpath.normpath("/" + name).lstrip("/")
