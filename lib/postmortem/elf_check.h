/* elf_check.h: checks that an ELF file is the firmware that a device ran. */
#ifndef MT_POSTMORTEM_ELF_CHECK_H
#define MT_POSTMORTEM_ELF_CHECK_H

#include "device/device.h"

/* Both fail if the device shows that its program is another, or with `ignore` add a note. */

/* Compares the build ID, the code and the ring in the device's memory, and may set `elf_proven`. */
struct mt_error *mt_elf_check_memory(struct mt_device *device, bool ignore);

/* Unless `elf_proven` is set, asks whether the PC and the return addresses fit the code. */
struct mt_error *mt_elf_check_addresses(struct mt_device *device, bool ignore);

#endif
