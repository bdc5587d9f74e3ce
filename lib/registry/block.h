/* block.h: one `format` block, read into a name, an ID and a layout. Private to lib/registry. */
#ifndef MT_REGISTRY_BLOCK_H
#define MT_REGISTRY_BLOCK_H

#include "base/arena.h"
#include "registry/ctype.h"
#include "registry/registry.h"

enum { MT_MAX_MEMBERS = 512 };

enum mt_member_kind {
    MT_MEMBER_SCALAR,
    MT_MEMBER_ARRAY, /* of size 0, it runs to the end of the event */
    MT_MEMBER_DATA_LOC,
    MT_MEMBER_REL_LOC,
};

/* One `field:` line. */
struct mt_member {
    struct mt_str name;
    struct mt_str type_name;
    enum mt_member_kind kind;
    uint32_t offset;
    uint32_t size;
    uint32_t count; /* of an array's items, if the declaration has a plain number */
    bool is_signed;
    bool is_repeat; /* an earlier one has its name */
};

/* Texts point into the text that the block was read from. */
struct mt_event_format {
    struct mt_str name;
    struct mt_str shown_name;
    struct mt_str print_fmt;
    int32_t id; /* -1 for a block that only says how an event reads as text */
    const struct mt_member *members;
    size_t member_count;
    size_t fixed_size;
    unsigned word_size; /* 0 if no member shows it */
    struct mt_member pid, flags, preempt_count;
    size_t line;
    const char *fault; /* why the block cannot be used, or NULL */
    /* The registry fills in the rest. */
    enum mt_format_rank rank;
    bool has_usual_head; /* flags, preempt_count and pid follow the ID as in Linux */
    struct mt_event_format *next_of_id;
    struct mt_event_format *next_of_name;
    struct mt_program *program; /* NULL until first needed */
};

struct mt_block_reader {
    struct mt_str rest;
    size_t line; /* lines consumed */
};

/* Reads the next block, with its members in the arena. At the end, its line is 0. */
struct mt_error *mt_block_next(struct mt_block_reader *reader, struct mt_arena *arena,
                               struct mt_event_format *format);

const struct mt_member *mt_block_member(const struct mt_event_format *format, struct mt_str name);

/* Every kind but a scalar has the type of a pointer to its first item. */
struct mt_ctype mt_member_type(const struct mt_member *member, unsigned word_size);

/* The bytes of a scalar or an array, or those that a __data_loc or __rel_loc refers to. An array
 * ends with the event at the latest. False if they start or a __data_loc ends outside it. */
bool mt_member_bytes(const struct mt_member *member, struct mt_str payload, struct mt_str *bytes);

#endif
