#include "cli/executable.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "cli/secure_execution.h"

#define DEFAULT_PATH "/bin:/usr/bin"
#define FIRST_LINE_BYTES 256 /* as much as the kernel reads */
#define SCRIPTS_MAX 5
#define DYNAMIC_ENTRIES_MAX 256
#define BLANKS " \t"

/* The linker's name for this program's own header. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start");

static bool
is_runnable(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && eaccess(path, X_OK) == 0;
}

static bool
find_command(const char *command, char path[PATH_MAX])
{
	const char *entry = getenv("PATH") ?: DEFAULT_PATH;

	if (strchr(command, '/'))
		return snprintf(path, PATH_MAX, "%s", command) < PATH_MAX && is_runnable(path);
	for (;; entry++) {
		int length = (int)strcspn(entry, ":");

		/* An empty entry is the current directory. */
		if (snprintf(path, PATH_MAX, "%.*s%s/%s", length, entry, length ? "" : ".",
			     command) < PATH_MAX &&
		    is_runnable(path))
			return true;
		entry += length;
		if (!*entry)
			return false;
	}
}

/* `line` is what follows "#!". */
static bool
find_interpreter(char *line, char path[PATH_MAX])
{
	char *rest, *word;

	line[strcspn(line, "\n")] = '\0';
	word = strtok_r(line, BLANKS, &rest);
	if (!word)
		return false;
	text_copy(path, PATH_MAX, word);
	if (strcmp(basename(word), "env") != 0)
		return is_runnable(path);
	word = strtok_r(NULL, BLANKS, &rest);
	if (word && strcmp(word, "-S") == 0)
		word = strtok_r(NULL, BLANKS, &rest);
	return word && find_command(word, path);
}

static bool
read_item(int fd, uint64_t table, unsigned index, void *item, size_t size)
{
	return pread(fd, item, size, (off_t)(table + index * size)) == (ssize_t)size;
}

static bool
has_soname(int fd, const ElfW(Phdr) * dynamic)
{
	ElfW(Dyn) entry;

	for (unsigned i = 0; i < DYNAMIC_ENTRIES_MAX; i++) {
		if (!read_item(fd, dynamic->p_offset, i, &entry, sizeof(entry)) ||
		    entry.d_tag == DT_NULL)
			break;
		if (entry.d_tag == DT_SONAME)
			return true;
	}
	return false;
}

/* The loader itself names no loader either, but unlike a static PIE it is a library. */
static bool
is_static(int fd, const ElfW(Ehdr) * header)
{
	ElfW(Phdr) segment;

	for (unsigned i = 0; i < header->e_phnum; i++)
		if (!read_item(fd, header->e_phoff, i, &segment, sizeof(segment)) ||
		    segment.p_type == PT_INTERP ||
		    (segment.p_type == PT_DYNAMIC && has_soname(fd, &segment)))
			return false;
	return header->e_phnum > 0;
}

static enum obstacle
obstacle_in_elf(int fd, const char *path)
{
	ElfW(Ehdr) header;

	if (!read_item(fd, 0, 0, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return OBSTACLE_NONE;
	if (header.e_ident[EI_CLASS] != own_header.e_ident[EI_CLASS])
		return OBSTACLE_WORD_SIZE;
	if (header.e_ident[EI_DATA] != own_header.e_ident[EI_DATA] ||
	    header.e_machine != own_header.e_machine)
		return OBSTACLE_ARCHITECTURE;
	return is_static(fd, &header) ? OBSTACLE_STATIC : secure_execution_cause(path);
}

void
executable_inspect(const char *command, struct executable *out)
{
	*out = (struct executable){ 0 };
	if (!find_command(command, out->path))
		return;
	for (int n_scripts = 0; n_scripts <= SCRIPTS_MAX; n_scripts++) {
		autoclose int fd = open(out->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		char line[FIRST_LINE_BYTES + 1] = "";

		/* A setuid program is often not readable, and a script must be. */
		if (fd < 0) {
			out->obstacle = secure_execution_cause(out->path);
			return;
		}
		if (read(fd, line, FIRST_LINE_BYTES) < 2 || strncmp(line, "#!", 2) != 0) {
			out->obstacle = obstacle_in_elf(fd, out->path);
			return;
		}
		out->is_interpreter = true;
		if (!find_interpreter(line + 2, out->path))
			return;
	}
}
