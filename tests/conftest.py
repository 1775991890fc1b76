import os
from pathlib import Path

import pytest
from hypothesis import settings

# Set before NumPy loads. The workers already use every core, and waiting BLAS threads would only spin.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_configure():
    import matplotlib

    matplotlib.use("Agg")


def _folder(variable, content):
    if variable not in os.environ:
        pytest.skip(f"set {variable} to the folder of {content}")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def data_folder():
    return _folder("NEUROPLAN_DATA", "public recordings")


@pytest.fixture(scope="session")
def reference_folder():
    return _folder("NEUROPLAN_REFERENCE", "SPM's outputs")


def pytest_sessionfinish(session):
    """With all outside data present nothing has a reason to skip, so a skip fails the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if {"NEUROPLAN_DATA", "NEUROPLAN_REFERENCE"} <= set(os.environ) and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
