/* printout.h: fills a device from what its fault handler printed. */
#ifndef MT_POSTMORTEM_PRINTOUT_H
#define MT_POSTMORTEM_PRINTOUT_H

#include "crash/register_dump.h"
#include "postmortem/device.h"

/* Reads the faults in a text. The scan does not point into the text. It fails if they are of
 * another kind of processor. */
struct mt_error *mt_printout_scan(const struct mt_device *device, struct mt_str text,
                                  struct mt_register_scan *scan);

/* Fills the device from the last fault, if there is one. It fails if the addresses do not fit the
 * device's program. */
struct mt_error *mt_printout_use(struct mt_device *device, struct mt_register_scan *scan,
                                 bool ignore_build_id, bool *found);

/* For a device that a crash record has filled: notes a printed fault that is another one. */
struct mt_error *mt_printout_note_unused(struct mt_device *device,
                                         const struct mt_register_scan *scan);

#endif
