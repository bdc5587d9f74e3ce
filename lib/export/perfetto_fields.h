/* perfetto_fields.h: the protobuf field numbers and enum values that perfetto*.c write. They are
 * defined under protos/perfetto/trace in Perfetto's source. */
#ifndef MT_EXPORT_PERFETTO_FIELDS_H
#define MT_EXPORT_PERFETTO_FIELDS_H

enum { TRACE_PACKET = 1 };
enum {
    PACKET_FTRACE = 1,
    PACKET_PROCESS_TREE = 2,
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_TRACK = 60,
};
enum { FLAG_STATE_CLEARED = 1, FLAG_NEEDS_STATE = 2 };
enum {
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8,
};
enum { PROCESS_PID = 1, PROCESS_NAME = 6 };
enum { THREAD_PID = 1, THREAD_TID = 2, THREAD_NAME = 5 };
enum { COUNTER_TYPE = 1, TYPE_THREAD_TIME_NS = 1 };
enum {
    EVENT_CATEGORY = 3,
    EVENT_ARG = 4,
    EVENT_TYPE = 9,
    EVENT_NAME = 10,
    EVENT_TRACK = 11,
    EVENT_EXTRA_VALUE = 12,
    EVENT_CATEGORY_TEXT = 22,
    EVENT_NAME_TEXT = 23,
    EVENT_INT_VALUE = 30,
    EVENT_EXTRA_TRACK = 31,
    EVENT_REAL_VALUE = 44,
    EVENT_FLOW_OUT = 47,
    EVENT_FLOW_IN = 48,
};
enum event_type { BEGIN = 1, END, INSTANT, COUNTER };
enum {
    ARG_NAME = 1,
    ARG_BOOL = 2,
    ARG_INT = 4,
    ARG_REAL = 5,
    ARG_TEXT = 6,
    ARG_NAME_TEXT = 10,
    ARG_ITEM = 12,
    ARG_INTERNED_TEXT = 17,
};
enum table { CATEGORIES = 1, EVENT_NAMES = 2, ARG_NAMES = 3, KERNEL_SYMBOLS = 26, ARG_TEXTS = 29 };
enum { ENTRY_ID = 1, ENTRY_TEXT = 2 };
enum { BUNDLE_CPU = 1, BUNDLE_EVENT = 2 };
enum { FTRACE_TIME = 1, FTRACE_TID = 2, FTRACE_SWITCH = 4, FTRACE_REASON = 18, FTRACE_WAKING = 20 };
enum { SWITCH_PREVIOUS = 1, SWITCH_STATE = 4, SWITCH_NEXT = 5 };
enum { WAKING_THREAD = 1 };
enum { REASON_TID = 1, REASON_CALLER = 2, REASON_IO_WAIT = 3 };
enum { TREE_THREAD = 2 };
enum { TREE_TID = 1, TREE_NAME = 2, TREE_PID = 3 };

#endif
