"""The doubles are only worth running on if they object to what the hardware would not forgive."""
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import plugins
from harness import BUILD

EITHER = {
    "overrun_sends": "a send queue of 8 entries was overrun",
    "overrun_injects": "a send queue of 8 entries was overrun",
    "overrun_receives": "a receive queue of 8 entries was overrun",
    "overrun_completions": "a completion queue of 12 entries was overrun",
    "unregistered": "is not registered",
    "too_long": "more than the largest message",
    "long_inject": "too many to inject",
    "many_segments": "5 segments are more than the limit of 4",
    "bad_address": "not one that fi_av_insert gave",
    "early_close": "closed before its endpoints",
}
OFFENCES = {
    "usnic": {
        **EITHER,
        "no_prefix": "no room for the prefix",
        "shared_buffer": "two sends in flight share a buffer",
        "cq_data": "send-data is not among",
        "own_key": "write is not among",
        "address_table": "must be FI_AV_MAP",
        "tagged_queue": "cannot have the tagged format",
        "early_descriptor": "FI_GETWAIT came before",
    },
    "strict": {
        **EITHER,
        "early": "found no posted receive",
        "shared_context": "context was used again",
        "changed_context": "context was changed",
        "unbound_region": "before it was enabled",
        "orphaned_region": "closed before a region",
        "foreign_region": "not bound to",
        "wrong_access": "not registered for this kind of access",
        "own_key": "not one that the provider gave",
        "virtual_address": "outside its region",
        "many_endpoints": "more than its 64 endpoints",
        "device_inject": "memory that the CPU cannot read",
        "gpu_as_host": "registered as the host's",
        "gpu_wrong_kind": "another kind of memory",
        "gpu_wrong_ordinal": "another GPU",
        "gpu_early_dmabuf": "API version before 1.20",
        "gpu_inject": "memory that the CPU cannot read",
        "gpu_no_descriptor": "has the wrong descriptor",
    },
    "cxi": {"many_endpoints": "more than its 128 endpoints", "many_receives": "15360 receive entries were used up"},
    "opx": {"many_endpoints": "more than its 160 endpoints", "crowded_queue": "bound more than 64 times"},
}


def offend(provider, deed, env):
    return subprocess.run(
        [BUILD / "test/doubles/offender", provider, deed], env={**os.environ, **env},
        capture_output=True, text=True, timeout=60)


def each(function, items):
    """Most of a start is sleep in libfabric's dependencies, so several go at once."""
    with ThreadPoolExecutor(6) as pool:
        return dict(zip(items, pool.map(function, items)))


def arrivals(provider, deed, env):
    done = offend(provider, deed, env)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("provider", OFFENCES)
def test_each_broken_rule_aborts(provider):
    ends = each(lambda deed: offend(provider, deed, plugins.load(provider)), OFFENCES[provider])
    for deed, done in ends.items():
        assert done.returncode == -signal.SIGABRT, (deed, done.stderr)
        assert OFFENCES[provider][deed] in done.stderr, deed


def test_usnic_drops_what_finds_no_receive():
    assert arrivals("usnic", "early", plugins.usnic()) == ""


def test_faults_strike_where_they_are_aimed():
    expected = {
        "": "abcde",
        "lose nth=1; lose nth=5": "bcd",
        "lose every=2": "ace",
        "lose nth=2 count=2": "ade",
        "lose min=17; lose max=15; lose op=write": "abcde",
        "duplicate nth=1; duplicate nth=5": "aabcdee",
        "blank nth=2; replay nth=4; flip nth=5": "a-ccu",
    }
    assert each(lambda faults: arrivals("usnic", "stream", plugins.usnic(faults)), expected) == expected


def test_a_delayed_datagram_is_overtaken():
    assert arrivals("usnic", "stream", plugins.usnic("delay nth=1 value=90000")) == "bcdea"


def test_random_loss_follows_its_seed():
    first, again, other = (
        arrivals("usnic", "stream", plugins.usnic(f"lose percent=50 seed={seed}")) for seed in (1, 1, 2))
    assert first == again != other


def test_strict_delivers_everything_out_of_order():
    arrived = arrivals("strict", "stream", plugins.strict())
    assert arrived != "abcde" == "".join(sorted(arrived))


def test_null_carries_small_messages():
    assert arrivals("null", "stream", plugins.load("null")) == "abcde"


def test_the_fake_gpu_driver_catches_what_a_real_one_would_not_forgive():
    offences = {"gpu_fork": "forked after", "gpu_unpinned": "is not pinned", "gpu_overrun": "not in the current GPU's",
                "gpu_early_free": "while a copy used it"}
    done = each(lambda deed: offend("strict", deed, plugins.strict()),
                [*offences, "gpu_touch", "gpu_late_copy", "gpu_no_context"])
    for deed, words in offences.items():
        assert done[deed].returncode == -signal.SIGABRT and words in done[deed].stderr, done[deed]
    assert done["gpu_touch"].returncode == -signal.SIGSEGV
    assert done["gpu_late_copy"].stdout == "-x"
    assert done["gpu_no_context"].stdout == "invalid device context"
