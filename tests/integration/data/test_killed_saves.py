"""Killing a process while it saves never costs the checkpoint."""

import os
import subprocess
import sys
from pathlib import Path


def test_a_hundred_kills_leave_a_loadable_checkpoint(tmp_path):
    command = [sys.executable, Path(__file__).with_name("killed_saves.py"), tmp_path, "100"]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    assert subprocess.check_output(command, env=environment, text=True, timeout=600) == "100\n"
