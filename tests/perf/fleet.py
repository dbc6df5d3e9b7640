"""`make bench-fleet`: what a device sends, and what a fleet costs. See docs/performance.md."""

import bisect
import contextlib
import http.server
import os
import pathlib
import re
import resource
import shutil
import socket
import ssl
import struct
import subprocess
import threading
import time

from harness.gpu_drivers import MODELS
from harness.gpu_tree import GpuTree, built_with
from harness.programs import BUILD, new_sandbox, wait_until
from harness.prometheus import open_url, prometheus
from perf.table import row

DAY = 1440
DEVICES, MINUTES = 1000, 12
LIMIT = 2_000_000
# IPv4 and TCP with timestamps.
PACKET_HEADER_BYTES = 52
CONFIG = "[telemetry]\nlabel = release=1.5.0\nlabel = model=kiosk-7\n"


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.server.body_bytes += len(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(204)
        self.end_headers()
        self.close_connection = self.server.hangs_up

    def log_message(self, *args):
        pass


class Meter(http.server.HTTPServer):
    """Takes any write, and has the kernel's count of the bytes and packets, each way."""

    def __init__(self, tls, hangs_up):
        super().__init__(("127.0.0.1", 0), Handler)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1460)
        self.tls, self.hangs_up = tls, hangs_up
        self.body_bytes = self.up_bytes = self.down_bytes = 0

    def finish_request(self, connection, address):
        with connection.dup() as stream, contextlib.suppress(OSError):
            with self.tls.wrap_socket(stream, server_side=True) if self.tls else stream as served:
                super().finish_request(served, address)
        info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 144)
        received, packets_out, packets_in = struct.unpack_from("QII", info, 128)
        sent, = struct.unpack_from("Q", connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO,
                                                              208), 200)
        # The SYN's answer and the four packets of the close are not among those.
        self.up_bytes += received + PACKET_HEADER_BYTES * (packets_in + 2)
        self.down_bytes += sent + PACKET_HEADER_BYTES * (packets_out + 3)


def simulate(sandbox, url, devices, minutes, config=""):
    """The number of frame times, and their p99."""
    def allow_descriptors():
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    path = sandbox.directory / "uplink.conf"
    path.write_text(f"[remote_write]\nurl = {url}\n{config}")
    spools = sandbox.directory / "spools"
    shutil.rmtree(spools, ignore_errors=True)
    count, p99 = subprocess.check_output(
        [BUILD / "tests/perf/simulated_fleet", path, spools, str(devices), str(minutes)],
        env={**sandbox.env, "no_proxy": "*"}, preexec_fn=allow_descriptors).split()
    return int(count), float(p99)


def tls_context(sandbox, resumes):
    if not (sandbox.directory / "server.pem").exists():
        sandbox.run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes",
                    "-subj", "/CN=meter", "-addext", "subjectAltName=IP:127.0.0.1",
                    "-keyout", "server.key", "-out", "server.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sandbox.directory / "server.pem", sandbox.directory / "server.key")
    context.num_tickets = 2 if resumes else 0
    return context


def bytes_in_a_day(sandbox, tls=None, hangs_up=False, config=""):
    with Meter(tls, hangs_up) as meter:
        threading.Thread(target=meter.serve_forever, args=(0.05,)).start()
        try:
            simulate(sandbox, f"http{'s' * bool(tls)}://127.0.0.1:{meter.server_port}/api/v1/write",
                     1, DAY,
                     config + (f"ca_file = {sandbox.directory}/server.pem\n" if tls else ""))
        finally:
            meter.shutdown()
    assert meter.up_bytes > meter.body_bytes > 0
    return meter


def traffic(sandbox):
    def show(what, meter, is_default=True):
        row(what, f"{meter.up_bytes / 1e6:.2f} MB", f"{meter.body_bytes / 1e6:.2f} MB",
            f"{(meter.up_bytes + meter.down_bytes) / 1e6:.2f} MB with the replies",
            *(["< 2 MB", meter.up_bytes < LIMIT] if is_default else []))

    resuming, forgetful = tls_context(sandbox, True), tls_context(sandbox, False)
    show("Sent in a day; its bodies", bytes_in_a_day(sandbox))
    batch_bytes = (sandbox.directory / "spools/0/delivered").stat().st_size
    show("  TLS, one connection", bytes_in_a_day(sandbox, resuming))
    show("  TLS, resumed for each request", bytes_in_a_day(sandbox, resuming, True))
    show("  TLS, anew for each request", bytes_in_a_day(sandbox, forgetful, True))
    show("    with send_every = 10m",
         bytes_in_a_day(sandbox, forgetful, True, "send_every = 10m\n"), False)
    show("  plain, with send_every = 1m",
         bytes_in_a_day(sandbox, config="send_every = 1m\n"), False)
    row("A batch in the spool", f"{batch_bytes} B", "", "")


def own_metrics(server):
    with open_url(f"{server.url}/metrics") as reply:
        lines = re.findall(r"^([a-z_]+) (\S+)$", reply.read().decode(), re.MULTILINE)
    return {name: float(value) for name, value in lines}


def cpu_seconds(server):
    fields = pathlib.Path(f"/proc/{server.process.pid}/stat").read_text().rsplit(")")[-1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fleet(sandbox):
    with prometheus(out_of_order="7d") as server:
        before, cpu_before = own_metrics(server), cpu_seconds(server)
        # The last reading is dated when the simulation starts, however long that takes.
        at = time.time() + 60
        count, truth = simulate(sandbox, server.write_url, DEVICES, MINUTES)
        after, cpu = own_metrics(server), cpu_seconds(server) - cpu_before
        found = [server.value(query, at)
                 for query in ["count(judder_up)", "sum(judder_frame_time_seconds_count)"]]
        assert found == [DEVICES, count], (found, count)
        increase = "sum by (le) (increase(judder_frame_time_seconds_bucket[1h]))"
        merged = server.value(f"histogram_quantile(0.99, {increase})", at)
        bounds = sorted(float(labels["le"]) for labels, _ in server.query(increase, at))
    apart = abs(bisect.bisect_left(bounds, merged) - bisect.bisect_left(bounds, truth))
    row(f"p99 of {DEVICES:,} devices; the truth", f"{1000 * merged:.1f} ms",
        f"{1000 * truth:.1f} ms", f"{apart} buckets apart", "<= 1", apart <= 1)
    row("  frames, all accounted for", f"{count / 1e6:.1f} M", "", "")
    series = after["prometheus_tsdb_head_series"]
    memory = after["process_resident_memory_bytes"] - before["process_resident_memory_bytes"]
    row("  series of a device", f"{series / DEVICES:.0f}", "", "")
    row("  Prometheus's memory, a series", f"{memory / series:.0f} B", "", "")
    row("  its CPU, for a device's minute", f"{1e6 * cpu / DEVICES / MINUTES:.0f} us", "", "")


def storage(sandbox):
    """Prometheus compacts what is more than three hours older than its newest sample."""
    def compacted():
        blocks = [path.parent for path in server.directory.glob("data/*/meta.json")
                  if "tmp" not in path.parent.name]
        return len(blocks) >= 2 and blocks

    with prometheus() as server:
        simulate(sandbox, server.write_url, 10, 6 * 60)
        blocks = wait_until(compacted, "Prometheus to write its blocks", 180)
        server.stop()
        size = sum(path.stat().st_size for block in blocks for path in block.rglob("*")
                   if path.is_file())
        samples = sum(int(re.search(r'"numSamples": (\d+)', (block / "meta.json").read_text())[1])
                      for block in blocks)
    row("  its disk, a sample, with index", f"{size / samples:.1f} B", "", "")


def main():
    if not built_with("WITH_UPLINK"):
        return
    with new_sandbox() as sandbox:
        tree = GpuTree(sandbox.directory / "root")
        MODELS["amdgpu"].add_to(tree)
        sandbox.start_daemon(CONFIG, env={"JUDDER_GPU_ROOT": str(tree.root)})
        if built_with("WITH_SYSFS"):
            wait_until(lambda: "judder_gpu_busy" in sandbox.judder("telemetry").stdout, "the GPU")
        traffic(sandbox)
        fleet(sandbox)
        storage(sandbox)


if __name__ == "__main__":
    main()
