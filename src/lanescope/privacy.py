"""Files and folders that only their owner can read, whatever the umask.

Captures, logs, dumps and caches hold a user's source and data.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path

import platformdirs

_OTHERS = stat.S_IRWXG | stat.S_IRWXO


def private_opener(path: str | os.PathLike[str], flags: int) -> int:
    """An `opener` for `open`. A plain file that is already there becomes private too."""
    descriptor = os.open(path, flags, 0o600)
    with suppress(OSError):  # It is another user's, or the file system has no modes.
        mode = os.fstat(descriptor).st_mode
        if stat.S_ISREG(mode) and mode & _OTHERS:
            os.fchmod(descriptor, stat.S_IMODE(mode) & ~_OTHERS)
    return descriptor


def make_private(root: Path) -> None:
    """Take others' rights from a folder and all that it holds. Links in it are not followed."""
    inside = (
        Path(folder, name) for folder, inner, files in os.walk(root) for name in inner + files
    )
    # The root comes last, so that a private root shows that the work was finished.
    for path in (*inside, root.resolve()):
        with suppress(OSError):
            if not stat.S_ISLNK(mode := path.lstat().st_mode) and mode & _OTHERS:
                path.chmod(stat.S_IMODE(mode) & ~_OTHERS)


def cache_folder() -> Path:
    """Return lanescope's private folder of caches. It is not there if it cannot be made."""
    folder = platformdirs.user_cache_path("lanescope")
    with suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if folder.stat().st_mode & _OTHERS and folder.stat().st_uid == os.getuid():
            make_private(folder)
    return folder
