import sys

import pytest

from releve.pipeline.cli import main


@pytest.fixture
def command(monkeypatch, capsys):
    """The command line in this process, which spares starting one."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["releve", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return call
