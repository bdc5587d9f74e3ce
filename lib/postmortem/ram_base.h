/* ram_base.h: finds the address of a raw dump, which does not hold it. */
#ifndef MT_POSTMORTEM_RAM_BASE_H
#define MT_POSTMORTEM_RAM_BASE_H

#include "device/device.h"

enum mt_base_evidence {
    MT_BASE_UNKNOWN,
    MT_BASE_ASSUMED, /* it is where the program's RAM starts, and nothing contradicts that */
    MT_BASE_SHOWN,   /* by the code, the initial values, the ring or a kernel's lists */
};

/* For MT_BASE_UNKNOWN, *base is still the lowest address of the program's variables. */
struct mt_error *mt_ram_base_find(const struct mt_program *program, struct mt_str dump,
                                  uint32_t *base, enum mt_base_evidence *evidence);

/* The words of the ELF file that a dump covers, apart from those that fill memory anyway. */
struct mt_agreement {
    size_t equal;
    size_t different;
};

struct mt_error *mt_ram_compare(const struct mt_image *image, struct mt_str dump, uint64_t base,
                                struct mt_agreement *agreement);

#endif
