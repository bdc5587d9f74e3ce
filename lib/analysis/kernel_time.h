/* kernel_time.h: the self time that a program's spans give up to the kernel's spans inside them. */
#ifndef MT_ANALYSIS_KERNEL_TIME_H
#define MT_ANALYSIS_KERNEL_TIME_H

#include "event/trace.h"

/* It is the self time of the kernel's spans, counted for the nearest of their callers that is the
 * program's. So it adds up with that span's self time to what `--no-kernel-spans` gives. */
struct mt_kernel_time {
    int64_t wall_ns;
    int64_t cpu_ns;
};

/* A zeroed struct has none. */
struct mt_kernel_times {
    MT_VEC(struct mt_kernel_time) by_name;
};

static inline struct mt_kernel_time mt_kernel_time_of(const struct mt_kernel_times *times,
                                                      mt_name_id name)
{
    return name < times->by_name.count ? times->by_name.items[name] : (struct mt_kernel_time){0};
}

struct mt_error *mt_kernel_times_add(struct mt_kernel_times *times, mt_name_id name,
                                     struct mt_kernel_time time);

/* Adds that of all call paths of a trace. */
struct mt_error *mt_kernel_times_add_paths(struct mt_kernel_times *times,
                                           const struct mt_trace *trace);

void mt_kernel_times_deinit(struct mt_kernel_times *times);

#endif
