"""`make bench-apps`: what judder costs an unmodified app. docs/performance.md has the method."""

import argparse

from perf import own_code, real_apps

PARTS = {"real": real_apps.main, "own": own_code.own_code, "mesa": own_code.mesa,
         "wayland": own_code.wayland, "idle": own_code.idle}


def main(names=()):
    for name in names or PARTS:
        print()
        PARTS[name]()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of: {', '.join(PARTS)}; by default all")
    parts = parser.parse_args().parts
    if not set(parts) <= set(PARTS):
        parser.error(f"the parts are: {', '.join(PARTS)}")
    main(parts)
