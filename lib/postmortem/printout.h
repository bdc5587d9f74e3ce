/* printout.h: fills a device from what its fault handler printed. */
#ifndef MT_POSTMORTEM_PRINTOUT_H
#define MT_POSTMORTEM_PRINTOUT_H

#include "crash/register_dump.h"
#include "device/device.h"

/* The faults in a text. The caller zeroes this, and releases `scan`. */
struct mt_printouts {
    struct mt_register_scan scan; /* it ends with the fault to show: the first of the last run */
    int64_t count;                /* in the whole text */
    int64_t run;                  /* how many come last with no other output between them */
    int64_t later_line;           /* where a fault without a PC begins after those, or 0 */
    char task[64];                /* the name of the running task, or empty */
};

/* Reads the faults in a text. The result does not point into the text. It fails if they are of
 * another kind of processor. */
struct mt_error *mt_printout_scan(const struct mt_device *device, struct mt_str text,
                                  struct mt_printouts *printouts);

/* Fills the device from the chosen fault, if there is one. It fails if the addresses do not fit the
 * device's program. */
struct mt_error *mt_printout_use(struct mt_device *device, struct mt_printouts *printouts,
                                 bool ignore_build_id, bool *found);

/* For a device that a crash record has filled: notes a printed fault that is another one. */
struct mt_error *mt_printout_note_unused(struct mt_device *device,
                                         const struct mt_printouts *printouts);

#endif
