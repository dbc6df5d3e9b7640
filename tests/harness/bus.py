"""A system bus of a test's own, with judder's policy, and clients of it."""

import collections
import contextlib
import os
import pathlib
import select
import shutil
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest

from harness.gpu_tree import built_with
from harness.programs import SOURCE, TIMEOUT, wait_until

try:
    import jeepney
    from jeepney.io.blocking import open_dbus_connection
except ImportError:
    jeepney = None

NAME = "org.judder.Recorder1"
PATH = "/org/judder/Recorder1"
POLICY = SOURCE / "conf/dbus" / f"{NAME}.conf"
SYSTEM_CONFIG = pathlib.Path("/usr/share/dbus-1/system.conf")

JUDDER_ID, MEMBER_ID, OUTSIDER_ID = 59001, 59002, 59003
PASSWD = "".join(f"{name}:x:{uid}:{uid}::/:/bin/false\n" for name, uid in [
    ("root", 0), ("judder", JUDDER_ID), ("member", MEMBER_ID), ("outsider", OUTSIDER_ID)])
GROUP = f"root:x:0:\njudder:x:{JUDDER_ID}:\n"
SEEING_OWN_ACCOUNTS = [
    "unshare", "--mount", "sh", "-c",
    'mount --bind passwd /etc/passwd && mount --bind group /etc/group && exec "$@"', "sh"]

needs_bus = [
    pytest.mark.skipif(not built_with("WITH_SYSTEMD"), reason="built with --disable-systemd"),
    pytest.mark.skipif(not (jeepney and shutil.which("dbus-daemon") and SYSTEM_CONFIG.exists()),
                       reason="needs dbus-daemon, dbus-system-bus-common and python3-jeepney"),
]


def with_accounts(sandbox):
    """A wrapper whose command sees the users and the group above. Skips if it may not."""
    if os.geteuid() != 0 or sandbox.run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("needs root and a mount namespace, to have other users")
    (sandbox.directory / "passwd").write_text(PASSWD)
    (sandbox.directory / "group").write_text(GROUP)
    return list(SEEING_OWN_ACCOUNTS)


def expect_bus(sandbox):
    """Daemons that start from now on look for a bus. Returns its socket."""
    sandbox.env["DBUS_SYSTEM_BUS_ADDRESS"] = f"unix:path={sandbox.directory}/a%20bus/socket"
    return sandbox.directory / "a bus/socket"


class Bus:
    """dbus-daemon with the system bus's own policies, at the sandbox's address."""

    def __init__(self, sandbox, has_policy=True, wrapper=()):
        self.sandbox = sandbox
        expect_bus(sandbox).parent.mkdir(exist_ok=True)
        self.address = sandbox.env["DBUS_SYSTEM_BUS_ADDRESS"]
        self._policies = sandbox.directory / "system.d"
        self._policies.mkdir(exist_ok=True)
        if has_policy:
            self.install_policy()
        defaults = "".join(ElementTree.tostring(policy, encoding="unicode")
                           for policy in ElementTree.parse(SYSTEM_CONFIG).findall("policy"))
        config = sandbox.directory / "system.conf"
        config.write_text(f"<busconfig><type>system</type><listen>{self.address}</listen>"
                          f"<auth>EXTERNAL</auth>{defaults}"
                          f"<includedir>{self._policies}</includedir></busconfig>")
        self.process = sandbox.spawn(*wrapper, "dbus-daemon", "--config-file", config, "--nofork",
                                     "--nosyslog", "--print-address", stdout=subprocess.PIPE)
        assert select.select([self.process.stdout], [], [], TIMEOUT)[0]
        assert self.process.stdout.readline(), "dbus-daemon did not start"

    def install_policy(self):
        """For another user than root it is changed as docs/reference/dbus.md says."""
        user = os.geteuid() or "judder"
        draft = self.sandbox.directory / "policy"
        draft.write_text(POLICY.read_text().replace('user="judder"', f'user="{user}"'))
        draft.rename(self._policies / POLICY.name)

    def busctl(self, verb, *args, **options):
        return self.sandbox.run("busctl", "--address", self.address, verb, NAME, PATH, NAME, *args,
                                **options)


def bus_state(sandbox):
    return sandbox.status()["bus"]["state"]


def wait_for_state(sandbox, state):
    wait_until(lambda: bus_state(sandbox) == state, f"the state {state}")


@contextlib.contextmanager
def acting_as(uid, gid, groups):
    before = os.getegid(), os.getgroups()
    os.setgroups(groups)
    os.setegid(gid)
    os.seteuid(uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(before[0])
        os.setgroups(before[1])


class Refusal(Exception):
    def __init__(self, name, text):
        super().__init__(f"{name}: {text}")


def plain(value):
    """Without the variants' signatures."""
    if isinstance(value, dict):
        return {key: plain(item) for key, (_, item) in value.items()}
    return [plain(item) for item in value] if isinstance(value, (list, tuple)) else value


class Client:
    """client.StopSession("x") calls that method; options are given as last_ns=("t", 1)."""

    def __init__(self, bus):
        self.connection = open_dbus_connection(bus.address, enable_fds=True, auth_timeout=TIMEOUT)
        self._replies = {}
        self.signals = collections.deque()

    def send(self, method, signature=None, *args, interface=NAME, to=(PATH, NAME)):
        serial = next(self.connection.outgoing_serial)
        address = jeepney.DBusAddress(*to, interface)
        self.connection.send(jeepney.new_method_call(address, method, signature, args), serial)
        return serial

    def _receive(self):
        message = self.connection.receive(timeout=TIMEOUT)
        fields = message.header.fields
        if jeepney.HeaderFields.reply_serial in fields:
            self._replies[fields[jeepney.HeaderFields.reply_serial]] = message
        elif fields[jeepney.HeaderFields.sender] != "org.freedesktop.DBus":
            self.signals.append(plain(message.body))

    def reply(self, serial, convert=plain):
        while serial not in self._replies:
            self._receive()
        message = self._replies.pop(serial)
        if message.header.message_type == jeepney.MessageType.error:
            raise Refusal(message.header.fields[jeepney.HeaderFields.error_name], *message.body)
        return convert(message.body)

    def call(self, *args, **options):
        return self.reply(self.send(*args, **options))

    def __getattr__(self, method):
        return lambda name, **options: self.call(method, "sa{sv}", name, options)

    def begin_snapshot(self, file, session="", **options):
        return self.send("Snapshot", "sha{sv}", session, file, options)

    def properties(self):
        return self.call("GetAll", "s", NAME, interface="org.freedesktop.DBus.Properties")[0]

    def ask_bus(self, method, *args):
        return self.call(method, *args, interface="org.freedesktop.DBus",
                         to=("/org/freedesktop/DBus", "org.freedesktop.DBus"))

    def listen(self):
        self.ask_bus("AddMatch", "s", "type='signal'")

    def next_signal(self):
        while not self.signals:
            self._receive()
        return self.signals.popleft()

    def close(self):
        self.connection.close()
