"""
Fills the folder of a release with what this build stores and offers. The folder starts with that
release's judder.conf and uplink.conf. Run as root, by `make released-samples`.
"""

import gzip
import json
import pathlib
import re
import shutil
import sys

from harness import exchange, interface, storage, web_servers
from harness.programs import JUDDERD, SOURCE, new_sandbox, wait_until
from harness.uplink import UPLINK, Receiver, Uplink

CLOCKSOURCE = "/sys/devices/system/clocksource/clocksource0/current_clocksource"


def start_daemon(sandbox, folder):
    """One that leaves the CPU's counter alone, whose ticks mean nothing on another machine."""
    script = f'mount --bind /dev/null {CLOCKSOURCE} && exec "$@"'
    return interface.start_device(sandbox, folder,
                                  wrapper=["unshare", "--mount", "sh", "-c", script, "sh"])


def record_stored_files(sandbox, folder):
    daemon = start_daemon(sandbox, folder)
    uplink = Uplink(sandbox)
    with web_servers.scripted_server() as server, web_servers.scripted_server() as store:
        receiver = Receiver(server)
        receiver.answer = lambda body: (503, b"")
        uplink.config_path.write_text(
            f"[device]\ninstance = sample\n[remote_write]\nurl = {receiver.url}\ninterval = 2s\n"
            f"send_every = 2s\n[upload]\nurl = {store.url}\ncheck_every = 100ms\nearlier = yes\n")
        uplink.restart()
        steps = exchange.record(sandbox, interface.RELEASED_APP)
        uplink.await_report(lambda report: report["upload"]["sent"] == 1
                            and report["remote_write"]["backlog"] >= 3)
        uplink.stop()
    (folder / "exchange.json").write_text(json.dumps(steps, indent=1) + "\n")
    ring = (sandbox.runtime / "rings/default.ring").read_bytes()
    (folder / "default.ring.gz").write_bytes(gzip.compress(ring, mtime=0))
    snapshot, = (incident["path"] for incident in storage.incidents(sandbox))
    daemon.stop()
    shutil.copytree(sandbox.state, folder / "state")
    shutil.copytree(uplink.state, folder / "uplink-state")
    shutil.copy(snapshot, sandbox.directory / "snapshot.pftrace")
    sandbox.judder("report", "snapshot.pftrace", "--format", "json", "-o", folder / "report.json")

    with web_servers.scripted_server() as server:
        receiver = Receiver(server)
        uplink.push(receiver.url, interval="1h")
        wait_until(lambda: 11 in [value for _, value in receiver.samples(
            "judder_frames_drawn_total")], "the spool, which must hold the app's frames")
        uplink.stop()


def record_names(sandbox, folder):
    manual = (SOURCE / "docs/reference/telemetry.md").read_text()
    metrics = set(re.findall(r"`(judder_\w+)`", "".join(re.findall(r"(?m)^\| `.*?\|", manual))))
    with interface.outputs(sandbox, folder) as outputs:
        wait_until(lambda: metrics <= {name.split()[1] for name in outputs()},
                   "every metric of the manual")
        names = outputs().union(*(listed(sandbox) for listed in [
            interface.library, interface.headers, interface.options, interface.variables]))
    (folder / "names.txt").write_text("".join(f"{name}\n" for name in sorted(names)))
    for program, name in [(JUDDERD, "judder.conf"), (UPLINK, "uplink.conf")]:
        meaning = sandbox.run(program, "--check-config", "--config", folder / name).stdout
        (folder / f"{name}.checked").write_text(meaning)


def main():
    folder = pathlib.Path(sys.argv[1]).resolve()
    if (folder / "names.txt").exists():
        sys.exit(f"{folder} is recorded already, and a release's samples never change")
    for step in [record_stored_files, record_names]:
        with new_sandbox() as sandbox:
            step(sandbox, folder)


main()
