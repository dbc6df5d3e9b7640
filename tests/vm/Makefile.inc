EXTRA_DIST += tests/vm/vm-run tests/vm/guest.py tests/vm/test_vblank.py
