import gc
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from clv_pipeline.models.simulate import Shop
from clv_pipeline.project import Project
from tests.support import build

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # or Python would keep walking the libraries' lasting objects


@pytest.fixture(scope="session")
def public_data():
    """The folder of public sales logs, which are not part of the project."""
    folder = os.environ.get("CLV_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set CLV_TEST_DATA to the folder of public sales logs")
    return Path(folder)


@pytest.fixture(scope="session")
def shop_sales():
    return Shop(customers=1500, months=26).sales()


@pytest.fixture(scope="session")
def shop(tmp_path_factory, shop_sales):
    """A built project of the simulated shop, with monthly periods. Do not change it."""
    return build(tmp_path_factory.mktemp("shop"), shop_sales, period="month", horizon="6 months")


@pytest.fixture
def shop_copy(shop, tmp_path):
    """A copy of `shop` that a test may change."""
    return Project.at(shutil.copytree(shop.folder, tmp_path / "copy", ignore=shutil.ignore_patterns(".*")))
