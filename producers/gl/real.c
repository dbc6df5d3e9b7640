/*
 * A plugin that was opened RTLD_LOCAL binds to our wrappers, yet RTLD_NEXT does not see the GL
 * library that came with it. So we then ask the loaded objects themselves. Those before us are left
 * out: a shim that was preloaded first calls us, and must not be called back.
 */
#include "producers/gl/real.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"

DEFINE_CLEANUP(void *, dlclose)

struct object_search {
	uintptr_t address; /* or 0, to search by position */
	unsigned position, n_seen;
	struct object *object;
};

BEFORE_SANITIZERS void *
real_dlsym(void *handle, const char *name)
{
	static _Atomic(__typeof__(&dlsym)) libc_dlsym;
	void *volatile address; /* A tail call would make RTLD_NEXT start at our caller's caller. */

	if (!libc_dlsym)
		libc_dlsym = (__typeof__(&dlsym))dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION);
	address = libc_dlsym(handle, name);
	return address;
}

static void
measure(const struct dl_phdr_info *info, struct object *object)
{
	object->start = object->code_start = UINTPTR_MAX;
	object->end = object->code_end = 0;
	for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
	     part++) {
		uintptr_t start = info->dlpi_addr + part->p_vaddr, end = start + part->p_memsz;

		if (part->p_type != PT_LOAD)
			continue;
		object->start = MIN(object->start, start);
		object->end = MAX(object->end, end);
		if (part->p_flags & PF_X) {
			object->code_start = MIN(object->code_start, start);
			object->code_end = MAX(object->code_end, end);
		}
	}
}

bool
object_holds(const struct object *object, const void *address)
{
	return (uintptr_t)address >= object->start && (uintptr_t)address < object->end;
}

static int
take_object(struct dl_phdr_info *info, size_t size, void *data)
{
	struct object_search *search = data;
	struct object *object = search->object;

	object->position = search->n_seen++;
	if (!search->address && object->position != search->position)
		return 0;
	measure(info, object);
	if (search->address && !object_holds(object, (void *)search->address))
		return 0;
	snprintf(object->path, sizeof(object->path), "%s", info->dlpi_name);
	return 1;
}

bool
object_at(const void *address, struct object *object)
{
	struct object_search search = { .address = (uintptr_t)address, .object = object };

	return address && dl_iterate_phdr(take_object, &search);
}

/* One walk for each object, because dlopen inside the walk can deadlock. */
static bool
object_number(unsigned position, struct object *object)
{
	struct object_search search = { .position = position, .object = object };

	return dl_iterate_phdr(take_object, &search);
}

static unsigned
position_of(const void *address)
{
	struct object object;

	return object_at(address, &object) ? object.position : 0;
}

static unsigned
shim_position(void)
{
	return position_of((void *)shim_position);
}

bool
is_in_shim(const void *address)
{
	return position_of(address) == shim_position();
}

static void *
open_loaded(const char *path)
{
	return dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
}

void
object_pin(const struct object *object)
{
	if (object->position > 0)
		open_loaded(object->path);
}

/* In the object, or in what it needs. */
static void *
find_under(const struct object *object, const char *name)
{
	CLEANUP(dlclosep) void *handle = open_loaded(object->path);
	void *address = handle ? real_dlsym(handle, name) : NULL;

	return is_in_shim(address) ? NULL : address;
}

static const char *
strings_of(const struct link_map *map)
{
	for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
		uintptr_t address = entry->d_un.d_ptr;

		/* Only some architectures have relocated it. */
		if (entry->d_tag == DT_STRTAB)
			return (const char *)(address < map->l_addr ? address + map->l_addr
								    : address);
	}
	return NULL;
}

static bool
needs(const struct object *object, const char *file_name)
{
	CLEANUP(dlclosep) void *handle = open_loaded(object->path);
	struct link_map *map;
	const char *strings;

	if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map) < 0 || !(strings = strings_of(map)))
		return false;
	for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_NEEDED &&
		    strcmp(basename(strings + entry->d_un.d_val), file_name) == 0)
			return true;
	return false;
}

/* An object sees all that came with the plugin that brought it in, which was loaded before it. */
static void
go_up_to_plugin(struct object *object, unsigned shim)
{
	struct object earlier;

	for (unsigned i = object->position - 1; i > shim && object_number(i, &earlier); i--)
		if (needs(&earlier, basename(object->path)))
			*object = earlier;
}

void *
real_in_scope_of(const void *address, const char *name)
{
	unsigned shim = shim_position();
	struct object object;

	if (!object_at(address, &object) || object.position <= shim)
		return NULL;
	go_up_to_plugin(&object, shim);
	return find_under(&object, name);
}

static void *
find_anywhere(const char *name)
{
	struct object object;
	void *address = NULL;

	for (unsigned i = shim_position() + 1; !address && object_number(i, &object); i++)
		address = find_under(&object, name);
	return address;
}

void *
real_for_caller(const void *address, const char *name)
{
	return real_dlsym(RTLD_NEXT, name) ?: real_in_scope_of(address, name) ?: find_anywhere(name);
}

any_function
real_beside(any_function other, const char *name)
{
	struct object object;
	void *address = NULL;

	if (object_at((void *)other, &object) && object.position > shim_position())
		address = find_under(&object, name);
	return (any_function)(address ?: real_for_caller(NULL, name));
}

bool
is_shim_next_after(const void *address, const char *name)
{
	unsigned position = position_of(address), shim = shim_position();
	struct object object;

	while (++position < shim && object_number(position, &object))
		if (object_holds(&object, find_under(&object, name)))
			return false;
	return position == shim;
}
