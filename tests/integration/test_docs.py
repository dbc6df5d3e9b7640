"""The manual holds together, and its examples fit the programs."""

import functools
import re

import pytest

from harness.gpu_tree import built_with
from harness.programs import BUILD, SOURCE

README = SOURCE / "README.md"
DOCS = sorted(path for path in (SOURCE / "docs").rglob("*") if path.suffix in (".md", ".scd"))
PAGES = [README, *DOCS]
CODE = ["base", "cli", "conf", "daemon", "ipc", "metrics", "packaging", "producers", "tests",
        "trace"]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
UPLINK_SECTION = re.compile(r"^\[(device|metrics|remote_write|upload)\]", re.M)


@functools.cache
def prose(page):
    return FENCED.sub("", page.read_text())


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def blocks(is_wanted):
    found = [pytest.param(text, id=f"{page.name}-{number}") for page in PAGES
             for number, (language, text) in enumerate(FENCED.findall(page.read_text()))
             if is_wanted(language, text)]
    assert found
    return found


def is_config(language, text):
    return language in ("ini", "") and re.match(r"\[[a-z].*\]", text)


def test_every_link_leads_somewhere():
    assert [f"{page.name}: {path.name}#{anchor}" for page in PAGES for path, anchor in links(page)
            if not path.exists() or (anchor and anchor not in anchors(path))] == []


def test_every_page_that_the_code_or_a_man_page_names_exists():
    files = [path for folder in CODE for path in (SOURCE / folder).rglob("*") if path.is_file()]
    named = {name.decode() for path in files
             for name in re.findall(rb"\bdocs/[\w./-]+\.(?:md|scd)", path.read_bytes())}
    assert named and [name for name in named if not (SOURCE / name).exists()] == []

    named = {name for page in DOCS for name in re.findall(r"\b_([\w-]+\.md)_", prose(page))}
    assert named and named <= {page.name for page in DOCS}


def test_every_page_is_shipped_and_in_an_index():
    shipped = (SOURCE / "docs/Makefile.inc").read_text().split()
    assert [page.name for page in DOCS if str(page.relative_to(SOURCE)) not in shipped] == []

    indexes = [README, SOURCE / "docs/reference/README.md"]
    listed = {path for index in indexes for path, _ in links(index)}
    assert [page.name for page in DOCS if page not in listed] == []


def test_the_commands_in_examples_have_those_options(sandbox):
    @functools.cache
    def options_of(command):
        return set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", sandbox.judder("help", command).stdout))

    # At the start of a line of code or of `code`, or after another command; up to its own end.
    example = re.compile(r"(?:^    (?:\$ )?|`|[|&] |build/|sudo )judder ([a-z]+)"
                         r"(.*?)(?= -- | #|[`|&]|$)", re.M)
    wrong, count = [], 0
    for page in PAGES:
        text = FENCED.sub(lambda block: re.sub(r"(?m)^", "    ", block[2]), page.read_text())
        for command, words in example.findall(text):
            count += 1
            wrong += [f"{page.name}: {command} {option}"
                      for option in re.findall(r" (--?[a-z][a-z-]*)", words)
                      if option not in options_of(command)]
    assert count > 100 and wrong == []


@pytest.mark.parametrize("text", blocks(is_config))
def test_a_config_passes_its_check(sandbox, text):
    program = "judder-uplink" if UPLINK_SECTION.search(text) else "judderd"
    if program == "judder-uplink" and not built_with("WITH_UPLINK"):
        pytest.skip("configured with --disable-uplink")
    for source in re.findall(r"\w+", " ".join(re.findall(r"(?m)^sources =([^#\n]*)", text))):
        if source not in ("all", "none") and not built_with(f"WITH_{source.upper()}"):
            assert source in ("vblank", "fdinfo", "sysfs", "nvml", "tracefs")
            pytest.skip(f"configured with --disable-{source}")
    (sandbox.directory / "example.conf").write_text(text)
    sandbox.run(BUILD / program, "--check-config", "--config", "example.conf")


@pytest.mark.parametrize("text", blocks(lambda language, _: language == "c"))
def test_c_compiles(sandbox, text):
    (sandbox.directory / "example.c").write_text(text)
    sandbox.run("cc", "-fsyntax-only", "-Wall", "-Wextra", "-Werror",
                f"-I{SOURCE}/producers/libjudder", "example.c")
