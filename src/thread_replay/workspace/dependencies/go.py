"""Go modules."""

import re
from pathlib import Path

from thread_replay.workspace.dependencies.project import Installation, Project, Step
from thread_replay.workspace.sandbox.toolchain import GO_MODULES


class GoProject(Project):
    language = "go"
    manifests = r"go\.(mod|work)"
    sources = r"\.go$|go\.mod$"
    manager = "go"

    @property
    def command(self) -> str:
        needs_any = any(re.search(r"(?m)^(require|toolchain)", self.files.text(path)) for path in self._modules)
        return "go mod download" if needs_any and not self.has("vendor/modules.txt") else ""

    @property
    def inputs(self) -> object:
        return self.files.hashes(self.files.matching(self.folder, r"(^|/)go\.(mod|sum|work)$"))

    @property
    def has_members(self) -> bool:
        return self.has("go.work")

    @property
    def is_locked(self) -> bool:
        return self.has_members

    @property
    def installed_as(self) -> list[str]:
        names = (
            name for path in self._modules for name in re.findall(r'(?m)^module\s+"?([\w.~/-]+)', self.files.text(path))
        )
        return [re.sub("[A-Z]", lambda capital: f"!{capital[0].lower()}", name) + "/@v" for name in names]

    def begin(self, installation: Installation) -> list[Step]:
        own_first = f'export GOPROXY="file://$HOME/{GO_MODULES},$(go env GOPROXY)" GOFLAGS="$GOFLAGS -modcacherw"'
        # That also wants modules which no package imports, and the user's cache may never have needed them.
        return [
            Step(f"{own_first}; {self.command} || go list -deps -test ./... >/dev/null", online=True, required=True)
        ]

    def finish(self, installation: Installation) -> list[Path]:
        return [installation.workspace.home / "go/pkg"]

    @property
    def _modules(self) -> list[str]:
        return self.files.matching(self.folder, r"(^|/)go\.mod$" if self.has_members else r"^go\.mod$")
