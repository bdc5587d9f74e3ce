/* frame_site.h: what the program says about the address of a frame, and whether a call can have led
 * there. The answers are kept, since a deep recursion asks the same questions many times. */
#ifndef MT_UNWIND_FRAME_SITE_H
#define MT_UNWIND_FRAME_SITE_H

#include "base/arena.h"
#include "base/map.h"
#include "unwind/code_path.h"

struct mt_frame_site {
    uint32_t pc;
    bool returns;
    uint32_t lookup;
    bool is_wild;        /* there is no code; nothing below is set */
    struct mt_str name;  /* may be empty */
    uint32_t start;      /* of the function */
    bool start_is_known; /* from a symbol or the CFI, and not from the look of a prologue */
    bool has_rules;
    struct mt_frame_rules rules;
    struct mt_code_paths paths;
};

/* The caller sets `program`, and zeroes the rest. */
struct mt_frame_sites {
    const struct mt_program *program;
    struct mt_arena arena;
    MT_VEC(struct mt_frame_site *) list;
    struct mt_map by_pc;
    struct mt_map links; /* by the two addresses */
    bool has_vectors;
    uint32_t vectors[8];
    size_t vector_count;
};

/* How well a value serves as a function's return address, from the worst to the best. */
enum mt_link {
    MT_LINK_UNKNOWN,
    MT_LINK_NO_CALL,   /* it does not follow a call */
    MT_LINK_ELSEWHERE, /* the call cannot lead to the function */
    MT_LINK_POSSIBLE,  /* the call or a later jump goes through a pointer */
    MT_LINK_CERTAIN,
};

/* *site is valid until mt_frame_sites_deinit(). */
struct mt_error *mt_frame_site_at(struct mt_frame_sites *sites, uint32_t pc, bool returns,
                                  const struct mt_frame_site **site);

/* Rates whether the code at `from` is the site's function, or goes there without a call. */
struct mt_error *mt_code_leads_to(struct mt_frame_sites *sites, uint32_t from,
                                  const struct mt_frame_site *site, enum mt_link *link);

/* Rates `value` as the return address of `callee`, which is NULL if any will do. */
struct mt_error *mt_link_rate(struct mt_frame_sites *sites, uint32_t value,
                              const struct mt_frame_site *callee, enum mt_link *link);

/* Rates the link register as the return address of a call that went to a pc without code. */
struct mt_error *mt_link_rate_wild(struct mt_frame_sites *sites,
                                   const struct mt_registers *registers, enum mt_link *link);

/* Whether any instruction calls this address by name, as none does a task's or a trap's function.
 */
bool mt_code_is_called(const struct mt_program *program, uint32_t address);

/* Fills `vectors` with the constants that an RV32's program writes to mtvec. */
struct mt_error *mt_trap_vectors_find(struct mt_frame_sites *sites);

void mt_frame_sites_deinit(struct mt_frame_sites *sites);

#endif
