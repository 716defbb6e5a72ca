import pytest

import workbench as wb


@pytest.fixture(scope="session")
def found(sample):
    return wb.find_patterns(sample)
