/* code_path.h: follows the instructions from a function's start to an address in it, and works out
 * where they have left the registers that the function was entered with. This stands in for call
 * frame information that is absent or wrong, as it is in most assembly code. */
#ifndef MT_UNWIND_CODE_PATH_H
#define MT_UNWIND_CODE_PATH_H

#include "device/device.h"
#include "unwind/code_effects.h"

/* An unknown plus a number. The unknowns below MT_OPERANDS are the operands' values at the start,
 * so MT_OPERAND_ZERO makes a constant. */
struct mt_term {
    uint32_t unknown;
    uint32_t offset;
};

enum { MT_MOST_SLOTS = 48, MT_MOST_PATHS = 3 };

/* The state at the end of one way through the code. */
struct mt_code_path {
    struct mt_term operands[MT_OPERANDS];
    struct mt_slot {
        struct mt_term address, value;
    } slots[MT_MOST_SLOTS];
    unsigned slot_count;
    bool uses_fpu;
    bool makes_call;
    uint32_t mepc_arguments; /* a bit for each register that held mepc at the last call */
};

struct mt_code_paths {
    struct mt_code_path items[MT_MOST_PATHS]; /* they differ in their stack pointers */
    unsigned count;
    bool reached; /* there is a path */
    /* These are about all of the code that the start leads to without a call. */
    bool has_unknown_jump;
    bool has_trap_return;
    uint32_t changed;        /* a bit for each register */
    uint32_t jump_registers; /* a bit for each through which an unknown jump goes */
};

/* Returns a bit for each integer register that a call preserves. */
static inline uint32_t mt_preserved_registers(enum mt_processor processor)
{
    return processor == MT_CORTEX_M ? 0x00002FF0 : 0x0FFC031D;
}

static inline unsigned mt_link_register(enum mt_processor processor)
{
    return processor == MT_CORTEX_M ? MT_ARM_LR : MT_RV_RA;
}

/* Returns false if the program has no code at this address. */
bool mt_instruction_at(const struct mt_program *program, uint32_t address,
                       struct mt_instruction *instruction);

struct mt_code_span {
    uint32_t start, end;
    bool returns;         /* the paths end in the call before `end`, while it is in progress */
    bool is_one_function; /* so a jump table may lead to the end */
};

struct mt_error *mt_code_paths_find(const struct mt_program *program, struct mt_code_span span,
                                    struct mt_code_paths *paths);

/* Whether the path has put into memory what this operand held at the start. */
bool mt_code_path_saves(const struct mt_code_path *path, unsigned operand);

/* Sets the integer registers, MT_PSP and MT_MEPC in `start`, as far as the registers at the path's
 * end and the memory give them. The others become unknown. */
void mt_code_path_undo(const struct mt_device *device, const struct mt_code_path *path,
                       const struct mt_registers *end, struct mt_registers *start);

#endif
