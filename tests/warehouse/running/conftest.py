import shutil

import pytest

from faults import two_years, update


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    root = two_years(tmp_path_factory.mktemp("built"))
    assert not update(root).failed
    return root


@pytest.fixture
def study(built, tmp_path):
    return shutil.copytree(built, tmp_path / "study")
