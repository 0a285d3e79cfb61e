"""The user's clean and smudge filters, such as git-crypt, between a file's stored form and its working form.

A filter is a program, and here it runs outside the seal. So its command comes only from the user's configuration, the
baseline's attributes say which files get it, and it starts in the user's checkout, where no model has written.
A filter that encrypts is never run to decrypt, except for the files that the user has named.
"""

import hashlib
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from thread_replay.errors import Refusal
from thread_replay.storage.files import write_bytes
from thread_replay.workspace.git.checkouts import Checkout
from thread_replay.workspace.git.commands import Git, GitError, init_bare, nul_separated, printable
from thread_replay.workspace.git.settings import add_config
from thread_replay.workspace.git.trees import Entry, Files, Trees

_LFS_VERSION = "version https://git-lfs.github.com/spec/v1"
_LFS_POINTER = re.compile(rf"{re.escape(_LFS_VERSION)}\noid sha256:([0-9a-f]{{64}})\nsize \d+\n".encode())
LFS = "lfs"
Direction = Literal["clean", "smudge"]

_ENCRYPTING = re.compile(r"crypt|cipher|sops|secret|strongbox|vault|gpg|pgp|openssl|kms|\b(r?age|enc)\b", re.IGNORECASE)
_CIPHERTEXT = re.compile(  # as git-crypt, OpenSSL, sops, GnuPG, age, Ansible and Strongbox write it
    rb"\A(\0GITCRYPT|Salted__|U2FsdGVk|age-encryption\.org|\$ANSIBLE_VAULT|# STRONGBOX|-----BEGIN (PGP MESSAGE|AGE ))"
    rb"|ENC\[AES256_GCM"
)
SNIFFED_FILES = 5
_IN_THE_CHECKOUT = (
    'cd "$THREAD_REPLAY_CHECKOUT" || exit; '
    "unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_PREFIX GIT_CONFIG_PARAMETERS; "
)


@dataclass(frozen=True)
class LfsStore:
    """The user's local Git LFS files. `git lfs` itself would download, and write to their repository."""

    folder: Path

    def place_of(self, stored: bytes) -> Path | None:
        """Where a pointer's content is, if it has been fetched. None for what is no pointer."""
        pointer = _LFS_POINTER.fullmatch(stored)
        return self._place(pointer[1].decode()) if pointer else None

    def add(self, content: bytes) -> bytes:
        """Store a file, and return its pointer."""
        if not content or _LFS_POINTER.fullmatch(content):
            return content
        name = hashlib.sha256(content).hexdigest()
        if not self._place(name).exists():
            write_bytes(self._place(name), content)
        return f"{_LFS_VERSION}\noid sha256:{name}\nsize {len(content)}\n".encode()

    def _place(self, name: str) -> Path:
        return self.folder / "objects" / name[:2] / name[2:4] / name


@dataclass(frozen=True)
class Filters:
    checkout: Checkout
    trees: Trees
    """The repository that holds the files to convert, and takes the converted ones."""
    commit: str
    baseline: str
    """The commit with its uncommitted changes."""
    decrypted: Collection[str] = ()
    """The encrypted files that the user lets a model read."""

    @cached_property
    def may_apply(self) -> bool:
        """False when the baseline has no attributes from any source, as is usual."""
        settings = self.checkout.settings
        return bool(settings.global_attributes or settings.own_attributes) or any(
            path.rpartition("/")[2] == ".gitattributes" for path in self.trees.files(self.baseline)
        )

    def of(self, files: Files) -> dict[str, Files]:
        """The files that have a filter in the baseline, by its name."""
        return self._named_by(self.baseline, files) if self.may_apply else {}

    @cached_property
    def in_baseline(self) -> dict[str, Files]:
        return self.of(self.trees.files(self.baseline)) if self.may_apply else {}

    @cached_property
    def encrypting(self) -> set[str]:
        """The names of the filters, in the baseline or in the user's config, that encrypt."""
        configured = {key.partition(".")[2].rpartition(".")[0] for key in self.checkout.config if key[:7] == "filter."}
        return {name for name in {*configured, *self.in_baseline} - {LFS} if self._encrypts(name)}

    def encrypted(self, files: Files, *trees: str) -> set[str]:
        """The paths among `files` that are marked for encryption, in the baseline or in one of `trees`."""
        groups = (
            group for tree in {self.commit, self.baseline, *trees} for group in self._named_by(tree, files).items()
        )
        return {path for name, group in groups if name in self.encrypting or _ENCRYPTING.search(name) for path in group}

    def is_set_up(self, name: str, direction: Direction) -> bool:
        config = self.checkout.config
        return bool(config.get(f"filter.{name}.process", config.get(f"filter.{name}.{direction}")))

    def smudged(self, files: Files) -> Files:
        """The working form of those files that have one."""
        converted: Files = {}
        for name, group in self.of(files).items():
            if name in self.encrypting:
                group = {path: entry for path, entry in group.items() if path in self.decrypted}
            if group and self.is_set_up(name, "smudge"):
                converted |= self._from_lfs(group) if name == LFS else self._run(name, "smudge", group)
        return converted

    def cleaned(self, files: Files, result: str) -> Files:
        """The stored form of those files that have one. They are the changed files of the tree `result`."""
        converted: Files = {}
        encrypted: set[str] = set()
        for name, group in self.of(files).items():
            if name in self.encrypting:
                group = self._plain_text(name, group)
            if group and self.is_set_up(name, "clean"):
                converted |= self._to_lfs(group) if name == LFS else self._run(name, "clean", group)
                encrypted.update(group if name in self.encrypting else ())
        self._refuse_plain_secrets({path: entry for path, entry in files.items() if path not in encrypted}, result)
        return converted

    def lfs_places(self, files: Files) -> dict[str, Path]:
        """Where the content of each pointer belongs."""
        contents = self.trees.contents(entry.id for entry in files.values())
        return {path: place for path, entry in files.items() if (place := self._lfs.place_of(contents[entry.id]))}

    def already_stored(self, files: Files) -> Files:
        """The files whose content the user's repository holds."""
        theirs = self.trees.git.with_env(GIT_OBJECT_DIRECTORY=self.checkout.git_folder / "objects")
        asked = "".join(f"{entry.id}\n" for entry in files.values()).encode()
        found = set(theirs("cat-file", "--batch-check=%(objectname)", stdin=asked).split("\n")) if files else set()
        return {path: entry for path, entry in files.items() if entry.id in found}

    @cached_property
    def _lfs(self) -> LfsStore:
        return LfsStore(self.checkout.git_folder / self.checkout.config.get("lfs.storage", "lfs"))

    def _encrypts(self, name: str) -> bool:
        """Judge a filter by its name, by its commands, and by what it has stored."""
        commands = (self.checkout.config.get(f"filter.{name}.{key}", "") for key in ("clean", "smudge", "process"))
        without_folders = re.sub(r"\S*/", "", " ".join(commands))
        if _ENCRYPTING.search(f"{name} {without_folders}"):
            return True
        committed = self.trees.files(self.commit) if name in self.in_baseline else {}
        stored = [committed[path] for path in self.in_baseline.get(name, {}) if path in committed][:SNIFFED_FILES]
        return any(map(_CIPHERTEXT.search, self.trees.contents(entry.id for entry in stored).values()))

    def _plain_text(self, name: str, files: Files) -> Files:
        """Of an encrypting filter's changed files, those to encrypt. Ciphertext that was only moved needs nothing."""
        stored = self.already_stored({path: entry for path, entry in files.items() if path not in self.decrypted})
        plain = {path: entry for path, entry in files.items() if path not in stored}
        if unseen := sorted((plain.keys() & self.in_baseline.get(name, {}).keys()).difference(self.decrypted)):
            cause = f"The result changes {printable(', '.join(unseen))}, which the model saw only encrypted."
            raise Refusal(cause, "Take the patch file, and leave that out. To let a model read it, use `include`.")
        return plain

    def _refuse_plain_secrets(self, files: Files, result: str) -> None:
        """Refuse where one of these unencrypted files is marked for encryption, or is a copy of a decrypted one."""
        marked = self.encrypted(files, result)
        exposed = {path: entry for path, entry in files.items() if path in marked or entry.id in self._decrypted_blobs}
        if paths := sorted(exposed.keys() - self.already_stored(exposed).keys()):
            raise Refusal(
                f"{printable(', '.join(paths))} would be committed as plain text, though it should be encrypted.",
                f"If {self.checkout.folder} is locked, unlock it. A file that the baseline's attributes do not cover"
                " is never encrypted for you: take the patch file, and commit it yourself.",
            )

    @cached_property
    def _decrypted_blobs(self) -> set[str]:
        """The blobs of the baseline's decrypted files, as a workspace has them. An empty one is no secret."""
        secrets = {path: entry for name in self.encrypting for path, entry in self.in_baseline.get(name, {}).items()}
        contents = self.trees.contents(entry.id for entry in self.smudged(secrets).values())
        return {blob for blob, content in contents.items() if content.strip()}

    def _named_by(self, tree: str, files: Files) -> dict[str, Files]:
        paths = [path for path, entry in files.items() if entry.is_file]
        groups: defaultdict[str, Files] = defaultdict(dict)
        if paths:
            with self.trees.index(tree) as git:
                fields = git.fields("check-attr", "--cached", "-z", "--stdin", "filter", stdin=nul_separated(paths))
            for path, name in zip(fields[::3], fields[2::3], strict=True):
                if name not in ("unspecified", "unset", "set"):
                    groups[name][path] = files[path]
        return groups

    def _from_lfs(self, files: Files) -> Files:
        fetched = {path: place for path, place in self.lfs_places(files).items() if place.is_file()}
        listing = b"".join(os.fsencode(place) + b"\n" for place in fetched.values())
        blobs = self.trees.git("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=listing).split()
        return {path: replace(files[path], id=blob) for path, blob in zip(fetched, blobs, strict=True)}

    def _to_lfs(self, files: Files) -> Files:
        def pointer(entry: Entry) -> Entry:
            stored = self._lfs.add(self.trees.git.raw("cat-file", "blob", entry.id))
            return replace(entry, id=self.trees.git("hash-object", "-w", "--stdin", stdin=stored))

        return {path: pointer(entry) for path, entry in files.items()}

    def _run(self, name: str, direction: Direction, files: Files) -> Files:
        """Run a filter on files: git writes them out and reads them back, with the filter on for one of the steps."""
        with tempfile.TemporaryDirectory(dir=self.trees.git.folder) as folder:
            git, attributes = self._converter(Path(folder), name, direction), Path(folder, "git/info/attributes")
            attributes.parent.mkdir()

            def step(filtered: bool, *command: str, stdin: bytes | None = None) -> None:
                chosen = f"filter={name}" if filtered else "-filter"
                attributes.write_bytes(os.fsencode(f"* {chosen} -text -eol -ident !working-tree-encoding\n"))
                git(*command, stdin=stdin)

            try:
                step(False, "update-index", "-z", "--index-info", stdin=Entry.listing(files))
                step(direction == "smudge", "checkout-index", "--all", "--force")
                step(direction == "clean", "update-index", "-z", "--stdin", stdin=nul_separated(files))
            except GitError as error:
                raise GitError(f"Your {direction} filter `{name}` failed in {self.checkout.folder}: {error}") from error
            converted = self.trees.files(git("write-tree"))
        return {path: replace(entry, id=converted[path].id) for path, entry in files.items()}

    def _converter(self, folder: Path, name: str, direction: Direction) -> Git:
        """A repository that knows only this filter. A clean that fails is always an error: git would store the file."""
        checkout, repository, files = self.checkout, folder / "git", folder / "files"
        init_bare(repository, checkout.hashing)
        files.mkdir()
        keys = (f"filter.{name}.process", f"filter.{name}.{direction}")
        commands = [(key, _IN_THE_CHECKOUT + checkout.config[key]) for key in keys if checkout.config.get(key)]
        required = "true" if direction == "clean" else checkout.config.get(f"filter.{name}.required", "false")
        add_config(repository, [*commands, (f"filter.{name}.required", required)])
        return Git(files, user_env=checkout.env).with_env(
            GIT_DIR=repository,
            GIT_WORK_TREE=files,
            GIT_OBJECT_DIRECTORY=self.trees.git.folder / "objects",
            THREAD_REPLAY_CHECKOUT=checkout.folder,
        )
