/* The part of Perfetto's schema that judder writes or reads: field numbers, and enum values. */
#pragma once

/* The most that one packet may take, for writer and reader alike. */
#define PERFETTO_MAX_PACKET_MIB 64
#define PERFETTO_MAX_PACKET_SIZE (PERFETTO_MAX_PACKET_MIB << 20)

/* The arg that marks a counter's row as no measurement. */
#define PERFETTO_GAP_ARG "gap"

/* The trace attribute, and its value, of a trace that was first written as Chrome JSON. */
#define PERFETTO_ORIGIN_KEY "judder_origin"
#define PERFETTO_ORIGIN_JSON "json"

enum {
	FILE_PACKET = 1,
};

enum {
	PACKET_CLOCK_SNAPSHOT = 6,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_TRACE_CONFIG = 33,
	PACKET_TRACE_STATS = 35,
	PACKET_SYNCHRONIZATION_MARKER = 36,
	PACKET_STATE_CLEARED = 41,
	PACKET_PREVIOUS_DROPPED = 42,
	PACKET_PROCESS_DESCRIPTOR = 43,
	PACKET_THREAD_DESCRIPTOR = 44,
	PACKET_SYSTEM_INFO = 45,
	PACKET_COMPRESSED = 50,
	PACKET_GPU_COUNTERS = 52,
	PACKET_GPU_STAGE = 53,
	PACKET_CLOCK_ID = 58,
	PACKET_DEFAULTS = 59,
	PACKET_TRACK_DESCRIPTOR = 60,
	PACKET_SERVICE_EVENT = 69,
	PACKET_FIRST_ON_SEQUENCE = 87,
	PACKET_TRACE_UUID = 89,
	PACKET_MACHINE_ID = 98,
	PACKET_PROVENANCE = 124,
	PACKET_ATTRIBUTES = 126,
	PACKET_ZSTD_COMPRESSED = 133,
};

enum {
	SEQUENCE_FLAG_STATE_CLEARED = 1,
	SEQUENCE_FLAG_NEEDS_STATE = 2,
};

enum {
	DEFAULTS_TRACK_EVENT = 11, /* holds EVENT_TRACK and EVENT_EXTRA_TRACK */
	DEFAULTS_CLOCK_ID = 58,
};

enum {
	UUID_HIGH = 1,
	UUID_LOW = 2,
};

enum {
	ATTRIBUTES_ITEM = 1,
};

enum {
	ATTRIBUTE_KEY = 1,
	ATTRIBUTE_NUMBER = 2,
	ATTRIBUTE_STRING = 3,
};

enum {
	SYSTEM_UTSNAME = 1,
	SYSTEM_N_CPUS = 8,
};

enum {
	UTSNAME_SYSNAME = 1,
	UTSNAME_VERSION = 2,
	UTSNAME_RELEASE = 3,
	UTSNAME_MACHINE = 4,
};

enum {
	SNAPSHOT_CLOCK = 1,
	SNAPSHOT_PRIMARY_CLOCK = 2,
};

enum {
	READING_CLOCK_ID = 1,
	READING_TIMESTAMP = 2,
	READING_IS_INCREMENTAL = 3,
	READING_UNIT_NS = 4,
};

enum {
	CLOCK_ID_REALTIME = 1,
	CLOCK_ID_MONOTONIC = 3,
	CLOCK_ID_BOOTTIME = 6,
	/* From here on, an id means something else on each sequence. */
	CLOCK_ID_FIRST_LOCAL = 64,
	/* And from here on it is the machine's again, and named by a driver or the like. */
	CLOCK_ID_FIRST_CUSTOM = 128,
};

enum {
	INTERNED_CATEGORIES = 1,
	INTERNED_NAMES = 2,
	INTERNED_ARG_KEYS = 3,
	INTERNED_GPU_CONTEXTS = 23,
	INTERNED_GPU_LABELS = 24, /* of queues and stages alike */
	INTERNED_ARG_STRINGS = 29,
	INTERNED_GPU_DESCRIPTORS = 47,
};

enum {
	ENTRY_ID = 1,
	ENTRY_TEXT = 2,
	ENTRY_PID = 2,
	ENTRY_GPU_DESCRIPTOR = 2,
	ENTRY_GPU_ID = 3,
};

enum {
	TRACK_UUID = 1,
	TRACK_NAME = 2,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT = 5,
	TRACK_COUNTER = 8,
	TRACK_STATIC_NAME = 10,
	TRACK_ATRACE_NAME = 13,
	TRACK_SIBLING_MERGE = 15,
};

enum {
	SIBLING_MERGE_NONE = 2,
};

enum {
	PROCESS_PID = 1,
	PROCESS_NAME = 6,
};

enum {
	THREAD_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5,
	THREAD_REFERENCE_US = 6,
	THREAD_REFERENCE_THREAD_TIME_US = 7,
};

enum {
	COUNTER_TYPE = 1,
	COUNTER_UNIT = 3,
	COUNTER_MULTIPLIER = 4,
	COUNTER_IS_INCREMENTAL = 5,
	COUNTER_UNIT_NAME = 6,
};

enum {
	COUNTER_TYPE_THREAD_TIME = 1,
};

/* The names of COUNTER_UNIT's values. */
#define PERFETTO_UNITS                     \
	{                                  \
		"", "ns", "count", "bytes" \
	}

enum {
	EVENT_DELTA_US = 1,
	EVENT_THREAD_TIME_DELTA_US = 2,
	EVENT_CATEGORY_ID = 3,
	EVENT_ARG = 4,
	EVENT_LEGACY = 6,
	EVENT_TYPE = 9,
	EVENT_NAME_ID = 10,
	EVENT_TRACK = 11,
	EVENT_EXTRA_VALUE = 12,
	EVENT_ABSOLUTE_US = 16,
	EVENT_THREAD_TIME_US = 17,
	EVENT_CATEGORY = 22,
	EVENT_NAME = 23,
	EVENT_INT_VALUE = 30,
	EVENT_EXTRA_TRACK = 31,
	EVENT_OLD_FLOW = 36,
	EVENT_OLD_FLOW_END = 42,
	EVENT_DOUBLE_VALUE = 44,
	EVENT_FLOW = 47,
	EVENT_FLOW_END = 48,
	EVENT_GPU_CORRELATION = 3000,
};

enum {
	CORRELATION_SUBMITTED = 1, /* a STAGE_EVENT_ID */
};

enum {
	EVENT_TYPE_BEGIN = 1,
	EVENT_TYPE_END = 2,
	EVENT_TYPE_INSTANT = 3,
	EVENT_TYPE_COUNTER = 4,
};

enum {
	ARG_KEY_ID = 1,
	ARG_BOOL = 2,
	ARG_UINT = 3,
	ARG_INT = 4,
	ARG_DOUBLE = 5,
	ARG_STRING = 6,
	ARG_POINTER = 7,
	ARG_NESTED = 8,
	ARG_JSON = 9,
	ARG_KEY = 10,
	ARG_MEMBER = 11,
	ARG_ITEM = 12,
	ARG_PROTO = 14,
	ARG_STRING_ID = 17,
};

enum {
	NESTED_KEY = 2,
	NESTED_MEMBER = 3,
	NESTED_ITEM = 4,
	NESTED_INT = 5,
	NESTED_DOUBLE = 6,
	NESTED_BOOL = 7,
	NESTED_STRING = 8,
};

enum {
	LEGACY_NAME_ID = 1,
	LEGACY_PHASE = 2,
	LEGACY_DURATION_US = 3,
	LEGACY_THREAD_DURATION_US = 4,
	LEGACY_ID = 6,
	LEGACY_ID_SCOPE = 7,
	LEGACY_BIND_ID = 8,
	LEGACY_LOCAL_ID = 10,
	LEGACY_GLOBAL_ID = 11,
	LEGACY_FLOW_DIRECTION = 13,
	LEGACY_INSTANT_SCOPE = 14,
	LEGACY_PID = 18,
	LEGACY_TID = 19,
};

enum {
	FLOW_DIRECTION_IN = 1,
};

enum {
	INSTANT_SCOPE_GLOBAL = 1,
	INSTANT_SCOPE_PROCESS = 2,
};

enum {
	GPU_EVENT_DESCRIPTOR = 1,
	GPU_EVENT_SAMPLE = 2,
	GPU_EVENT_GPU_ID = 3,
	GPU_EVENT_DESCRIPTOR_ID = 4,
};

enum {
	GPU_DESCRIPTOR_SPEC = 1,
};

enum {
	SPEC_ID = 1,
	SPEC_NAME = 2,
	SPEC_NUMERATOR = 7,
	SPEC_DENOMINATOR = 8,
	SPEC_DIRECTION = 11,
};

enum {
	DIRECTION_FORWARD = 2,
};

/* The names of the values of SPEC_NUMERATOR and SPEC_DENOMINATOR. */
#define PERFETTO_GPU_UNITS                                                                        \
	{                                                                                         \
		"", "bits", "kbit", "Mbit", "Gbit", "Tbit", "Pbit", "bytes", "kB", "MB", "GB",    \
			"TB", "PB", "Hz", "kHz", "MHz", "GHz", "THz", "PHz", "ns", "us", "ms",    \
			"s", "min", "h", "vertices", "pixels", "triangles", "mW", "W", "kW", "J", \
			"V", "A", "C", "F", "K", "%", "primitives", "fragments", "instructions"   \
	}

enum {
	SAMPLE_ID = 1,
	SAMPLE_INT = 2,
	SAMPLE_DOUBLE = 3,
};

enum {
	STAGE_EVENT_ID = 1,
	STAGE_DURATION = 2,
	STAGE_OLD_QUEUE = 3,
	STAGE_OLD_LABEL = 4,
	STAGE_CONTEXT = 5,
	STAGE_EXTRA = 6,
	STAGE_OLD_LISTS = 7,
	STAGE_RENDER_TARGET = 8,
	STAGE_RENDER_PASS = 9,
	STAGE_SUBMISSION = 10,
	STAGE_GPU_ID = 11,
	STAGE_COMMAND_BUFFER = 12,
	STAGE_QUEUE_ID = 13,
	STAGE_LABEL_ID = 14,
	STAGE_NAME = 17,
	STAGE_NAME_ID = 20,
	STAGE_VENDOR = 100,
};

enum {
	EXTRA_KEY = 1,
	EXTRA_VALUE = 2,
};

enum {
	OLD_LISTS_CONTEXT = 1, /* holds ENTRY_ID and ENTRY_PID */
	OLD_LISTS_QUEUE = 2,
	OLD_LISTS_LABEL = 3,
};

enum {
	OLD_ITEM_NAME = 1,
};

/* judder's STAGE_VENDOR, which holds what a render stage has no place for. */
enum {
	OWN_MARK = 1, /* comes first, and is PERFETTO_OWN_MARK */
	OWN_LANE = 2,
	OWN_ARG_TYPES = 3, /* for each STAGE_EXTRA, a letter of PERFETTO_ARG_LETTERS */
	OWN_FLOW = 4,
	OWN_FLOW_END = 5,
};

#define PERFETTO_OWN_MARK "judder"

/* By enum trace_arg_type. */
#define PERFETTO_ARG_LETTERS "iudbs"
