"""Recording goes on whatever the bus does, and judderd joins it when it can."""

import shutil
import socket

import pytest

from harness import cli
from harness.bus import NAME, Bus, Client, bus_state, expect_bus, needs_bus, wait_for_state
from harness.programs import TIMEOUT
from harness.tracer import Tracer, freeze, snapshot, thaw

pytestmark = needs_bus


def complaints(daemon):
    return [line for line in daemon.log().splitlines() if "D-Bus" in line]


def check_recording(sandbox):
    app = Tracer(sandbox)
    app.spans(1)
    assert len(snapshot(sandbox).slices.where(pid=app.pid)) == 2


def check_serving(sandbox, bus):
    wait_for_state(sandbox, "serving")
    assert Client(bus).properties()["Sessions"] == ["default"]


def test_a_bus_may_come_late_and_restart(sandbox):
    path = expect_bus(sandbox)
    daemon = sandbox.start_daemon()
    assert "bus         absent: no bus listens at unix:path=" in sandbox.judder("status").stdout
    check_recording(sandbox)
    bus = Bus(sandbox)
    check_serving(sandbox, bus)
    assert complaints(daemon) == []

    for outage, leaves_its_socket in enumerate([True, False], 1):
        bus.process.kill()
        bus.process.wait(TIMEOUT)
        if not leaves_its_socket:
            shutil.rmtree(path.parent)
        check_recording(sandbox)
        assert bus_state(sandbox) in ["absent", "failed"]
        sandbox.judder("snapshot")
        bus = Bus(sandbox)
        check_serving(sandbox, bus)
        assert len(complaints(daemon)) == outage


def test_a_lost_bus_takes_its_snapshots_along(sandbox):
    bus = Bus(sandbox)
    sandbox.start_daemon()
    wait_for_state(sandbox, "serving")
    Tracer(sandbox).spans(2000)
    client, (reader, writer) = Client(bus), cli.small_pipe()
    client.begin_snapshot(writer)
    writer.close()
    cli.wait_for_bytes(reader)
    bus.process.kill()
    wait_for_state(sandbox, "absent")
    assert len(reader.readall()) <= 4096


def test_a_frozen_bus_holds_up_nothing(sandbox):
    bus = Bus(sandbox)
    client = Client(bus)
    client.listen()
    freeze(bus.process)
    daemon = sandbox.start_daemon()
    check_recording(sandbox)
    path = sandbox.judder("snapshot").stdout.strip()
    assert bus_state(sandbox) == "connecting"
    thaw(bus.process)
    assert client.next_signal()[1] == path

    # Now with a call that judderd has, and whose sender it cannot ask about.
    freeze(daemon.process)
    serial = client.send("ListSessions")
    client.ask_bus("GetId")
    freeze(bus.process)
    thaw(daemon.process)
    check_recording(sandbox)
    path = sandbox.judder("snapshot").stdout.strip()
    thaw(bus.process)
    assert client.reply(serial)[0][0]["name"] == "default"
    assert client.next_signal()[1] == path

    freeze(bus.process)
    daemon.stop()
    assert complaints(daemon) == []


def test_a_name_that_is_taken_is_waited_for(sandbox):
    bus = Bus(sandbox)
    owner, listener = Client(bus), Client(bus)
    owner.ask_bus("RequestName", "su", NAME, 0)
    listener.listen()
    daemon = sandbox.start_daemon()
    wait_for_state(sandbox, "name_taken")
    check_recording(sandbox)
    sandbox.judder("snapshot")
    owner.close()
    check_serving(sandbox, bus)
    [line] = complaints(daemon)
    assert f"another process has the name {NAME}" in line
    # Without the name, the policy would have let anyone hear of that snapshot.
    listener.properties()
    assert not listener.signals


def test_a_policy_may_come_late(sandbox):
    bus = Bus(sandbox, has_policy=False)
    daemon = sandbox.start_daemon()
    wait_for_state(sandbox, "denied")
    Client(bus).ask_bus("ReloadConfig")
    check_recording(sandbox)
    assert f"{NAME}.conf" in sandbox.judder("doctor", status=None).stdout.split()
    bus.install_policy()
    Client(bus).ask_bus("ReloadConfig")
    check_serving(sandbox, bus)
    [line] = complaints(daemon)
    assert f"install {NAME}.conf" in line


@pytest.fixture
def impostor(sandbox):
    """A socket at the bus's address that is no bus."""
    path = expect_bus(sandbox)
    path.parent.mkdir()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        listener.settimeout(TIMEOUT)
        yield listener


def test_a_bus_that_hangs_up_is_tried_again(sandbox, impostor):
    daemon = sandbox.start_daemon()
    for _ in range(2):
        impostor.accept()[0].close()
    impostor.close()
    check_recording(sandbox)
    check_serving(sandbox, Bus(sandbox))
    [line] = complaints(daemon)
    assert "did not accept judderd" in line


def test_a_private_daemon_leaves_the_bus_alone(sandbox, impostor):
    cli.run(sandbox, "record", "-o", "out.pftrace", "--", "true")
    assert not cli.has_output(impostor)


def test_an_empty_address_switches_the_bus_off(sandbox):
    daemon = sandbox.start_daemon(env={"DBUS_SYSTEM_BUS_ADDRESS": ""})
    sandbox.judder("snapshot")
    assert sandbox.status()["bus"] == {"state": "off", "detail": "DBUS_SYSTEM_BUS_ADDRESS is empty"}
    assert complaints(daemon) == []


def test_an_address_that_is_no_socket_is_refused(sandbox):
    daemon = sandbox.start_daemon(env={"DBUS_SYSTEM_BUS_ADDRESS": "nonsense"})
    assert bus_state(sandbox) == "failed"
    [line] = complaints(daemon)
    assert "'nonsense'; make it unix:path=FILE" in line
