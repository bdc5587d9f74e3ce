#include "unwind/frame_entry.h"

#include "device/location.h"
#include "unwind/exception_frame.h"

enum { INTEGER_REGISTERS = 32, RV_PRESERVED_FLOATS = 0x0FFC0300 };

static bool is_preserved(enum mt_processor processor, unsigned number)
{
    if (number < INTEGER_REGISTERS)
        return mt_preserved_registers(processor) >> number & 1;
    if (processor == MT_CORTEX_M)
        return number >= MT_ARM_S0 + 16 && number < MT_ARM_S0 + 32;
    return number < MT_RV_F0 + 32 && RV_PRESERVED_FLOATS >> (number - MT_RV_F0) & 1;
}

void mt_keep_preserved(enum mt_processor processor, struct mt_registers *registers)
{
    for (unsigned i = 0; i < MT_REGISTERS; i++)
        registers->known[i] = registers->known[i] && is_preserved(processor, i);
}

static void undo_path(const struct mt_device *device, const struct mt_code_paths *paths,
                      const struct mt_code_path *path, bool at_start,
                      const struct mt_registers *end, struct mt_registers *start)
{
    enum mt_processor processor = device->program->processor;
    *start = (struct mt_registers){0};
    mt_code_path_undo(device, path, end, start);
    for (unsigned i = 0; i < INTEGER_REGISTERS && !at_start; i++)
        if (paths->changed >> i & 1 && !is_preserved(processor, i) &&
            i != mt_link_register(processor) && path->operands[i].unknown == i &&
            !mt_code_path_saves(path, i))
            start->known[i] = false;
    /* A copy that the path saved may be on a stack that the real path never used. */
    for (unsigned i = 0; i < INTEGER_REGISTERS && !paths->has_unknown_jump; i++)
        if (end->known[i] && is_preserved(processor, i) && !(paths->changed >> i & 1))
            mt_register_set(start, i, end->values[i]);
    for (unsigned i = INTEGER_REGISTERS; i < MT_DWARF_REGISTERS && !path->uses_fpu; i++)
        if (end->known[i] && (!path->makes_call || is_preserved(processor, i)))
            mt_register_set(start, i, end->values[i]);
}

struct mt_error *mt_frame_entry_undo_stub(const struct mt_device *device, uint32_t vector,
                                          const struct mt_frame_site *site,
                                          struct mt_registers *registers)
{
    if (vector == site->start)
        return NULL;
    struct mt_code_paths paths;
    MT_TRY(mt_code_paths_find(device->program,
                              (struct mt_code_span){.start = vector, .end = site->start}, &paths));
    if (!paths.reached)
        return NULL;
    struct mt_registers end = *registers;
    undo_path(device, &paths, &paths.items[0], true, &end, registers);
    if (end.known[MT_MEPC] && !registers->known[MT_MEPC])
        mt_register_set(registers, MT_MEPC, end.values[MT_MEPC]);
    if (end.known[MT_PSP] && !registers->known[MT_PSP])
        mt_register_set(registers, MT_PSP, end.values[MT_PSP]);
    return NULL;
}

static bool apply_rule(const struct mt_dwarf_frame *frame, const struct mt_frame_rule *rule,
                       unsigned number, uint32_t *value)
{
    const struct mt_registers *registers = frame->registers;
    uint32_t address;
    switch (rule->kind) {
    case MT_RULE_NONE:
    case MT_RULE_SAME:
        *value = registers->values[number];
        return registers->known[number];
    case MT_RULE_AT_OFFSET:
        return mt_device_word(frame->device, frame->cfa + (uint32_t)rule->offset, value);
    case MT_RULE_IS_OFFSET:
        *value = frame->cfa + (uint32_t)rule->offset;
        return true;
    case MT_RULE_IN_REGISTER:
        if (rule->reg >= MT_DWARF_REGISTERS)
            return false;
        *value = registers->values[rule->reg] + (uint32_t)rule->offset;
        return registers->known[rule->reg];
    case MT_RULE_AT_EXPRESSION:
        return mt_dwarf_compute(frame, rule->expression, &address) &&
               mt_device_word(frame->device, address, value);
    case MT_RULE_IS_EXPRESSION:
        return mt_dwarf_compute(frame, rule->expression, value);
    default:
        return false;
    }
}

/* A register without a rule should be unchanged. But a function that never returns need not save
 * what it changes, and the compiler does not see what a naked one does. */
static bool follow_rules(const struct mt_device *device, const struct mt_frame_site *site,
                         const struct mt_registers *registers, struct mt_frame_entry *entry)
{
    enum mt_processor processor = device->program->processor;
    const struct mt_frame_rules *rules = &site->rules;
    const struct mt_code_path *path = &site->paths.items[0];
    unsigned sp = mt_stack_pointer(processor), link = rules->return_register;
    struct mt_dwarf_frame frame = {.device = device, .registers = registers};
    uint32_t cfa;
    if (link >= MT_DWARF_REGISTERS || rules->cfa.kind == MT_RULE_NONE ||
        !apply_rule(&frame, &rules->cfa, sp, &cfa))
        return false;
    frame.has_cfa = true;
    frame.cfa = cfa;
    *entry = (struct mt_frame_entry){.by_rules = true, .is_exact = true};
    struct mt_registers *start = &entry->registers;
    if (site->paths.reached)
        undo_path(device, &site->paths, path, site->pc == site->start, registers, start);
    for (unsigned i = 0; i < MT_DWARF_REGISTERS; i++) {
        const struct mt_frame_rule *rule = &rules->registers[i];
        bool is_same = rule->kind == MT_RULE_NONE || rule->kind == MT_RULE_SAME;
        bool is_changed = site->paths.reached && i < INTEGER_REGISTERS &&
                          (path->operands[i].unknown != i || path->operands[i].offset);
        if (!is_same || (!is_changed && (i == link || is_preserved(processor, i))))
            start->known[i] = apply_rule(&frame, rule, i, &start->values[i]);
    }
    if (rules->registers[sp].kind <= MT_RULE_SAME)
        mt_register_set(start, sp, cfa);
    entry->link_is_saved = rules->registers[link].kind == MT_RULE_AT_OFFSET ||
                           rules->registers[link].kind == MT_RULE_AT_EXPRESSION;
    entry->has_no_caller = rules->registers[link].kind == MT_RULE_UNDEFINED;
    return true;
}

/* Compilers leave epilogues out of the rules, and the instructions of naked functions. The cold
 * part of a function starts with a frame. */
static bool contradicts_rules(const struct mt_frame_site *site, unsigned sp)
{
    const struct mt_frame_rule *cfa = &site->rules.cfa;
    if (site->paths.count != 1 || cfa->kind != MT_RULE_IN_REGISTER ||
        cfa->reg >= INTEGER_REGISTERS || (site->returns && cfa->offset) ||
        mt_str_has(site->name, ".cold"))
        return false;
    struct mt_term base = site->paths.items[0].operands[cfa->reg];
    if (base.unknown == sp)
        return base.offset + (uint32_t)cfa->offset != 0;
    return base.unknown == cfa->reg || !cfa->offset;
}

static struct mt_error *rate(struct mt_frame_sites *sites, const struct mt_frame_site *site,
                             unsigned link, struct mt_frame_entry *entry)
{
    enum mt_processor processor = sites->program->processor;
    entry->return_address = entry->registers.values[link];
    entry->link = MT_LINK_UNKNOWN;
    if (!entry->registers.known[link])
        return NULL;
    bool is_exc_return = processor == MT_CORTEX_M && mt_is_exc_return(entry->return_address);
    if (!is_exc_return && site->is_wild)
        return mt_link_rate_wild(sites, &entry->registers, &entry->link);
    if (!is_exc_return && link == mt_link_register(processor))
        return mt_link_rate(sites, entry->return_address, site, &entry->link);
    /* RISC-V's prologue routines return through t0. */
    if (is_exc_return || mt_image_is_code(sites->program->image, entry->return_address))
        entry->link = MT_LINK_CERTAIN;
    return NULL;
}

static struct mt_error *try_paths(const struct mt_device *device, struct mt_frame_sites *sites,
                                  const struct mt_frame_site *site,
                                  const struct mt_registers *registers, struct mt_frame_entry *best)
{
    unsigned link = mt_link_register(device->program->processor);
    for (unsigned i = 0; i < site->paths.count && best->link != MT_LINK_CERTAIN; i++) {
        const struct mt_code_path *path = &site->paths.items[i];
        struct mt_frame_entry entry = {.is_exact = site->start_is_known && site->paths.reached,
                                       .link_is_saved = mt_code_path_saves(path, link)};
        undo_path(device, &site->paths, path, site->pc == site->start, registers, &entry.registers);
        MT_TRY(rate(sites, site, link, &entry));
        if (!i || entry.link > best->link)
            *best = entry;
    }
    if (site->start_is_known || site->returns || best->link == MT_LINK_CERTAIN)
        return NULL;
    struct mt_frame_entry leaf = {.registers = *registers};
    leaf.registers.known[MT_MEPC] = false;
    MT_TRY(rate(sites, site, link, &leaf));
    if (!site->paths.count || leaf.link > best->link)
        *best = leaf;
    return NULL;
}

/* With -msave-restore, a function ends with a jump into a routine that pops its frame. The way
 * there is not known, but the way from there to the return is straight. */
static bool finish_epilogue(const struct mt_device *device, const struct mt_frame_site *site,
                            const struct mt_registers *registers, struct mt_frame_entry *entry)
{
    enum { LONGEST = 64 };
    if (site->returns || !mt_str_starts(site->name, "__riscv_restore_"))
        return false;
    struct mt_frame_entry found = {.registers = *registers, .is_exact = true};
    uint32_t *values = found.registers.values;
    bool *known = found.registers.known;
    struct mt_instruction next;
    for (uint32_t pc = site->pc; pc - site->pc < LONGEST; pc += next.size) {
        if (!mt_instruction_at(device->program, pc, &next))
            return false;
        if (next.flow == MT_FLOW_RETURN || (next.flow == MT_FLOW_JUMP && next.base == MT_RV_RA)) {
            *entry = found;
            return true;
        }
        const struct mt_effect *effect = next.effects;
        if (next.flow != MT_FLOW_NEXT || next.count != 1 || effect->base != MT_RV_SP ||
            effect->other != MT_OPERAND_ZERO || effect->reg >= INTEGER_REGISTERS ||
            !known[MT_RV_SP])
            return false;
        uint32_t address = values[MT_RV_SP] + effect->number;
        if (effect->kind == MT_EFFECT_LOAD)
            known[effect->reg] = mt_device_word(device, address, &values[effect->reg]);
        else if (effect->kind == MT_EFFECT_ADD)
            mt_register_set(&found.registers, effect->reg, address);
        found.link_is_saved |= effect->reg == MT_RV_RA;
    }
    return false;
}

struct mt_error *mt_frame_entry_find(const struct mt_device *device, struct mt_frame_sites *sites,
                                     const struct mt_frame_site *site,
                                     const struct mt_registers *registers,
                                     struct mt_frame_entry *entry)
{
    *entry = (struct mt_frame_entry){0};
    if (finish_epilogue(device, site, registers, entry))
        return rate(sites, site, MT_RV_RA, entry);
    bool is_doubted = contradicts_rules(site, mt_stack_pointer(device->program->processor));
    if (site->has_rules && follow_rules(device, site, registers, entry)) {
        MT_TRY(rate(sites, site, site->rules.return_register, entry));
        if (entry->has_no_caller || (!is_doubted && entry->link >= MT_LINK_POSSIBLE))
            return NULL;
    }
    struct mt_frame_entry other = {0};
    MT_TRY(try_paths(device, sites, site, registers, &other));
    bool is_better = other.link > entry->link && other.link >= MT_LINK_POSSIBLE;
    if (!entry->by_rules || is_better ||
        (is_doubted && (other.link >= entry->link || entry->link < MT_LINK_POSSIBLE)))
        *entry = other;
    return NULL;
}
