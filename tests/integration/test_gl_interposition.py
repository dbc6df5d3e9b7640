"""How the GL shim gets in front of an app's calls, and stays out of the way of all else."""

import os
import re
import shutil
import subprocess

import pytest

from harness import gl
from harness.display import preload
from harness.gl import GL_APP, LAYER, SHIM, SWAPS, snapshot, surfaces_of
from harness.gpu_tree import built_with
from harness.programs import BUILD, SANITIZER_FLAGS, SANITIZER_LIBRARIES, SOURCE

pytestmark = gl.needs_shim

PROGRAMS = SOURCE / "tests/integration/programs"
N_SLOTS = 4


def compile_c(sandbox, output, *args):
    sandbox.run(os.environ.get("CC", "cc"), "-fPIC", "-include", BUILD / "config.h", f"-I{SOURCE}",
                "-o", output, *args, "-ldl")
    return sandbox.directory / output


def copies(library, *names):
    return [shutil.copy(library, library.with_name(name)) for name in names]


def exports():
    table = subprocess.check_output(["readelf", "--wide", "--dyn-syms", SHIM], text=True)
    return set(re.findall(r"(?:GLOBAL|WEAK) +DEFAULT +\d+ (\S+)", table))


@pytest.mark.parametrize("libraries, env", [
    ([LAYER, SHIM], {}),
    ([SHIM, LAYER], {}),
    ([SHIM, LAYER], {"LAYER_USES_EGL": "1"}),
], ids=["before ours", "after ours", "swapping inside our swap"])
def test_another_shim(sandbox, daemon, display, libraries, env):
    trace = gl.record(sandbox, {**display, **env}, GL_APP, "glx", "plain", libraries=libraries)
    assert trace.stdout == "swap\n" * SWAPS
    assert surfaces_of(trace) == [("gl_app", "s" * SWAPS)]


@pytest.mark.parametrize("is_optimised", [True, False], ids=["as built", "-O0"])
def test_rtld_next_starts_at_the_caller(sandbox, is_optimised):
    source = PROGRAMS / "dlsym_chain.c"
    program = compile_c(sandbox, "program", "-DPROGRAM", source)
    a, b, c = copies(compile_c(sandbox, "link.so", "-shared", source), "a.so", "b.so", "c.so")
    shim = SHIM if is_optimised else compile_c(
        sandbox, "shim.so", "-shared", "-O0", "-fvisibility=hidden", *SANITIZER_FLAGS,
        f"-I{BUILD}/include", PROGRAMS / "one_wrapper.c",
        *(SOURCE / f"producers/gl/{name}.c" for name in ["dlsym", "real", "wrap"]))
    assert sandbox.run(program, "chain", env=preload(a, shim, b, c)).stdout.splitlines() == [
        "a.so", "b.so", "c.so", f"{c}: undefined symbol: chain"]


def test_another_dlsym_hook_still_gets_its_turn(sandbox):
    source = PROGRAMS / "dlsym_chain.c"
    program = compile_c(sandbox, "program", "-DPROGRAM", source)
    hook = compile_c(sandbox, "hook.so", "-DHOOK", "-shared", source)
    assert sandbox.run(program, "!", env=preload(SHIM, hook)).stdout == "hooked\n"


@pytest.fixture
def implementations(sandbox):
    library = compile_c(sandbox, "fake.so", "-shared", PROGRAMS / "fake_egl.c")
    return copies(library, *(f"libfake{n}.so" for n in range(N_SLOTS + 2)))


def calls_of(implementations):
    return [f"{path.name} {call}" for path in implementations * 2 for call in ["clear", "swap"]]


def test_each_implementation_is_reached_when_the_slots_run_out(sandbox, daemon, implementations):
    trace = gl.record(sandbox, {}, BUILD / "tests/egl_users", *implementations)
    assert trace.stdout.splitlines() == calls_of(implementations)
    assert [frames for _, frames in surfaces_of(trace)] == ["ss"] * N_SLOTS


def test_each_plugin_reaches_the_implementation_that_came_with_it(sandbox, daemon, implementations):
    def plugin(name, *needed):
        return compile_c(sandbox, name, "-shared", "-Wl,--no-as-needed", *needed)

    source = PROGRAMS / "egl_plugin.c"
    # The last draws in a library that does not itself link GL.
    plugins = [plugin("a.so", source, implementations[0]),
               plugin("b.so", source, implementations[1]),
               plugin("c.so", plugin("helper.so", source), implementations[2])]
    trace = gl.record(sandbox, {}, BUILD / "tests/egl_users", *plugins)
    assert trace.stdout.splitlines() == calls_of(implementations[:3])
    assert [frames for _, frames in surfaces_of(trace)] == ["ss"] * 3


def test_does_nothing_in_a_shell(sandbox, daemon):
    script = "ls /proc/$$/fd; ls /proc/$$/task | wc -l; grep -cE 'lib(E?GL|X11)' /proc/$$/maps; :"
    assert sandbox.run("bash", "-c", script, env=preload(SHIM)).stdout.split() == [
        "0", "1", "2", "1", "0"]
    assert not snapshot(sandbox).accounts


def test_does_nothing_before_the_first_drawing(sandbox, daemon, display):
    assert not gl.record(sandbox, display, GL_APP, "egl", "window").accounts


def test_what_does_not_exist_stays_missing(sandbox, daemon):
    assert not gl.record(sandbox, {}, BUILD / "tests/no_gl").accounts


def test_wraps_every_drawing_call_in_the_core_headers(sandbox):
    headers = "#define GL_GLEXT_PROTOTYPES\n#include <GL/glcorearb.h>\n"
    text = sandbox.run(os.environ.get("CC", "cc"), "-E", "-", input=headers).stdout
    calls = set(re.findall(r"\b(gl(?:(?:Multi)?Draw(?:Arrays|Elements|Range|Transform|Mesh)|Blit"
                           r"|Dispatch|Clear(?:Buffer[fiu]|NamedFramebuffer|Tex))\w*) *\(", text))
    assert len(calls) > 50
    assert {name for name in calls - exports() if not name.endswith("NV")} == set()


def test_exports_only_what_it_wraps():
    wrapped = re.compile(r"e?gl[A-Z]|X[A-Z]|(xcb|wl|gbm)_|drm[A-Z]")
    others = {name for name in exports() if not wrapped.match(name)}
    assert others - {"ioctl", "__ioctl_time64"} == {"dlsym"}


@pytest.mark.skipif(bool(SANITIZER_FLAGS), reason="ASan comes first, with an ioctl of its own")
@pytest.mark.skipif(not built_with("WITH_KMS"), reason="configured with --disable-kms")
@pytest.mark.parametrize("flags", [[], ["-D_TIME_BITS=64", "-D_FILE_OFFSET_BITS=64"]],
                         ids=["usual", "64"])
def test_ioctl_goes_through_the_shim_whatever_the_apps_time_t(sandbox, flags):
    app = compile_c(sandbox, "app", *flags, PROGRAMS / "whose_ioctl.c")
    assert sandbox.run(app, env=preload(SHIM)).stdout == f"{SHIM} 3\n"


def test_needs_only_libjudder_and_libc(sandbox):
    needed = re.findall(r"NEEDED +lib(\w+)\.so", sandbox.run("objdump", "-p", SHIM).stdout)
    assert set(needed) - set(SANITIZER_LIBRARIES) == {"judder", "c"}
