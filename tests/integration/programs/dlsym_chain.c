/*
 * Each preloaded copy of this puts its file's name before what the next copy's chain() prints. With
 * HOOK it is a library that hooks dlsym instead, and with PROGRAM the start of the chain.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"

void chain(void);

#if defined(HOOK)

static void
hooked(void)
{
	puts("hooked");
}

EXPORT __attribute__((no_sanitize("address"))) void *
dlsym(void *restrict handle, const char *restrict name)
{
	__typeof__(&dlsym) real = (__typeof__(real))dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION);

	return name[0] == '!' ? (void *)hooked : real(handle, name);
}

#elif defined(PROGRAM)

int
main(int argc, char **argv)
{
	void (*first)(void) = (void (*)(void))dlsym(RTLD_NEXT, argv[1]);

	if (first)
		first();
	else
		puts(dlerror());
	return 0;
}

#else

static void
print_and_go_on(void)
{
	void (*next)(void) = (void (*)(void))dlsym(RTLD_NEXT, "chain");
	Dl_info own;

	if (dladdr((void *)print_and_go_on, &own))
		puts(basename(own.dli_fname));
	if (next)
		next();
	else
		puts(dlerror());
}

EXPORT void
chain(void)
{
	print_and_go_on();
}

#endif
