"""A directory that stands in for / on a machine with a GPU."""

import os
import shutil

from harness.programs import BUILD

PDEV = "0000:03:00.0"


def built_with(macro):
    return f"#define {macro} 1" in (BUILD / "config.h").read_text()


def fdinfo(client_id=7, driver="i915", pdev=PDEV, **lines):
    """The keyword engine_render stands for the key drm-engine-render. None leaves a line out."""
    lines = {"driver": driver, "client_id": client_id, "pdev": pdev, **lines}
    return "pos:\t0\nflags:\t02100002\n" + "".join(
        f"drm-{key.replace('_', '-')}:\t{value}\n" for key, value in lines.items()
        if value is not None)


class GpuTree:
    def __init__(self, root):
        self.root = root
        (root / "proc").mkdir(parents=True)

    def __fspath__(self):
        return str(self.root)

    def _write(self, path, content):
        """Whole or not at all, as the kernel's files are."""
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.root / "draft"
        draft.write_bytes(content if isinstance(content, bytes) else content.encode())
        draft.replace(path)

    def write(self, path, content):
        """A number or a word gets the newline that sysfs gives it; bytes stay as they are."""
        self._write(path, content if isinstance(content, bytes) else f"{content}\n")
        return self

    def add_gpu(self, driver, pdev=PDEV, card=0, status="active", control="on", delay_ms=1000):
        """Gives the card's directory. With control="auto" it can fall asleep."""
        directory = f"sys/class/drm/card{card}"
        address = f"\nPCI_ID=1234:5678\nPCI_SLOT_NAME={pdev}" if pdev else ""
        self.write(f"{directory}/device/uevent", f"DRIVER={driver}{address}")
        self.write(f"{directory}/dev", f"226:{card}")
        self.write(f"{directory}/device/drm/renderD{128 + card}/dev", f"226:{128 + card}")
        self.write(f"{directory}/device/power/control", control)
        self.write(f"{directory}/device/power/autosuspend_delay_ms", delay_ms)
        self.write(f"{directory}/device/power/runtime_status", status)
        return directory

    def put(self, pid, fd, content, process="game"):
        self._write(f"proc/{pid}/comm", process + "\n")
        self._write(f"proc/{pid}/fdinfo/{fd}", content)
        return self

    def exit(self, pid):
        shutil.rmtree(self.root / f"proc/{pid}")

    def link(self, pid, fd, target):
        (self.root / f"proc/{pid}/fd").mkdir(exist_ok=True)
        (self.root / f"proc/{pid}/fd/{fd}").symlink_to(target)
        return self

    def link_to_gpu(self, pid, fd, runtime_status):
        """Making a device node needs root, so the GPU borrows the number of /dev/null."""
        node = self.root / "dev/dri/renderD128"
        node.parent.mkdir(parents=True)
        node.symlink_to(os.devnull)
        number = node.stat().st_rdev
        self._write(f"sys/dev/char/{os.major(number)}:{os.minor(number)}"
                    "/device/power/runtime_status", runtime_status + "\n")
        return self.link(pid, fd, node)
