"""A save that goes wrong never leaves a result that looks whole, and never harms an earlier one."""

import errno
import subprocess
import sys
from pathlib import Path

import pytest

import sensornet
from sensornet import storage

QUICK = ("run", "quickstart", "--set", "steps=50", "--figures", "none")


def contents():
    return {path: path.read_bytes() for path in Path("runs").glob("[!.]*/*")}


def test_a_full_disk_is_reported_and_the_figures_are_still_shown(cli, monkeypatch):
    def fill_up(path, tables):
        path.write_text("algorithm,st")
        raise OSError(errno.ENOSPC, "No space left on device")

    cli(*QUICK)
    earlier = contents()
    monkeypatch.setattr(storage, "write_table", fill_up)
    ran = cli(*QUICK)
    assert ran.status == 1 and "No space left" in ran.err and "imat-auto" in ran.out
    assert contents() == earlier and len(list(Path("runs").iterdir())) == 1


@pytest.mark.parametrize("victim", ["write_table", "summary_json"])
def test_a_kill_while_saving_leaves_no_run_folder(cli, victim):
    cli(*QUICK)
    earlier = contents()
    script = (
        "import os, sys; from sensornet import storage; from sensornet.cli import execute;"
        f"storage.{victim} = lambda *_: os._exit(9); execute(sys.argv[1:])"
    )
    assert subprocess.run([sys.executable, "-c", script, *QUICK], check=False).returncode == 9
    assert contents() == earlier
    assert sensornet.load_result("runs").summary()["status"] == "finished"
