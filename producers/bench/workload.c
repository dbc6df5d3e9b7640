#include "producers/bench/workload.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "producers/bench/user_shader.h"

static void *
find_call(const struct workload *workload, const char *name)
{
	void *call = dlsym(workload->library, name);

	if (!call)
		log_error("%s has no %s(); <judder_bench.h> declares what a workload needs",
			  workload->id->source, name);
	return call;
}

static int
load_library(struct workload *workload)
{
	const char *source = workload->id->source;
	struct workload_calls *calls = &workload->calls;
	char path[PATH_MAX + 2];

	/* A name without a slash would be looked for among the system's libraries. */
	snprintf(path, sizeof(path), "%s%s", strchr(source, '/') ? "" : "./", source);
	workload->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	if (!workload->library) {
		log_error("cannot load %s", dlerror());
		return -ENOEXEC;
	}
	return (calls->setup = find_call(workload, "judder_bench_setup")) &&
			       (calls->draw = find_call(workload, "judder_bench_draw")) &&
			       (calls->teardown = find_call(workload, "judder_bench_teardown"))
		       ? 0
		       : -ENOEXEC;
}

int
workload_load(struct workload *workload, const struct workload_id *id)
{
	workload->id = id;
	if (id->kind == WORKLOAD_LIBRARY)
		return load_library(workload);
	if (id->kind == WORKLOAD_BUILT_IN) {
		workload->calls = built_in_find(id->source)->calls;
		return 0;
	}
	workload->calls.draw = user_shader_draw;
	workload->shader = user_shader_read(id->source);
	if (!workload->shader)
		return -EIO;
	workload->wants_desktop = user_shader_wants_desktop(workload->shader);
	return 0;
}

void
workload_unload(struct workload *workload)
{
	free(workload->shader);
	if (workload->library)
		dlclose(workload->library);
}

int
workload_set_up(struct workload *workload, const struct judder_bench_target *target)
{
	int result;

	if (workload->shader)
		return user_shader_set_up(workload->shader, workload->id->source, target);
	result = workload->calls.setup(target, &workload->state);
	workload->is_set_up = result == 0;
	if (workload->is_set_up)
		return 0;
	log_error("the setup of %s returned %d", workload->id->source, result);
	return -EINVAL;
}

void
workload_tear_down(struct workload *workload)
{
	if (workload->is_set_up)
		workload->calls.teardown(workload->state);
	workload->is_set_up = false;
}
