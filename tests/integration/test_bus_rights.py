"""The bus gives the same rights as the control socket, to real users."""

import os

import pytest

from harness import cli
from harness.bus import (JUDDER_ID, MEMBER_ID, NAME, OUTSIDER_ID, Bus, Client, Refusal, acting_as,
                         needs_bus, wait_for_state, with_accounts)

pytestmark = needs_bus

INSIDERS = {
    "root": (0, 0, []),
    "the daemon's user": (JUDDER_ID, OUTSIDER_ID, []),
    "a primary group": (MEMBER_ID, JUDDER_ID, []),
    "a supplementary group": (MEMBER_ID, MEMBER_ID, [*range(1, 100), JUDDER_ID]),
}
OUTSIDERS = {
    "no group": (OUTSIDER_ID, OUTSIDER_ID, []),
    "root's group": (OUTSIDER_ID, 0, [0]),
    "a member's process without the group": (MEMBER_ID, MEMBER_ID, []),
}


@pytest.fixture
def bus(sandbox):
    """With judderd on it, as the user judder."""
    wrapper = with_accounts(sandbox)
    started = Bus(sandbox, wrapper=wrapper)
    judderd = cli.copy_programs(sandbox.directory / "programs").with_name("judderd")
    os.chown(sandbox.directory, JUDDER_ID, JUDDER_ID)
    # The last word swallows the build tree's judderd, which that user may be unable to reach.
    sandbox.start_daemon(wrapper=[*wrapper, "setpriv", f"--reuid={JUDDER_ID}",
                                  f"--regid={JUDDER_ID}", "--clear-groups",
                                  "sh", "-c", f'exec {judderd} "$@"'])
    wait_for_state(sandbox, "serving")
    return started


def connect(bus, identities):
    clients = []
    for identity in identities.values():
        with acting_as(*identity):
            clients.append(Client(bus))
    return clients


def test_only_insiders_may_call_or_read(sandbox, bus):
    for client in connect(bus, INSIDERS):
        client.StartSession("mine")
        assert client.properties()["Sessions"] == ["default", "mine"]
        client.StopSession("mine")

    properties = "org.freedesktop.DBus.Properties"
    with (sandbox.directory / "out").open("wb") as file:
        for client in connect(bus, OUTSIDERS):
            for serial in [
                client.send("ListSessions"),
                client.send("StartSession", "sa{sv}", "x", {}),
                client.send("StopSession", "sa{sv}", "default", {}),
                client.send("StopSession", "sa{sv}", "default", {}, interface=None),
                client.send("SaveSnapshot", "sa{sv}", "", {}),
                client.send("Trigger", "sa{sv}", "x", {}),
                client.begin_snapshot(file),
                client.send("Get", "ss", NAME, "Sessions", interface=properties),
                client.send("GetAll", "s", "", interface=properties),
            ]:
                with pytest.raises(Refusal, match="AccessDenied: only root, .* the group judder"):
                    client.reply(serial)
            [text] = client.call("Introspect", interface="org.freedesktop.DBus.Introspectable")
            assert "StartSession" in text
            with pytest.raises(Refusal, match="AccessDenied"):
                client.ask_bus("RequestName", "su", NAME, 0)
    assert (sandbox.directory / "out").stat().st_size == 0
    assert [session["name"] for session in sandbox.status()["sessions"]] == ["default"]


def test_only_insiders_hear_the_signal(sandbox, bus):
    insiders, outsiders = connect(bus, INSIDERS), connect(bus, OUTSIDERS)
    for client in insiders + outsiders:
        client.listen()
    path = sandbox.judder("snapshot").stdout.strip()
    for client in insiders:
        assert client.next_signal()[1] == path
    for client in outsiders:
        # The answer follows whatever judderd sent before.
        client.call("Ping", interface="org.freedesktop.DBus.Peer")
        assert not client.signals
