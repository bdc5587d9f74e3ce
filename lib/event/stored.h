/* stored.h: the protobuf schema in which paired events are stored, so that they can be paired
 * again. An export holds it in a field that viewers ignore.
 *
 * The events come in pieces. A piece is a message whose fields are the items below, in any number.
 * The first piece of a file has only the version. Integers that are 0 are left out. Names are
 * numbered from 1 in the order of their items, and tracks keep their ids. Both are defined before
 * they are used; a later item for the same track, or for the facts, replaces the earlier one.
 *
 * Enums are stored by number, so the version must change if one of them is renumbered. */
#ifndef MT_EVENT_STORED_H
#define MT_EVENT_STORED_H

enum {
    MT_STORED_VERSION = 1,
    MT_STORED_PIECE = 28020, /* the field of the export's own message that holds a piece */
};

enum mt_stored_item {
    MT_ITEM_VERSION = 1, /* an integer */
    MT_ITEM_EVENT,
    MT_ITEM_NAME,
    MT_ITEM_TRACK,
    MT_ITEM_FACTS,
    MT_ITEM_HEALTH,
    MT_ITEM_ANNOTATION,
    MT_ITEM_SAMPLED,
    MT_ITEM_END, /* an integer; it is the last item */
};

enum mt_stored_event {
    MT_SE_KIND = 1,
    MT_SE_STEP_NS, /* since the previous event, modulo 2^64 */
    MT_SE_TRACK,
    MT_SE_NAME,
    MT_SE_CATEGORY,
    MT_SE_QUALITY,
    MT_SE_FLAGS,
    MT_SE_FROM_TRACK,
    MT_SE_FIRST, /* the members of the union in struct mt_event */
    MT_SE_SECOND,
    MT_SE_ARG,    /* repeated */
    MT_SE_FRAMES, /* packed */
};

/* The value of a real number is its bits. */
enum mt_stored_arg { MT_SA_KEY = 1, MT_SA_TYPE, MT_SA_VALUE };

enum mt_stored_name { MT_SN_TEXT = 1, MT_SN_MAKERS, MT_SN_FILE, MT_SN_LINE };

enum mt_stored_track {
    MT_ST_NUMBER = 1,
    MT_ST_KIND,
    MT_ST_NAME,
    MT_ST_PROCESS_NAME,
    MT_ST_ID,
    MT_ST_PID,
    MT_ST_HOME,
    MT_ST_ROLE,
    MT_ST_STACK_SIZE,
    MT_ST_STACK_USED,
    MT_ST_OBJECT_KIND,
    MT_ST_CAPACITY,
    MT_ST_ON_CPU,
    MT_ST_SERVES_INTERRUPTS,
    MT_ST_FREQUENCY_OF,
    MT_ST_DERIVED,
};

enum mt_stored_facts {
    MT_SF_SOURCES = 1,
    MT_SF_EVENTS,
    MT_SF_HAS_TIME,
    MT_SF_BEGIN_NS,
    MT_SF_END_NS,
    MT_SF_HAS_CPU_TIME,
    MT_SF_HAS_WAITS,
    MT_SF_NEGATED_PRIORITIES,
    MT_SF_CORRECTED_TIMES,
    MT_SF_POST_MORTEM,
    MT_SF_CUT_STACKS,
    MT_SF_HIDES_INTERRUPTS,
    MT_SF_LAST_RUNNING,
    MT_SF_ELF_CHECK,
    MT_SF_ELF_BY_ADDRESSES,
    MT_SF_SAMPLED_EVENT,
    MT_SF_BY_INTERVAL,
    MT_SF_UNCOUNTED,
};

enum mt_stored_health { MT_SH_ITEM = 1, MT_SH_COUNT };
enum mt_stored_annotation { MT_SO_KIND = 1, MT_SO_QUALITY, MT_SO_TEXT, MT_SO_FROM_NS, MT_SO_TO_NS };
enum mt_stored_sampled { MT_SS_NAME = 1, MT_SS_SAMPLES, MT_SS_WEIGHT };

/* One more than the highest field number of any item. */
enum { MT_STORED_FIELDS = MT_SF_UNCOUNTED + 1 };

#endif
