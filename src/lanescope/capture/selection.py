"""Which launches a command is about."""

from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Selection:
    """The launches that meet every condition given. With none, all of them."""

    kernel: str | None = None
    """A glob for the kernel's name."""
    launches: range | None = None
    """Indices, counted from 0 over all the program's launches."""

    def matches(self, index: int, kernel: str) -> bool:
        if self.launches is not None and index not in self.launches:
            return False
        return self.kernel is None or fnmatchcase(kernel, self.kernel)
