#include "hitrace/options.h"

#define FIELD(name) offsetof(struct mt_kernel_options, name)

static const struct mt_option table[] = {
    {"formats", "PATH", mt_option_whole_texts, FIELD(format_paths),
     "read kernel event formats from a file of format descriptions, a tracefs events directory or "
     "a .sys file",
     NULL, 0},
    {"profile", "NAME|FILE", mt_option_text, FIELD(profile),
     "interpret the fields of events with this profile: default, rls or the path of a profile",
     NULL, 0},
    {"op-flags", "FILE", mt_option_text, FIELD(op_flags_path),
     "name the bits of the op_flag and reason fields from this file, which has a bit's number and "
     "its name on each line",
     NULL, 0},
    {"no-readable", NULL, mt_option_flag, FIELD(no_readable),
     "do not add the fields that show those bits by name", NULL, 0},
    {"no-kernel-spans", NULL, mt_option_flag, FIELD(no_kernel_spans),
     "make spans only from trace marks, and none for binder calls, interrupts, workqueue items or "
     "block I/O",
     NULL, 0},
    {0},
};

const struct mt_option_group mt_kernel_option_group = {"Kernel traces", table,
                                                       sizeof(struct mt_kernel_options)};
