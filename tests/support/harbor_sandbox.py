"""A back end for Harbor that needs no Docker. Harbor's own Python imports this file; the tests do not.

A scratch folder is the root, and this machine's /usr stands in for the image. The Dockerfile's COPY, ENV and RUN lines
are carried out. Commands have no network, except under an allowlist, whose hosts are not enforced.
"""

import asyncio
import os
import shlex
import shutil
import tempfile
from pathlib import Path
from string import Template

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities
from harbor.models.task.config import NetworkMode


class Bubblewrap(BaseEnvironment):
    def __init__(self, *arguments, codex, **options):
        super().__init__(*arguments, **options)
        self._codex = Path(codex)
        self._variables = {"PATH": f"{self._codex.parent}:/usr/bin:/bin", "HOME": "/root", "LANG": "C.UTF-8"}
        self._root = None

    @staticmethod
    def type():
        return "bubblewrap"

    @property
    def capabilities(self):
        return EnvironmentCapabilities(
            disable_internet=True,
            network_allowlist=True,
            network_allowlist_ipv4_addresses=True,
            dynamic_network_policy=True,
        )

    def _validate_definition(self):
        assert (self.environment_dir / "Dockerfile").is_file()

    async def _apply_network_policy(self, network_policy):
        """Each command gets a sandbox of its own, under the policy of the moment."""

    async def start(self, force_build):
        self._root = Path(tempfile.mkdtemp())
        for name in ("tmp", "root", "app", "etc/profile.d", "logs/agent", "logs/verifier", "logs/artifacts"):
            (self._root / name).mkdir(parents=True)
        (self._root / "etc/passwd").write_text(f"root:x:{os.getuid()}:{os.getgid()}::/root:/bin/bash\n")
        for name in ("bin", "lib", "lib64"):
            (self._root / name).symlink_to(f"usr/{name}")
        for line in (self.environment_dir / "Dockerfile").read_text().splitlines():
            await self._build(*line.split(" ", 1))

    async def _build(self, instruction, rest):
        if instruction == "COPY":
            source, target = rest.split()
            await self.upload_dir(self.environment_dir / source, target)
        elif instruction == "ENV":
            for name, value in (word.split("=", 1) for word in shlex.split(rest)):
                self._variables[name] = Template(value).substitute(self._variables)
        elif instruction == "RUN" and (done := await self.exec(rest, cwd="/")).return_code:
            raise RuntimeError(f"{rest} failed: {done.stdout}{done.stderr}")

    async def stop(self, delete):
        if self._root:
            shutil.rmtree(self._root, ignore_errors=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        programs = self._codex.parent.parent
        online = self._network_policy.network_mode == NetworkMode.ALLOWLIST
        process = await asyncio.create_subprocess_exec(
            *(shutil.which("bwrap"), "--die-with-parent", "--unshare-pid", *([] if online else ["--unshare-net"])),
            *("--bind", self._root, "/", "--ro-bind", "/usr", "/usr", "--ro-bind", programs, programs),
            *("--proc", "/proc", "--dev", "/dev", "--chdir", cwd or self.task_env_config.workdir),
            *("bash", "-c", command),
            env=self._variables | (self._merge_env(env) or {}),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            stdout, stderr = await asyncio.wait_for(process.communicate(), timeout_sec)
        finally:
            if process.returncode is None:
                process.kill()
        return ExecResult(stdout=stdout.decode(), stderr=stderr.decode(), return_code=process.returncode)

    async def upload_file(self, source_path, target_path):
        self._outside(target_path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source_path, self._outside(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self._outside(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(self._outside(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self._outside(source_dir), target_dir, dirs_exist_ok=True)

    def _outside(self, path):
        return self._root / str(path).lstrip("/")
