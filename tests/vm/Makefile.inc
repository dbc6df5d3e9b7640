EXTRA_DIST += tests/vm/vm-run tests/vm/conftest.py tests/vm/guest.py tests/vm/test_presented.py \
	tests/vm/test_vblank.py
