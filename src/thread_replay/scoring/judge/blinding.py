"""Take out of prose whatever tells who wrote it: names of models and vendors, signatures, and folders."""

import re
from collections.abc import Iterable
from pathlib import Path

from thread_replay.workspace.slots import SLOT_PATTERN

MASK = "[name]"
_FAMILIES = r"claude|anthropic|codex|open ?ai|chat ?gpt|gpt|opus|sonnet|haiku|gemini|copilot|o[134](?=-(?:mini|pro))"
_VARIANTS = r"\d+(?:\.\d+)*[a-z]?|code|cli|codex|opus|sonnet|haiku|sol|terra|luna|mini|nano|pro|max|spark|latest"
_TOOLS = r"apply_patch|exec_command|update_plan|TodoWrite|MultiEdit|NotebookEdit"
_SIGNATURE = re.compile(
    r"(?im)^[^\w\n]*(?:co-authored-by|assisted-by|generated-by|signed-off-by):.*\n?"
    rf"|^[^\w\n]*generated (?:with|by) \W?(?:{_FAMILIES}).*\n?|co-authored-by:[^\n>]*>?|🤖"
)
_ADDRESS = re.compile(r"(?i)(?:https?://|(?<![\w.+-])[\w.+-]+@)[\w.-]*(?:claude|anthropic|openai|chatgpt)\.[^\s)>\]]*")
_INSTRUCTION_FILE = re.compile(r"\b(?:CLAUDE|AGENTS)(?:\.local|\.override)?\.md\b|(?<![\w./~-])[\w./~-]*\bSKILL\.md\b")
# Each agent has its own way to cite a file.
_FILE_LINK = re.compile(r"(?<![\w)\]])\[([^][\n]+)]\(<?(?!\w+://)[^)\n]*\)")
_CITATION = re.compile(r"【[^】\n]*】")
_PATH_END = r"(?![\w-]|\.\w)"


class Blinder:
    """Masks authors in the prose of one task. Code is never altered."""

    def __init__(self, models: Iterable[str], roots: Iterable[Path], state_folder: Path, home: Path) -> None:
        """`roots` are the folders that the repository is known by."""
        names = "|".join([*map(re.escape, sorted(filter(None, models), key=len, reverse=True)), _FAMILIES, _TOOLS])
        self._names = re.compile(
            rf"(?i)(?<![a-z0-9])(?:{names})(?:[- ]?(?:{_VARIANTS})(?![a-z0-9]))*(?:@\w+)?(?![a-z])"
        )
        reachable = rf"(?:{SLOT_PATTERN}|{re.escape(str(state_folder))}[\w/]*?)/open"
        folders = sorted((str(root) for root in roots if root != root.parent), key=len, reverse=True)
        folders += [f"~{folder.removeprefix(str(home))}" for folder in folders if folder.startswith(f"{home}/")]
        leaves = "|".join([*(re.escape(Path(folder).name) for folder in folders), r"[\w.-]*\w"])
        workspace = f"{reachable}/work/(?:{leaves})"
        self._root = re.compile(rf"(?<![\w.~-])(?:{'|'.join([workspace, *map(re.escape, folders)])})(/|{_PATH_END})")
        self._temporary = re.compile(rf"{reachable}(?:/tmp)?")
        self._home = re.compile(rf"(?<![\w.~-]){re.escape(str(home))}{_PATH_END}")

    def reply(self, text: str) -> str:
        """Mask an agent's reply, including its own way of citing files and of naming the project's instructions."""
        text = _CITATION.sub("", _FILE_LINK.sub(r"\1", text))
        return self.prose(_INSTRUCTION_FILE.sub("[the project's instructions]", text)).strip()

    def prose(self, text: str, subject_matter: str = "") -> str:
        """Mask names, signatures and folders.

        A name stays where `subject_matter` has it too: a request to use some model makes no sense without it.
        """
        subject_matter = subject_matter.lower()

        def mask(found: re.Match[str]) -> str:
            return found[0] if found[0].lower() in subject_matter else MASK

        text = self._root.sub(lambda found: "" if found[1] else ".", _SIGNATURE.sub("", text))
        text = self._home.sub("~", self._temporary.sub("/tmp", text))
        return self._names.sub(mask, _ADDRESS.sub(mask, text))
