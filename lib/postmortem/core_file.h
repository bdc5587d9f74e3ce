/* core_file.h: reads the registers in an ELF core file of a device, as GDB's gcore and QEMU's
 * dump-guest-memory write it. ring/memory.h reads its memory. */
#ifndef MT_POSTMORTEM_CORE_FILE_H
#define MT_POSTMORTEM_CORE_FILE_H

#include "device/device.h"

/* Sets the device's registers and fault status. Of several processors or threads, it takes the one
 * that faulted. It fails if the file is of another kind of processor, or of a Linux process. */
struct mt_error *mt_core_file_read_registers(struct mt_device *device, struct mt_str file);

/* Notes the registers that the tool left out. */
struct mt_error *mt_core_file_note_absent(struct mt_device *device);

/* Whether this is what a GDB leaves that is stopped during gcore: program headers after zeros. */
bool mt_core_file_is_unfinished(struct mt_str file);

#endif
