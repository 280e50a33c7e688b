import json
from typing import NamedTuple

import pytest
from hypothesis import settings

from sensornet.cli import execute

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def summary(self):
        def refuse(constant):
            raise AssertionError(f"{constant} in JSON")

        return json.loads(self.out, parse_constant=refuse)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = execute([str(argument) for argument in arguments])
        return Ran(status, *capsys.readouterr())

    return call
