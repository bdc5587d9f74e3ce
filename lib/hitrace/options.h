/* options.h: the command-line options that every input of kernel records has. */
#ifndef MT_HITRACE_OPTIONS_H
#define MT_HITRACE_OPTIONS_H

#include "base/option.h"

struct mt_kernel_options {
    struct mt_text_list format_paths;
    const char *profile;
    const char *op_flags_path;
    bool no_readable;
    bool no_kernel_spans;
};

extern const struct mt_option_group mt_kernel_option_group;

#endif
