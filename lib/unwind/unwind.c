#include "unwind/unwind.h"

#include <inttypes.h>

#include "unwind/tail_call.h"
#include "unwind/unwind_walk.h"

enum {
    MOST_FRAMES = 100000,
    TRIAL_FRAMES = 48,
    TOP_REACH = 256,     /* what a kernel may keep above a task's first frame */
    SMALLEST_FRAME = 16, /* with what a kernel leaves free to align the stack */
    THUMB_STATE = 1 << 24,
};

static unsigned sp_of(const struct mt_walk *walk)
{
    return mt_stack_pointer(walk->device->program->processor);
}

/* These kernels start a task in a function of their own, and give that no return address. */
static bool starts_stack(const struct mt_walk *walk)
{
    static const char *const names[] = {"z_thread_entry", "_tx_thread_shell_entry",
                                        "vPortTaskWrapper", "Reset_Handler"};
    for (size_t i = 0; i < MT_COUNT(names); i++)
        if (mt_str_is(walk->site->name, names[i]))
            return true;
    return walk->site->start == mt_image_entry_point(walk->device->program->image);
}

/* A kernel gives a task's function the start of another as its return address, or 0, or -1. A
 * smashed stack can hold those too, but seldom for a function that nothing calls. */
static struct mt_error *is_task_function(struct mt_walk *walk, const struct mt_frame_entry *entry,
                                         bool *is_first)
{
    const struct mt_program *program = walk->device->program;
    uint32_t link = entry->return_address, sp = entry->registers.values[sp_of(walk)];
    struct mt_function function;
    MT_TRY(mt_image_function_at(program->image, link & ~1U, &function));
    bool is_function = link && function.name.size && function.address == (link & ~1U);
    bool is_exit = mt_str_has(function.name, "exit") || mt_str_has(function.name, "Exit");
    bool at_top = mt_walk_in_task(walk, sp) && walk->task.high - sp <= TOP_REACH;
    if (is_function && (is_exit || at_top)) {
        *is_first = true;
        return NULL;
    }
    if (entry->link == MT_LINK_POSSIBLE && !is_function)
        return NULL;
    bool is_marker = is_function || (walk->task.low && (!link || link == UINT32_MAX));
    bool has_no_room = at_top && walk->task.high - sp < SMALLEST_FRAME;
    bool may_be_first =
        mt_walk_in_task(walk, sp) ? has_no_room || (at_top && is_marker) : is_marker;
    *is_first = (has_no_room && is_marker) ||
                (may_be_first && !mt_code_is_called(program, walk->site->start));
    return NULL;
}

/* A Cortex-M's LR has this value after a reset, and in a new thread of ThreadX. */
static bool has_initial_link(const struct mt_walk *walk, const struct mt_frame_entry *entry)
{
    return walk->device->program->processor == MT_CORTEX_M && entry->link &&
           entry->return_address == UINT32_MAX;
}

static struct mt_error *is_first_function(struct mt_walk *walk, const struct mt_frame_entry *entry,
                                          bool *is_first)
{
    enum mt_link link = MT_LINK_UNKNOWN;
    uint32_t reset = (uint32_t)mt_image_entry_point(walk->device->program->image);
    /* A reset may leave any old return address in the link register. */
    MT_TRY(mt_code_leads_to(walk->sites, reset, walk->site, &link));
    *is_first = link == MT_LINK_CERTAIN || entry->has_no_caller ||
                (has_initial_link(walk, entry) && entry->registers.known[MT_ARM_SP] &&
                 mt_cortex_m_is_initial_sp(walk->device, entry->registers.values[MT_ARM_SP]));
    return *is_first || !entry->link ? NULL : is_task_function(walk, entry, is_first);
}

/* A frame that holds its return address cannot be empty. */
static struct mt_error *add_caller(struct mt_walk *walk, const struct mt_frame_entry *entry,
                                   enum mt_found_by found_by, bool is_guess)
{
    const struct mt_registers *last = &MT_VEC_LAST(&walk->stack->frames)->registers;
    unsigned sp = sp_of(walk);
    uint32_t below = last->values[sp], above = entry->registers.values[sp];
    bool may_be_empty = !walk->site->returns || !entry->link_is_saved;
    if (last->known[sp] && entry->registers.known[sp] &&
        (above < below || (above == below && !may_be_empty) || above % 4 ||
         (mt_walk_in_task(walk, below) && above > walk->task.high))) {
        mt_walk_note(walk, MT_WALK_BROKEN,
                     "the stack is damaged: the frame at 0x%" PRIx32
                     " gives its caller the stack pointer 0x%" PRIx32,
                     below, above);
        return NULL;
    }
    struct mt_stack_frame frame =
        mt_walk_caller(walk, &entry->registers, entry->return_address, found_by);
    frame.is_guess |= is_guess;
    walk->arguments = entry->registers;
    if (walk->try && entry->link >= MT_LINK_POSSIBLE)
        MT_TRY(mt_tail_call_find(walk->device->program, entry->return_address, walk->site,
                                 &frame.tail_call));
    return mt_walk_add(walk, &frame);
}

static struct mt_error *step_from_wild(struct mt_walk *walk, const struct mt_frame_entry *entry)
{
    if (entry->link >= MT_LINK_POSSIBLE)
        return add_caller(walk, entry, MT_BY_LINK_REGISTER, entry->link != MT_LINK_CERTAIN);
    if (!entry->link) {
        mt_walk_note(walk, MT_WALK_OPEN,
                     "the pc is at no code, and the input lacks the link register");
        return NULL;
    }
    mt_walk_note(walk, MT_WALK_BROKEN,
                 "no call leads to 0x%" PRIx32 ", so a return address was probably overwritten",
                 walk->site->pc);
    struct mt_function function;
    MT_TRY(
        mt_image_function_at(walk->device->program->image, entry->return_address - 2, &function));
    if (entry->link == MT_LINK_ELSEWHERE && function.name.size)
        mt_walk_note(walk, MT_WALK_BROKEN, "the last call was made in %.*s",
                     MT_STR_ARG(function.name));
    return NULL;
}

/* A Cortex-M that has left Thumb state has jumped to a bad pointer, even if there is code. */
static struct mt_error *find_entry(struct mt_walk *walk, struct mt_frame_entry *entry,
                                   bool *is_wild)
{
    const struct mt_registers *registers = &MT_VEC_LAST(&walk->stack->frames)->registers;
    const struct mt_frame_site *site = walk->site;
    *is_wild = site->is_wild ||
               (!site->returns && registers->known[MT_XPSR] && registers->known[MT_EXC_RETURN] &&
                !(registers->values[MT_XPSR] & THUMB_STATE));
    if (!*is_wild)
        return mt_frame_entry_find(walk->device, walk->sites, site, registers, entry);
    struct mt_frame_site nowhere = {.pc = site->pc, .is_wild = true};
    return mt_frame_entry_find(walk->device, walk->sites, &nowhere, registers, entry);
}

/* A fault in a routine such as memcpy(), which has no CFI in a program that does, leaves no doubt
 * about its caller: the link register follows a call to it. */
static struct mt_error *name_way_without_rules(struct mt_walk *walk,
                                               const struct mt_frame_entry *entry,
                                               enum mt_found_by *found_by)
{
    const struct mt_frame_site *caller;
    MT_TRY(mt_frame_site_at(walk->sites, entry->return_address & ~1U, true, &caller));
    bool is_sure = entry->link == MT_LINK_CERTAIN && entry->is_exact && caller->has_rules &&
                   !walk->site->returns && !walk->site->paths.items[0].makes_call;
    *found_by = is_sure ? MT_BY_LINK_REGISTER : MT_BY_SCAN;
    return NULL;
}

static struct mt_error *step_to_caller(struct mt_walk *walk, const struct mt_frame_entry *entry)
{
    const struct mt_registers *registers = &MT_VEC_LAST(&walk->stack->frames)->registers;
    uint32_t sp = registers->values[sp_of(walk)];
    bool has_rules = walk->site->has_rules && entry->is_exact;
    if (entry->link >= MT_LINK_POSSIBLE) {
        enum mt_found_by found_by = MT_BY_CFI;
        if (!has_rules)
            MT_TRY(name_way_without_rules(walk, entry, &found_by));
        return add_caller(walk, entry, found_by, false);
    }
    if (!registers->known[sp_of(walk)])
        mt_walk_note(walk, MT_WALK_OPEN, "the stack pointer is not known");
    else if (!entry->is_exact || !entry->link_is_saved)
        return entry->link && entry->is_exact && !walk->try ? (walk->end = MT_WALK_BROKEN, NULL)
                                                            : mt_walk_scan(walk, sp, walk->site);
    else if (!entry->link)
        mt_walk_note(walk, MT_WALK_OPEN, "the input lacks the stack above 0x%" PRIx32, sp);
    else if (entry->link == MT_LINK_ELSEWHERE && entry->by_rules && walk->try)
        return add_caller(walk, entry, MT_BY_CFI, true);
    else if (has_initial_link(walk, entry))
        mt_walk_note(walk, MT_WALK_OPEN,
                     "the return address of the last frame is 0xffffffff, which marks the first "
                     "function after a reset or in a thread");
    else
        mt_walk_note(walk, MT_WALK_BROKEN,
                     "the return address of the last frame is 0x%" PRIx32
                     ", which follows no call to it, so the stack was probably overwritten",
                     entry->return_address);
    return NULL;
}

static struct mt_error *step(struct mt_walk *walk)
{
    bool is_arm = walk->device->program->processor == MT_CORTEX_M;
    const struct mt_frame_site *site = walk->site;
    struct mt_frame_entry entry;
    bool is_wild, is_handler, is_first = false;
    MT_TRY(find_entry(walk, &entry, &is_wild));
    struct mt_stack_frame *frame = MT_VEC_LAST(&walk->stack->frames);
    frame->has_cfa = entry.is_exact && entry.registers.known[sp_of(walk)];
    frame->cfa = entry.registers.values[sp_of(walk)];
    const struct mt_code_path *path = &site->paths.items[0];
    walk->may_use_fpu |=
        !walk->handlers && (!site->paths.reached || path->uses_fpu || path->makes_call);
    if (!is_wild && starts_stack(walk)) {
        walk->end = MT_WALK_WHOLE;
        return NULL;
    }
    MT_TRY((is_arm ? mt_walk_cortex_m_handler : mt_walk_rv32_handler)(walk, &entry, &is_handler));
    if (is_handler)
        return NULL;
    if (is_arm && entry.link && mt_is_exc_return(entry.return_address))
        entry.link = MT_LINK_NO_CALL;
    if (is_wild)
        return step_from_wild(walk, &entry);
    if (entry.link != MT_LINK_CERTAIN)
        MT_TRY(is_first_function(walk, &entry, &is_first));
    if (!is_first)
        return step_to_caller(walk, &entry);
    walk->end = MT_WALK_WHOLE;
    return NULL;
}

static struct mt_error *try_frame(struct mt_walk *walk, const struct mt_stack_frame *frame,
                                  struct mt_trial *trial)
{
    struct mt_stack stack = {0};
    struct mt_walk other = *walk;
    other.stack = &stack;
    other.try = NULL;
    other.handlers += frame->found_by == MT_BY_EXCEPTION_FRAME;
    unsigned handlers = other.handlers;
    struct mt_error *error = mt_walk_add(&other, frame);
    while (!error && !other.end && stack.frames.count < TRIAL_FRAMES)
        error = step(&other);
    *trial = (struct mt_trial){other.end ? other.end : MT_WALK_WHOLE, other.handlers > handlers,
                               stack.frames.count};
    walk->tried_frames += stack.frames.count;
    mt_stack_deinit(&stack);
    return error;
}

static struct mt_error *walk_stack(struct mt_walk *walk, bool returns)
{
    struct mt_stack_frame first = {.registers = *walk->first,
                                   .found_by = returns ? MT_BY_CFI : MT_BY_REGISTERS,
                                   .exception = -1};
    if (!first.registers.known[MT_PC]) {
        mt_walk_note(walk, MT_WALK_OPEN, "the pc is not known");
        return NULL;
    }
    MT_TRY(mt_walk_add(walk, &first));
    walk->stack->frames.items[0].found_by = MT_BY_REGISTERS;
    while (!walk->end) {
        if (walk->stack->frames.count >= MOST_FRAMES)
            mt_walk_note(walk, MT_WALK_OPEN, "the frames beyond the first 100,000 are left out");
        else
            MT_TRY(step(walk));
    }
    return NULL;
}

struct mt_error *mt_unwind(const struct mt_device *device, const struct mt_registers *registers,
                           bool returns, struct mt_stack_bounds task, struct mt_stack *stack)
{
    struct mt_frame_sites sites = {.program = device->program};
    struct mt_walk walk = {.device = device,
                           .sites = &sites,
                           .task = task,
                           .first = registers,
                           .stack = stack,
                           .try = try_frame,
                           .exception = -1};
    struct mt_error *error = walk_stack(&walk, returns);
    mt_frame_sites_deinit(&sites);
    return mt_error_first(error, mt_buf_error(&stack->note));
}
