#pragma once

/*
 * Requires that the file is a whole trace, of which judder's reader has nothing to remark. If
 * $FUZZ_KEEP_TRACE names a file, that gets a copy, for another reader to judge.
 */
void read_back(int fd);
