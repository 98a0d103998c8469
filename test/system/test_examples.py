"""Every example runs, shortened."""
import pytest

from harness import SOURCE, notices, result

EXAMPLES = sorted((SOURCE / "examples").glob("*.yaml"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_example(path):
    rows = result("run", path, "-n 20 -w 5ms")["results"]
    assert rows and len({row["case"] for row in rows}) == len(rows)
    for row in rows:
        assert row["status"] == "ok", (row["case"], row["reason"])
        assert row["ops"]["completed"] >= 20
        assert not [code for code in notices(row) if code.endswith("-unused")]


def test_every_example_is_installed():
    listed = (SOURCE / "src/plan/Makefile.include").read_text()
    assert EXAMPLES and all(f"examples/{path.name}\n" in listed for path in EXAMPLES)


def test_a_file_can_ask_for_precision_and_is_told_what_has_no_effect(tmp_path):
    (tmp_path / "x.yaml").write_text("{provider: tcp, iterations: 5, warmup: 0, precision: 100%, arrival: poisson}")
    (row,) = result("run x.yaml")["results"]
    assert len(row["repeats"]) >= 6
    assert "--rate" in notices(row)["arrival-unused"]
