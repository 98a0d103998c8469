"""Under MPICH's mpiexec, which offers no PMIx."""
import pytest

from harness import result, run
from namespaces import Network, require

QUICK = "latency -p shm -n 100 -w 0"
HYDRA = "mpiexec.hydra -launcher fork -localhost 127.0.0.1"


@pytest.fixture
def host(tmp_path):
    """The prefix of a host that can look up its own name, as Hydra does."""
    require("mpiexec.hydra", "mpirun")
    (tmp_path / "hosts").write_text("127.0.0.1 localhost node0\n")
    with Network(1) as (only,):
        yield [*only.prefix, "unshare", "--mount", "sh", "-c", 'mount --bind hosts /etc/hosts && exec "$@"', "sh"]


@pytest.mark.parametrize("launch", [
    f"{HYDRA} -n 2",
    f"{HYDRA} -pmi-port -n 2",
    f"{HYDRA} -pmi-port -hosts 127.0.0.1,127.0.0.2 -n 2",
    f"mpirun --allow-run-as-root -n 1 {HYDRA} -n 2",
])
def test_several_ranks_measure_nothing(host, launch):
    done = run(QUICK, prefix=[*host, *launch.split()], status=None)
    assert done.returncode != 0 and "started several ranks" in done.stderr and "Latency" not in done.stdout


@pytest.mark.parametrize("launch", [f"{HYDRA} -n 1", f"{HYDRA} -pmi-port -n 1"])
def test_one_rank_runs_as_if_there_were_no_launcher(host, launch):
    assert len(result(QUICK, prefix=[*host, *launch.split()])["agents"]) == 2
