/* program.h: a compiled `print fmt`. It is built in program.c, keys.c and shortcuts.c, run
 * forwards in render.c and backwards in match.c. Private to lib/registry. */
#ifndef MT_REGISTRY_PROGRAM_H
#define MT_REGISTRY_PROGRAM_H

#include "registry/printf.h"

enum {
    MT_MAX_STEPS = 256,
    MT_LITERAL_SLACK = 32, /* this many bytes may be read from the start of any literal */
};

/* The commonest steps take their value straight from the event, without an evaluation. */
enum mt_shortcut {
    MT_SHORTCUT_NONE,
    MT_SHORTCUT_DECIMAL, /* %d, %u or %03d of the integer at the place */
    MT_SHORTCUT_ARRAY,   /* %s of the bytes at the place */
    MT_SHORTCUT_LOCATED, /* %s of the rest of the event, from the offset that is at the place */
    MT_SHORTCUT_STRING,  /* %s of anything else, which does need one */
};

struct mt_place {
    size_t end;
    unsigned size;
    bool is_signed;
};

struct mt_step {
    struct mt_str literal; /* before the conversion */
    enum mt_shortcut shortcut;
    struct mt_place place;
    const struct mt_node *argument;
    struct mt_conversion conversion;
    const struct mt_node *stars[2];
    struct mt_str source; /* the name of the first field that the argument mentions */
};

/* One field: the text of the steps from `first` to `last`, with some of the literals around. */
struct mt_key {
    struct mt_str name;
    struct mt_str fixed; /* the value, if the format itself spells it */
    size_t first, last;
    size_t before, after;
    unsigned repeats; /* numbers that later keys of this name have used up */
};

struct mt_program {
    bool usable; /* there is a format string, of at most MT_MAX_STEPS conversions */
    bool trims_end_mark;
    unsigned word_size;
    struct mt_step *steps;
    size_t step_count;
    size_t least_payload; /* in which the shortcuts need check no bounds */
    size_t most_text;     /* that the literals and shortcuts write, less located strings */
    struct mt_str ending; /* after the last conversion */
    struct mt_key *keys;
    size_t key_count;
};

/* Where a conversion's text lies in the content. */
struct mt_extent {
    size_t begin, end;
};

struct mt_error *mt_program_compile(const struct mt_event_format *format, unsigned word_size,
                                    struct mt_arena *arena, struct mt_program **out);

void mt_program_find_shortcuts(struct mt_program *program);

struct mt_error *mt_program_find_keys(struct mt_program *program, struct mt_arena *arena);

/* Appends the fields of a content, given an extent for each step. */
struct mt_error *mt_program_fields(const struct mt_program *program, struct mt_str content,
                                   const struct mt_extent *extents, struct mt_fields *fields);

/* Renders the machine's payload. `fields` is empty or NULL. */
struct mt_error *mt_program_render(const struct mt_event_format *format, struct mt_machine *machine,
                                   struct mt_buf *content, struct mt_fields *fields);

/* Whether the program could have printed the content, but for more key=value in *rest. */
bool mt_program_match(const struct mt_program *program, struct mt_str content,
                      struct mt_extent *extents, struct mt_str *rest);

#endif
