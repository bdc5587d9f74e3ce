/* program.h: a compiled `print fmt`, which has one step for each conversion of the format string.
 * compile.c builds a program, render.c uses it to print an event, and match.c uses it to parse the
 * printed text. Private to lib/registry. */
#ifndef MT_REGISTRY_PROGRAM_H
#define MT_REGISTRY_PROGRAM_H

#include "registry/conversion.h"
#include "registry/node.h"

enum {
    MT_MAX_STEPS = 256,
    MT_LITERAL_SLACK = 32, /* this many bytes may be read from the start of any literal */
};

/* The most common steps read their value directly from the step's `range` of the payload, without
 * evaluating a tree. */
enum mt_fast_path {
    MT_FAST_NONE,
    MT_FAST_DECIMAL,  /* %d, %u or %03d of the integer in the range */
    MT_FAST_ARRAY,    /* %s of the bytes in the range */
    MT_FAST_DATA_LOC, /* %s of a dynamic array, whose offset is in the range */
    MT_FAST_STRING,   /* %s of any other expression, which is evaluated */
};

/* The `size` bytes of the payload that end at offset `end`. */
struct mt_payload_range {
    size_t end;
    unsigned size;
    bool is_signed;
};

struct mt_step {
    struct mt_str literal; /* before the conversion */
    enum mt_fast_path fast_path;
    struct mt_payload_range range;
    const struct mt_node *argument;
    struct mt_conversion conversion;
    const struct mt_node *stars[2]; /* the arguments for a * width and a * precision */
    struct mt_str source;           /* the name of the first member that the argument mentions */
};

/* Describes one field. Its value is the output of the steps from `first` to `last`, together with
 * `before` bytes of the literal before them and `after` bytes of the literal after them. */
struct mt_key {
    struct mt_str name;
    struct mt_str fixed; /* the value, if it is literal text of the format string */
    size_t first, last;
    size_t before, after;
    unsigned repeats; /* how many suffixes (_2, _3...) repeats of this name have used */
};

struct mt_program {
    const struct mt_block *block;
    bool usable;         /* there is a format string, of at most MT_MAX_STEPS conversions */
    bool trims_end_mark; /* "E|pid|" is printed as "E|pid" */
    unsigned word_size;
    struct mt_step *steps;
    size_t step_count;
    size_t min_payload_size;    /* a shorter payload cannot use the fast paths */
    size_t max_text_size;       /* of the literals and fast paths, without dynamic arrays */
    struct mt_str last_literal; /* after the last conversion */
    struct mt_key *keys;
    size_t key_count;
    struct mt_accessors *accessors; /* for the last pick (pick.h), or NULL */
};

/* The offsets of a conversion's output within the event's text. */
struct mt_extent {
    size_t begin, end;
};

#endif
