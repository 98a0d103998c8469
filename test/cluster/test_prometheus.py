"""The files of --prometheus, through promtool and the real node_exporter."""
import socket
import subprocess
import urllib.request
from pathlib import Path

import made_up
import metrics
from harness import FIXTURES, run
from namespaces import require
from processes import Background, wait_for


def scrape(folder):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
    with Background(["prometheus-node-exporter", f"--web.listen-address={address}", "--collector.disable-defaults",
                     "--collector.textfile", f"--collector.textfile.directory={folder}"]) as exporter:
        wait_for(lambda: "Listening on" in exporter.stderr and address in exporter.stderr, "node_exporter")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{address}/metrics", timeout=30) as reply:
            return reply.read().decode(), exporter.stderr


def test_every_kind_of_result_is_scraped_whole_from_one_folder(tmp_path):
    require("promtool", "prometheus-node-exporter")
    note = 'a "b" \\ c,é\nd'
    run("bandwidth -p tcp,udp -o send,read -s 8,8 -n 20 -w 0 --min-bandwidth 1b/s --prometheus fresh.prom", ["--tag", f"note={note}"])
    twice = made_up.save("twice.json", [made_up.row("a"), made_up.row("a"), made_up.row("b", status="failed")])
    for index, path in enumerate([*FIXTURES, twice, twice, made_up.scan("scan.json", 8)]):
        run("report", path, f"--prometheus {index}.prom")
    written = []
    for path in Path().glob("*.prom"):
        checked = subprocess.run(["promtool", "check", "metrics"], input=path.read_bytes(), capture_output=True, timeout=60)
        assert (checked.returncode, checked.stderr) == (0, b""), path
        written += metrics.read(path)

    text, log = scrape(tmp_path)
    assert "\nnode_textfile_scrape_error 0\n" in text and "level=error" not in log

    def ordered(series):
        return sorted((name, sorted(labels.items()), value) for name, labels, value in series)

    assert ordered(metrics.parse(text)) == ordered(written)
    assert metrics.values(metrics.parse(text), "run_passed", note=note) == [1]
