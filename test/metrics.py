"""Reads Prometheus's text format."""
import json
import re
from pathlib import Path


def parse(text):
    """[(name, labels, value)] of fabmark's series, of which none may come twice."""
    series = []
    for name, labels, value in re.findall(r"^fabmark_(\w+)\{(.*)\} (\S+)$", text, re.M):
        pairs = re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', labels)
        assert len(dict(pairs)) == len(pairs), labels
        series.append((name, {key: json.loads(quoted, strict=False) for key, quoted in pairs if quoted != '""'}, float(value)))
    assert len({(name, frozenset(labels.items())) for name, labels, _ in series}) == len(series)
    return series


def read(path):
    return parse(Path(path).read_text())


def values(series, name, **labels):
    return [value for each, its, value in series if each == name and labels.items() <= its.items()]
