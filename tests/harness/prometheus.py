"""Debian's Prometheus on loopback, and promtool."""

import contextlib
import json
import pathlib
import re
import shutil
import subprocess
import tempfile
import urllib.error
import urllib.parse
import urllib.request

from .programs import TIMEOUT, wait_until

# No proxy from the environment stands between a test and its own servers.
open_url = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


def promtool(*args, text=None):
    """Fails unless promtool has no complaint. Returns what it said."""
    result = subprocess.run(["promtool", *map(str, args)], input=text, text=True, timeout=TIMEOUT,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert result.returncode == 0, result.stdout
    return result.stdout


class Prometheus:
    """Always takes remote writes and keeps exemplars. Its port and data outlast stop()."""

    def __init__(self, directory, config):
        self.directory = directory
        self.address = "127.0.0.1:0"
        self.process = None
        self._config_path = directory / "prometheus.yml"
        self._config_path.write_text(json.dumps(config))
        self._log_path = directory / "prometheus.log"

    @property
    def url(self):
        return f"http://{self.address}"

    @property
    def write_url(self):
        return f"{self.url}/api/v1/write"

    def log(self):
        return self._log_path.read_text()

    def start(self):
        with self._log_path.open("w") as log:
            self.process = subprocess.Popen(
                ["prometheus", f"--config.file={self._config_path}",
                 f"--storage.tsdb.path={self.directory / 'data'}",
                 f"--web.listen-address={self.address}", "--web.enable-remote-write-receiver",
                 "--enable-feature=exemplar-storage"], stderr=log)
        wait_until(lambda: "Server is ready" in self.log() or self.process.poll() is not None,
                   "Prometheus to start")
        assert self.process.returncode is None, self.log()
        self.address = wait_until(lambda: re.search(r'"Listening on" address=(\S+)', self.log()),
                                  "Prometheus to listen")[1]

    def stop(self):
        self.process.terminate()
        self.process.wait(TIMEOUT)

    def api(self, path, **parameters):
        """The `data` of an answer from /api/v1/."""
        query = urllib.parse.urlencode({k: v for k, v in parameters.items() if v is not None})
        try:
            with open_url(f"{self.url}/api/v1/{path}?{query}", timeout=TIMEOUT) as answer:
                return json.load(answer)["data"]
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{parameters}: {error.read().decode()}") from None

    def query(self, expression, time=None):
        """An instant vector, as a list of (labels, value). `time` is in Unix seconds."""
        return [(row["metric"], float(row["value"][1]))
                for row in self.api("query", query=expression, time=time)["result"]]

    def value(self, expression, time=None):
        """Of the only series, or None if there is none."""
        rows = self.query(expression, time)
        assert len(rows) <= 1, rows
        return rows[0][1] if rows else None

    def samples(self, selector, window="1d", time=None):
        """What is stored, as a list of (labels, [(time, value), ...])."""
        return [(row["metric"], [(at, float(value)) for at, value in row["values"]])
                for row in self.api("query", query=f"{selector}[{window}]", time=time)["result"]]

    def exemplars(self, expression):
        """A list of (the series' labels, the exemplar's labels, its value)."""
        return [(row["seriesLabels"], exemplar["labels"], float(exemplar["value"]))
                for row in self.api("query_exemplars", query=expression) or []
                for exemplar in row["exemplars"]]


@contextlib.contextmanager
def prometheus(targets=(), interval="200ms", out_of_order=None, rule_files=()):
    """`targets` are HOST:PORT, scraped as the job `judder`. `out_of_order` is a window, as "7d".

    Prometheus takes 5 s to begin scraping, though it uses no CPU meanwhile.
    """
    assert shutil.which("prometheus"), "prometheus is missing: run ./bootstrap check"
    config = {
        "global": {"scrape_interval": interval, "evaluation_interval": interval},
        "scrape_configs": [{"job_name": "judder", "honor_labels": True,
                            "static_configs": [{"targets": list(targets)}]}],
        "rule_files": [str(path) for path in rule_files],
        "storage": {"tsdb": {"out_of_order_time_window": out_of_order or "0s"}},
    }
    with tempfile.TemporaryDirectory(prefix="judder-prometheus-") as directory:
        server = Prometheus(pathlib.Path(directory), config)
        try:
            server.start()
            yield server
        finally:
            if server.process:
                server.process.kill()
                server.process.wait(TIMEOUT)
