"""Opens a report of every kind in headless Chromium, and looks at what it laid out."""
import json
import os
import re
import shutil
import subprocess
import urllib.request

import pytest

import harness
import made_up
from harness import FIXTURES

CHARTS = {
    "compare": ["Median latency", "Rate", "Bandwidth", "Tail latency"],
    "latency": ["against size", "Tail latency"],
    "bandwidth": ["Bandwidth against size"],
    "tune": ["Rate"],
    "run": ["Throughput over time", "Tail latency"],
    "load": ["against offered load"],
    "scan": ["Bandwidth of each pair", "Median latency of each pair"],
    "scan-quick": ["Bandwidth of each pair", "Median latency of each pair"],
    "sst": ["Tail latency"],
    "limits": ["Bandwidth against size", "Tail latency"],
    "rpc": ["Rate", "Tail latency"],
    "rpc-load": ["against offered load"],
    "size-distribution": ["Tail latency"],
    "rails": ["Bandwidth of each rail"],
    "collective": ["Bus bandwidth against size", "Mean time against size"],
    "matrix": ["Hosts"],
    "gpu": ["against size", "Tail latency"],
}
FAULTS = """
const faults = [];
const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2 &&
                       Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 4;
if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
for (const fetched of performance.getEntriesByType("resource")) faults.push("fetched " + fetched.name);
for (const active of document.querySelectorAll("script, img, iframe, link")) faults.push(active.outerHTML);
for (const svg of document.querySelectorAll("figure > svg, svg:root")) {
    const frame = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")].map(t => [t.textContent, t.getBoundingClientRect()]);
    texts.forEach(([text, box], i) => {
        if (box.left < frame.left - 1 || box.right > frame.right + 1 ||
            box.top < frame.top - 1 || box.bottom > frame.bottom + 1) faults.push("cut off: " + text);
        for (const [other, otherBox] of texts.slice(i + 1))
            if (meet(box, otherBox)) faults.push(text + " overlaps " + other);
    });
}
return faults;
"""


class Browser:
    def __init__(self, port, profile):
        self._url = f"http://127.0.0.1:{port}/session"
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
                 "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
                 "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe",
                 f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        options = {"goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags}}
        self._url += "/" + self.send("", {"capabilities": {"alwaysMatch": options}})["sessionId"]

    def send(self, path, body=None):
        request = urllib.request.Request(self._url + path, json.dumps(body).encode() if body else None,
                                         method="POST" if body else "DELETE")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as reply:
            return json.load(reply)["value"]

    def evaluate(self, script):
        return self.send("/execute/sync", {"script": script, "args": []})

    def texts(self, selector):
        return self.evaluate(f"return [...document.querySelectorAll('{selector}')].map(e => e.textContent)")

    def show(self, folder, *results, name="page.html"):
        harness.run("report", *results, "-O", folder / name)
        self.send("/url", {"url": (folder / name).as_uri()})
        for width in (500, 1280) if name.endswith(".html") else (1280,):
            self.send("/window/rect", {"width": width, "height": 900})
            assert self.evaluate(FAULTS) == []


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not both installed")
    with subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True) as driver:
        try:
            ports = (re.search(r"successfully on port (\d+)", line) for line in driver.stdout)
            session = Browser(next(filter(None, ports))[1], tmp_path_factory.mktemp("profile"))
            yield session
            session.send("")
        finally:
            driver.terminate()


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_each_kind_has_its_finding_first_and_then_its_charts(browser, tmp_path, fixture):
    browser.show(tmp_path, fixture)
    assert re.search(r"\d", browser.texts(".finding")[0])
    assert browser.evaluate("return document.querySelector('.finding, figure, table').className") == "finding"
    captions = browser.texts("figcaption")
    for chart in CHARTS.get(fixture.stem, []):
        assert any(chart in caption for caption in captions), (chart, captions)
    assert {"Hosts", "Placement", "To reproduce"} <= set(browser.texts("h3"))


def test_all_of_them_share_a_page(browser, tmp_path):
    browser.show(tmp_path, *FIXTURES)
    assert len(browser.texts(".finding")) == len(FIXTURES)


def test_a_scan_of_128_hosts_stays_readable(browser, tmp_path):
    browser.show(tmp_path, made_up.scan("scan.json", 128))
    assert set(browser.texts("text.bad")) == {"node001", "node127"}
    assert len(browser.texts(".ring")) == 2
    assert browser.evaluate("return document.body.scrollHeight") < 4000


def test_a_scan_of_4096_hosts_on_three_rails_makes_a_small_page(browser, tmp_path):
    browser.show(tmp_path, made_up.large_scan("scan.json", 4096, rails=("ib0", "ib1", "ib2")))
    assert set(browser.texts("text.bad")) <= {"node0001", "node0002"} and browser.texts("text.bad")
    assert browser.evaluate("return document.body.scrollHeight") < 6000
    assert browser.evaluate("return document.body.innerHTML.length") < 500_000


def test_markup_in_names_is_shown_as_text(browser, tmp_path):
    name = "</title></svg><img src=x onerror=\"alert('&amp;')\">"
    browser.show(tmp_path, made_up.save("r.json", [made_up.row(name), made_up.row("other")], hosts=[name]))
    assert name in browser.texts("td") and name in browser.texts("title")[0]


@pytest.mark.parametrize("kind", ["compare", "latency", "scan", "sst"])
def test_an_image_holds_its_title_and_legend(browser, tmp_path, kind):
    browser.show(tmp_path, harness.SOURCE / f"test/fixtures/format1/{kind}.json", name="chart.svg")
    assert browser.evaluate("return document.documentElement instanceof SVGSVGElement")
    assert " ".join(browser.texts("text.title")) == browser.texts("title")[0]


@pytest.mark.parametrize("count", [30, 400])
def test_a_trend_marks_each_change_and_stays_readable(browser, tmp_path, count):
    def rows(night):
        level = made_up.wobble(night) * (0.8 if night >= count - 3 else 1)
        return [made_up.row(f"stream {each}", rate=(1e5 + 1e3 * each) * level, size=65536) for each in range(3)]

    paths = made_up.nights(tmp_path, rows, count)
    for name in "chart.svg", "page.html":
        browser.show(tmp_path, *paths, name=name)
        assert len(browser.texts(".change")) == 3
    assert "3 changes of level" in browser.texts(".finding")[0]
