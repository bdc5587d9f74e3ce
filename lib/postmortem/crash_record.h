/* crash_record.h: fills a device from the crash record of firmware/ram_trace.c. Both functions fail
 * if the record is of another firmware than the device's program. */
#ifndef MT_POSTMORTEM_CRASH_RECORD_H
#define MT_POSTMORTEM_CRASH_RECORD_H

#include "device/device.h"

/* Reads a serial log or a binary save to its end, and takes the last record in it. If there is
 * none, the device is unchanged. */
struct mt_error *mt_crash_record_read(struct mt_device *device, struct mt_input *input,
                                      bool ignore_build_id, bool *found);

/* Looks in the memory of a device that has been filled from a core or a RAM dump. A record gives
 * the registers and the fault. One from before a reset replaces the memory as well. */
struct mt_error *mt_crash_record_find(struct mt_device *device, bool ignore_build_id, bool *found);

#endif
