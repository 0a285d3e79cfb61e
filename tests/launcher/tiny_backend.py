"""Builds the launcher tests' tiny project. It needs no download, notes each build, and can be held or made to fail."""

import os
import sys
import time
import zipfile
from pathlib import Path

WHEEL = "thread_replay-1-py3-none-any.whl"
DIST_INFO = {
    "METADATA": "Metadata-Version: 2.1\nName: thread-replay\nVersion: 1\n",
    "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "RECORD": "",
}


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    home = Path.home()
    with (home / "builds").open("a") as builds:
        print(os.getpid(), file=builds)
    while (home / "hold").exists():
        time.sleep(0.02)
    if (home / "fail").exists():
        sys.exit("the index is unreachable")
    with zipfile.ZipFile(Path(wheel_directory, WHEEL), "w") as wheel:
        wheel.write("src/thread_replay/__main__.py", "thread_replay/__main__.py")
        for name, text in DIST_INFO.items():
            wheel.writestr(f"thread_replay-1.dist-info/{name}", text)
    return WHEEL
