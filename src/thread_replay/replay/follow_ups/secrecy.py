"""Keep the historical answer from a simulated user, and from the messages that it writes."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from thread_replay.records.tasks import Task
from thread_replay.rewind.reference.answer_lines import is_telling
from thread_replay.workspace.git.patches import added_lines

_WORD = re.compile(r"[^\W\d]\w{2,}")
_WRITTEN_AS_CODE = re.compile(r"`[^`]+`|\w+(?=\(|\.\w)|\b\w*(?:_|[a-z][A-Z]|[A-Za-z]\d)\w*")
_DEFINED = re.compile(r"\b(?:def|class|func|function|fn|type|struct|interface|enum|trait|const)\s+(\w{3,})")
_PLACEHOLDER = re.compile(r"\[\[line (\d+)]]")


@dataclass
class HiddenAnswer:
    """The lines and words of a task's references, which a simulated user must neither see nor send."""

    lines: list[str]
    """Longest first."""
    words: set[str]
    defined: set[str]
    """The words that name a function, a type or a file. Those are names however a message writes them."""
    _hidden: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, task: Task) -> "HiddenAnswer":
        """Read them from the references' patches and replies."""
        references = [each for each in (*task.earlier_references, task.reference) if each]
        patches = {each.patch_path for each in references if each.patch_path}
        lines = {line for patch in patches for line in added_lines(patch.read_bytes())}
        files = {path.rpartition("/")[2].partition(".")[0] for each in references for path in each.files}
        text = "\n".join([*lines, *files, *(each.reply or "" for each in references)])
        telling = sorted(filter(is_telling, lines), key=lambda line: (-len(line), line))
        return cls(telling, set(_WORD.findall(text)), set(_DEFINED.findall("\n".join(lines))) | files)

    def hide(self, said: str, contenders_own: str) -> str:
        """The person's words, with a placeholder for each line of a reference that the contender has not written."""
        for line in self.lines:
            if line in said and line not in contenders_own:
                self._hidden += [line] if line not in self._hidden else []
                said = said.replace(line, f"[[line {self._hidden.index(line) + 1}]]")
        return said

    def restore(self, message: str) -> str:
        """Put the lines back for their placeholders. The person typed them all, so this gives nothing away."""
        lines = {str(number): line for number, line in enumerate(self._hidden, 1)}
        return _PLACEHOLDER.sub(lambda found: lines.get(found[1], ""), message)

    def leaked_by(self, message: str, known: str, is_in_project: Callable[[str], bool]) -> bool:
        """Whether it has a line or a name that only a reference has. `known` is what the person and contender wrote."""
        as_code = _words(_WRITTEN_AS_CODE.findall(message))
        names = _words([message]) & self.words & (as_code | self.defined)
        known_words = _words([known.lower()])
        suspects = [name for name in names if name.lower() not in known_words]
        suspects += (line for line in self.lines if line in message and line not in known)
        return not all(map(is_in_project, suspects))


def _words(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in _WORD.findall(text)}
