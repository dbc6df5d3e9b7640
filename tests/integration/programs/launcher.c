/*
 * Tests build this in several ways. It prints whether the kernel has marked it AT_SECURE, and
 * unless so it then becomes its command, if that is an absolute path.
 */
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

int
main(int argc, char **argv)
{
	puts(getauxval(AT_SECURE) ? "secure" : "ordinary");
	fflush(stdout);
	if (argc < 2 || argv[1][0] != '/' || getauxval(AT_SECURE))
		return 0;
	execv(argv[1], argv + 1);
	return 1;
}
