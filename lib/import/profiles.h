/* profiles.h: the text formats of sampling profilers. */
#ifndef MT_IMPORT_PROFILES_H
#define MT_IMPORT_PROFILES_H

#include "event/reader.h"

extern const struct mt_format mt_perf_script_format;
extern const struct mt_format mt_folded_format;

/* For probes, which look before the input knows its line ends: a lone CR ends a line too. */
static inline struct mt_str mt_probe_take_line(struct mt_str *head)
{
    struct mt_str line = mt_str_take(head, mt_is_within_line);
    mt_str_eat(head, "\r");
    (void)(mt_str_eat(head, "\n") || mt_str_eat(head, "\r\n"));
    return line;
}

#endif
