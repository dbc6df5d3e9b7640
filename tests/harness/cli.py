"""What the tests of judder's commands share."""

import fcntl
import os
import pathlib
import resource
import select
import shutil
import struct
import termios
from subprocess import PIPE

import pytest

from harness.display import preload
from harness.programs import BUILD, JUDDER, JUDDERD, TIMEOUT, wait_until
from harness.traces import Trace

DRAW_FRAMES = BUILD / "tests/draw_frames"
GL_SHIM = BUILD / ".libs/libjudder-gl.so"
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}

needs_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can act as another user")
needs_shim = pytest.mark.skipif(not GL_SHIM.exists(), reason="built with --disable-gl")


def environment(sandbox, **more):
    """For `record` and `run`. A private daemon's directory appears in the sandbox's tmp/."""
    (sandbox.directory / "tmp").mkdir(exist_ok=True)
    (sandbox.directory / "tmp").chmod(0o1777)
    return {**preload(), "TMPDIR": str(sandbox.directory / "tmp"), **more}


def run(sandbox, *args, **options):
    return sandbox.judder(*args, **{"env": environment(sandbox), **options})


def spawn(sandbox, *args, **options):
    defaults = {"env": environment(sandbox), "stdin": PIPE, "stdout": PIPE, "stderr": PIPE}
    return sandbox.spawn(JUDDER, *args, **{**defaults, **options})


def finish(process, status):
    """Returns the rest of its stderr."""
    _, errors = process.communicate(timeout=TIMEOUT)
    assert process.returncode == status, errors
    return errors


def read_line(stream):
    """Unbuffered, so that communicate() may follow."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([stream], [], [], TIMEOUT)[0], f"no whole line came: {line}"
        byte = os.read(stream.fileno(), 1)
        assert byte, f"the output ended: {line}"
        line += byte
    return line.decode().strip()


def has_output(stream):
    return bool(select.select([stream], [], [], 0)[0])


def read_until(stream, text):
    while text not in (line := read_line(stream)):
        pass
    return line


def draw(process, frames, answers=None):
    """Has draw_frames, which is or runs under `process`, draw. Returns its pid."""
    os.write(process.stdin.fileno(), b"%d\n" % frames)
    return int(read_line(answers or process.stdout))


def draw_alone(sandbox, frames, program=DRAW_FRAMES):
    return int(sandbox.run(program, input=f"{frames}\n").stdout)


def frames_in(path):
    return len(Trace(path).slices.where(category="frame", name="frame"))


def traces(sandbox):
    """Finished or not."""
    return sorted(p.name for p in sandbox.directory.iterdir() if p.suffix in (".pftrace", ".tmp"))


def is_alive(pid):
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def small_pipe():
    """Two files, to read and to write, with room for one page between them."""
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 1)
    return open(reader, "rb", buffering=0), open(writer, "wb", buffering=0)


def wait_for_bytes(pipe):
    wait_until(lambda: struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))[0],
               "the trace to begin")


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


def copy_programs(directory):
    """As they lie in the build tree, which another user may be unable to enter."""
    (directory / ".libs").mkdir(parents=True)
    for path in [JUDDERD, JUDDER, *BUILD.glob(".libs/libjudder*.so*")]:
        shutil.copy(path, directory / path.relative_to(BUILD))
    if (BUILD / "share").exists():
        shutil.copytree(BUILD / "share", directory / "share")
    return directory / "judder"


class Terminal:
    """A pseudo-terminal that controls judder, as a shell's controls its foreground job."""

    def __init__(self, sandbox, *args):
        master, slave = os.openpty()
        self.screen = open(master, "r+b", buffering=0)
        self.process = spawn(sandbox, *args, stdin=slave, stdout=slave, stderr=slave,
                             start_new_session=True,
                             preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.close(slave)

    def type(self, keys):
        self.screen.write(keys.encode())

    def expect(self, text):
        return read_until(self.screen, text)
