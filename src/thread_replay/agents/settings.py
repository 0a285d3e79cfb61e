"""The file in which the person's own agent keeps its default model and effort: reading it, and changing it safely."""

import os
import shutil
import stat
from abc import ABC, abstractmethod
from collections.abc import MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from thread_replay.errors import Refusal
from thread_replay.records.caller import Caller
from thread_replay.records.models import ModelChoice
from thread_replay.storage.files import write_bytes
from thread_replay.text import as_text

Defaults = tuple[str | None, str | None]
"""A model and an effort. None is a key that is not set."""
Document = MutableMapping[str, Any]
_MARK = "\ufeff"


class AgentSettings(ABC):
    """One agent's settings file. Its text is taken as it was saved, so that a change keeps all else as it is."""

    keys: tuple[str, str]
    """The file's keys for the model and for the effort."""
    empty = ""
    """A valid file that sets nothing."""

    @abstractmethod
    def path(self, caller: Caller) -> Path: ...

    @abstractmethod
    def parse(self, text: str) -> object:
        """The file's content. Raises ValueError for bad syntax."""

    @abstractmethod
    def dump(self, document: Document, former: str) -> str:
        """The text of a document, laid out like the `former` text."""

    @abstractmethod
    def provider_in(self, text: str) -> object:
        """What in the file says who serves its model."""

    def table_of(self, document: Document, key: str) -> Document:
        """The table whose value for `key` counts."""
        return document

    def defaults_for(self, model: ModelChoice) -> Defaults:
        return model.name, model.effort

    def effort(self, caller: Caller) -> str | None:
        """The effort that the person has set. None also where the file cannot be read."""
        with suppress(Refusal):
            return self.defaults_in(read_config(self.path(caller)))[1]
        return None

    def defaults_in(self, text: str) -> Defaults:
        document = self.document(text)
        model, effort = (self.table_of(document, key).get(key) for key in self.keys)
        return model and str(model), effort and str(effort)

    def with_defaults(self, text: str, defaults: Defaults) -> str:
        """`text` with these two keys changed, and its comments, order and line ends as they were."""
        if defaults == self.defaults_in(text):
            return text
        document = self.document(text)
        for key, value in zip(self.keys, defaults, strict=True):
            table = self.table_of(document, key)
            if value is None:
                table.pop(key, None)
            elif table.get(key) != value:
                table[key] = value
        changed = self.dump(document, text)
        return _MARK * text.startswith(_MARK) + (changed.replace("\n", "\r\n") if "\r\n" in text else changed)

    def document(self, text: str) -> Document:
        remedy = "Correct it, and try again. It was left as it is."
        try:
            document = self.parse(as_text(text.encode()))
        except ValueError as error:
            raise Refusal(f"Your agent's configuration cannot be read: {error}.", remedy) from error
        if not isinstance(document, dict):
            raise Refusal("Your agent's configuration is not an object.", remedy)
        return document


def read_config(path: Path) -> str:
    """A file's text exactly as it was saved. A missing file is an empty one."""
    try:
        return path.read_bytes().decode() if path.exists() else ""
    except UnicodeError as error:
        raise Refusal(f"{path} is not in UTF-8.", "Save it as UTF-8. It was left as it is.") from error
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.", "Check its permissions.") from error


def replace_config(path: Path, before: str, after: str, backup: Path | None = None) -> None:
    """Replace the text `before` atomically, through any link and with the file's permissions, or change nothing."""
    real = Path(os.path.realpath(path))
    remedy = "Make the change by hand, or make the file and its folder writable. Nothing was changed."
    if real.exists() and not (real.stat().st_mode & stat.S_IWUSR and os.access(real, os.W_OK)):
        raise Refusal(f"{path} is read-only.", remedy)
    draft = real.with_name(f".{real.name}.adopting")
    made = {draft: after, backup: before} if backup else {draft: after}
    try:
        for file, text in made.items():
            write_bytes(file, text.encode())
        if real.exists():
            shutil.copymode(real, draft)
        # Checked last, after all that waits for the disk.
        if read_config(path) != before or Path(os.path.realpath(path)) != real:
            raise Refusal(f"{path} was edited just now, so nothing was changed.", "Try again.")
        draft.replace(real)
        made = {}
    except OSError as error:
        raise Refusal(f"Cannot write {path}: {error.strerror}.", remedy) from error
    finally:
        for file in made:
            with suppress(OSError):
                file.unlink()
