#include "unwind/code_path.h"

#include "base/map.h"

enum { ZERO = MT_OPERAND_ZERO, MOST_STEPS = 40000, MOST_VISITS = 3, IS_DATA = MOST_VISITS };

struct position {
    struct mt_code_path path;
    uint32_t address;
    unsigned conditionals; /* what is left of an IT block */
    bool after_call;       /* since the last jump; the call may never return */
    uint32_t just_set;     /* a bit for each register that the last instruction set */
};

struct search {
    const struct mt_program *program;
    unsigned sp, link;
    uint32_t end;
    bool returns;
    struct mt_code_paths *paths;
    MT_VEC(struct position) waiting;
    struct mt_map visits; /* by address */
    struct mt_map seen;   /* by address and stack pointer */
    uint32_t unknowns;
    unsigned steps;
    bool has_table;
    struct position table; /* after a jump whose targets are not known */
};

static bool read_code(const struct mt_program *program, uint32_t address, uint32_t *bits)
{
    struct mt_code code;
    if (address & 1 || !mt_image_code_at(program->image, address, &code) || code.after < 2)
        return false;
    *bits = 0;
    for (size_t i = MT_MIN(code.after, 4); i--;)
        *bits = *bits << 8 | code.bytes[i];
    return true;
}

bool mt_instruction_at(const struct mt_program *program, uint32_t address,
                       struct mt_instruction *instruction)
{
    uint32_t bits;
    if (!read_code(program, address, &bits))
        return false;
    (program->processor == MT_CORTEX_M ? mt_thumb_decode : mt_rv32_decode)(bits, address,
                                                                           instruction);
    return true;
}

static bool same(struct mt_term a, struct mt_term b)
{
    return a.unknown == b.unknown && a.offset == b.offset;
}

static struct mt_term fresh(struct search *search)
{
    return (struct mt_term){MT_OPERANDS + search->unknowns++, 0};
}

static struct mt_slot *slot_at(struct mt_code_path *path, struct mt_term address)
{
    for (unsigned i = 0; i < path->slot_count; i++)
        if (same(path->slots[i].address, address))
            return &path->slots[i];
    return NULL;
}

/* Forgets the slots from `low` up to `size` bytes above it. */
static void forget(struct mt_code_path *path, struct mt_term low, uint32_t size)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < path->slot_count; i++) {
        struct mt_term address = path->slots[i].address;
        if (address.unknown != low.unknown || address.offset - low.offset >= size)
            path->slots[kept++] = path->slots[i];
    }
    path->slot_count = kept;
}

static void store(struct mt_code_path *path, struct mt_term address, struct mt_term value)
{
    forget(path, address, 4);
    if (value.unknown < MT_OPERANDS && value.unknown != ZERO && path->slot_count < MT_MOST_SLOTS)
        path->slots[path->slot_count++] = (struct mt_slot){address, value};
}

/* What a variable holds is remembered, since a port saves the stack pointer through one. */
static struct mt_term load(struct search *search, struct mt_code_path *path, struct mt_term address)
{
    const struct mt_slot *slot = slot_at(path, address);
    if (slot)
        return slot->value;
    struct mt_term value = fresh(search);
    if (address.unknown == ZERO && path->slot_count < MT_MOST_SLOTS - 8)
        path->slots[path->slot_count++] = (struct mt_slot){address, value};
    return value;
}

static struct mt_term compute(struct search *search, const struct mt_code_path *path,
                              struct mt_effect effect)
{
    struct mt_term a = path->operands[effect.base], b = path->operands[effect.other];
    if (effect.kind == MT_EFFECT_ADD && (a.unknown == ZERO || b.unknown == ZERO))
        return (struct mt_term){a.unknown == ZERO ? b.unknown : a.unknown,
                                a.offset + b.offset + effect.number};
    if (effect.kind == MT_EFFECT_SUBTRACT && b.unknown == ZERO)
        return (struct mt_term){a.unknown, a.offset - b.offset};
    if (effect.kind == MT_EFFECT_SHIFT && (a.unknown == ZERO || !effect.number))
        return (struct mt_term){a.unknown, a.offset << effect.number};
    return fresh(search);
}

static struct mt_error *apply(struct search *search, struct position *at, struct mt_effect effect)
{
    struct mt_code_path *path = &at->path;
    struct mt_term value, address = path->operands[effect.base];
    address.offset += effect.number;
    uint32_t literal;
    if (effect.kind == MT_EFFECT_STORE) {
        store(path, address, path->operands[effect.reg]);
        return NULL;
    }
    if (effect.kind != MT_EFFECT_LOAD) {
        value = compute(search, path, effect);
    } else if (effect.base == ZERO && read_code(search->program, effect.number, &literal)) {
        value = (struct mt_term){ZERO, literal};
        MT_TRY(mt_map_put(&search->visits, effect.number, IS_DATA));
    } else {
        value = load(search, path, address);
    }
    struct mt_term old = path->operands[effect.reg];
    if (effect.reg == search->sp && old.unknown == value.unknown && old.unknown != ZERO &&
        (int32_t)(value.offset - old.offset) > 0)
        forget(path, old, value.offset - old.offset);
    path->operands[effect.reg] = value;
    at->just_set |= effect.reg < ZERO ? 1U << effect.reg : 0;
    return NULL;
}

static void clobber(struct search *search, struct mt_code_path *path, uint32_t registers)
{
    search->paths->changed |= registers;
    for (; registers; registers &= registers - 1)
        path->operands[__builtin_ctz(registers)] = fresh(search);
}

static void arrive(struct search *search, const struct mt_code_path *path)
{
    struct mt_code_paths *paths = search->paths;
    paths->reached = true;
    if (paths->count < MT_MOST_PATHS)
        paths->items[paths->count++] = *path;
}

/* GCC's code for a switch on Armv6-M calls a routine that reads a table after the call. */
static bool calls_switch(const struct search *search, const struct mt_instruction *call)
{
    enum { MOV_R1_LR = 0x4671 };
    uint32_t bits;
    return search->program->processor == MT_CORTEX_M && call->base == ZERO &&
           read_code(search->program, call->target, &bits) && bits >> 16 == MOV_R1_LR;
}

static bool jump_is_unknown(struct search *search, struct position *at)
{
    unsigned sp = search->sp;
    if (!search->has_table ||
        (int32_t)(at->path.operands[sp].offset - search->table.path.operands[sp].offset) < 0)
        search->table = *at;
    search->has_table = search->paths->has_unknown_jump = true;
    return false;
}

/* Moves on, or returns false at the end of a path. A constant in a register is a jump's only target
 * if the instruction before has put it there, or if it is the link of RISC-V's prologue routines.
 */
static bool go_on(struct search *search, struct position *at,
                  const struct mt_instruction *instruction, struct mt_term base, bool is_fixed)
{
    enum mt_processor processor = search->program->processor;
    at->address += instruction->size;
    switch (instruction->flow) {
    case MT_FLOW_NEXT:
        return true;
    case MT_FLOW_CALL:
        if (calls_switch(search, instruction))
            return jump_is_unknown(search, at);
        at->path.mepc_arguments = 0;
        for (unsigned i = 0; i < ZERO; i++)
            if (same(at->path.operands[i], (struct mt_term){MT_OPERAND_MEPC, 0}))
                at->path.mepc_arguments |= 1U << i;
        clobber(search, &at->path, ~mt_preserved_registers(processor));
        if (search->returns && at->address == search->end)
            arrive(search, &at->path);
        at->path.makes_call = at->after_call = true;
        return true;
    case MT_FLOW_JUMP:
        if (base.unknown == search->link)
            return false;
        if (base.unknown != ZERO || !is_fixed) {
            search->paths->jump_registers |= 1U << instruction->base;
            return jump_is_unknown(search, at);
        }
        at->address = (base.offset + instruction->target) & ~1U;
        at->after_call = false;
        at->conditionals = 0;
        return true;
    case MT_FLOW_TABLE:
        return jump_is_unknown(search, at);
    default:
        search->paths->has_trap_return |= instruction->flow == MT_FLOW_TRAP_RETURN;
        return false;
    }
}

static struct mt_error *execute(struct search *search, struct position *at,
                                const struct mt_instruction *instruction, bool *goes_on)
{
    enum { RV_T0 = 5 };
    bool is_rv32 = search->program->processor == MT_RV32;
    bool is_conditional = instruction->is_conditional || at->conditionals;
    at->conditionals = at->conditionals ? at->conditionals - 1 : instruction->makes_conditional;
    if (is_conditional) {
        MT_TRY(MT_VEC_PUSH(&search->waiting, *at));
        MT_VEC_LAST(&search->waiting)->address += instruction->size;
    }
    struct mt_term base = at->path.operands[instruction->base];
    bool is_fixed = instruction->base == ZERO || at->just_set >> instruction->base & 1 ||
                    (is_rv32 && instruction->base == RV_T0);
    at->just_set = 0;
    for (unsigned i = 0; i < instruction->count; i++)
        MT_TRY(apply(search, at, instruction->effects[i]));
    search->paths->changed |= at->just_set;
    clobber(search, &at->path, instruction->clobbers);
    at->path.uses_fpu |= instruction->uses_fpu;
    *goes_on = go_on(search, at, instruction, base, is_fixed);
    return NULL;
}

static struct mt_error *visit(struct search *search, const struct position *at, bool *is_new)
{
    struct mt_term sp = at->path.operands[search->sp];
    uint64_t key = mt_map_key(at->address, sp.unknown == search->sp ? sp.offset : sp.offset | 1);
    *is_new =
        !mt_map_get(&search->seen, key) && mt_map_get(&search->visits, at->address) < MOST_VISITS;
    if (*is_new && at->after_call) {
        struct mt_function function;
        MT_TRY(mt_image_function_at(search->program->image, at->address, &function));
        *is_new = !function.name.size || function.address != at->address;
    }
    if (!*is_new)
        return NULL;
    MT_TRY(mt_map_put(&search->seen, key, 1));
    return mt_map_count_up(&search->visits, at->address);
}

static struct mt_error *follow(struct search *search, struct position *at)
{
    for (bool goes_on = true; goes_on;) {
        struct mt_instruction instruction;
        MT_TRY(visit(search, at, &goes_on));
        if (!goes_on)
            break;
        if (!search->returns && at->address == search->end)
            arrive(search, &at->path);
        if (++search->steps > MOST_STEPS ||
            !mt_instruction_at(search->program, at->address, &instruction))
            goes_on = jump_is_unknown(search, at);
        else
            MT_TRY(execute(search, at, &instruction, &goes_on));
    }
    return NULL;
}

static struct mt_error *explore(struct search *search, struct position at)
{
    MT_TRY(follow(search, &at));
    while (search->waiting.count) {
        at = search->waiting.items[--search->waiting.count];
        MT_TRY(follow(search, &at));
    }
    return NULL;
}

/* Takes each instruction that nothing has led to for a case of the jump table. */
static struct mt_error *explore_cases(struct search *search, uint32_t from)
{
    struct position at = search->table;
    struct mt_instruction instruction;
    at.conditionals = at.just_set = 0;
    for (at.address = from;
         at.address <= search->end && !search->paths->reached && search->steps < MOST_STEPS &&
         mt_instruction_at(search->program, at.address, &instruction);
         at.address += instruction.size)
        if (!mt_map_get(&search->visits, at.address))
            MT_TRY(explore(search, at));
    return NULL;
}

struct mt_error *mt_code_paths_find(const struct mt_program *program, struct mt_code_span span,
                                    struct mt_code_paths *paths)
{
    *paths = (struct mt_code_paths){0};
    struct search search = {.program = program,
                            .sp = mt_stack_pointer(program->processor),
                            .link = mt_link_register(program->processor),
                            .end = span.end,
                            .returns = span.returns,
                            .paths = paths};
    struct position at = {.address = span.start};
    for (uint32_t i = 0; i < MT_OPERANDS; i++)
        at.path.operands[i].unknown = i;
    struct mt_error *error = explore(&search, at);
    if (!error && span.is_one_function && search.has_table) {
        uint32_t after = search.table.address;
        error =
            explore_cases(&search, after > span.start && after <= span.end ? after : span.start);
    }
    MT_VEC_FREE(&search.waiting);
    mt_map_deinit(&search.visits);
    mt_map_deinit(&search.seen);
    return error;
}

bool mt_code_path_saves(const struct mt_code_path *path, unsigned operand)
{
    for (unsigned i = 0; i < path->slot_count; i++)
        if (path->slots[i].value.unknown == operand)
            return true;
    return false;
}

/* The values of the unknowns. The first that is found for each stands. */
struct solution {
    struct mt_term items[MT_OPERANDS + MT_MOST_SLOTS + 1];
    unsigned count;
};

static bool value_of(const struct solution *solution, struct mt_term term, uint32_t *value)
{
    for (unsigned i = 0; i < solution->count; i++) {
        if (solution->items[i].unknown == term.unknown) {
            *value = solution->items[i].offset + term.offset;
            return true;
        }
    }
    return false;
}

static void equate(struct solution *solution, struct mt_term term, uint32_t value)
{
    uint32_t earlier;
    if (!value_of(solution, term, &earlier))
        solution->items[solution->count++] = (struct mt_term){term.unknown, value - term.offset};
}

static void read_slots(const struct mt_device *device, const struct mt_code_path *path,
                       struct solution *solution)
{
    for (unsigned before = 0; before != solution->count;) {
        before = solution->count;
        for (unsigned i = 0; i < path->slot_count; i++) {
            uint32_t address, word;
            if (!value_of(solution, path->slots[i].value, &word) &&
                value_of(solution, path->slots[i].address, &address) &&
                mt_device_word(device, address, &word))
                equate(solution, path->slots[i].value, word);
        }
    }
}

/* A saved copy counts before a register, which a loop or another path may have changed. */
void mt_code_path_undo(const struct mt_device *device, const struct mt_code_path *path,
                       const struct mt_registers *end, struct mt_registers *start)
{
    unsigned count = device->program->processor == MT_CORTEX_M ? MT_ARM_LR + 1 : 32;
    unsigned sp = mt_stack_pointer(device->program->processor);
    struct solution solution = {.items = {{ZERO, 0}}, .count = 1};
    if (end->known[sp])
        equate(&solution, path->operands[sp], end->values[sp]);
    read_slots(device, path, &solution);
    for (unsigned i = count; i--;) {
        uint32_t unknown = path->operands[i].unknown;
        if (end->known[i] && unknown == sp)
            equate(&solution, path->operands[i], end->values[i]);
    }
    if (end->known[MT_MSCRATCH] && path->operands[MT_OPERAND_MSCRATCH].unknown == sp)
        equate(&solution, path->operands[MT_OPERAND_MSCRATCH], end->values[MT_MSCRATCH]);
    read_slots(device, path, &solution);
    /* A register that must be preserved is copied only so that it can be changed. */
    uint32_t kept = mt_preserved_registers(device->program->processor) |
                    1U << mt_link_register(device->program->processor);
    for (unsigned pass = 0; pass < 2; pass++) {
        for (unsigned i = 0; i < count; i++) {
            struct mt_term term = path->operands[i];
            bool is_first =
                (term.unknown < ZERO && kept >> term.unknown & 1) != (term.unknown == i);
            if (end->known[i] && !term.offset && (pass || is_first) &&
                !mt_code_path_saves(path, term.unknown))
                equate(&solution, term, end->values[i]);
        }
    }
    for (unsigned i = 0; i < count; i++)
        start->known[i] = value_of(&solution, (struct mt_term){i, 0}, &start->values[i]);
    start->known[MT_PSP] =
        value_of(&solution, (struct mt_term){MT_OPERAND_PSP, 0}, &start->values[MT_PSP]);
    start->known[MT_MEPC] =
        value_of(&solution, (struct mt_term){MT_OPERAND_MEPC, 0}, &start->values[MT_MEPC]);
}
