"""How `record` and `run` treat their COMMAND."""

import os
import signal
import sys

import pytest

from harness import cli
from harness.display import preload
from harness.emulation import needs_subreaper, skip_if_emulated
from harness.programs import JUDDER, wait_until

# Signals come in order of number, so SIGUSR1 shows that no SIGINT is still on its way.
PRINT_SIGNALS = """
import signal
wanted = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1,
          signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while (number := signal.sigwait(wanted)) != signal.SIGUSR2:
    print("got", number.name, flush=True)
"""


@pytest.fixture(params=["record", "run"])
def verb(request):
    return request.param


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -9 $$", 137)])
def test_exit_status(sandbox, verb, script, status):
    cli.run(sandbox, verb, "--", "sh", "-c", script, status=status)
    assert len(cli.traces(sandbox)) == (verb == "record")


def test_options_after_the_command_are_its_own(sandbox, verb):
    assert cli.run(sandbox, verb, "echo", "-o", "--help", "--").stdout == "-o --help --\n"


@pytest.mark.parametrize("command, status", [("no-such-program", 127), ("./plain", 126),
                                             ("./plain/x", 127), ("/", 126)])
def test_a_command_that_cannot_run(sandbox, verb, command, status):
    (sandbox.directory / "plain").touch()
    result = cli.run(sandbox, verb, "--", command, status=status,
                     env=cli.environment(sandbox, PATH="/usr/bin:/bin"))
    assert f"cannot run '{command}'" in result.stderr
    assert cli.traces(sandbox) == [] and os.listdir(sandbox.directory / "tmp") == []


def unusual_signals():
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1, signal.SIGWINCH})
    for number in signal.SIGCHLD, signal.SIGHUP, signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_IGN)


@pytest.mark.parametrize("prepare", [None, unusual_signals, lambda: os.close(0)])
@pytest.mark.parametrize("command", [["grep", "^Sig[BI]", "/proc/self/status"],
                                     ["ls", "/proc/self/fd"]])
def test_it_inherits_what_judder_did_and_no_more(sandbox, verb, command, prepare):
    if prepare:
        skip_if_emulated("it catches the signals that were ignored, and takes a free descriptor")
    alone = sandbox.run(*command, env=cli.environment(sandbox), preexec_fn=prepare)
    assert cli.run(sandbox, verb, "--", *command, preexec_fn=prepare).stdout == alone.stdout


@cli.needs_shim
def test_the_shim_is_added_to_what_is_preloaded(sandbox, verb):
    env = cli.environment(sandbox, **preload("libm.so.6"))
    result = cli.run(sandbox, verb, "--", "printenv", "LD_PRELOAD", env=env)
    sanitizer = preload()["LD_PRELOAD"].split()
    assert result.stdout.strip().split(":") == [*sanitizer, str(cli.GL_SHIM.resolve()), "libm.so.6"]


@cli.needs_shim
@pytest.mark.parametrize("name", ["moved", "a b", "a:b", "$LIB"])
def test_the_shim_is_found_beside_judder(sandbox, verb, name):
    judder = cli.copy_programs(sandbox.directory / name)
    result = sandbox.run(judder, verb, "--", "sh", "-c", "cat /proc/self/maps; true",
                         env=cli.environment(sandbox))
    assert f"{sandbox.directory / name}/.libs/libjudder-gl.so\n" in result.stdout
    assert "ld.so" not in result.stderr


def test_a_relative_runtime_directory_survives_a_chdir(sandbox, daemon, verb):
    cli.run(sandbox, verb, "--", "env", "--chdir=/", cli.DRAW_FRAMES, input="3\n",
            env=cli.environment(sandbox, JUDDER_RUNTIME_DIR=sandbox.runtime.name))
    assert sum(p["frames"] for p in sandbox.session()["producers"]) == 3


def test_signals_are_forwarded(sandbox, verb):
    judder = cli.spawn(sandbox, verb, "--", sys.executable, "-c", PRINT_SIGNALS)
    assert cli.read_line(judder.stdout) == "ready"
    for name in "SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1":
        judder.send_signal(signal.Signals[name])
        assert cli.read_line(judder.stdout) == f"got {name}"
    judder.send_signal(signal.SIGUSR2)
    cli.finish(judder, 0)


@pytest.mark.parametrize("wrapper", [[], ["setsid"]])
def test_ctrl_c_arrives_once(sandbox, verb, wrapper):
    terminal = cli.Terminal(sandbox, verb, "--", *wrapper, sys.executable, "-c", PRINT_SIGNALS)
    terminal.expect("ready")
    # Two that are pending at once would merge, so judder sees its own only afterwards.
    if not wrapper:
        terminal.process.send_signal(signal.SIGSTOP)
        os.waitpid(terminal.process.pid, os.WUNTRACED)
    terminal.type("\x03")
    terminal.expect("got SIGINT")
    terminal.process.send_signal(signal.SIGCONT)
    terminal.process.send_signal(signal.SIGUSR1)
    assert terminal.expect("got") == "got SIGUSR1"
    terminal.process.send_signal(signal.SIGUSR2)
    cli.finish(terminal.process, 0)


def test_a_hangup_reaches_it(sandbox, verb):
    terminal = cli.Terminal(sandbox, verb, "--", "sh", "-c", "echo ready; exec sleep 600")
    terminal.expect("ready")
    terminal.screen.close()
    cli.finish(terminal.process, 128 + signal.SIGHUP)
    assert len(cli.traces(sandbox)) == (verb == "record")


def test_ending_a_wrapper_ends_its_children_but_not_judders_others(sandbox, verb):
    needs_subreaper()
    script = 'sleep 600 & echo $!; exec "$@" sh -c \'sleep 600 & echo $!; wait\''
    judder = sandbox.spawn("sh", "-c", script, "sh", JUDDER, verb, "--", stdout=cli.PIPE,
                           env=cli.environment(sandbox))
    stranger, child = (int(cli.read_line(judder.stdout)) for _ in range(2))
    judder.terminate()
    assert judder.wait(cli.TIMEOUT) == 128 + signal.SIGTERM
    assert cli.is_alive(stranger)
    os.kill(stranger, signal.SIGKILL)
    assert not cli.is_alive(child)


def test_what_it_leaves_running_on_purpose_is_left_alone(sandbox, verb):
    needs_subreaper()
    result = cli.run(sandbox, verb, "--", "sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!")
    assert cli.is_alive(int(result.stdout))
    os.kill(int(result.stdout), signal.SIGKILL)
    assert ("has left 1 process running" in result.stderr) == (verb == "record")


def test_it_does_not_outlive_a_killed_judder(sandbox, verb):
    judder = cli.spawn(sandbox, verb, "--", "sh", "-c", "echo $$; exec sleep 600")
    pid = int(cli.read_line(judder.stdout))
    judder.kill()
    wait_until(lambda: not cli.is_alive(pid), "the command to end")
    wait_until(lambda: not os.listdir(sandbox.directory / "tmp"), "the private daemon to clean up")
    assert cli.traces(sandbox) == []


def test_run_warns_only_without_a_daemon(sandbox):
    assert "nothing is recorded" in cli.run(sandbox, "run", "true").stderr
    daemon = sandbox.start_daemon()
    assert "warning" not in cli.run(sandbox, "run", "true").stderr
    assert "warning" not in daemon.log()
