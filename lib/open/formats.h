/* formats.h: the table of input formats. */
#ifndef MT_OPEN_FORMATS_H
#define MT_OPEN_FORMATS_H

#include "event/format.h"

/* What an input can have. A command warns about an option that needs what no input has. */
enum mt_input_feature {
    MT_HAS_NAMES = 1 << 0, /* of spans or of the frames of samples */
    MT_HAS_TIMES = 1 << 1,
    MT_HAS_CALLS = 1 << 2,
    MT_HAS_ADDRESSES = 1 << 3, /* that an ELF file resolves */
    MT_HAS_RING = 1 << 4,
    MT_HAS_RAW_RECORDS = 1 << 5, /* kernel records that mtrace itself turns into lines of text */
    MT_HAS_BUILD_IDS = 1 << 6,
    MT_HAS_SAMPLES = 1 << 7, /* it is a profile, whose threads may be those of another input */
    /* Its times count from the boot of a kernel, as those of all kernel records do. */
    MT_HAS_KERNEL_CLOCK = 1 << 8,
};

/* Returns a row of the table, in the order of probing, or NULL past the last. */
const struct mt_format *mt_format_at(size_t index);

/* Returns one of the names that --input-format takes, or NULL past the last. */
const char *mt_format_name_at(size_t index);

/* These two also take the format of a capture's summary, which is in no row. The title is what a
 * message calls an input, such as "a kernel trace". */
const char *mt_format_title(const struct mt_format *format);
unsigned mt_format_features(const struct mt_format *format);

#endif
