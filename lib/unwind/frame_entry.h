/* frame_entry.h: finds the registers with which a frame's function was entered. */
#ifndef MT_UNWIND_FRAME_ENTRY_H
#define MT_UNWIND_FRAME_ENTRY_H

#include "unwind/frame_site.h"

struct mt_frame_entry {
    /* Those that a call need not preserve are known only if the function saved them, or has no
     * instruction that changes them. */
    struct mt_registers registers;
    uint32_t return_address;
    enum mt_link link;  /* of the return address; an EXC_RETURN is certain */
    bool by_rules;      /* the call frame information gave them */
    bool is_exact;      /* or else a whole path through the function did */
    bool link_is_saved; /* in memory, where it can be absent or smashed */
    bool has_no_caller; /* the call frame information says so */
};

struct mt_error *mt_frame_entry_find(const struct mt_device *device, struct mt_frame_sites *sites,
                                     const struct mt_frame_site *site,
                                     const struct mt_registers *registers,
                                     struct mt_frame_entry *entry);

/* A vector often points to a few instructions that jump on to the handler's function. Turns the
 * registers at the function's start into those at the vector. */
struct mt_error *mt_frame_entry_undo_stub(const struct mt_device *device, uint32_t vector,
                                          const struct mt_frame_site *site,
                                          struct mt_registers *registers);

/* Forgets all registers but those that a call preserves. */
void mt_keep_preserved(enum mt_processor processor, struct mt_registers *registers);

#endif
