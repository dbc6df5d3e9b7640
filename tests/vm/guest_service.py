"""
guest_service.py PACKAGE...

Runs inside the VM, as root, under systemd. The scenarios are the life of one installation, so each
starts from what the one before it left. They leave their results as those of guest.py do.
"""

import contextlib
import grp
import json
import os
import pathlib
import re
import shutil
import signal
import ssl
import subprocess
import sys
import tempfile
import time

from guest import CHEAP_RENDERING, NOBODY, WESTON, WESTON_INI, Guest, as_nobody, play
from harness.programs import TIMEOUT, wait_until
from harness.prometheus import open_url
from harness.web_servers import TOKEN, scripted_server

PACKAGES = sys.argv[1:]
NAMES = [pathlib.Path(path).name.split("_")[0] for path in PACKAGES]
UNITS = ["judderd.service", "judderd.socket"]
NAME, OBJECT = "org.judder.Recorder1", "/org/judder/Recorder1"
RECORDER = [NAME, OBJECT, NAME]
CONFIG = pathlib.Path("/etc/judder/judder.conf")
EXTRA_CONFIG = pathlib.Path("/etc/judder/judder.conf.d/test.conf")
DATABASE = pathlib.Path("/run/dpkg")
DROP_IN = pathlib.Path("/run/systemd/system/judderd.service.d/watchdog.conf")
WATCHDOG_S = 4
UPLINK = "judder-uplink.service"
UPLINK_CONFIG = pathlib.Path("/etc/judder/uplink.conf.d/test.conf")
UPLINK_DROP_IN = pathlib.Path(f"/run/systemd/system/{UPLINK}.d/upload.conf")
SECRETS = pathlib.Path("/run/secrets")
DISPLAY = pathlib.Path("/run/display")
APP = "weston-simple-egl"
STALL_S = 0.3


class System(Guest):
    """Runs what is installed, with nothing in the environment that points elsewhere."""

    def __init__(self, directory):
        super().__init__(directory)
        self.env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}

    def output(self, *command, **options):
        return self.run(*command, **options).stdout.strip()

    def outcome(self, *command, **options):
        result = self.run(*command, status=None, **options)
        return {"status": result.returncode, "stdout": result.stdout, "stderr": result.stderr}

    def judder(self, *args, **options):
        return self.run("judder", *args, **options)

    def dpkg(self, *args):
        result = subprocess.run(["dpkg", f"--admindir={DATABASE}", *args], env=self.env, text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        said = re.sub(r"dpkg: warning: files list file for .*\n", "", result.stdout)
        assert result.returncode == 0, said
        return said

    def pid(self):
        return self.status()["daemon"]["pid"]

    def unit(self, name="judderd.service"):
        lines = self.output("systemctl", "show", name, "--property=ActiveState,UnitFileState,"
                            "MainPID,NRestarts,StatusText,LoadState").splitlines()
        return dict(line.split("=", 1) for line in lines)

    def journal(self, *matches):
        return [json.loads(line) for line in
                self.output("journalctl", "--output=json", "--all", *matches).splitlines()]

    def await_journal(self, *matches):
        return wait_until(lambda: self.journal(*matches), f"{matches} in the journal")

    def incidents(self, **wanted):
        listed = json.loads(self.judder("incidents", "--json").stdout)["incidents"]
        return [incident for incident in listed if wanted.items() <= incident.items()]

    def report(self, path, **options):
        return json.loads(self.judder("report", "--json", path, **options).stdout)

    def call(self, *words, **options):
        reply = self.output("busctl", "--json=short", "call", *RECORDER, *words, **options)
        return json.loads(reply)["data"] if reply else None

    def await_app(self, frames=5):
        def drawing():
            return next((producer for producer in self.session()["producers"]
                         if APP.startswith(producer["name"]) and producer["connected"] and
                         producer["frames"] >= frames), None)
        return wait_until(drawing, "the app's frames", timeout=3 * TIMEOUT)

    def await_successor(self, pid):
        def successor():
            unit = self.unit()
            return unit["ActiveState"] == "active" and int(unit["MainPID"]) not in (0, pid) and unit
        return wait_until(successor, "systemd to restart judderd")


def as_member():
    return as_nobody(grp.getgrnam("judder").gr_gid)


def copy_database():
    """Without the other packages' file lists and triggers, which take minutes under emulation."""
    for folder in ("info", "updates"):
        (DATABASE / folder).mkdir(parents=True)
    for file in ("status", "info/format"):
        shutil.copyfile(f"/var/lib/dpkg/{file}", DATABASE / file)
    for file in pathlib.Path("/var/lib/dpkg/info").glob("*judder*"):
        shutil.copy(file, DATABASE / "info")


def install(system):
    copy_database()
    # A container's image forbids packages to start their services.
    pathlib.Path("/usr/sbin/policy-rc.d").unlink(missing_ok=True)
    if CONFIG.exists():
        system.dpkg("--purge", *NAMES)
    system.seen["dpkg"] = system.dpkg("--install", *PACKAGES)
    system.seen["units"] = {name: system.unit(name) for name in UNITS}
    system.seen["process"] = pathlib.Path(f"/proc/{system.pid()}/status").read_text()
    system.seen["uid"] = int(system.output("id", "-u", "judder"))
    system.seen["log"] = system.journal("_SYSTEMD_UNIT=judderd.service")
    system.seen["doctor"] = json.loads(system.judder("doctor", "--json", status=None).stdout)


def start_app(system):
    """They are units, so that they outlive the scenario."""
    DISPLAY.mkdir()
    idle, config = DISPLAY / "idle", DISPLAY / "weston.ini"
    idle.write_text("#!/bin/sh\nexec sleep infinity\n")
    idle.chmod(0o755)
    config.write_text(WESTON_INI.format(idle=idle))
    start = ["systemd-run", "--nice=10", f"--setenv=XDG_RUNTIME_DIR={DISPLAY}"]
    system.run(*start, "--unit=weston", *WESTON, "--use-pixman", f"--config={config}",
               "--socket=socket")
    wait_until((DISPLAY / "socket").exists, "weston's socket")
    os.chown(DISPLAY / "socket", NOBODY, NOBODY)
    system.run(*start, "--unit=app", f"--uid={NOBODY}", "--setenv=WAYLAND_DISPLAY=socket",
               *(f"--setenv={name}={value}" for name, value in CHEAP_RENDERING.items()),
               "judder", "run", "--", APP)


def stutter(system):
    def stall_and_look():
        for _ in range(5):
            os.kill(app["pid"], signal.SIGSTOP)
            time.sleep(STALL_S)  # the stutter itself
            os.kill(app["pid"], signal.SIGCONT)
            time.sleep(STALL_S)
        return system.incidents(kind="triggered")

    start_app(system)
    app = system.seen["app"] = system.await_app()
    incident = system.seen["incident"] = wait_until(stall_and_look, "an incident")[0]
    system.seen["listing"] = system.judder("incidents", **as_member()).stdout
    system.seen["report"] = system.report(incident["path"], **as_member())
    system.seen["entries"] = system.await_journal(f"JUDDER_PATH={incident['path']}")
    shutil.copyfile(incident["path"], system.trace)


def helper(system):
    """weston holds the card, as root, and the kernel tells of its vblanks."""
    def helped_sources():
        sources = {source["name"]: source for source in system.status()["sources"]
                   if source.get("helper", {}).get("state") == "used"}
        return len(sources) == 2 and "vblanks" in sources["tracefs"]["detail"] and sources

    def has_kernel_events():
        return any(producer["name"] == "tracefs" and producer["events"]["kept"]
                   for producer in system.session()["producers"])

    system.seen["sources"] = wait_until(helped_sources, "the helper's sources")
    wait_until(has_kernel_events, "the kernel's events")
    system.judder("snapshot", "-o", system.trace)
    system.seen["own_network"] = os.readlink("/proc/self/ns/net")
    for name in ("judderd", "judder-helper"):
        process = pathlib.Path("/proc", system.unit(f"{name}.service")["MainPID"])
        system.seen[name.replace("-", "_")] = {
            "status": dict(re.findall(r"(\w+):\s+(\S+)", (process / "status").read_text())),
            "network": os.readlink(process / "ns/net"),
            "interfaces": re.findall(r"(\S+):", (process / "net/dev").read_text())}


def kill(system):
    system.seen["app_before"] = system.await_app()
    pid = system.pid()
    os.kill(pid, signal.SIGKILL)
    system.seen["unit"] = system.await_successor(pid)
    system.seen["app_after"] = system.await_app()
    recovered = wait_until(lambda: system.incidents(kind="recovered"), "a recovered snapshot")
    system.seen["report"] = system.report(recovered[0]["path"])


def close_app(system):
    """Leaves the one emulated core to the rest."""
    system.run("systemctl", "stop", "app.service", "weston.service")


def listen(system, name, **user):
    log = system.directory / name
    with log.open("w") as stdout:
        system.spawn("gdbus", "monitor", "--system", "--dest", NAME, stdout=stdout, **user)
    wait_until(lambda: "is owned by" in log.read_text(), f"{name} to listen")
    return log


def bus(system):
    seen, member = system.seen, as_member()
    outsider_log = listen(system, "outsider", **as_nobody())
    member_log = listen(system, "member", **member)
    seen["methods"] = [line.split()[0][1:] for line in system.output(
        "busctl", "introspect", *RECORDER).splitlines() if line.split()[1] == "method"]

    system.call("StartSession", "sa{sv}", "extra", 1, "buffer_bytes", "t", 1 << 20, **member)
    seen["listed"] = system.call("ListSessions", **member)[0]
    system.call("StopSession", "sa{sv}", "extra", 0, **member)
    seen["sessions"] = system.output("busctl", "get-property", *RECORDER, "Sessions", **member)
    seen["saved"] = system.call("SaveSnapshot", "sa{sv}", "default", 1, "note", "s", "by bus",
                                **member)[0]
    seen["noted"] = system.incidents(note="by bus")
    # The busctl of systemd 252 cannot pass a descriptor.
    with system.trace.open("w") as trace:
        system.run("gdbus", "call", "--system", "--dest", NAME, "--object-path", OBJECT, "--method",
                   f"{NAME}.Snapshot", "default", trace.fileno(), "{}", pass_fds=[trace.fileno()],
                   **member)
    seen["fired"] = system.call("Trigger", "sa{sv}", "by-bus", 0, **member)
    wait_until(lambda: "by-bus" in member_log.read_text(), "the trigger's signal")
    seen["triggered"] = system.incidents(trigger="by-bus")
    seen["heard"] = {log.name: log.read_text() for log in (member_log, outsider_log)}


def outsider(system):
    attempts = {
        "socket": ["judder", "status"],
        "method": ["busctl", "call", *RECORDER, "StopSession", "sa{sv}", "default", 0],
        "property": ["busctl", "get-property", *RECORDER, "Sessions"],
        "files": ["ls", "/var/lib/judder/snapshots"],
    }
    system.seen["attempts"] = {name: system.outcome(*command, **as_nobody())
                               for name, command in attempts.items()}
    system.seen["status"] = system.status()


def reload(system):
    def reload_with(config, counter):
        EXTRA_CONFIG.write_text(config)
        system.seen[counter] = system.outcome("systemctl", "reload", "judderd.service")
        return wait_until(lambda: (status := system.status())["reload"][counter] and status,
                          "the reload")

    system.seen["before"] = system.status()
    system.seen["after_bad"] = reload_with("[session second]\nbuffer = lots\n", "failed")
    system.seen["unit"] = system.unit()
    system.seen["entries"] = system.await_journal("_SYSTEMD_UNIT=judderd.service", "PRIORITY=3")
    system.seen["after_good"] = reload_with("[session second]\nbuffer = 1M\n", "applied")


def start_uplink(system, config, is_done):
    """Returns its part of judderd's status."""
    def status():
        uplink = system.status()["uplink"]
        return uplink.get("pid") == pid and is_done(uplink) and uplink

    UPLINK_CONFIG.write_text(config)
    system.run("systemctl", "restart", UPLINK)
    pid = int(system.unit(UPLINK)["MainPID"])
    return wait_until(status, "the uplink's report", timeout=3 * TIMEOUT)


def uplink_metrics(system):
    system.seen["unconfigured"] = system.unit(UPLINK)
    uplink = system.seen["uplink"] = start_uplink(
        system, "[metrics]\n[upload]\nurl = http://127.0.0.1:9977\n",
        lambda uplink: uplink["upload"]["failing"])
    system.seen["process"] = pathlib.Path(f"/proc/{uplink['pid']}/status").read_text()
    system.seen["uid"] = int(system.output("id", "-u", "judder-uplink"))
    system.seen["group"] = grp.getgrnam("judder").gr_gid
    with open_url(f"http://{uplink['listen']}/metrics", timeout=TIMEOUT) as reply:
        system.seen["metrics"] = reply.read().decode()
    system.run("systemctl", "stop", UPLINK)
    system.seen["daemon_needs"] = system.output(
        "dpkg-deb", "--field", PACKAGES[NAMES.index("judder")], "Depends")


def uplink_sending(system):
    def is_done(uplink):
        upload, push = uplink["upload"], uplink["remote_write"]
        return upload["failing"] or push["failing"] or (
            upload["sent"] and not upload["backlog"] and push["sent"])

    SECRETS.mkdir(mode=0o700)
    (SECRETS / "token").write_text(TOKEN)
    system.run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=localhost",
               "-keyout", SECRETS / "key", "-out", SECRETS / "ca")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(SECRETS / "ca", SECRETS / "key")
    with scripted_server(tls) as server:
        keys = f"ca_file = ca\ntoken_file = token\nurl = https://localhost:{server.server_port}"
        system.seen["uplink"] = start_uplink(
            system, f"[upload]\n{keys}\nearlier = yes\nkinds = triggered\n"
            f"[remote_write]\n{keys}/write\ninterval = 1s\nsend_every = 1s\n", is_done)
    system.seen["stored"] = {path: len(body) for path, body in server.stored}
    system.seen["tokens"] = [request.headers["Authorization"] for request in server.requests]
    system.seen["incidents"] = system.incidents(kind="triggered")
    system.seen["log"] = system.journal(f"_SYSTEMD_UNIT={UPLINK}")
    user = {**as_member(), "user": "judder-uplink"}
    system.seen["attempts"] = [system.outcome(*command, **user) for command in (
        ["judder", "stop", "default"],
        ["busctl", "call", *RECORDER, "StopSession", "sa{sv}", "default", 0])]


def upgrade(system):
    # For the next scenarios. The upgrade makes systemd read these, which is slow here.
    UPLINK_DROP_IN.parent.mkdir()
    UPLINK_DROP_IN.write_text("[Service]\nSupplementaryGroups=judder\n" + "".join(
        f"LoadCredential={name}:{SECRETS / name}\n" for name in ("ca", "token")))
    DROP_IN.parent.mkdir()
    DROP_IN.write_text(f"[Service]\nWatchdogSec={WATCHDOG_S}\n")
    with CONFIG.open("a") as config:
        config.write("# mine\n")
    system.seen["before"] = system.status()
    system.seen["dpkg"] = system.dpkg("--install", PACKAGES[NAMES.index("judder")])
    system.seen["units"] = {name: system.unit(name) for name in UNITS}
    system.seen["after"] = system.status()
    system.seen["config"] = CONFIG.read_text()
    saved = [incident for incident in system.incidents() if "upgrade" in (incident["note"] or "")]
    system.seen["reports"] = {each["session"]: system.report(each["path"]) for each in saved}


def freeze(system):
    def outlived():
        daemon = system.status()["daemon"]
        return daemon["uptime_seconds"] > WATCHDOG_S + 1 or daemon["pid"] != pid

    pid = system.pid()
    wait_until(outlived, "judderd to outlive the watchdog's interval")
    system.seen["fed"] = [pid, system.pid()]
    os.kill(pid, signal.SIGSTOP)
    system.seen["unit"] = system.await_successor(pid)
    system.seen["answered_by"] = system.pid()
    system.seen["results"] = [entry["UNIT_RESULT"] for entry in
                              system.journal("UNIT=judderd.service") if "UNIT_RESULT" in entry]


def bad_start(system):
    EXTRA_CONFIG.write_text("[session second]\nbuffer = lots\n")
    system.seen["restart"] = system.outcome("systemctl", "restart", "judderd.service")
    wait_until(lambda: system.unit("judderd.socket")["ActiveState"] == "inactive",
               "the sockets to close")
    system.seen["unit"] = system.unit()
    EXTRA_CONFIG.unlink()
    system.run("systemctl", "start", "judderd.service")
    system.seen["mended"] = system.status()


def remove_and_purge(system):
    def what_is_left():
        patterns = ["etc/judder*", "var/lib/judder*", "run/judder*", "run/judder/*.sock",
                    "etc/systemd/system/**/*judder*"]
        return sorted(str(path) for pattern in patterns for path in pathlib.Path("/").glob(pattern))

    EXTRA_CONFIG.unlink(missing_ok=True)
    UPLINK_CONFIG.unlink(missing_ok=True)
    system.dpkg("--remove", *NAMES)
    system.seen["removed"] = what_is_left()
    system.seen["units"] = system.output("systemctl", "list-units", "--no-legend", "judder*")
    system.dpkg("--purge", *NAMES)
    system.seen["purged"] = what_is_left()


@contextlib.contextmanager
def installed_system():
    directory = pathlib.Path(tempfile.mkdtemp(dir="/run"))
    directory.chmod(0o755)
    with contextlib.closing(System(directory)) as system:
        yield system


def main():
    passed = [play(scenario, installed_system) for scenario in (
        install, stutter, helper, kill, close_app, bus, outsider, reload, uplink_metrics, upgrade,
        freeze, uplink_sending, bad_start, remove_and_purge)]
    if not all(passed):
        subprocess.run(["journalctl", "--output=short-monotonic", "_TRANSPORT=journal",
                        "_TRANSPORT=stdout", "_TRANSPORT=syslog"])


if __name__ == "__main__":
    main()
