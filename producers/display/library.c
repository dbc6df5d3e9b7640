#include "producers/display/library.h"

#include <dlfcn.h>
#include <stddef.h>

void
library_keep_loaded(const void *address)
{
	Dl_info info;

	if (dladdr(address, &info) && !dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD))
		dlerror(); /* the program itself */
}

void *
library_symbol(const char *soname, const char *name)
{
	void *address = dlsym(RTLD_DEFAULT, name);

	if (address) {
		library_keep_loaded(address);
	} else {
		void *library = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);

		address = library ? dlsym(library, name) : NULL;
		dlerror(); /* our failed look-ups are not the app's */
	}
	return address;
}
