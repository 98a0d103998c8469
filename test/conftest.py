import os

import pytest


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """No test reads or writes the user's key, or leaves files where it was started."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.chdir(tmp_path)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("FABMARK_NO_SKIP"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which FABMARK_NO_SKIP forbids: {report.longrepr}"
