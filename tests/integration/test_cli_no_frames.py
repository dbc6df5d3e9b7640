"""Why `run` and `record` got no frames, for real binaries."""

import os
import platform
import re
import shutil
import signal
import struct
import subprocess

import pytest

from harness import cli
from harness.emulation import IS_EMULATED, TARGET_ROOT, needs_subreaper
from harness.programs import BUILD, SOURCE

LAUNCHER = SOURCE / "tests/integration/programs/launcher.c"
CAPTURE_APP = BUILD / "tests/capture_app"
EXIT_32 = 'void _start(void) { __asm__("int $0x80" : : "a"(1), "b"(0)); }'
NEVER_DREW = "no frames: no GL swap or Vulkan present was seen in"
NO_NEW_PRIVS = ["setpriv", "--no-new-privs"]


def has_static_pie():
    return subprocess.check_output(["cc", "-print-file-name=rcrt1.o"]).startswith(b"/")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Without the build's flags, since a sanitized program cannot be static."""
    directory = tmp_path_factory.mktemp("launchers")
    for name, flags in {"dynamic": [], "static": ["-static"],
                        "static-pie": ["-static-pie", "-fPIE"]}.items():
        if name != "static-pie" or has_static_pie():
            subprocess.run(["cc", *flags, LAUNCHER, "-o", directory / name], check=True)
    return directory


@pytest.fixture(params=["record", "run"])
def verb(request):
    return request.param


def messages(sandbox, verb, *command, **env):
    return cli.run(sandbox, verb, "--", *command, status=None, input="", errors="replace",
                   env=cli.environment(sandbox, **env)).stderr


def script(sandbox, name, text):
    (sandbox.directory / name).write_text(text)
    (sandbox.directory / name).chmod(0o755)
    return f"./{name}"


def test_an_app_that_never_draws(sandbox, verb, built):
    assert f"{NEVER_DREW} '{built}/dynamic'" in messages(sandbox, verb, built / "dynamic")


def test_a_layer_that_the_user_has_switched_off(sandbox, verb):
    if "--disable-vulkan" in (text := messages(sandbox, verb, "true")):
        pytest.skip("built without the layer")
    hint = "JUDDER_VULKAN_DISABLE is set"
    assert hint not in text and hint in messages(sandbox, verb, "true", JUDDER_VULKAN_DISABLE="1")


@pytest.mark.parametrize("kind", ["static", "static-pie"])
def test_static(sandbox, verb, built, kind):
    if kind == "static-pie" and not has_static_pie():
        pytest.skip("the C library has no static PIE, as on armhf")
    text = messages(sandbox, verb, built / kind)
    assert f"no frames: '{built / kind}' is statically linked" in text and NEVER_DREW not in text


def test_a_static_launcher_is_named_at_once_and_its_app_still_gives_frames(sandbox, daemon, built):
    judder = cli.spawn(sandbox, "run", built / "static", CAPTURE_APP)
    assert "only to programs that it starts" in cli.read_line(judder.stderr)
    judder.stdin.write("open\ndraw 10\n")
    assert re.fullmatch(r"judder: capture_app \(pid \d+\): EGL.*\n", cli.finish(judder, 0))
    result = cli.run(sandbox, "record", "--", built / "static", CAPTURE_APP, input="open\ndraw 2\n")
    assert "static" not in result.stderr and "no frames" not in result.stderr


def test_the_loader_is_no_static_program(sandbox, built):
    loader = re.search(r"interpreter: (.*)]",
                       sandbox.run("readelf", "-l", built / "dynamic", env={"LC_ALL": "C"}).stdout)
    assert NEVER_DREW in messages(sandbox, "run", TARGET_ROOT / loader[1][1:], built / "dynamic")


@pytest.mark.skipif(platform.machine() != "x86_64" or IS_EMULATED,
                    reason="the program is for i386")
def test_another_word_size(sandbox, verb):
    sandbox.run("cc", "-m32", "-nostdlib", "-static", "-xc", "-", "-o", "small", input=EXIT_32)
    assert "no frames: './small' is a 32-bit program" in messages(sandbox, verb, "./small")


def test_another_architecture(sandbox, built):
    """Only the header: a shell is given what the kernel cannot run."""
    header = bytearray((built / "dynamic").read_bytes()[:64])
    struct.pack_into("H", header, 18, 41)  # EM_ALPHA
    script(sandbox, "foreign", "")
    (sandbox.directory / "foreign").write_bytes(header)
    assert "'./foreign' is for another architecture" in messages(sandbox, "run", "./foreign")


@pytest.mark.parametrize("size", [0, 3, 40, 70, 200])
def test_a_damaged_binary_is_not_called_static(sandbox, built, size):
    script(sandbox, "cut", "")
    (sandbox.directory / "cut").write_bytes((built / "static").read_bytes()[:size])
    text = messages(sandbox, "run", "./cut")
    assert "statically" not in text and (NEVER_DREW in text or "cannot run" in text)


def test_path_is_searched_as_the_shell_does(sandbox, built):
    for directory, mode in ("first", 0o644), ("third", 0o755):
        (sandbox.directory / directory).mkdir()
        shutil.copy(built / "dynamic", sandbox.directory / directory / "app")
        (sandbox.directory / directory / "app").chmod(mode)
    shutil.copy(built / "static", sandbox.directory / "app")
    assert "'app' (./app) is statically" in messages(sandbox, "run", "app", PATH="first::third")
    assert NEVER_DREW in messages(sandbox, "run", "app", PATH="first:third:")


@pytest.mark.parametrize("line", ["#!./static", "#! ./static -x", "#!./inner",
                                  "#!/usr/bin/env static", "#!/usr/bin/env -S static -x"])
def test_a_scripts_interpreter(sandbox, built, line):
    shutil.copy(built / "static", sandbox.directory)
    script(sandbox, "inner", "#!./static\n")
    text = messages(sandbox, "run", script(sandbox, "outer", f"{line}\n"), PATH=".")
    assert "'./outer' is a script for ./static, which is statically linked" in text


def test_a_script_that_is_its_own_interpreter(sandbox):
    assert "cannot run" in messages(sandbox, "run", script(sandbox, "loop", "#!./loop\n"))


def test_a_command_that_leaves_its_app_behind(sandbox):
    needs_subreaper()
    result = cli.run(sandbox, "run", "sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!")
    os.kill(int(result.stdout), signal.SIGKILL)
    assert "no frames yet: 'sh' has ended before what it left running" in result.stderr


def test_record_does_not_blame_an_app_that_drew(sandbox):
    def record(*args):
        return cli.run(sandbox, "record", *args, CAPTURE_APP, input="open\ndraw 3\n").stderr
    assert "no frames" not in record("--categories=-frame", "--")
    assert "drew some, but could not reach" in record("--", "env", "JUDDER_RUNTIME_DIR=absent")


def on_nosuid_mount(*wrapper):
    return ["unshare", "--mount", "sh", "-c",
            'mount --bind app app && mount -o remount,bind,nosuid app && exec "$@"', "sh", *wrapper]


AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
PRIVILEGED = {
    "setuid": (AS_NOBODY, 0, 0o4755, None, "is setuid"),
    "setuid, unreadable": (AS_NOBODY, 0, 0o4711, None, "is setuid"),
    "setuid root, for root": ([], 0, 0o4755, None, None),
    "setuid nobody, for root": ([], 65534, 0o4755, None, "is setuid"),
    "setuid, no_new_privs": (AS_NOBODY + NO_NEW_PRIVS, 0, 0o4755, None, None),
    "setuid, nosuid": (on_nosuid_mount(*AS_NOBODY), 0, 0o4755, None, None),
    "setuid, unmapped owner": (["unshare", "--map-root-user"], 65534, 0o4755, None, None),
    "setgid": (AS_NOBODY, 0, 0o2755, None, "is setgid"),
    "setgid, own group": (AS_NOBODY, 65534, 0o2755, None, None),
    "setgid, group cannot run it": (AS_NOBODY, 0, 0o2745, None, None),
    "capability": (AS_NOBODY, 0, 0o755, "p", "has file capabilities"),
    "capability, for root": ([], 0, 0o755, "ep", None),
    "capability, only inheritable": (AS_NOBODY, 0, 0o755, "i", None),
    "capability, inherited": (AS_NOBODY + ["--inh-caps=+sys_nice"], 0, 0o755, "i",
                              "has file capabilities"),
    "capability, out of bounds": (AS_NOBODY + ["--bounding-set=-sys_nice"], 0, 0o755, "p", None),
    "capability, no_new_privs": (AS_NOBODY + NO_NEW_PRIVS, 0, 0o755, "p", None),
    "effective capability, no_new_privs": (AS_NOBODY + NO_NEW_PRIVS, 0, 0o755, "ep",
                                           "has file capabilities"),
    "capability, nosuid": (on_nosuid_mount(*AS_NOBODY), 0, 0o755, "ep", None),
}


def give_sys_nice(path, sets):
    bit = 1 << 23
    try:
        os.setxattr(path, "security.capability", struct.pack(
            "<5I", 0x02000000 | ("e" in sets), bit * ("p" in sets), bit * ("i" in sets), 0, 0))
    except OSError as error:
        pytest.skip(f"cannot set a file capability: {error}")


@cli.needs_root
@pytest.mark.parametrize("case", PRIVILEGED)
def test_privileges_are_blamed_exactly_when_the_kernel_says_so(sandbox, built, case):
    wrapper, owner, mode, capability_sets, reason = PRIVILEGED[case]
    app = sandbox.directory / "app"
    shutil.copy(built / "dynamic", app)
    os.chown(app, owner, owner)
    app.chmod(mode)
    if capability_sets:
        give_sys_nice(app, capability_sets)
    alone = sandbox.run(*wrapper, "env", "./app", status=None)
    if alone.returncode != 0 or (reason and alone.stdout != "secure\n"):
        pytest.skip(f"this machine does not allow it: {alone.stdout}{alone.stderr}")

    judder = cli.copy_programs(sandbox.directory / "judder")
    result = sandbox.run(*wrapper, judder, "run", "./app", env=cli.environment(sandbox))
    assert result.stdout == ("secure\n" if reason else "ordinary\n")
    assert (f"no frames: './app' {reason}" if reason else NEVER_DREW) in result.stderr
