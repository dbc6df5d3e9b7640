#include "daemon/store/snapshot_file.h"

#include <sys/stat.h>

#include "base/atomic_file.h"
#include "base/io.h"
#include "daemon/rights.h"
#include "trace/perfetto_compressor.h"

struct snapshot_file {
	struct deposit deposit;
	struct atomic_file *atomic;
	struct compressor *compressor;
	char *path;
};

DEFINE_CLEANUP(struct snapshot_file *, snapshot_file_free)

static int
append(void *context, const void *data, size_t size)
{
	struct deposit *deposit = context;
	int r = archive_reserve(deposit, size);

	if (r < 0)
		return r;
	r = write_all(deposit->fd, data, size);
	return r < 0 ? archive_explain(deposit->archive, r, deposit->why) : 0;
}

static int
create(struct snapshot_file *file)
{
	const char *directory = archive_directory(file->deposit.archive);
	gid_t group;
	int r = make_directories(directory, 0750);

	if (r < 0)
		return r;
	if (asprintf(&file->path, "%s/%s", directory, file->deposit.entry.label.file_name) < 0) {
		file->path = NULL;
		return -ENOMEM;
	}
	r = atomic_file_open(file->path, 0600, &file->atomic);
	if (r < 0)
		return r;
	file->deposit.fd = atomic_file_fd(file->atomic);
	if (control_group(&group) && chown(directory, (uid_t)-1, group) == 0 &&
	    fchown(file->deposit.fd, (uid_t)-1, group) == 0)
		fchmod(file->deposit.fd, 0640);
	return compressor_new((struct trace_output){ append, &file->deposit }, &file->compressor);
}

int
snapshot_file_open(const struct snapshot_request *request, struct problem *why,
		   struct snapshot_file **out)
{
	CLEANUP(snapshot_file_freep) struct snapshot_file *file = calloc(1, sizeof(*file));
	uint8_t label[LABEL_MAX_BYTES];
	int r;

	if (!file)
		return -ENOMEM;
	file->deposit = (struct deposit){ .archive = request->archive,
					  .why = why,
					  .entry.label = request->label };
	r = archive_begin(&file->deposit, request->wall_ms);
	if (r < 0)
		return r;
	r = create(file);
	if (r < 0)
		return archive_explain(request->archive, r, why);
	r = append(&file->deposit, label, label_encode(&file->deposit.entry.label, label));
	if (r == 0)
		*out = STEAL(file);
	return r;
}

int
snapshot_file_write(struct snapshot_file *file, const void *data, size_t size)
{
	return compressor_write(file->compressor, data, size);
}

static int
commit(struct deposit *deposit)
{
	return atomic_file_commit_new(CONTAINER_OF(deposit, struct snapshot_file, deposit)->atomic,
				      deposit->entry.label.file_name);
}

int
snapshot_file_commit(struct snapshot_file *file, char **path, uint64_t *bytes)
{
	int r = compressor_flush(file->compressor);

	*bytes = file->deposit.entry.bytes;
	if (r == 0)
		r = archive_admit(&file->deposit, commit);
	if (r == 0)
		*path = STEAL(file->path);
	return r;
}

void
snapshot_file_free(struct snapshot_file *file)
{
	if (!file)
		return;
	atomic_file_free(file->atomic);
	archive_end(&file->deposit);
	compressor_free(file->compressor);
	free(file->path);
	free(file);
}
