"""PresentMon's and MangoHud's logs, as they write them and as spreadsheets save them again."""

import csv
import gzip
import io
import re

import pytest

from harness.foreign import (close_to, error, frame_rows, notes_of, report, run_report, values,
                             values_of)

PRESENTMON = """\
Application,ProcessID,SwapChainAddress,TimeInMs,MsBetweenPresents,MsUntilDisplayed,MsCPUBusy,\
MsAnimationError,MsGPUBusy
game.exe,4100,0x00AB,5010.0000,10.0000,20.5000,4.2500,NA,3.1250
dwm.exe,900,0x1,5016.0000,16.0000,1.0000,1.0000,0.0000,0.5000
game.exe,4100,0x00AB,6244.5000,1234.5000,NA,5.0000,-1.5000,3.0000
game.exe,4100,0xCD,6250.0000,7.0000,1.0000,1.0000,0.0000,0.5000
game.exe,4100,0x00AB,6261.1250,16.6250,21.0000,6.0000,2.0000,12.7500
"""
GAME = {"frame_time": [10, 1234.5, 16.625], "cpu_busy": [4.25, 5, 6], "gpu_busy": [3.125, 3, 12.75],
        "display_latency": [24.75, 27], "animation_error": [-1.5, 2], "fps": [3000 / 1261.125],
        "fps_low_1": [1000 / 1234.5], "fps_low_0_1": [1000 / 1234.5]}

MANGOHUD = """\
os,cpu,gpu
"Linux, probably",CPU,GPU
fps,frametime,cpu_load,elapsed
500,2000,10,1002000000
1250,800,10,1002800000
3.90625,256000,12.5,1258800000
125,8000,10,1266800000
"""
GEARS = {"frame_time": [2, 0.8, 256, 8], "fps": [4000 / 266.8], "fps_low_1": [3.90625],
         "fps_low_0_1": [3.90625]}


def saved(text, cell=str, row=list, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(
        row(map(cell, cells)) for cells in csv.reader(text.splitlines()))
    return out.getvalue()


def numbers(spec, thousands="", mark="."):
    def cell(text):
        if not re.fullmatch(r"-?[\d.]+", text):
            return text
        return format(float(text), spec).translate({ord(","): thousands, ord("."): mark})
    return cell


FORMS = {
    "original": lambda text: text,
    "gzip": lambda text: gzip.compress(text.encode()),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16le": lambda text: ("\ufeff" + saved(text, delimiter="\t")).encode("utf-16le"),
    "utf-16be": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16be"),
    "utf-16 without a bom": lambda text: text.encode("utf-16le"),
    "latin-1": lambda text: text.replace("game", "gäme").encode("latin-1"),
    "upper case": str.upper,
    "quotes": lambda text: saved(text, quoting=csv.QUOTE_ALL),
    "padding": lambda text: saved(text, " {}  ".format),
    "padding in quotes": lambda text: saved(text, " {} ".format, quoting=csv.QUOTE_ALL),
    "blank rows": lambda text: "\n" * 20 + text.replace("\n", "\n\n  \n,,,,,,,,,\n"),
    "title": lambda text: 'The 27" monitor; run 2\n\n' + text,
    "sep line": lambda text: "sep=;\n" + saved(text, delimiter=";"),
    "trailing separators": lambda text: text.replace("\n", ",,\n"),
    "trailing separator in the header": lambda text: re.sub("(elapsed|GPUBusy)", r"\1,", text),
    "columns reversed": lambda text: saved(text, row=lambda cells: list(cells)[::-1]),
    "exponents": lambda text: saved(text, numbers(".9E")),
    "decimal commas": lambda text: saved(text, numbers(".12g", mark=","), delimiter=";"),
    "quoted decimal commas": lambda text: saved(text, numbers(".12g", mark=",")),
    "thousands commas": lambda text: saved(text, numbers(",.12g", ",")),
    "thousands points": lambda text: saved(text, numbers(",.12g", ".", ","), delimiter=";"),
    "thousands spaces": lambda text: saved(text, numbers(",.12g", "\u202f", ","), delimiter="\t"),
    "thousands apostrophes": lambda text: saved(text, numbers(",.12g", "'"), delimiter=";"),
    "minus signs": lambda text: text.replace("-", "\u2212"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("log, expected", [(PRESENTMON, GAME), (MANGOHUD, GEARS)],
                         ids=["presentmon", "mangohud"])
def test_a_saved_log_gives_the_same_numbers(sandbox, log, expected, form):
    found = report(sandbox, FORMS[form](log))
    assert values_of(found) == close_to(expected)
    # About the other swap chains, or the unit.
    assert len(found["notes"]) == 1, found["notes"]


def mangohud(*rows, header="fps,frametime"):
    return "\n".join([header, *rows, ""])


def presentmon(columns, *rows):
    return "".join([f"ProcessID,SwapChainAddress,{columns}\n", *(f"1,0x1,{row}\n" for row in rows)])


def frame_times(sandbox, *args):
    return values(sandbox, *args).get("frame_time")


@pytest.mark.parametrize("columns, row, expected", [
    ("msBetweenPresents,msUntilDisplayed,msGPUActive", "8,2,3", {"gpu_busy": [3]}),
    ("FrameTime,CPUBusy,GPUBusy,DisplayLatency,AnimationError", "8,2,3,4,-5",
     {"cpu_busy": [2], "gpu_busy": [3], "display_latency": [4], "animation_error": [-5]}),
    ("FrameTime,MsBetweenPresents,msGPUActive,GPUBusy,MsGPUBusy", "1,8,2,3,NA", {}),
    ("FrameTime,CPUBusy,MsUntilDisplayed", "8,2,3", {"cpu_busy": [2]}),
    ("FrameTime,MsCPUBusy,MsUntilDisplayed,DisplayLatency", "8,2,3,NA", {"cpu_busy": [2]}),
])
def test_generations_of_columns(sandbox, columns, row, expected):
    assert values(sandbox, presentmon(columns, row)) == {
        "frame_time": [8], "fps": [125], "fps_low_1": [125], "fps_low_0_1": [125], **expected}


def test_the_busiest_chain_is_reported_and_the_others_named(sandbox):
    notes = notes_of(report(sandbox, PRESENTMON))
    assert re.search("4100:0x00AB .game.exe, 3 rows.*900:0x1 .dwm.exe.*4100:0xCD", notes)


def test_of_chains_with_equal_rows_the_earliest(sandbox):
    rows = [f"{pid},0x1,{pid}" for pid in [*range(3000, 0, -1), *range(1, 3001)]]
    found = report(sandbox, mangohud(*rows, header="ProcessID,SwapChainAddress,FrameTime"))
    assert values_of(found)["frame_time"] == [3000, 3000]
    assert "and 2989 more" in notes_of(found)


@pytest.mark.parametrize("surface, first", [("DWM.exe", 16), ("900", 16), ("game.exe", 10),
                                            ("0xcd", 7), ("4100:0x0000CD", 7), ("0xAB", 10)])
def test_surface_picks_a_chain(sandbox, surface, first):
    assert frame_times(sandbox, PRESENTMON, "--surface", surface)[0] == first


def test_an_unknown_chain_lists_the_known(sandbox):
    assert ("'dwm.exe', '900:0x1', 'game.exe', '4100:0x00AB', '4100:0xCD'"
            in error(sandbox, PRESENTMON, "--surface", "900:0xCD"))
    assert "gears" in error(sandbox, MANGOHUD, "--surface", "gears")


def test_a_row_for_each_row(sandbox):
    assert [(row["time_ms"], row["outcome"], row["frame_time"], row["display_latency"])
            for row in frame_rows(sandbox, PRESENTMON)] == [
        ("0", "drawn", "10", "24.75"), ("10", "dropped", "1234.5", ""),
        ("1244.5", "drawn", "16.625", "27")]


def test_all_chains_count_from_the_start_of_the_log(sandbox):
    assert frame_times(sandbox, PRESENTMON, "--surface", "0xCD", "--from", "1.2s") == [7]
    assert frame_times(sandbox, PRESENTMON, "--surface", "0xCD", "--to", "1.2s") is None


@pytest.mark.parametrize("column, per_ms, is_start", [
    ("TimeInSeconds", 0.001, False), ("TimeInSeconds", 1, False), ("TimeInQPC", 10_000, False),
    ("CPUStartTime", 0.001, True), ("CPUStartTime", 1, True), ("CPUStartQPC", 10_000, True)])
def test_a_window_goes_by_the_time_column(sandbox, column, per_ms, is_start):
    frames = [(0, 10), (10, 11), (21, 12), (500, 13), (513, 14), (527, 15)]
    log = presentmon(f"{column},FrameTime", *(
        f"{(7000 + start + (0 if is_start else ms)) * per_ms:.4f},{ms}" for start, ms in frames))
    assert frame_times(sandbox, log, "--from", "21ms", "--to", "513ms") == [12, 13]


@pytest.mark.parametrize("clock", [["2.46696E+12"] * 4, [9, 5, 6, 7], ["NA"] * 4, [0, 7, 14, 21]],
                         ids=["rounded", "backwards", "missing", "unknown unit"])
def test_a_window_goes_by_frame_times_without_a_usable_clock(sandbox, clock):
    log = presentmon("TimeInQPC,FrameTime", *(f"{t},{10 + n}" for n, t in enumerate(clock)))
    found = report(sandbox, log, "--from", "10ms", "--to", "33ms")
    assert values_of(found)["frame_time"] == [11, 12]
    assert "summed frame times" in notes_of(found)


def test_a_log_of_samples_whose_first_frame_began_at_boot(sandbox):
    log = mangohud("8e-05,12500000000,201000000", "500,2000,301000000", "250,4000,401000000",
                   "200,5000,501000000", header="fps,frametime,elapsed")
    found = report(sandbox, log)
    assert values_of(found)["frame_time"] == [12_500_000, 2, 4, 5]
    assert "--from 1ms" in notes_of(found) and "log_interval=0" in notes_of(found)
    assert frame_times(sandbox, log, "--from", "1ms", "--to", "450ms") == [2, 4]


@pytest.mark.parametrize("text", ["nan", "inf", "-Infinity", "0x10", "1e", "1e999", "1e200", "-",
                                  "#VALUE!", "16.6 ms", "(5)", "1.2.3", "9" * 500])
def test_what_is_no_number_is_left_out_and_named(sandbox, text):
    found = report(sandbox, mangohud("100,10", f"50,{text}", "50,20"))
    assert values_of(found)["frame_time"] == [10, 20]
    assert f'1, the first in line 3 ("{text[:20]}' in notes_of(found)


def test_tiny_frame_times_give_no_infinite_rate(sandbox):
    assert list(values(sandbox, mangohud("1,0", "1,1e-320"))) == ["frame_time"]


@pytest.mark.parametrize("log, expected", [(PRESENTMON, GAME), (MANGOHUD, GEARS),
                                           (mangohud("100,10", "60.0096,16.664"),
                                            {"frame_time": [10, 16.664]})],
                         ids=["presentmon", "mangohud", "frametime last"])
def test_a_last_row_cut_short_gives_no_wrong_number(sandbox, log, expected):
    for cut in range(len(log) - 14, len(log)):
        for name, series in values(sandbox, log[:cut]).items():
            if not name.startswith("fps"):
                assert series in (expected[name], expected[name][:-1]), log[:cut]


def test_a_whole_last_row_needs_no_line_end(sandbox):
    assert frame_times(sandbox, mangohud("60,16.7", "30,33.3").rstrip()) == [16.7, 33.3]


@pytest.mark.parametrize("last", ["50,2,,", "50,2", '"50","2', "Total,20,40,30"])
def test_a_last_row_that_is_no_frame(sandbox, last):
    log = mangohud("100,10,20,10", "100,10,20,20", header="fps,frametime,cpu_load,elapsed")
    found = report(sandbox, log + last)
    assert values_of(found)["frame_time"] == [10, 10]
    assert "line 4" in notes_of(found)


def test_odd_rows_are_named(sandbox):
    found = report(sandbox, presentmon("FrameTime,GPUBusy", "5", "6.5,1,slow") + "Sum,,11,1\n")
    assert values_of(found)["frame_time"] == [6.5]
    assert all(f"line {number}" in notes_of(found) for number in (2, 3, 4))


def test_a_later_row_settles_what_a_separator_means(sandbox):
    header = "fps;frametime"
    assert frame_times(sandbox, mangohud("500;2.000", "62,5;16.000", header=header)) == [2, 16]
    assert frame_times(sandbox, mangohud("1;1.500", "62,5;16", header=header)) == [1500, 16]
    assert frame_times(sandbox, mangohud("1;1.500", "62.5;16", header=header)) == [1.5, 16]


def test_a_separator_that_nothing_settles_is_noted(sandbox):
    found = report(sandbox, mangohud("60;16,667", header="fps;frametime"))
    assert values_of(found)["frame_time"] == [16.667]
    assert "line 2" in notes_of(found) and "decimal mark" in notes_of(found)


def test_columns_may_differ_in_their_mark_if_no_number_is_in_doubt(sandbox):
    assert frame_times(sandbox, mangohud("62,5;16.25", header="fps;frametime")) == [16.25]


@pytest.mark.parametrize("log, words", [
    (mangohud("100,10", "62,5,16"), ["line 3", "decimal commas"]),
    (mangohud("100,10", '50,"20', "50,20"), ["line 3", "cell 2", "quote"]),
    (mangohud("0.0893;163.893", "1;1.003.405", header="fps;frametime"), ["line 3", '"1.003.405"']),
    (mangohud("1;1.500", "1;1,500", header="fps;frametime"), ["line 3", "thousands"]),
    (PRESENTMON.replace("0xCD", "1.23E+14"), ["line 5", "SwapChainAddress", "1.23E+14"]),
    (mangohud("100,10", "1," + " " * 65535), ["line 3", "64 KiB"]),
    (mangohud("100,10", "\ud800,1").encode("utf-16", "surrogatepass"), ["line 3", "UTF-16"]),
    ("x" * 70000, ["64 KiB", "PresentMon"]),
    ("time,fps,frametime\n1,2,3\n", ['"time,fps,frametime"', "MangoHud", "Chrome JSON"]),
    ("title\n" * 10 + mangohud("100,10"), ["first 10 lines"]),
    ("0.1% Min FPS,1% Min FPS,Average FPS\n1,2,3", ["MangoHud's summary", "_summary"]),
], ids=lambda value: value[-1] if isinstance(value, list) else "")
def test_errors_name_the_cause(sandbox, log, words):
    message = error(sandbox, log)
    assert len(message.splitlines()) == 1
    assert all(word in message for word in words), message


def test_a_line_and_a_header_at_their_limits(sandbox):
    assert frame_times(sandbox, "title\n" * 9 + mangohud("100," + "10".rjust(65532))) == [10]


@pytest.mark.parametrize("log, words", [(mangohud(), "no rows"), (mangohud("1,NA"), "frametime"),
                                        (presentmon("Other", "1"), "MsBetweenPresents")])
def test_no_frame_times_is_a_note(sandbox, log, words):
    found = report(sandbox, log)
    assert found["metrics"] == {} and words in notes_of(found)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_characters_and_line_ends_across_reads(sandbox, encoding):
    rows = [f"1,{n},{'𝄞' * (n % 7)}" for n in range(20000)]
    log = mangohud(*rows, "1", header="fps,frametime,remark").replace("\n", "\r\n")
    found = report(sandbox, log.encode(encoding))
    assert values_of(found)["frame_time"] == list(range(20000))
    assert "line 20002" in notes_of(found)


def test_names_cannot_drive_the_terminal(sandbox):
    result = run_report(sandbox, PRESENTMON.replace("dwm", "\x1b[2Jdwm"))
    assert "dwm" in result.stdout and "\x1b" not in result.stdout + result.stderr
