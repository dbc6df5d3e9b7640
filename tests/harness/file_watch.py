"""Files that tell when they are opened, and files that are slow to read."""

import ctypes
import os
import select
import struct
import threading
import time

_IN_OPEN, _IN_ISDIR = 0x20, 0x40000000
_EVENT = struct.Struct("iIII")


class _Background:
    """Calls step() on a thread, for the length of a `with` block."""

    def __enter__(self):
        self._is_done = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        return self

    def _run(self):
        while not self._is_done.is_set():
            self.step()

    def __exit__(self, *error):
        self._is_done.set()
        self._thread.join()
        self.close()


class OpenWatch(_Background):
    """`opens` has the monotonic time and the name of each open of a file under a directory."""

    def __init__(self, directory):
        libc = ctypes.CDLL(None)
        self.opens = []
        self._fd = libc.inotify_init1(os.O_CLOEXEC)
        for path, _, _ in os.walk(directory):
            assert libc.inotify_add_watch(self._fd, os.fsencode(path), _IN_OPEN) >= 0

    def step(self, timeout=0.01):
        is_ready = select.select([self._fd], [], [], timeout)[0]
        events = os.read(self._fd, 1 << 20) if is_ready else b""
        while events:
            _, mask, _, length = _EVENT.unpack_from(events)
            name, events = events[_EVENT.size:][:length], events[_EVENT.size + length:]
            if not mask & _IN_ISDIR:
                self.opens.append((time.monotonic(), name.rstrip(b"\0").decode()))

    def close(self):
        self.step(0)
        os.close(self._fd)

    def names(self):
        return {name for _, name in self.opens}

    def times(self, *names):
        return [at for at, name in self.opens if name in names]


def make_hang(path):
    """Whoever opens it from now on waits for a writer."""
    draft = path.with_name(f"fifo-for-{path.name}")
    os.mkfifo(draft)
    draft.replace(path)


def take_reader(path):
    """A descriptor whose close ends a waiting read of a file that hangs, or None."""
    try:
        return os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        return None


class SlowFile(_Background):
    """Each read of it takes at least `seconds`."""

    def __init__(self, path, content, seconds):
        self._path, self._content, self._seconds = path, f"{content}\n".encode(), seconds
        make_hang(path)

    def step(self):
        fd = take_reader(self._path)
        if fd is None:
            time.sleep(0.002)
            return
        make_hang(self._path)
        time.sleep(self._seconds)
        os.write(fd, self._content)
        os.close(fd)

    def close(self):
        pass
