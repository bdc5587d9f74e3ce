/* ftrace_schema.h: the kinds of ftrace event in a protobuf schema, and their payloads.
 *
 * Each kind gets a format block in the registry, and each event is packed into a payload of that
 * format. From there on it is treated as an event from the kernel's own buffer. The kinds are
 * listed in share/schemas, and a trace can describe more. */
#ifndef MT_PROTO_FTRACE_SCHEMA_H
#define MT_PROTO_FTRACE_SCHEMA_H

#include "base/intern.h"
#include "proto/ftrace_texts.h"
#include "registry/registry.h"

enum { MT_PROTO_FIELD_LIMIT = 64 }; /* field numbers are below this */

enum mt_proto_type {
    MT_PROTO_NO_FIELD = 0,
    MT_PROTO_INT32 = 'd',
    MT_PROTO_UINT32 = 'u',
    MT_PROTO_INT64 = 'D',
    MT_PROTO_UINT64 = 'U',
    MT_PROTO_STRING = 's',
    MT_PROTO_FUNCTION = 'f', /* the number of an interned kernel symbol, or an address */
    MT_PROTO_STATE = 't',    /* the bits of a thread's state */
};

struct mt_proto_member {
    struct mt_str name;
    enum mt_proto_type type;
    uint16_t offset; /* in the payload */
};

struct mt_proto_kind {
    uint32_t id; /* from 1 */
    struct mt_str name;
    uint64_t fields;    /* a bit for each field number */
    uint64_t selectors; /* the fields whose presence decides which format an event gets */
    bool has_text;      /* in ftrace_texts.h */
    size_t fixed_size;  /* of its payload, without the strings */
    struct mt_proto_member members[MT_PROTO_FIELD_LIMIT];
};

/* The fields of one event, by number. Only those in `present` are set. */
struct mt_proto_values {
    uint64_t present;
    struct mt_proto_value {
        uint64_t number;
        struct mt_str text;
    } at[MT_PROTO_FIELD_LIMIT];
};

/* The caller sets the first two members, zeroes the rest, and calls mt_proto_kinds_load(). */
struct mt_proto_kinds {
    struct mt_registry *registry;
    bool omits_zeros;   /* an absent field is 0. Otherwise the kernel's event has no such field. */
    bool is_old_kernel; /* before Linux 4.14, which renumbered the states of threads */
    int64_t shortened;  /* the number of events whose strings did not fit in a payload */

    struct mt_arena arena;
    struct mt_intern lines;  /* each describes a kind, whose ID is the line's number */
    struct mt_map by_number; /* gives a kind's ID */
    MT_VEC(struct mt_proto_kind *) by_id;
    size_t listed;         /* the kinds up to this ID are those of the schema */
    struct mt_map formats; /* gives a format's ID */
    uint32_t format_count;
    struct mt_intern symbol_names;
    struct mt_map symbols; /* gives a number in `symbol_names` */
    struct mt_buf text;
};

/* `path` is that of a file below share/. */
struct mt_error *mt_proto_kinds_load(struct mt_proto_kinds *kinds, const char *path);

/* Finds a kind by its field number in FtraceEvent. Sets *kind to NULL if there is none. */
struct mt_error *mt_proto_kind_find(struct mt_proto_kinds *kinds, uint32_t number,
                                    const struct mt_proto_kind **kind);

/* These two build the description of a kind that only the trace knows. Start with an empty buffer.
 * A character that no C name can hold becomes an underscore. */
void mt_proto_describe_name(struct mt_buf *line, struct mt_str name);
void mt_proto_describe_field(struct mt_buf *line, uint64_t number, struct mt_str name,
                             enum mt_proto_type type);

/* Finds or adds the kind that `line` describes, and gives it `number`, unless that is 0. Sets *kind
 * to NULL if there are too many kinds. */
struct mt_error *mt_proto_kind_add(struct mt_proto_kinds *kinds, uint32_t number,
                                   struct mt_str line, const struct mt_proto_kind **kind);

/* Names a value of MT_PROTO_FUNCTION, for the events that are packed from now on. */
struct mt_error *mt_proto_kinds_add_symbol(struct mt_proto_kinds *kinds, uint64_t number,
                                           struct mt_str name);

/* Returns false if the message is damaged. */
bool mt_proto_values_read(struct mt_proto_values *values, struct mt_str message);

static inline void mt_proto_set(struct mt_proto_values *values, unsigned field, uint64_t number,
                                struct mt_str text)
{
    values->present |= UINT64_C(1) << field;
    values->at[field] = (struct mt_proto_value){number, text};
}

static inline struct mt_proto_value mt_proto_get(const struct mt_proto_values *values,
                                                 unsigned field)
{
    return values->present >> field & 1 ? values->at[field]
                                        : (struct mt_proto_value){0, MT_STR("")};
}

/* Appends an event's payload. It appends nothing if there are too many formats. */
struct mt_error *mt_proto_pack(struct mt_proto_kinds *kinds, const struct mt_proto_kind *kind,
                               struct mt_common_fields common, const struct mt_proto_values *values,
                               struct mt_buf *out);

void mt_proto_kinds_deinit(struct mt_proto_kinds *kinds);

#endif
