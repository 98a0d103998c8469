"""Rules of docs/architecture.md that the compiler does not hold."""
import graphlib
import re
from collections import Counter

from harness import SOURCE


def included(folder):
    return {name for path in (SOURCE / folder).glob("*.[ch]") for name in re.findall(r'#include "(.+)"', path.read_text())}


def test_the_parts_of_the_engine_depend_on_each_other_one_way():
    uses = {}
    for path in (SOURCE / "src/engine").glob("*.[ch]"):
        uses.setdefault(path.stem, set()).update(set(re.findall(r'#include "engine/(\w+)\.h"', path.read_text())) - {path.stem})
    order = list(graphlib.TopologicalSorter(uses).static_order())
    assert order.index("control") < order.index("endpoint") < order.index("peer") < order.index("steps")


def test_the_planner_does_not_use_the_engine():
    assert "fabmark/plan.h" in included("src/plan")
    assert not [name for name in included("src/plan") if re.search("engine|footprint|task", name)]


def test_no_two_types_have_one_name():
    headers = [path for folder in ("include", "src", "providers") for path in (SOURCE / folder).rglob("*.h")]
    names = Counter(name for path in headers for name in re.findall(r"\b(?:struct|enum|union) (fm_\w+) \{", path.read_text()))
    assert "fm_settings" in names and not [name for name, count in names.items() if count > 1]
