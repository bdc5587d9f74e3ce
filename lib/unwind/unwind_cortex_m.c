/* Leads a walk out of a Cortex-M's handler. The exception frame is on the main stack, just above
 * the handler's own frames, or else where PSP points. A core file has no PSP, and a handler in
 * assembly may lose EXC_RETURN or move the stack, so the frame must often be searched for. */
#include <inttypes.h>

#include "unwind/unwind_walk.h"

enum { STACKING_ERRORS = 1 << 4 | 1 << 12 | 1 << 20 }; /* MSTKERR, STKERR and STKOF in CFSR */
enum { FIRST_EXCEPTION = 2, MOST_VECTORS = 256, MOST_HINT_BYTES = 512, MOST_TRIALS = 256 };
enum { CONTROL_FPCA = 1 << 2, FPCCR_LSPACT = 1, THUMB_STATE = 1 << 24 };
#define FROM_THREAD_ON_MSP 0xFFFFFFF9U

/* The state as the handler started. */
struct handler {
    struct mt_registers registers;
    int64_t exception;
    bool has_exc_return;
    uint32_t exc_return;
};

struct candidate {
    struct mt_stack_frame frame;
    int score;
    uint32_t address;
    bool is_backed; /* by more than its look */
    bool in_task;
};

struct search {
    struct mt_walk *walk;
    const struct handler *handler;
    struct mt_map hints; /* the words that the handler holds */
    struct candidate best;
    bool is_tied;
    unsigned whole; /* how many candidates unwind to a stack's first function */
    unsigned trials;
};

static bool is_vector(const struct mt_device *device, uint64_t address, uint32_t *vector)
{
    return mt_device_word(device, address, vector) && *vector & 1 &&
           mt_image_is_code(device->program->image, *vector);
}

/* The table starts a section, and has the vectors of Reset and HardFault. */
static bool find_vector_table(const struct mt_device *device, struct mt_loaded_section *table)
{
    uint32_t vector, sp;
    for (size_t at = 0; mt_image_next_section(device->program->image, &at, table);)
        if (table->size >= 16 && mt_device_word(device, table->address, &sp) && sp % 4 == 0 &&
            is_vector(device, table->address + 4, &vector) &&
            is_vector(device, table->address + 12, &vector))
            return true;
    return false;
}

bool mt_cortex_m_is_initial_sp(const struct mt_device *device, uint32_t sp)
{
    struct mt_loaded_section table;
    uint32_t initial;
    return find_vector_table(device, &table) && mt_device_word(device, table.address, &initial) &&
           initial == sp;
}

/* Finds the vector that leads to the last frame's function. If it is the only one, that tells the
 * exception. *found stays 0 if there is none. */
static struct mt_error *find_vector(struct mt_walk *walk, int64_t *exception, uint32_t *found)
{
    struct mt_loaded_section table;
    if (!find_vector_table(walk->device, &table))
        return NULL;
    bool is_known = *exception > 0;
    int64_t last = is_known ? *exception : MOST_VECTORS;
    for (int64_t i = is_known ? *exception : FIRST_EXCEPTION;
         i <= last && (uint64_t)i * 4 < table.size; i++) {
        uint32_t vector = 0;
        enum mt_link link;
        if (!is_vector(walk->device, table.address + (uint64_t)i * 4, &vector)) {
            if (vector && i >= 16)
                break;
            continue;
        }
        MT_TRY(mt_code_leads_to(walk->sites, vector & ~1U, walk->site, &link));
        if (link == MT_LINK_CERTAIN) {
            *exception = *found ? -1 : i;
            *found = *found ? *found : vector & ~1U;
        }
    }
    return NULL;
}

/* With lazy stacking, the frame only has room for s0 to s15 until the handler uses the FPU. */
static void settle_floats(const struct mt_walk *walk, struct mt_registers *registers)
{
    const struct mt_registers *live = walk->first;
    bool is_lazy = !walk->may_use_fpu, is_stacked = walk->has_fpu_frame;
    uint32_t control;
    if (mt_device_word(walk->device, MT_FPCCR_ADDRESS, &control) && control) {
        is_lazy = control & FPCCR_LSPACT;
        is_stacked |= !is_lazy;
    }
    is_stacked |= live->known[MT_CONTROL] && live->values[MT_CONTROL] & CONTROL_FPCA;
    for (unsigned i = MT_ARM_S0; i < MT_ARM_S0 + 16 && !is_stacked; i++) {
        registers->known[i] =
            live->known[i] && (is_lazy || live->values[i] == registers->values[i]);
        registers->values[i] = live->values[i];
    }
}

static bool read_frame(const struct mt_walk *walk, const struct handler *handler, uint32_t address,
                       uint32_t exc_return, struct mt_stack_frame *frame)
{
    *frame = (struct mt_stack_frame){.registers = handler->registers,
                                     .found_by = MT_BY_EXCEPTION_FRAME,
                                     .exception = handler->exception};
    mt_keep_preserved(MT_CORTEX_M, &frame->registers);
    return mt_unstack_exception(walk->device, address, exc_return, &frame->registers);
}

static struct mt_error *enter(struct mt_walk *walk, struct mt_stack_frame *frame)
{
    if (!(frame->registers.values[MT_EXC_RETURN] & MT_EXC_NO_FPU)) {
        settle_floats(walk, &frame->registers);
        walk->has_fpu_frame = true;
    }
    mt_walk_leave_handler(walk);
    return mt_walk_add(walk, frame);
}

/* The processor leaves r0 to r3 and r12 as they were, although the architecture need not. */
static int count_same_registers(const struct search *search, const struct mt_registers *stacked)
{
    static const uint8_t numbers[] = {0, 1, 2, 3, 12};
    int count = 0;
    for (size_t i = 0; i < MT_COUNT(numbers) && !search->walk->handlers; i++) {
        unsigned number = numbers[i];
        const struct mt_registers *live = search->handler->registers.known[number]
                                              ? &search->handler->registers
                                              : search->walk->first;
        count += live->known[number] && live->values[number] == stacked->values[number];
    }
    return count;
}

/* `trust` is how strongly a frame is expected at this address. */
static struct mt_error *consider(struct search *search, uint32_t address, uint32_t exc_return,
                                 int trust)
{
    enum { ENOUGH_SAME = 4 };
    struct mt_walk *walk = search->walk;
    struct candidate next = {.address = address, .in_task = mt_walk_in_task(walk, address)};
    const struct mt_registers *registers = &next.frame.registers;
    if (!read_frame(walk, search->handler, address, exc_return, &next.frame) ||
        !mt_exception_frame_is_possible(walk->device, registers))
        return NULL;
    int same = count_same_registers(search, registers);
    bool is_hinted = mt_map_get(&search->hints, address);
    bool is_matched = is_hinted || same >= ENOUGH_SAME;
    bool at_code = mt_image_is_code(walk->device->program->image, registers->values[MT_PC]);
    bool may_be_own = next.in_task || !walk->task.low;
    next.is_backed = is_matched || trust;
    if ((!next.is_backed &&
         (!may_be_own || !(exc_return & MT_EXC_ON_PSP) || (!at_code && !same))) ||
        ++search->trials > MOST_TRIALS)
        return NULL;
    struct mt_trial trial;
    MT_TRY(walk->try(walk, &next.frame, &trial));
    bool is_usual = at_code && registers->values[MT_XPSR] & THUMB_STATE;
    if (trial.end != MT_WALK_WHOLE && !is_matched && !(trust && is_usual))
        return NULL;
    search->whole += trial.end == MT_WALK_WHOLE;
    next.score = 1 + same + 4 * is_hinted + 2 * (trust + next.in_task) + 8 * next.is_backed +
                 2 * (int)(trial.end - MT_WALK_BROKEN);
    if (next.score == search->best.score)
        search->is_tied |= address != search->best.address;
    if (next.score > search->best.score) {
        search->best = next;
        search->is_tied = false;
    }
    return NULL;
}

/* Without EXC_RETURN, the frame may be of either size, and on the main stack of either mode. */
static struct mt_error *consider_kinds(struct search *search, uint32_t address, bool on_psp,
                                       int trust)
{
    if (search->handler->has_exc_return)
        return consider(search, address, search->handler->exc_return, trust);
    uint32_t basic = FROM_THREAD_ON_MSP | (on_psp ? MT_EXC_ON_PSP : 0);
    MT_TRY(consider(search, address, basic, trust));
    MT_TRY(consider(search, address, basic & ~(uint32_t)MT_EXC_NO_FPU, trust));
    basic = FROM_THREAD_ON_MSP & ~(uint32_t)MT_EXC_FROM_THREAD;
    MT_TRY(consider(search, address, basic, trust));
    return consider(search, address, basic & ~(uint32_t)MT_EXC_NO_FPU, trust);
}

/* A handler that reports a fault is given the frame's address, and keeps it somewhere. */
static struct mt_error *collect_hints(struct search *search)
{
    const struct mt_walk *walk = search->walk;
    const struct mt_registers *start = &search->handler->registers;
    if (walk->handlers)
        return NULL;
    for (size_t i = 0; i < walk->stack->frames.count; i++) {
        const struct mt_registers *registers = &walk->stack->frames.items[i].registers;
        for (unsigned number = 0; number <= 12; number++)
            if (registers->known[number] && !(number >= 4 && start->known[number] &&
                                              start->values[number] == registers->values[number]))
                MT_TRY(mt_map_put(&search->hints, registers->values[number], 1));
    }
    const struct mt_stack_frame *last = MT_VEC_LAST(&walk->stack->frames);
    uint32_t top = last->cfa, size = top - walk->first->values[MT_ARM_SP], word;
    for (uint32_t back = 4; last->has_cfa && back <= MT_MIN(size, MOST_HINT_BYTES); back += 4)
        if (mt_device_word(walk->device, top - back, &word))
            MT_TRY(mt_map_put(&search->hints, word, 1));
    return NULL;
}

/* A stack that has overflowed has the frame outside of its bounds, so all memory is searched,
 * except for the copies of stacks in the tracer's crash record. */
static struct mt_error *search_memory(struct search *search, bool on_psp)
{
    const struct mt_walk *walk = search->walk;
    const struct mt_memory *memory = &walk->device->memory;
    uint64_t record, record_size;
    if (!mt_image_find_data(walk->device->program->image, "ram_trace_crash_record", &record,
                            &record_size))
        record = record_size = 0;
    for (size_t i = 0; i < memory->regions.count; i++) {
        const struct mt_memory_region *region = &memory->regions.items[i];
        const unsigned char *bytes = (const unsigned char *)region->bytes.data;
        for (size_t at = -region->address & 3; at + 32 <= region->bytes.size; at += 4) {
            uint32_t address = (uint32_t)(region->address + at);
            bool is_thumb = bytes[at + 31] & 1, has_link = bytes[at + 20] & 1;
            if (bytes[at + 24] & 1 || bytes[at + 30] >> 6 || (!is_thumb && !has_link) ||
                address - record < record_size)
                continue;
            MT_TRY(consider_kinds(search, address, on_psp, 0));
        }
    }
    return NULL;
}

/* A kernel's start leaves a frame of main() on the main stack, so a task's frame comes first. */
static struct mt_error *search_frame(struct search *search)
{
    const struct mt_walk *walk = search->walk;
    const struct handler *handler = search->handler;
    MT_TRY(collect_hints(search));
    if (!handler->has_exc_return) {
        uint32_t sp = handler->registers.values[MT_ARM_SP], status;
        bool is_nested =
            mt_device_word(walk->device, sp + 28, &status) && status & MT_EXCEPTION_NUMBER_MASK;
        if (handler->registers.known[MT_ARM_SP])
            MT_TRY(consider_kinds(search, sp, false, walk->task.low && !is_nested ? 0 : 3));
        if (walk->first->known[MT_PSP])
            return consider_kinds(search, walk->first->values[MT_PSP], true, 2);
    }
    return search_memory(search, !handler->has_exc_return || handler->exc_return & MT_EXC_ON_PSP);
}

static struct mt_error *find_frame(struct mt_walk *walk, const struct handler *handler,
                                   const char *otherwise)
{
    struct search search = {.walk = walk, .handler = handler};
    struct mt_error *error = walk->try ? search_frame(&search) : NULL;
    mt_map_deinit(&search.hints);
    if (error)
        return error;
    search.is_tied |= !search.best.is_backed && search.whole > 1;
    if (search.best.score && !search.is_tied) {
        search.best.frame.is_guess = !search.best.is_backed && !search.best.in_task;
        return enter(walk, &search.best.frame);
    }
    mt_walk_leave_handler(walk);
    mt_walk_note(walk, MT_WALK_OPEN, "%s, and a search finds %s", otherwise,
                 search.is_tied ? "several that it could be" : "none that fits");
    return NULL;
}

/* The frame took the pc and LR with it, but the callers are above where it should be. */
static struct mt_error *skip_frame(struct mt_walk *walk, const struct handler *handler,
                                   uint32_t address, bool failed)
{
    walk->stack->lost_frame = true;
    walk->stack->lost_frame_at = address;
    mt_walk_note(walk, MT_WALK_GOES_ON,
                 "%s 0x%" PRIx32 ", so the function that was running is not known",
                 failed ? "the processor could not stack its registers at"
                        : "the input lacks the exception frame at",
                 address);
    mt_walk_leave_handler(walk);
    /* At its limit, an Armv8-M leaves the stack pointer there, whatever the size of the frame. */
    bool at_limit = failed && walk->device->fault.values[MT_CFSR] & 1 << 20;
    uint32_t size = at_limit ? 0 : mt_exception_frame_size(walk->device, handler->exc_return);
    if (handler->exc_return & MT_EXC_FROM_THREAD)
        walk->exception = 0;
    return mt_walk_scan(walk, address + size, NULL);
}

/* A return to an even address leaves a frame without the Thumb bit, and with anything in LR. */
static bool explains_state(const struct mt_walk *walk, struct mt_registers stacked)
{
    enum { INVSTATE = 1 << 17 };
    const struct mt_fault_status *fault = &walk->device->fault;
    stacked.values[MT_XPSR] |= THUMB_STATE;
    return !walk->handlers && fault->known[MT_CFSR] && fault->values[MT_CFSR] & INVSTATE &&
           mt_exception_frame_is_possible(walk->device, &stacked);
}

static struct mt_error *leave(struct mt_walk *walk, const struct handler *handler)
{
    const struct mt_fault_status *fault = &walk->device->fault;
    uint32_t exc_return = handler->exc_return;
    bool on_psp = exc_return & MT_EXC_ON_PSP;
    bool failed = !walk->handlers && fault->known[MT_CFSR] &&
                  fault->values[MT_CFSR] & STACKING_ERRORS &&
                  (handler->exception < 0 || mt_is_fault_exception((uint32_t)handler->exception));
    const struct mt_registers *holder =
        on_psp && walk->first->known[MT_PSP] ? walk->first : &handler->registers;
    unsigned pointer = on_psp ? MT_PSP : MT_ARM_SP;
    if (!(exc_return & MT_EXC_FROM_SECURE) != !(exc_return & MT_EXC_TO_SECURE)) {
        mt_walk_leave_handler(walk);
        mt_walk_note(walk, MT_WALK_OPEN,
                     "the handler interrupted code of the other security state, whose stack "
                     "pointer is not in the input");
        return NULL;
    }
    if (!holder->known[pointer] && failed && on_psp && walk->task.low)
        return skip_frame(walk, handler,
                          walk->task.low - mt_exception_frame_size(walk->device, exc_return), true);
    if (!holder->known[pointer])
        return find_frame(walk, handler,
                          on_psp ? "the input has no PSP, which points to the exception frame"
                                 : "the handler has moved the stack away from its exception frame");
    uint32_t address = holder->values[pointer];
    struct mt_stack_frame frame;
    if (failed || !read_frame(walk, handler, address, exc_return, &frame))
        return skip_frame(walk, handler, address, failed);
    if (mt_exception_frame_is_possible(walk->device, &frame.registers) ||
        explains_state(walk, frame.registers))
        return enter(walk, &frame);
    /* Without CFSR, only this shows that a frame across the start of RAM was never stacked. */
    if (!mt_device_is_ram(walk->device, address))
        return skip_frame(walk, handler, address, false);
    if (!walk->try) {
        walk->end = MT_WALK_BROKEN;
        return NULL;
    }
    return find_frame(walk, handler, "the exception frame is overwritten or was never stacked");
}

struct mt_error *mt_walk_cortex_m_handler(struct mt_walk *walk, const struct mt_frame_entry *entry,
                                          bool *is_handler)
{
    bool has_exc_return = entry->link && mt_is_exc_return(entry->return_address);
    *is_handler = false;
    if (!walk->exception || (!has_exc_return && entry->link >= MT_LINK_POSSIBLE))
        return NULL;
    struct handler handler = {.registers = entry->registers, .exception = walk->exception};
    uint32_t vector = 0;
    if (!walk->site->is_wild)
        MT_TRY(find_vector(walk, &handler.exception, &vector));
    *is_handler = has_exc_return || vector;
    if (!*is_handler)
        return NULL;
    if (vector)
        MT_TRY(mt_frame_entry_undo_stub(walk->device, vector, walk->site, &handler.registers));
    handler.exc_return =
        has_exc_return ? entry->return_address : handler.registers.values[MT_ARM_LR];
    handler.has_exc_return = has_exc_return || (handler.registers.known[MT_ARM_LR] &&
                                                mt_is_exc_return(handler.exc_return));
    if (handler.has_exc_return)
        return leave(walk, &handler);
    return find_frame(walk, &handler,
                      "the handler has lost EXC_RETURN, which says where its exception frame is");
}
