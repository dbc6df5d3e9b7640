"""What the benchmark's workloads draw on llvmpipe, and those that fail."""

import json
import re

import pytest
from pytest import approx

from harness.bench import Picture, bench, library, names, needs_runner, results
from harness.emulation import IS_ARMHF, skip_if_emulated
from harness.programs import new_sandbox

pytestmark = needs_runner
needs_filtering = pytest.mark.skipif(
    IS_ARMHF, reason="qemu-user: armhf's llvmpipe filters textures wrongly, unlike its softpipe")

BUILT_IN = ["fill", "blend", "texture_sample", "texture_upload", "small_draws", "geometry", "blur"]
BLACK, GREEN = (0, 0, 0), (0, 255, 0)
SIDE = 320
SHADERS = {
    "bare.frag": "uniform vec2 resolution;\n"
                 "void main() { gl_FragColor = vec4(gl_FragCoord.xy / resolution, 0.0, 1.0); }\n",
    "es3.glsl": "\ufeff// A comment\r\n#version 300 es\r\nprecision highp float;\r\n"
                "in vec2 uv; out vec4 colour; void main() { colour = vec4(uv, 0, 1); }\r\n",
    "extended.frag": "/* First */\n#extension GL_OES_standard_derivatives : enable\n"
                     "varying vec2 uv; void main() { gl_FragColor = vec4(uv, dFdy(uv.x), 1); }\n",
    "more/desktop.fs": "#version 330\n"
                       "in vec2 uv; out vec4 colour; void main() { colour = vec4(uv, 0, 0); }\n",
}


@pytest.fixture(scope="module")
def drawn():
    with new_sandbox() as sandbox:
        found = results(sandbox, "--size", f"{SIDE}x{SIDE}", "--no-fork", "--write-png", "a/b")
        assert names(found["benchmarks"]) == BUILT_IN and found["failed"] == []
        return {name: Picture(sandbox.directory / f"a/b/{name}.png") for name in BUILT_IN}


def assert_quarters(picture, side, shift=(0, 0)):
    """The texture's, whose grain is 0 to 15."""
    near, far = side // 4, 3 * side // 4
    for place, colour in {(near, near): (1, 0, 0), (far, near): (0, 1, 0), (near, far): (0, 0, 1),
                          (far, far): (1, 1, 1)}.items():
        place = [(at - texels * side // 1024) % side for at, texels in zip(place, shift)]
        assert picture[place] == approx([240 * part + 7.5 for part in colour], abs=8)


def test_fill(drawn):
    assert drawn["fill"].colours() == {(51, 102, 204)}


def test_blend_has_a_layer_for_each_loop(drawn):
    # One draw for the compiler, then a frame of warm-up and the sample, of two loops each.
    covered = 1 - 0.9 ** 5
    colour, = drawn["blend"].colours()
    assert colour == approx((255 * covered, 127.5 * covered, 0), abs=3)


@needs_filtering
def test_texture_sample_reads_another_place_in_each_loop(drawn):
    # The last of five draws.
    picture, shift = drawn["texture_sample"], (4 * 397, 4 * 633)
    assert_quarters(picture, SIDE, shift)
    edge = (512 - shift[0]) % 1024 * SIDE // 1024
    assert picture[edge - 2, 0][1] <= 15 and picture[edge + 2, 0][1] >= 240


def test_texture_upload(drawn):
    assert_quarters(drawn["texture_upload"], 32)
    assert drawn["texture_upload"][32, 32] == BLACK


def test_small_draws(drawn):
    picture = drawn["small_draws"]
    assert len(picture.colours() - {BLACK}) == 1024
    for column, row in [(0, 0), (31, 0), (9, 20), (31, 31)]:
        assert picture[10 * column + 5, 10 * row + 5] == approx(
            (255 * (column + 0.5) / 32, 255 * (row + 0.5) / 32, 255), abs=1)
        assert picture[10 * column, 10 * row] == BLACK


def test_geometry(drawn):
    picture = drawn["geometry"]
    for x in range(84, 236):
        for y in range(84, 236, 8):
            assert picture[x, y] == approx((255 * (x - 80) / 160, 255 * (y - 80) / 160, 128), abs=5)
    assert picture[76, 160] == picture[160, 244] == BLACK


@needs_filtering
def test_blur_softens_both_ways(drawn):
    picture, middle, near = drawn["blur"], SIDE // 2, SIDE // 4
    assert_quarters(picture, SIDE)
    across = [picture[middle + step, near][1] for step in (-2, 0, 2)]
    upward = [picture[near, middle + step][2] for step in (-2, 0, 2)]
    for ramp in across, upward:
        assert 30 < ramp[0] and ramp[-1] < 230
        assert all(b - a > 15 for a, b in zip(ramp, ramp[1:]))


@needs_filtering
def test_neighbouring_pixels_of_a_wide_target_are_told_apart(sandbox):
    """llvmpipe has a 16-bit mediump, as mobile GPUs do. With that, this ramp has steps of two."""
    results(sandbox, "blur", "--size", "4096x8", "--no-fork", "--write-png", ".")
    picture = Picture(sandbox.directory / "blur.png")
    ramp = [picture[x, 0][1] for x in range(2044, 2052)]
    assert all(b - a > 12 for a, b in zip(ramp, ramp[1:]))


def test_a_folder_of_shaders_and_a_library(sandbox):
    (sandbox.directory / "mine/more").mkdir(parents=True)
    for name, text in {**SHADERS, "notes.txt": "hello"}.items():
        (sandbox.directory / "mine" / name).write_text(text)
    library(sandbox, "mine/green.so")
    result = bench(sandbox, "mine", "--json", "--size", "40x20", "--write-png", ".")

    assert names(json.loads(result.stdout)["benchmarks"]) == ["bare", "es3", "extended", "green",
                                                              "desktop"]
    assert "skipped mine/notes.txt" in result.stderr
    assert "5 draws, 40x20, 0 samples" in result.stderr
    assert Picture(sandbox.directory / "green.png").colours() == {GREEN}
    for name in "bare", "es3", "extended", "desktop":
        picture = Picture(sandbox.directory / f"{name}.png")
        assert (picture.width, picture.height) == (40, 20)
        assert picture[30, 4] == approx((255 * 30.5 / 40, 255 * 4.5 / 20, 0), abs=1)


def test_msaa_is_resolved(sandbox):
    found = results(sandbox, "geometry", "--msaa", "4", "--loops", "1", "--write-png", ".")
    blues = {blue for _, _, blue in Picture(sandbox.directory / "geometry.png").colours()}
    assert found["msaa"] == 4
    assert {round(blue / 32) for blue in blues} == {0, 1, 2, 3, 4}


def test_opengl_es_2_is_enough_but_for_msaa(sandbox):
    env = {"MESA_GLES_VERSION_OVERRIDE": "2.0"}
    found = results(sandbox, "--match", "~geometry", "--no-fork", env=env)
    assert found["version"].startswith("OpenGL ES 2.0") and len(found["benchmarks"]) == 6
    assert "--msaa needs OpenGL ES 3" in bench(sandbox, "--msaa", "4", env=env, status=1).stderr


def test_a_bad_shader_shows_the_log_with_file_and_line(sandbox):
    body = "void main()\n{\n\tgl_FragColor = nonsense;\n}\n"
    (sandbox.directory / "bare.frag").write_text(body)
    (sandbox.directory / "versioned.frag").write_text("#version 100\n" + body)
    (sandbox.directory / "empty.frag").touch()
    (sandbox.directory / "toy.frag").write_text(
        "uniform vec3 resolution; void main() { gl_FragColor = resolution.xyzz; }")
    result = bench(sandbox, "bare.frag", "versioned.frag", "empty.frag", "toy.frag", status=1)
    assert "toy.frag must declare resolution as a vec2" in result.stderr
    assert re.search(r"bare.frag:3:\d+: error: .nonsense. undeclared", result.stderr)
    assert re.search(r"versioned.frag:4:\d+: error: .nonsense. undeclared", result.stderr)
    assert "empty.frag is no shader" in result.stderr
    assert re.findall(r"failed +(\w+)", result.stdout) == ["bare", "versioned", "empty", "toy"]


def test_each_fails_alone(sandbox):
    skip_if_emulated("llvmpipe compiles for longer than this test's timeout")
    expected = {"crash": "crashed: Aborted", "hang": "hangs: nothing finished in 3",
                "quit": "ended its process", "refuse": "returned 7", "misuse": "GL error 0x501"}
    files = [library(sandbox, f"{name}.so") for name in expected]
    (sandbox.directory / "text.so").write_text("no library")
    expected["text"] = "cannot load ./text.so"
    result = bench(sandbox, *files, "text.so", "fill", "--json", "--timeout", "3s", status=1)

    found = json.loads(result.stdout)
    assert names(found["benchmarks"]) == ["fill"]
    assert names(found["failed"]) == list(expected)
    for failure in found["failed"]:
        assert expected[failure["name"]] in failure["error"]
        assert failure["error"] in result.stderr
    assert "6 of 7 workloads failed" in result.stderr


@pytest.mark.parametrize("args, expected", [
    ([], BUILT_IN),
    (["--match", "ur"], ["texture_sample", "texture_upload", "blur"]),
    (["--match", "ur$"], ["blur"]),
    (["--match", "^b,^fill$"], ["fill", "blend", "blur"]),
    (["--match", "^b", "--match", "~ur$"], ["blend"]),
    (["--match", "~l"], ["geometry"]),
    (["blur", "fill", "blur"], ["blur", "fill", "blur-2"]),
])
def test_list_and_match(sandbox, args, expected):
    lines = bench(sandbox, "--list", *args).stdout.splitlines()
    assert [line.split()[0] for line in lines] == expected
    assert names(results(sandbox, "--list", *args)["workloads"]) == expected


@pytest.mark.parametrize("args, status, message", [
    (["--match", "fill,^ill"], 2, "--match '^ill' matches no workload"),
    (["--match", "fill,~fill"], 2, "excludes every workload"),
    (["flil"], 1, "flil is no built-in workload"),
    (["."], 1, "holds no workload"),
    (["/dev/null"], 1, "not a regular file"),
])
def test_nothing_to_run(sandbox, args, status, message):
    result = bench(sandbox, *args, status=status)
    assert message in result.stderr and result.stdout == ""
