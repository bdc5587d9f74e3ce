/* Leads a walk out of an RV32 trap handler. A trap saves only the pc, in mepc, so the handler seems
 * to have been called by whoever called the code that it interrupted. */
#include "unwind/unwind_walk.h"

enum { VECTORED = 1, MOST_VECTORS = 32, MSTATUS_MIE = 1 << 3, FIRST_ECALL = 8, LAST_ECALL = 11 };

/* A trap replaces mepc, so it belongs to the innermost handler. */
static bool has_live_mepc(const struct mt_walk *walk)
{
    return !walk->handlers && walk->first->known[MT_MEPC] &&
           walk->first->values[MT_MEPC] != walk->first->values[MT_PC];
}

static struct mt_error *search_table(struct mt_walk *walk, uint32_t mtvec, uint32_t *vector,
                                     bool *found)
{
    uint32_t count = (mtvec & 3) == VECTORED ? MOST_VECTORS : 1;
    for (uint32_t i = 0; i < count && !*found; i++) {
        struct mt_instruction instruction;
        enum mt_link link;
        *vector = (mtvec & ~3U) + 4 * i;
        if (i && (!mt_instruction_at(walk->device->program, *vector, &instruction) ||
                  instruction.flow != MT_FLOW_JUMP || instruction.is_conditional))
            break;
        MT_TRY(mt_code_leads_to(walk->sites, *vector, walk->site, &link));
        *found = link == MT_LINK_CERTAIN;
    }
    return NULL;
}

/* Finds the vector that leads to the last frame's function. Few inputs have mtvec. */
static struct mt_error *find_vector(struct mt_walk *walk, uint32_t *vector, bool *found)
{
    if (walk->first->known[MT_MTVEC])
        return search_table(walk, walk->first->values[MT_MTVEC], vector, found);
    MT_TRY(mt_trap_vectors_find(walk->sites));
    for (size_t i = 0; i < walk->sites->vector_count; i++)
        MT_TRY(search_table(walk, walk->sites->vectors[i], vector, found));
    return NULL;
}

/* No function that is called has a reason to save t1. */
static bool looks_like_handler(const struct mt_frame_site *site)
{
    enum { T1 = 6 };
    return site->paths.has_trap_return ||
           (site->paths.count && mt_code_path_saves(&site->paths.items[0], T1));
}

static bool is_in_fault(const struct mt_walk *walk)
{
    const struct mt_fault_status *fault = &walk->device->fault;
    uint32_t cause = fault->values[MT_MCAUSE];
    return has_live_mepc(walk) && fault->known[MT_MCAUSE] && !(cause >> 31) &&
           (cause < FIRST_ECALL || cause > LAST_ECALL) &&
           !(walk->first->known[MT_MSTATUS] && walk->first->values[MT_MSTATUS] & MSTATUS_MIE);
}

/* A handler that never returns can be a plain function. It is the one that nothing calls. */
static struct mt_error *is_plain_handler(struct mt_walk *walk, const struct mt_frame_entry *entry,
                                         bool *is_handler)
{
    if (!is_in_fault(walk) || (entry->link == MT_LINK_POSSIBLE && !walk->try) ||
        mt_code_is_called(walk->device->program, walk->site->start))
        return NULL;
    struct mt_trial trial = {0};
    if (entry->link == MT_LINK_POSSIBLE) {
        struct mt_stack_frame caller =
            mt_walk_caller(walk, &entry->registers, entry->return_address, MT_BY_CFI);
        MT_TRY(walk->try(walk, &caller, &trial));
    }
    *is_handler = !trial.left_handler;
    return NULL;
}

/* ra leads into the function that was interrupted, or into its caller. In the second case, a frame
 * of unknown size lies between. */
static struct mt_error *skip_frame(struct mt_walk *walk, const struct mt_registers *registers)
{
    enum { FRAME_ALIGNMENT = 16, LARGEST_FRAME = 1024 };
    if (!mt_str_has(mt_buf_str(&walk->stack->note), "mepc"))
        mt_walk_note(
            walk, MT_WALK_GOES_ON, "%s, so the instruction that a trap interrupted is not known",
            walk->handlers > 1 && walk->first->known[MT_MEPC] ? "a later trap has replaced mepc"
                                                              : "the input has no mepc");
    enum mt_link link = MT_LINK_UNKNOWN;
    if (registers->known[MT_RV_RA])
        MT_TRY(mt_link_rate(walk->sites, registers->values[MT_RV_RA], NULL, &link));
    for (uint32_t size = 0; size <= LARGEST_FRAME && link == MT_LINK_POSSIBLE && walk->try;
         size += FRAME_ALIGNMENT) {
        struct mt_registers caller = {0};
        mt_register_set(&caller, MT_RV_SP, registers->values[MT_RV_SP] + size);
        struct mt_stack_frame frame =
            mt_walk_caller(walk, &caller, registers->values[MT_RV_RA], MT_BY_SCAN);
        struct mt_trial trial;
        MT_TRY(walk->try(walk, &frame, &trial));
        if (trial.end == MT_WALK_WHOLE || (trial.end == MT_WALK_OPEN && !size))
            return mt_walk_add(walk, &frame);
    }
    return mt_walk_scan(walk, registers->values[MT_RV_SP], NULL);
}

static struct mt_error *leave(struct mt_walk *walk, struct mt_registers registers)
{
    const struct mt_fault_status *fault = &walk->device->fault;
    struct mt_stack_frame frame = {.found_by = MT_BY_EXCEPTION_FRAME, .exception = -1};
    if (has_live_mepc(walk)) {
        /* A handler may change its copy, as to skip the instruction that faulted. */
        if (!registers.known[MT_MEPC] || is_in_fault(walk))
            mt_register_set(&registers, MT_MEPC, walk->first->values[MT_MEPC]);
        if (fault->known[MT_MCAUSE] && registers.values[MT_MEPC] == walk->first->values[MT_MEPC])
            frame.exception = fault->values[MT_MCAUSE];
    }
    mt_walk_leave_handler(walk);
    if (!registers.known[MT_MEPC] && registers.known[MT_RV_SP])
        return skip_frame(walk, &registers);
    if (!registers.known[MT_MEPC]) {
        mt_walk_note(walk, MT_WALK_OPEN,
                     "the trap handler has changed stacks, and the input does not show from where");
        return NULL;
    }
    frame.registers = registers;
    frame.registers.known[MT_MEPC] = false;
    mt_register_set(&frame.registers, 0, 0);
    mt_register_set(&frame.registers, MT_PC, registers.values[MT_MEPC] & ~1U);
    return mt_walk_add(walk, &frame);
}

struct mt_error *mt_walk_rv32_handler(struct mt_walk *walk, const struct mt_frame_entry *entry,
                                      bool *is_handler)
{
    *is_handler = false;
    if (entry->link == MT_LINK_CERTAIN || walk->site->is_wild)
        return NULL;
    struct mt_registers registers = entry->registers;
    const struct mt_code_path *path = &walk->site->paths.items[0];
    for (unsigned i = 0; i < 32 && walk->site->returns && !registers.known[MT_MEPC]; i++)
        if (path->mepc_arguments >> i & 1 && walk->arguments.known[i])
            mt_register_set(&registers, MT_MEPC, walk->arguments.values[i]);
    if (!walk->handlers && walk->first->known[MT_MSCRATCH])
        mt_register_set(&registers, MT_MSCRATCH, walk->first->values[MT_MSCRATCH]);
    uint32_t vector = 0;
    MT_TRY(find_vector(walk, &vector, is_handler));
    if (*is_handler)
        MT_TRY(mt_frame_entry_undo_stub(walk->device, vector, walk->site, &registers));
    else if (looks_like_handler(walk->site))
        *is_handler = true;
    else
        MT_TRY(is_plain_handler(walk, entry, is_handler));
    return *is_handler ? leave(walk, registers) : NULL;
}
