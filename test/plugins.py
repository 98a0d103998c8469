"""Environments in which libfabric finds the plug-ins of test/doubles.

The top of test/doubles/faults.c describes the faults. For example:

    harness.row("bandwidth -p strict --verify", env=plugins.strict("flip min=1024 nth=3"))
"""
import os

from harness import BUILD

BAD_NETWORK = "lose percent=5 seed=1; duplicate percent=5 seed=2; delay percent=5 seed=3"


def load(*names):
    return {"FI_PROVIDER_PATH": ":".join(str(BUILD / "test/doubles" / name) for name in names)}


def usnic(*faults):
    return {**load("usnic"), "USNIC_FAULTS": ";".join(faults)}


def strict(*faults, unordered=False):
    env = {**load("strict"), "STRICT_FAULTS": ";".join(faults)}
    return {**env, "STRICT_UNORDERED": "1"} if unordered else env


def gpu(**variables):
    """The fake GPU drivers and the strict double. test/doubles/gpu.h and strict.c list the variables."""
    folders = [str(BUILD / "test/doubles/gpu"), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    return {**strict(), "LD_LIBRARY_PATH": ":".join(folders), **variables}
