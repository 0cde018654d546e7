import pytest
from support import Hopscope


@pytest.fixture
def hopscope(tmp_path):
    return Hopscope(tmp_path)
