/* unused_options.h: warns about each option that applies to none of a command's inputs.
 *
 * The parser lists the options that were given, each input marks those that apply to it, and main()
 * warns about the rest. So `diff baseline.json serial.log --elf fw.elf` gets no warning. The table
 * of formats (open/formats.h) says what applies: an option that a format declares applies to the
 * formats that declare it, and any other to those whose inputs have what it needs. */
#ifndef MT_CMD_UNUSED_OPTIONS_H
#define MT_CMD_UNUSED_OPTIONS_H

#include <stdatomic.h>

#include "open/formats.h"

struct cli_given_option {
    struct cli_given_option *next;
    const char *name;
    const struct mt_option_group *of_format; /* set if an input format declares the option */
    /* Several threads may each mark an input at once. */
    atomic_bool applies;
    atomic_size_t inputs;
    const char *first_input;
    const char *first_title;
};

/* One use of an option, as it was typed. */
struct cli_typed_option {
    struct cli_typed_option *next;
    const char *name;
    const char *value; /* NULL if it takes none */
    const struct mt_option_group *of_format;
};

/* The options of a command line, in order. A zeroed struct is empty. */
struct cli_given_options {
    struct cli_given_option *first;   /* those that may not apply, without repeats */
    struct cli_typed_option *reading; /* those that decide which events and names an input gives */
};

/* Borrows the name and the group. */
struct mt_error *cli_given_add(struct cli_given_options *given, struct mt_arena *arena,
                               const char *name, const struct mt_option_group *of_format);

/* Appends a copy to `reading`, and borrows its texts. */
struct mt_error *cli_given_add_reading(struct cli_given_options *given, struct mt_arena *arena,
                                       struct cli_typed_option typed);

struct cli_read_input {
    const char *name; /* it must last until the warnings are shown */
    const struct mt_format *format;
    unsigned lacks;     /* what this input turned out not to have, as enum mt_input_feature */
    const char *except; /* an option that is meant for another input, or NULL */
};

bool cli_option_applies(const char *name, const struct mt_option_group *of_format,
                        struct cli_read_input input);
void cli_given_mark(const struct cli_given_options *given, struct cli_read_input input);
void cli_given_warn(const struct cli_given_options *given, struct mt_context *context);

#endif
