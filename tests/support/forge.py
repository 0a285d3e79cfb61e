"""A bare repository with pull refs, as a forge keeps them, and a user's clone of it from before any pull request."""

import json
import socketserver
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from thread_replay.workspace.git.commands import Git

SHOP = '''"""A small shop."""


def total(prices):
    return sum(prices)
'''


class Forge:
    def __init__(self, folder):
        self.bare, self.work, self.clone = folder / "forge.git", folder / "author", folder / "shop"
        Git(folder)("init", "--quiet", "--bare", "--initial-branch=main", self.bare)
        Git(folder)("init", "--quiet", "--initial-branch=main", self.work)
        self.git = Git(self.work)
        self.commit("Open the shop", {"shop.py": SHOP, "docs/guide.md": "How to use the shop.\n"})
        self.push()
        Git(folder)("clone", "--quiet", self.bare, self.clone)

    def commit(self, message, files):
        """None deletes a file."""
        for name, content in files.items():
            path = self.work / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "-m", message)
        return self.git.commit("HEAD")

    def propose(self, number, *commits, onto="main"):
        """Open a pull request with one commit for each dict of files. As from a fork, only its ref is pushed."""
        self.git("checkout", "--quiet", "-B", f"pr{number}", onto)
        for index, files in enumerate(commits, 1):
            self.commit(f"Step {index} of proposal {number}", files)
        self.git("checkout", "--quiet", "main")
        return self.publish(number)

    def publish(self, number):
        self.push(f"+pr{number}:refs/pull/{number}/head")
        return self.git.commit(f"pr{number}")

    def land(self, number, how, into="main", message=None):
        self.git("checkout", "--quiet", into)
        if how == "--squash":
            self.git("merge", "--squash", f"pr{number}")
            self.commit(message or f"Proposal (#{number})", {})
        else:
            self.git("merge", how, "-m", message or f"Merge pull request #{number} from a/fork", f"pr{number}")
        self.git("checkout", "--quiet", "main")
        self.push(into)
        return self.git.commit(into)

    def push(self, refspec="main"):
        self.git("push", "--quiet", self.bare, refspec)


class GitHub(BaseHTTPRequestHandler):
    """Answers gh's one GraphQL query from `server.pulls`."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["variables"]
        body = json.dumps({"data": {"repository": {"pullRequest": self.server.pulls.get(asked["pr_number"])}}})
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


@contextmanager
def on_github(forge, home, env):
    """The clone's remote is on a GitHub host. Its ssh command and gh's socket both lead to this test."""
    ssh = home / "ssh"
    ssh.write_text(f'#!/bin/sh\n[ "$SHOP_KEY" = open ] && exec git upload-pack "{forge.bare}"\n')
    ssh.chmod(0o755)
    for key, value in {"remote.origin.url": "git@github.localhost:team/shop.git", "core.sshCommand": ssh}.items():
        Git(forge.clone)("config", key, value)
    with (home / ".gitconfig").open("a") as config:
        config.write("[ssh]\nvariant = simple\n")
    with tempfile.TemporaryDirectory() as short:  # a socket's path is limited to about 100 bytes
        Path(short, "config.yml").write_text(f"http_unix_socket: {short}/socket\n")
        env |= {"GH_CONFIG_DIR": short, "GH_HOST": "github.localhost", "GH_TOKEN": "none", "DO_NOT_TRACK": "1"}
        with socketserver.UnixStreamServer(f"{short}/socket", GitHub) as server:
            server.pulls = {}
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            yield server.pulls
            server.shutdown()
