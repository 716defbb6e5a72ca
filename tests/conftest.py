import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import skip_or_fail

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="module", autouse=True)
def _quick_collections():
    """A store's analyses collect garbage after each batch, which would walk all that earlier tests left."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def outside_data():
    """The folder of other people's logs: corpora/, formats/, expected.json and tools/."""
    folder = os.environ.get("WORKBENCH_TEST_DATA")
    if not folder or not Path(folder, "corpora").is_dir():
        skip_or_fail("WORKBENCH_TEST_DATA does not name the folder of outside logs")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def real_corpus(outside_data):
    """Load a real corpus by its folder's name, once."""
    from functools import cache

    import workbench as wb

    return cache(lambda name: wb.load(outside_data / "corpora" / name))


@pytest.fixture(scope="session")
def sample():
    import workbench as wb

    return wb.datasets.load("sample")
