"""
What `make install` leaves, used by someone who has no checkout.

`make check` installs under DESTDIR and then moves the result. `make installcheck`, which distcheck
runs, tests the real prefix instead.
"""

import os
import pathlib
import pwd
import re
import shutil
import subprocess
import tempfile
import textwrap
import types

import pytest

from harness.bench import ENV, QUICK, needs_runner
from harness.display import preload
from harness.emulation import BARE_PATH, EMULATOR_ENV, IS_EMULATED
from harness.gpu_tree import built_with
from harness.programs import BUILD, SANITIZER_FLAGS, SOURCE
from harness.traces import Trace
from harness.vulkan import lavapipe, needs_layer

DIRECTORIES = ["bindir", "includedir", "libdir", "pkglibdir", "pkgconfigdir", "sysconfdir",
               "systemdsystemunitdir"]


def make(*args):
    # Not as a part of the make that runs the tests.
    env = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    return subprocess.check_output(["make", "--silent", "-C", BUILD, *args], env=env, text=True)


def layout_under(root):
    words = " ".join(f"'$({name})'" for name in DIRECTORIES)
    paths = make("--eval", f"layout: ; @printf '%s\\n' {words}", "layout").splitlines()
    return types.SimpleNamespace(
        root=root, **{name: root / path.lstrip("/") for name, path in zip(DIRECTORIES, paths)})


@pytest.fixture(scope="module")
def installed():
    if os.environ.get("JUDDER_INSTALLCHECK"):
        yield layout_under(pathlib.Path("/"))
        return
    with tempfile.TemporaryDirectory(prefix="judder-install-") as name:
        directory = pathlib.Path(name)
        directory.chmod(0o755)
        make("install", f"DESTDIR={directory}/staged")
        yield layout_under((directory / "staged").rename(directory / "moved"))


@pytest.fixture
def as_user(sandbox):
    """Runs a command with a bare environment, and as nobody if we are root."""
    identity = {}
    if os.getuid() == 0:
        nobody = pwd.getpwnam("nobody")
        identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        os.chown(sandbox.directory, nobody.pw_uid, nobody.pw_gid)
    sandbox.env = {"PATH": BARE_PATH, "JUDDER_RUNTIME_DIR": str(sandbox.runtime),
                   "DBUS_SYSTEM_BUS_ADDRESS": sandbox.env["DBUS_SYSTEM_BUS_ADDRESS"],
                   **EMULATOR_ENV}
    return lambda *command, **options: sandbox.run(*command, **identity, **options)


@pytest.fixture
def shim(installed):
    if not (BUILD / "libjudder-gl.la").exists():
        pytest.skip("configured with --disable-gl")
    return installed.pkglibdir / "libjudder-gl.so"


def test_records_glxgears(sandbox, installed, shim, as_user, display):
    as_user(installed.bindir / "judder", "record", "-o", "gears.pftrace", "--duration",
            "30s" if IS_EMULATED else "2s", "--", "glxgears", env={**display, **preload()})
    trace = Trace(sandbox.directory / "gears.pftrace")
    assert len(trace.slices.where(category="frame", track="glxgears")) > 1


@needs_layer
def test_records_vkcube(sandbox, installed, as_user, display):
    result = as_user(installed.bindir / "judder", "record", "-o", "cube.pftrace", "--", "vkcube",
                     "--c", "3", env={**display, **lavapipe(), "VK_LOADER_DEBUG": "layer"})
    assert len(Trace(sandbox.directory / "cube.pftrace").slices.where(category="frame")) == 3
    loaded = re.findall(r"Library: +(.*libjudder-vulkan.so)", result.stderr)
    assert {pathlib.Path(path).resolve().parent for path in loaded} == {
        installed.pkglibdir.resolve()}


def test_loads_the_installed_libraries(installed, shim, as_user):
    maps = as_user(installed.bindir / "judder", "record", "-o", "cat.pftrace", "--", "cat",
                   "/proc/self/maps", env=preload()).stdout
    assert {pathlib.Path(word) for word in maps.split() if "/libjudder" in word} == {
        shim.resolve(), (installed.libdir / "libjudder.so").resolve()}


def test_a_program_builds_with_pkg_config(sandbox, installed, as_user):
    shutil.copy(SOURCE / "producers/examples/tiles.c", sandbox.directory)
    flags = as_user("pkg-config", "--cflags", "--libs", "judder", env={
        "PKG_CONFIG_LIBDIR": str(installed.pkgconfigdir),
        "PKG_CONFIG_SYSROOT_DIR": str(installed.root)}).stdout.split()
    as_user("cc", "-Wall", "-Werror", "tiles.c", "-o", "tiles", "-pthread", *SANITIZER_FLAGS,
            *flags, f"-Wl,-rpath,{installed.libdir}")
    as_user(installed.bindir / "judder", "record", "-o", "tiles.pftrace", "--", "./tiles",
            env=preload())
    assert len(Trace(sandbox.directory / "tiles.pftrace").slices.where(category="frame")) == 60


@needs_runner
def test_a_workload_builds_with_the_installed_header(sandbox, installed, as_user):
    (sandbox.directory / "mine.c").write_text(textwrap.dedent(re.search(
        r"    #include <GLES2.*?teardown.*?\n",
        (SOURCE / "docs/reference/bench.md").read_text(), re.S)[0]))
    as_user("cc", "-Wall", "-Werror", "-shared", "-fPIC", "-o", "mine.so", "mine.c", "-lGLESv2",
            f"-I{installed.includedir}")
    result = as_user(installed.bindir / "judder", "bench", *QUICK, "mine.so", env=ENV)
    assert re.search(r" GPU .* mine$", result.stdout, re.M)


def test_a_users_config_outlives_install_and_uninstall(tmp_path):
    config = layout_under(tmp_path).sysconfdir / "judder/judder.conf"
    make("install", f"DESTDIR={tmp_path}")
    assert config.read_text() == (SOURCE / "conf/judder.conf").read_text()

    config.write_text("[session mine]\n")
    make("install", f"DESTDIR={tmp_path}")
    make("uninstall", f"DESTDIR={tmp_path}")
    assert config.read_text() == "[session mine]\n"
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == [config]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("program, option", [("judderd", "SYSTEMD"), ("judder-helper", "HELPER"),
                                             ("judder-uplink", "UPLINK")])
def test_a_unit_starts_its_program_and_is_hardened(sandbox, installed, program, option):
    if not built_with("WITH_SYSTEMD") or not built_with(f"WITH_{option}"):
        pytest.skip("configured without it")
    unit = installed.systemdsystemunitdir / f"{program}.service"
    path = re.search(r"^ExecStart=/(.*)", unit.read_text(), re.MULTILINE)[1]
    assert sandbox.run(installed.root / path, "--version").stdout.startswith(f"{program} ")
    result = sandbox.run("systemd-analyze", "security", "--offline=true", unit)
    assert float(re.search(r"Overall exposure level .*: (\S+)", result.stdout)[1]) <= 3.0
    assert f"{unit}:" not in result.stderr, "systemd ignores a line"
