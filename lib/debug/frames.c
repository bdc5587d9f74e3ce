#include "debug/frames.h"

#include "debug/expressions.h"
#include "debug/frame_program.h"

/* These take the place of a register's number in a rule. */
enum { SAME_VALUE = 0xFF00, NO_RULE, UNDEFINED_VALUE, THE_CFA };

enum { ARM_S0 = 64, ARM_D0 = 256, ARM_DOUBLES_WITH_HALVES = 16 };

struct fde {
    uint64_t begin;
    uint64_t size;
};

static bool is_arm(const struct mt_frame_table *table)
{
    return table->file->header.e_machine == EM_ARM;
}

static bool read_fde(struct mt_frame_table *table, size_t index, struct fde *fde)
{
    struct mt_library *library = &table->library;
    Dwarf_Addr begin;
    Dwarf_Unsigned size, length;
    mt_library_bytes bytes;
    Dwarf_Off offset;
    Dwarf_Signed cie;
    if (!mt_library_found(library,
                          dwarf_get_fde_range(table->fdes[index], &begin, &size, &bytes, &length,
                                              &offset, &cie, &offset, &library->error)))
        return false;
    *fde = (struct fde){begin, size};
    return true;
}

/* Linkers leave the entries of removed functions at address 0, where there may be live code. */
static bool is_live(const struct mt_frame_table *table, uint64_t begin, uint64_t end)
{
    if (begin)
        return begin < end;
    const struct mt_range *symbol = mt_ranges_find(&table->symbols->ranges, 0);
    return symbol && symbol->end == end;
}

static struct mt_error *open_table(struct mt_frame_table *table)
{
    table->opened = true;
    struct mt_library *library = &table->library;
    const char *const names[] = {table->is_eh_frame ? ".eh_frame" : ".debug_frame", NULL};
    mt_library_open(library, table->file, names);
    if (!library->handle)
        return NULL;
    dwarf_set_frame_rule_table_size(library->handle, MT_FRAME_COLUMNS);
    dwarf_set_frame_rule_initial_value(library->handle, SAME_VALUE);
    dwarf_set_frame_same_value(library->handle, SAME_VALUE);
    dwarf_set_frame_undefined_value(library->handle, UNDEFINED_VALUE);
    dwarf_set_frame_cfa_value(library->handle, THE_CFA);
    if (!mt_library_ok(library, (table->is_eh_frame ? dwarf_get_fde_list_eh : dwarf_get_fde_list)(
                                    library->handle, &table->cies, &table->cie_count, &table->fdes,
                                    &table->fde_count, &library->error))) {
        table->cies = NULL;
        table->fdes = NULL;
        return NULL;
    }
    uint64_t mask = UINT64_MAX >> (64 - 8 * mt_library_address_size(library));
    if (is_arm(table))
        mask--; /* an entry of Thumb assembly may start at the value of its symbol */
    struct mt_error *error = NULL;
    for (size_t i = 0; i < (size_t)table->fde_count && !error; i++) {
        struct fde fde;
        if (read_fde(table, i, &fde) &&
            is_live(table, fde.begin & mask, (fde.begin & mask) + fde.size))
            error =
                mt_ranges_add(&table->code, fde.begin & mask, (fde.begin & mask) + fde.size, i, 1);
    }
    mt_ranges_sort(&table->code);
    return error;
}

static struct mt_error *read_expression(struct mt_frame_table *table, struct mt_str bytes,
                                        struct mt_dwarf_expression *out)
{
    struct mt_library *library = &table->library;
    struct mt_expression_source source = {
        .library = library,
        .encoding = {.version = 4,
                     .address_size = mt_library_address_size(library),
                     .offset_size = 4,
                     .big_endian = mt_library_is_big_endian(library)}};
    if (!mt_library_expect(library, bytes.size && mt_library_holds(library, bytes)))
        return NULL;
    return mt_expression_decode(&source, bytes, table->arena, out);
}

static struct mt_error *convert_rule(struct mt_frame_table *table, const Dwarf_Regtable_Entry3 *in,
                                     struct mt_frame_rule *rule)
{
    *rule = (struct mt_frame_rule){0};
    if (in->dw_value_type == DW_EXPR_EXPRESSION || in->dw_value_type == DW_EXPR_VAL_EXPRESSION) {
        rule->kind =
            in->dw_value_type == DW_EXPR_EXPRESSION ? MT_RULE_AT_EXPRESSION : MT_RULE_IS_EXPRESSION;
        return read_expression(table, mt_library_rule_block(in), &rule->expression);
    }
    if (in->dw_value_type == DW_EXPR_VAL_OFFSET || in->dw_regnum == THE_CFA) {
        rule->kind = in->dw_value_type == DW_EXPR_OFFSET ? MT_RULE_AT_OFFSET : MT_RULE_IS_OFFSET;
        rule->offset = mt_library_rule_offset(in);
    } else if (in->dw_regnum == SAME_VALUE) {
        rule->kind = MT_RULE_SAME;
    } else if (in->dw_regnum == UNDEFINED_VALUE) {
        rule->kind = MT_RULE_UNDEFINED;
    } else if (in->dw_regnum != NO_RULE) {
        rule->kind = MT_RULE_IN_REGISTER;
        rule->reg = in->dw_regnum;
        rule->offset = in->dw_offset_relevant ? mt_library_rule_offset(in) : 0;
    }
    return NULL;
}

/* Gives the rule of one of Arm's d registers to the two s registers that it consists of. */
static void split_double(const struct mt_frame_table *table, struct mt_frame_rule whole,
                         struct mt_frame_rule *halves)
{
    if (whole.kind == MT_RULE_NONE || halves[0].kind > MT_RULE_SAME ||
        halves[1].kind > MT_RULE_SAME)
        return;
    if (whole.kind != MT_RULE_SAME && whole.kind != MT_RULE_AT_OFFSET)
        whole = (struct mt_frame_rule){.kind = MT_RULE_UNDEFINED};
    halves[0] = halves[1] = whole;
    if (whole.kind == MT_RULE_AT_OFFSET)
        halves[!mt_library_is_big_endian(&table->library)].offset =
            (int64_t)((uint64_t)whole.offset + 4);
}

static struct mt_error *convert_row(struct mt_frame_table *table, const Dwarf_Regtable3 *row,
                                    struct mt_frame_rules *rules)
{
    MT_TRY(convert_rule(table, &row->rt3_cfa_rule, &rules->cfa));
    if (rules->cfa.kind == MT_RULE_AT_EXPRESSION)
        rules->cfa.kind = MT_RULE_IS_EXPRESSION;
    for (size_t i = 0; i < MT_DWARF_REGISTERS; i++)
        MT_TRY(convert_rule(table, &row->rt3_rules[i], &rules->registers[i]));
    for (size_t i = 0; is_arm(table) && i < ARM_DOUBLES_WITH_HALVES; i++) {
        struct mt_frame_rule whole;
        MT_TRY(convert_rule(table, &row->rt3_rules[ARM_D0 + i], &whole));
        split_double(table, whole, &rules->registers[ARM_S0 + 2 * i]);
    }
    return NULL;
}

static bool check_program(struct mt_library *library, const void *bytes, size_t size,
                          bool *declared_same)
{
    struct mt_str program = {bytes, size};
    return mt_library_expect(
        library,
        mt_library_holds(library, program) &&
            mt_frame_program_check(program, mt_library_address_size(library), declared_same));
}

static bool check_fde(struct mt_library *library, Dwarf_Fde fde, bool *declared_same)
{
    mt_library_bytes program;
    Dwarf_Unsigned size;
    return mt_library_found(library,
                            dwarf_get_fde_instr_bytes(fde, &program, &size, &library->error)) &&
           check_program(library, program, size, declared_same);
}

static bool check_cie(struct mt_library *library, Dwarf_Fde fde, unsigned *return_register,
                      bool *declared_same)
{
    Dwarf_Cie cie;
    Dwarf_Unsigned length, code_factor, size;
    Dwarf_Small version;
    char *augmentation;
    Dwarf_Signed data_factor;
    Dwarf_Half column, offset_size;
    mt_library_bytes program;
    if (!mt_library_found(library, dwarf_get_cie_of_fde(fde, &cie, &library->error)) ||
        !mt_library_found(library,
                          dwarf_get_cie_info_b(cie, &length, &version, &augmentation, &code_factor,
                                               &data_factor, &column, &program, &size, &offset_size,
                                               &library->error)))
        return false;
    *return_register = column;
    return mt_library_expect(library, column < MT_DWARF_REGISTERS) &&
           check_program(library, program, size, declared_same);
}

static struct mt_error *read_rules(struct mt_frame_table *table, const struct mt_range *range,
                                   uint64_t address, struct mt_frame_rules *rules, bool *found)
{
    struct mt_library *library = &table->library;
    size_t faults = library->faults;
    Dwarf_Fde handle = table->fdes[range->first];
    Dwarf_Regtable_Entry3 columns[MT_FRAME_COLUMNS] = {0};
    Dwarf_Regtable3 row = {.rt3_reg_table_size = MT_FRAME_COLUMNS, .rt3_rules = columns};
    bool declared_same[MT_FRAME_COLUMNS] = {0};
    Dwarf_Addr row_address;
    struct fde fde;
    *rules = (struct mt_frame_rules){.function_begin = range->begin, .function_end = range->end};
    if (!read_fde(table, range->first, &fde) ||
        !check_cie(library, handle, &rules->return_register, declared_same) ||
        !check_fde(library, handle, declared_same) ||
        !mt_library_found(
            library, dwarf_get_fde_info_for_all_regs3(handle, fde.begin + (address - range->begin),
                                                      &row, &row_address, &library->error)))
        return NULL;
    for (size_t i = 0; i < MT_FRAME_COLUMNS; i++)
        if (columns[i].dw_regnum == SAME_VALUE && !declared_same[i])
            columns[i].dw_regnum = NO_RULE;
    MT_TRY(convert_row(table, &row, rules));
    *found = library->faults == faults &&
             (rules->cfa.kind == MT_RULE_IN_REGISTER || rules->cfa.kind == MT_RULE_IS_EXPRESSION);
    return NULL;
}

static bool same_rule(const struct mt_frame_rule *a, const struct mt_frame_rule *b)
{
    return a->kind == b->kind && a->reg == b->reg && a->offset == b->offset && !a->expression.count;
}

static bool same_rules(const struct mt_frame_rules *a, const struct mt_frame_rules *b)
{
    for (size_t i = 0; i < MT_DWARF_REGISTERS; i++)
        if (!same_rule(&a->registers[i], &b->registers[i]))
            return false;
    return same_rule(&a->cfa, &b->cfa);
}

/* Of entries that overlap, prefers the one that has the range of the function's symbol. */
static const struct mt_range *choose_entry(const struct mt_frame_table *table, uint64_t address)
{
    const struct mt_range *symbol = mt_ranges_find(&table->symbols->ranges, address);
    const struct mt_range *first = mt_ranges_find(&table->code, address);
    for (const struct mt_range *range = first; symbol && range;
         range = mt_ranges_next(&table->code, address, range))
        if (range->begin == symbol->begin && range->end == symbol->end)
            return range;
    return first;
}

struct mt_error *mt_frame_table_find(struct mt_frame_table *table, uint64_t address,
                                     struct mt_frame_rules *rules, bool *found)
{
    *found = false;
    if (!table->opened)
        MT_TRY(open_table(table));
    const struct mt_range *range = table->fdes ? choose_entry(table, address) : NULL;
    if (!range)
        return NULL;
    MT_TRY(read_rules(table, range, address, rules, found));
    /* A removed function may have just the size of the live one at 0. Either entry may be right. */
    while (*found && !range->begin && (range = mt_ranges_next(&table->code, address, range))) {
        struct mt_frame_rules rival;
        *found = false;
        MT_TRY(read_rules(table, range, address, &rival, found));
        *found = *found && same_rules(rules, &rival);
    }
    return NULL;
}

void mt_frame_table_deinit(struct mt_frame_table *table)
{
    if (table->cies || table->fdes)
        dwarf_dealloc_fde_cie_list(table->library.handle, table->cies, table->cie_count,
                                   table->fdes, table->fde_count);
    mt_library_close(&table->library);
    mt_ranges_deinit(&table->code);
}
