/* timeline_options.h: the options for several inputs on one timeline, and which input each is
 * for. An option names an input as its operand does, or by its base name. */
#ifndef MT_CMD_TIMELINE_OPTIONS_H
#define MT_CMD_TIMELINE_OPTIONS_H

#include "unused_options.h"

struct cli_timeline_args {
    struct mt_text_list offsets; /* each is INPUT=TIME */
    const char *align;
};

extern const struct mt_option_group cli_timeline_options; /* fills a struct cli_timeline_args */

/* What the command line says about one of the inputs. */
struct cli_input_options {
    const char *elf_path;
    struct mt_time_bound offset;
};

/* Tells whether an operand is "-", or the path of something that exists. */
bool cli_names_input(const char *operand);

/* Returns a usage error if the options do not fit the inputs. */
struct mt_error *cli_timeline_check(struct mt_text_list paths,
                                    const struct cli_timeline_args *args);

/* Finds the options of paths.items[index]. `typed` lists those that decide how inputs are read. */
struct mt_error *cli_timeline_options_of(struct mt_text_list paths, size_t index,
                                         const struct cli_timeline_args *args,
                                         const struct cli_typed_option *typed,
                                         struct cli_input_options *out);

/* Appends a name for the timeline of these inputs. */
void cli_timeline_add_name(struct mt_buf *buf, struct mt_text_list paths);

#endif
