import pytest
from slurm import running_slurm


@pytest.fixture(scope="module")
def slurm():
    with running_slurm() as running:
        yield running
