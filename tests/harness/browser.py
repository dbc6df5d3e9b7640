"""Debian's Chromium, headless, driven through the DevTools protocol on a pair of pipes."""

import contextlib
import itertools
import json
import os
import pathlib
import select
import subprocess
import tempfile

from harness.programs import TIMEOUT

# No name resolves and no proxy is used, so the browser's own services reach no host either.
FLAGS = [
    "--headless", "--remote-debugging-pipe", "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server", "--disable-background-networking", "--disable-component-update",
    "--disable-sync", "--disable-extensions", "--disable-crash-reporter", "--no-first-run",
    "--no-default-browser-check", "--no-pings", "--disable-gpu", "--disable-dev-shm-usage",
    "--hide-scrollbars", "--renderer-process-limit=1", "--disable-site-isolation-trials",
    "--disable-features=RenderDocument,BackForwardCache,SpareRendererForSitePerProcess",
    "--disable-quic",
    # It does not start as root with its sandbox.
    *(["--no-sandbox", "--no-zygote"] if os.geteuid() == 0 else []),
]
KEY_CODES = {"Tab": 9, "Enter": 13, " ": 32,
             "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowRight": 39}

DRAWN = """new Promise(resolve => {
    const look = () => document.querySelector("main[aria-busy=false]") ?
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))) :
        setTimeout(look, 5);
    look();
})"""


class Browser:
    """One tab. `problems` has its console's messages and its exceptions, `requests` the URLs
    that it asked for, and `opened` those that it was told to."""

    def __init__(self, commands, replies, log):
        self._commands, self._replies, self._log = commands, replies, log
        self._unread, self._ids, self._session = b"", itertools.count(1), {}
        self._has_loaded = False
        self.forget()
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ["Page", "Runtime", "Log", "Network"]:
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def forget(self):
        self.problems, self.requests, self.opened = [], [], []

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._replies], [], [], TIMEOUT)[0], "Chromium does not answer"
            chunk = os.read(self._replies, 1 << 20)
            assert chunk, f"Chromium has ended: {self._log.read_text()}"
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        method = message.get("method")
        if method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.problems.append(message["params"])
        elif method == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        self._has_loaded |= method == "Page.loadEventFired"
        return message

    def call(self, method, **params):
        number = next(self._ids)
        session = {} if method.startswith("SystemInfo.") else self._session
        os.write(self._commands, json.dumps(
            {"id": number, "method": method, "params": params, **session}).encode() + b"\0")
        while (message := self._receive()).get("id") != number:
            pass
        assert "error" not in message, message
        return message["result"]

    def cpu_seconds(self):
        """Of all the browser's processes."""
        return sum(process["cpuTime"]
                   for process in self.call("SystemInfo.getProcessInfo")["processInfo"])

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                          awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def load(self, path):
        self._has_loaded = False
        self.opened.append(path.as_uri())
        self.call("Page.navigate", url=path.as_uri())
        while not self._has_loaded:
            self._receive()

    def open(self, path, width=1280, height=900, scheme="light"):
        """Returns the ms from the start of loading until the page was painted."""
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.load(path)
        return self.evaluate(DRAWN)

    def settle(self):
        """Waits for what the page put off until its next frame."""
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def each(self, selector, expression="node.innerText"):
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(node => {expression})")

    def text(self, selector):
        text, = self.each(selector)
        return text

    def rows(self, selector):
        return self.each(f"{selector} tbody tr", "[...node.cells].map(cell => cell.innerText)")

    def place(self, selector, share=0.5):
        """Scrolls to the first such element. Gives a point that far across it."""
        return self.evaluate(f"""(node => {{
            node.scrollIntoView({{ block: "nearest" }});
            const box = node.getBoundingClientRect();
            return {{ x: box.x + {share} * box.width, y: box.y + box.height / 2 }};
        }})(document.querySelector({json.dumps(selector)}))""")

    def drag(self, start, end, **details):
        for kind, point in [("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)]:
            self.call("Input.dispatchMouseEvent", type=kind, button="left",
                      **{"clickCount": 1, **point, **details})
        self.settle()

    def click(self, selector, share=0.5, **details):
        point = self.place(selector, share)
        self.drag(point, point, **details)

    def press(self, *keys):
        for key in keys:
            details = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **details)
            self.call("Input.dispatchKeyEvent", type="keyUp", **details)


@contextlib.contextmanager
def chromium():
    (their_commands, commands), (replies, their_replies) = os.pipe(), os.pipe()
    with tempfile.TemporaryDirectory(prefix="judder-", ignore_cleanup_errors=True) as home:
        log = pathlib.Path(home, "log")
        # It reads descriptor 3 and writes 4.
        process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >"$0" 2>&1', log, *FLAGS,
             f"--user-data-dir={home}"],
            stdin=their_commands, stdout=their_replies,
            env={"PATH": os.environ["PATH"], "HOME": home, "TMPDIR": home,
                 "DBUS_SYSTEM_BUS_ADDRESS": "disabled:", "DBUS_SESSION_BUS_ADDRESS": "disabled:"})
        os.close(their_commands)
        os.close(their_replies)
        try:
            yield Browser(commands, replies, log)
        finally:
            # That makes it leave.
            os.close(commands)
            try:
                process.wait(TIMEOUT)
            finally:
                process.kill()
                os.close(replies)
