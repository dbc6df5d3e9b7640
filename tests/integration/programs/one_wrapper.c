/* With the GL shim's dlsym.c, real.c and wrap.c: the smallest shim. */
#include "producers/gl/wrap.h"

WRAP(void, glClear, (unsigned mask), (mask))
{
	real(mask);
}
