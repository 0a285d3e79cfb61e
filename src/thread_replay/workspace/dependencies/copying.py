"""Copy installed dependencies to another place, and mend the paths that they hold. It blocks."""

import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from thread_replay.workspace.folders import remove_folder

# Clones where the file system has them, and never hard links: through those, one run could change another's files.
_WAYS_TO_COPY = (("-Rpc",), ("-Rp",)) if sys.platform == "darwin" else (("-a", "--reflink=auto"),)


_BYTES = {"LC_ALL": "C", "PATH": os.defpath}


def copy(source: Path, target: Path) -> None:
    """Copy a file, a link or a folder. Into a folder that exists, a folder's entries are added."""
    target.parent.mkdir(parents=True, exist_ok=True)
    what = f"{source}/." if source.is_dir() and not source.is_symlink() else source
    for flags in _WAYS_TO_COPY:
        done = subprocess.run(["/bin/cp", *flags, what, target], capture_output=True)
        if done.returncode == 0:
            return
    raise OSError(done.stderr.decode(errors="replace").strip()[-500:])


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        remove_folder(path)
    else:
        path.unlink(missing_ok=True)


def is_smaller(folder: Path, most_bytes: int) -> bool:
    for path in _files_and_links(folder):
        most_bytes -= max(os.lstat(path).st_size, 4096)
        if most_bytes < 0:
            return False
    return True


def mentioning(paths: Iterable[Path], folders: Iterable[Path]) -> list[Path]:
    """The text files and links among or below `paths` that name one of `folders`."""
    names, tops = [os.fsencode(folder) for folder in folders], list(paths)
    plain = [path for path in tops if not path.is_symlink()]
    links = [Path(path) for top in plain for path in _files_and_links(top) if os.path.islink(path)]
    found = [
        path for path in (*links, *set(tops) - set(plain)) if any(n in os.fsencode(path.readlink()) for n in names)
    ]
    if plain:
        patterns = [word for name in names for word in (b"-e", name)]
        search = subprocess.run(["grep", "-rlIFs", "--null", *patterns, "--", *plain], capture_output=True, env=_BYTES)
        found += (Path(os.fsdecode(name)) for name in search.stdout.split(b"\0")[:-1])
    return [path for path in dict.fromkeys(found) if path.parent == path.parent.resolve()]


def rewrite(paths: Iterable[Path], moves: Mapping[Path, Path]) -> None:
    """Make files and links name the new folder of each move."""
    new = {os.fsencode(old): os.fsencode(to) for old, to in moves.items()}
    pattern = re.compile(rb"(?:%b)(?![\w.-])" % b"|".join(map(re.escape, sorted(new, key=len, reverse=True))))
    for path in paths:
        is_link, mode = path.is_symlink(), path.lstat().st_mode
        content = pattern.sub(lambda old: new[old[0]], os.fsencode(path.readlink()) if is_link else path.read_bytes())
        path.unlink()
        if is_link:
            path.symlink_to(os.fsdecode(content))
        else:
            path.write_bytes(content)
            path.chmod(mode)


def relocate(paths: Iterable[Path], moves: Mapping[Path, Path]) -> None:
    """Mend the files and links below `paths` that name the old folder of a move."""
    rewrite(mentioning(paths, moves), moves)


def _files_and_links(folder: Path) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        yield from (f"{parent}/{name}" for name in files)
        yield from (path for name in folders if os.path.islink(path := f"{parent}/{name}"))
