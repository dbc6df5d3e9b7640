/* run_plugin PLUGIN ARG...: runs the main() of a plugin that it opens RTLD_LOCAL. */
#include <dlfcn.h>
#include <err.h>
#include <stddef.h>

int
main(int argc, char **argv)
{
	void *plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : NULL;
	int (*plugin_main)(int, char **) = plugin ? dlsym(plugin, "main") : NULL;

	if (!plugin_main)
		errx(1, "%s", dlerror());
	return plugin_main(argc - 1, argv + 1);
}
