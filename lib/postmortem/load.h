/* load.h: opens a program, and fills a device from any kind of input. */
#ifndef MT_POSTMORTEM_LOAD_H
#define MT_POSTMORTEM_LOAD_H

#include "device/device.h"

/* Fails unless the ELF file is for a Cortex-M or an RV32. Close it even then. */
struct mt_error *mt_program_open(struct mt_context *context, const char *path,
                                 struct mt_program *program);
void mt_program_close(struct mt_program *program);

struct mt_load_options {
    bool has_base;
    uint32_t base; /* the address of a raw dump's first byte */
    bool ignore_build_id;
};

/* Reads the whole input, which comes from mt_input_open_bytes() and is not started yet. It must
 * stay open while the device is used. This fails if the input is of another program, or holds
 * nothing of a device. */
struct mt_error *mt_device_load(struct mt_device *device, struct mt_input *input,
                                const struct mt_load_options *options);

#endif
