"""A shell in tmux, on a socket of the sandbox's own."""

import re
import shlex
import subprocess
import time

from harness.programs import JUDDER, TIMEOUT, is_listening, wait_until


class Tmux:
    def __init__(self, sandbox, columns=80, rows=24):
        self._sandbox = sandbox
        socket = sandbox.directory / "tmux.sock"
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", socket]
        self._env = {"LC_ALL": "C.UTF-8", "PS1": "$ ", "HISTFILE": "", "NO_COLOR": "", "TMUX": ""}
        # In the foreground, so that it ends with the sandbox and hangs up on the shell.
        sandbox.spawn(*self._tmux, "-D", env=self._env, stdin=subprocess.DEVNULL)
        wait_until(lambda: is_listening(socket), "tmux to start")
        self.command("new-session", "-d", "-x", columns, "-y", rows,
                     "bash", "--norc", "--noprofile", "--noediting")
        self.expect(r"\A(\$|bash)")

    def command(self, *words):
        return self._sandbox.run(*self._tmux, "-N", *words, env=self._env, encoding="utf-8").stdout

    def keys(self, *keys):
        self.command("send-keys", *keys)

    def enter(self, line):
        self.keys("-l", line + "\n")

    def judder(self, arguments, before=""):
        self.enter(f"{before} {shlex.quote(str(JUDDER))} {arguments}")

    def resize(self, columns, rows):
        self.command("resize-window", "-x", columns, "-y", rows)

    def ask(self, variable):
        return self.command("display-message", "-p", f"#{{{variable}}}").strip()

    def screen(self, *options):
        """-e adds the escapes for colours, and -J joins lines that the terminal wrapped."""
        return self.command("capture-pane", "-p", *options)

    def expect(self, *patterns, options=()):
        """Returns the first screen that matches them all."""
        deadline = time.monotonic() + TIMEOUT
        while True:
            screen = self.screen(*options)
            if all(re.search(pattern, screen, re.MULTILINE) for pattern in patterns):
                return screen
            assert time.monotonic() < deadline, f"{patterns} are not all in:\n{screen}"
            time.sleep(0.05)
