/* Does not link libjudder. For each line on stdin, a thread loads, runs and unloads a plugin. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static void *
run_plugin(void *path)
{
	void *plugin = dlopen(path, RTLD_NOW);
	void (*run)(void) = plugin ? (void (*)(void))dlsym(plugin, "plugin_run") : NULL;

	if (!run)
		abort();
	run();
	if (dlclose(plugin) != 0 || dlopen(path, RTLD_NOW | RTLD_NOLOAD))
		abort();
	return NULL;
}

int
main(int argc, char **argv)
{
	char line[64];

	while (argc == 2 && fgets(line, sizeof(line), stdin)) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, run_plugin, argv[1]) != 0)
			abort();
		pthread_join(thread, NULL);
		run_plugin(argv[1]);
		puts("0");
		fflush(stdout);
	}
	return 0;
}
