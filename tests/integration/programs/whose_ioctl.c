/* Prints which library has the ioctl() that it calls, and what that says is in a pipe. */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

int
main(void)
{
	int ends[2], n_bytes;
	Dl_info owner;

	if (pipe(ends) < 0 || write(ends[1], "abc", 3) < 0 ||
	    ioctl(ends[0], FIONREAD, &n_bytes) < 0 || !dladdr((void *)ioctl, &owner))
		return 1;
	printf("%s %d\n", owner.dli_fname, n_bytes);
	return 0;
}
