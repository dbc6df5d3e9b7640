/*
 * A drain stops at a time from before its first read. Whatever caused a record up to that time had
 * been written by then, on whichever CPU, so no effect is passed on before its cause.
 *
 * When one CPU's buffer has overflowed, the other CPUs' records of that time are dropped too. With
 * half of a story missing, the rest would be paired wrongly.
 */
#include "daemon/sources/tracefs_reader.h"

#include <string.h>
#include <sys/epoll.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/time_namespace.h"
#include "daemon/sources/tracefs_library.h"

DEFINE_CLEANUP(struct kernel_reader *, kernel_reader_free)

struct cpu {
	unsigned number;
	int fd;
	void *page;
	struct kbuffer *parser;
	void *record; /* the next one, in the page; or NULL */
	unsigned long long at_ns;
	size_t batch_bytes;
	uint64_t n_overwritten;
};

struct kernel_reader {
	struct tracefs_instance *instance;
	size_t page_size;
	enum kbuffer_long_size long_size;
	ARRAY_OF(struct cpu) cpus;
	uint64_t read_until_ns, skip_until_ns;

	/* During a drain. */
	struct kernel_consumer *consumer;
	struct kernel_batch batch;
};

/* The kernel's words may be longer than ours. */
static int
read_page_layout(struct kernel_reader *reader)
{
	CLEANUP(tep_freep) struct tep_handle *parser = libtracefs.tep_alloc();
	int size = 0;
	autofree char *text = libtracefs.tracefs_instance_file_read(reader->instance,
								    "events/header_page", &size);

	if (!parser || !text ||
	    libtracefs.tep_parse_header_page(parser, text, (unsigned long)size, sizeof(long)) < 0 ||
	    libtracefs.tep_get_sub_buffer_size(parser) <= 0)
		return -EBADMSG;
	reader->page_size = (size_t)libtracefs.tep_get_sub_buffer_size(parser);
	reader->long_size = libtracefs.tep_get_header_page_size(parser) == 8 ? KBUFFER_LSIZE_8
									     : KBUFFER_LSIZE_4;
	return 0;
}

/* 0 if there is no such CPU. */
static int
add_cpu(struct kernel_reader *reader, unsigned number)
{
	struct cpu *cpu;
	char name[64];
	autoclose int fd = -1;

	snprintf(name, sizeof(name), "per_cpu/cpu%u/trace_pipe_raw", number);
	fd = libtracefs.tracefs_instance_file_open(reader->instance, name,
						   O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return errno == ENOENT && number > 0 ? 0 : -errno;
	if (ARRAY_APPEND(&reader->cpus, (struct cpu){ .number = number }) < 0)
		return -ENOMEM;
	cpu = &reader->cpus.items[reader->cpus.count - 1];
	cpu->fd = steal_fd(&fd);
	cpu->page = malloc(reader->page_size);
	cpu->parser = libtracefs.kbuffer_alloc(reader->long_size, KBUFFER_ENDIAN_SAME_AS_HOST);
	return cpu->page && cpu->parser ? 1 : -ENOMEM;
}

int
kernel_reader_new(struct tracefs_instance *instance, struct kernel_reader **out)
{
	CLEANUP(kernel_reader_freep) struct kernel_reader *reader = calloc(1, sizeof(*reader));
	int r;

	if (!reader)
		return -ENOMEM;
	reader->instance = instance;
	reader->read_until_ns = monotonic_ns();
	r = read_page_layout(reader);
	if (r < 0)
		return r;
	do
		r = add_cpu(reader, (unsigned)reader->cpus.count);
	while (r > 0);
	if (r == 0)
		*out = STEAL(reader);
	return r;
}

void
kernel_reader_free(struct kernel_reader *reader)
{
	ARRAY_FOR_EACH (cpu, &reader->cpus) {
		close(cpu->fd);
		free(cpu->page);
		if (cpu->parser)
			libtracefs.kbuffer_free(cpu->parser);
	}
	free(reader->cpus.items);
	free(reader);
}

/* A page says how many were lost before it only if it has room for the number. */
static uint64_t
count_overwritten(struct kernel_reader *reader, struct cpu *cpu)
{
	static const char key[] = "\noverrun:";
	uint64_t before = cpu->n_overwritten;
	autofree char *stats = NULL;
	const char *line;
	char name[64];

	snprintf(name, sizeof(name), "per_cpu/cpu%u/stats", cpu->number);
	stats = libtracefs.tracefs_instance_file_read(reader->instance, name, NULL);
	line = stats ? strstr(stats, key) : NULL;
	if (!line)
		return 1;
	cpu->n_overwritten = strtoull(line + strlen(key), NULL, 10);
	/* The count starts again when the kernel empties the buffer. */
	return cpu->n_overwritten - (cpu->n_overwritten >= before ? before : 0);
}

static void
count_lost(struct kernel_reader *reader, uint64_t count)
{
	if (!reader->batch.has_loss)
		reader->batch.lost_since_ns = reader->read_until_ns;
	reader->batch.has_loss = true;
	reader->batch.n_lost += count;
	reader->batch.lost_until_ns = reader->skip_until_ns;
}

static void
read_page(struct kernel_reader *reader, struct cpu *cpu)
{
	while (!cpu->record) {
		ssize_t size = read(cpu->fd, cpu->page, reader->page_size);
		bool follows_hole;

		if (size != (ssize_t)reader->page_size ||
		    libtracefs.kbuffer_load_subbuffer(cpu->parser, cpu->page) < 0)
			return;
		cpu->batch_bytes += (size_t)libtracefs.kbuffer_subbuffer_size(cpu->parser);
		follows_hole = libtracefs.kbuffer_missed_events(cpu->parser) != 0;
		cpu->record = libtracefs.kbuffer_read_event(cpu->parser, &cpu->at_ns);
		cpu->at_ns = monotonic_from_host(cpu->at_ns);
		if (follows_hole) {
			reader->skip_until_ns =
				MAX(reader->skip_until_ns,
				    monotonic_from_host(libtracefs.kbuffer_timestamp(cpu->parser)));
			count_lost(reader, count_overwritten(reader, cpu));
			reader->consumer->hole(reader->consumer, reader->read_until_ns);
		}
	}
}

static struct cpu *
earliest(struct kernel_reader *reader, uint64_t until_ns)
{
	struct cpu *first = NULL;

	ARRAY_FOR_EACH (cpu, &reader->cpus)
		if (cpu->record && cpu->at_ns <= until_ns && (!first || cpu->at_ns < first->at_ns))
			first = cpu;
	return first;
}

struct kernel_batch
kernel_reader_drain(struct kernel_reader *reader, uint64_t now_ns, struct kernel_consumer *consumer)
{
	reader->consumer = consumer;
	reader->batch = (struct kernel_batch){ 0 };
	ARRAY_FOR_EACH (cpu, &reader->cpus) {
		/* A record that the last drain held back counts as news. */
		cpu->batch_bytes = cpu->record != NULL;
		read_page(reader, cpu);
	}
	for (struct cpu *cpu; (cpu = earliest(reader, now_ns));) {
		if (cpu->at_ns < reader->skip_until_ns)
			count_lost(reader, 1);
		else
			consumer->record(consumer, cpu->record,
					 (size_t)libtracefs.kbuffer_event_size(cpu->parser),
					 cpu->at_ns);
		reader->read_until_ns = cpu->at_ns;
		cpu->record = libtracefs.kbuffer_next_event(cpu->parser, &cpu->at_ns);
		cpu->at_ns = monotonic_from_host(cpu->at_ns);
		read_page(reader, cpu);
	}
	reader->read_until_ns = now_ns;
	ARRAY_FOR_EACH (cpu, &reader->cpus)
		reader->batch.most_bytes = MAX(reader->batch.most_bytes, cpu->batch_bytes);
	return reader->batch;
}

/* A CPU that has never been online fires at once, which costs one read in vain. */
void
kernel_reader_listen(struct kernel_reader *reader, int epoll_fd, bool listen)
{
	ARRAY_FOR_EACH (cpu, &reader->cpus)
		epoll_ctl(epoll_fd, listen ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, cpu->fd,
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLONESHOT });
}
