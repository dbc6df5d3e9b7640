/* The tracer's commands that write one thread's events. */
#include <errno.h>
#include <judder.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "tests/integration/programs/tracer.h"

/* Four events a turn. */
int64_t
write_spans(long number)
{
	for (long i = 0; i < number; i++) {
		JUDDER_SCOPE("gfx", "outer");
		JUDDER_SCOPE("gfx", "inner");
	}
	return 0;
}

COMMAND(spans)
{
	return write_spans(number);
}

/* The same, at a pace that loses nothing. */
COMMAND(paced_spans)
{
	for (; number > 0; number -= 1000) {
		write_spans(MIN(number, 1000));
		while (judder_flush() == -ETIMEDOUT)
			usleep(1000);
	}
	return 0;
}

/* Ten events a turn, each of which says in its name or its args what it should be. */
COMMAND(mixed)
{
	for (long i = 0; i < number; i++) {
		char name[32];

		snprintf(name, sizeof(name), "job %ld", i);
		JUDDER_SCOPE_DYNAMIC("gfx", name, JUDDER_INT("i", i));
		JUDDER_BEGIN("io", "read");
		JUDDER_INSTANT("input", "tap", JUDDER_STR("during", name));
		JUDDER_INSTANT("input", "plain");
		JUDDER_END("io");
		JUDDER_ASYNC_BEGIN("io", "request", i);
		JUDDER_COUNTER("gfx", "turn", i);
		JUDDER_INSTANT("debug.gfx", "hidden");
		JUDDER_ASYNC_END("io", "request", i);
		JUDDER_INSTANT("gfx", "done");
		if (i % 200 == 199 && strstr(text, "paced"))
			judder_flush();
	}
	return 0;
}

COMMAND(begin)
{
	JUDDER_BEGIN_DYNAMIC("gfx", text);
	return 0;
}

COMMAND(end)
{
	JUDDER_END("gfx");
	return 0;
}

COMMAND(nest)
{
	for (long i = 0; i < number; i++)
		JUDDER_BEGIN("gfx", "level");
	for (long i = 0; i < number; i++)
		JUDDER_END("gfx");
	return 0;
}

COMMAND(instant)
{
	JUDDER_INSTANT_DYNAMIC("gfx", text);
	return 0;
}

/* Each instant's args are the clock just before it and just after the one before. */
COMMAND(timed)
{
	for (long i = 0; i < number; i++) {
		uint64_t before_ns = boottime_ns();

		JUDDER_INSTANT("gfx", "timed");
		JUDDER_INSTANT("gfx", "bounds", JUDDER_UINT("before", before_ns),
			       JUDDER_UINT("after", boottime_ns()));
		usleep(500);
	}
	return 0;
}

/* As many instants, whose arg `n` counts on from the last call. Gives how many there have been. */
COMMAND(numbered)
{
	static int64_t count;

	for (long i = 0; i < number; i++, count++)
		JUDDER_INSTANT("gfx", "numbered", JUDDER_INT("n", count));
	return count;
}

COMMAND(become_user)
{
	return setuid((uid_t)number);
}

COMMAND(now)
{
	return (int64_t)boottime_ns();
}

/* A bit for each category that is on. */
COMMAND(enabled)
{
	return JUDDER_ENABLED("gfx") | JUDDER_ENABLED("io") << 1 | JUDDER_ENABLED("debug.gfx") << 2;
}

/* How many of the operands in a category that should be off were evaluated. */
COMMAND(evaluated)
{
	int count = 0;
	JUDDER_SCOPE("debug.gfx", "scope", JUDDER_INT("n", count++));

	JUDDER_INSTANT_DYNAMIC("debug.gfx", count++ ? "a" : "b");
	JUDDER_COUNTER("debug.gfx", "level", count++);
	JUDDER_ASYNC_BEGIN("debug.gfx", "async", count++);
	return count;
}

COMMAND(args)
{
	char changing[] = "before", long_text[3000] = "";

	JUDDER_INSTANT("gfx", "args", JUDDER_INT("int", INT64_MIN), JUDDER_UINT("uint", UINT64_MAX),
		       JUDDER_DOUBLE("double", 0.1), JUDDER_BOOL("bool", 2),
		       JUDDER_STR("null", NULL), JUDDER_STR("copied", changing),
		       JUDDER_STR("broken", "a\xff\"\n\xc3\xa9"), JUDDER_INT("eighth", 8));
	changing[0] = 'X';
	for (size_t i = 0; i + 2 < sizeof(long_text); i += 2)
		memcpy(long_text + i, "\xc3\xa9", 3);
	JUDDER_BEGIN_DYNAMIC("gfx", long_text, JUDDER_STR("a", long_text),
			     JUDDER_STR("b", long_text), JUDDER_STR("c", long_text),
			     JUDDER_INT("after", 1));
	JUDDER_END("gfx");
	return 0;
}

COMMAND(cpu_span)
{
	JUDDER_SCOPE_CPU("gfx", "half asleep");

	burn_cpu(5 * NS_PER_MS);
	usleep(50000);
	return 0;
}

COMMAND(level)
{
	JUDDER_COUNTER("gfx", "textures", strtod(text, NULL));
	return 0;
}

COMMAND(delta)
{
	JUDDER_DELTA("gfx", "triangles", number);
	return 0;
}

COMMAND(state)
{
	judder_set_state(text);
	return 0;
}

COMMAND(trigger)
{
	judder_trigger(text);
	return 0;
}

COMMAND(flush)
{
	return judder_flush();
}
