import os
import subprocess
import sys

import pytest

from tests.support.plugin import ROOT

SKIPS = {
    "test_program.py": "from tests.support.programs import require\ndef test(): require('no-such-program')",
    "test_marked.py": "import pytest\n@pytest.mark.skip\ndef test(): pass",
    "test_module.py": "import pytest\npytest.importorskip('no_such_module')",
}


@pytest.mark.parametrize(("ci", "summary"), [("", "3 skipped"), ("true", "1 failed, 2 errors")])
def test_a_skip_is_a_failure_only_under_ci(tmp_path, ci, summary):
    for name, code in SKIPS.items():
        (tmp_path / name).write_text(code)
    command = [sys.executable, "-m", "pytest", "-p", "tests.support.programs", "--continue-on-collection-errors"]
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), "CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
    assert summary in done.stdout.splitlines()[-1]
