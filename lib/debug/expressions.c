#include "debug/expressions.h"

/* One entry of a location list. A lone expression is a list of one. */
struct list_entry {
    Dwarf_Locdesc_c ops;
    Dwarf_Unsigned count;
    Dwarf_Small kind;
    Dwarf_Small source;
    Dwarf_Bool unresolved;
    Dwarf_Addr begin;
    Dwarf_Addr end;
};

static bool read_entry(struct mt_library *library, Dwarf_Loc_Head_c list, Dwarf_Unsigned index,
                       struct list_entry *entry)
{
    Dwarf_Unsigned unused;
    *entry = (struct list_entry){0};
    return mt_library_found(
        library,
        dwarf_get_locdesc_entry_d(list, index, &entry->kind, &unused, &unused, &entry->unresolved,
                                  &entry->begin, &entry->end, &entry->count, &entry->ops,
                                  &entry->source, &unused, &unused, &library->error));
}

/* libdwarf gives the place of a block as a number. */
static struct mt_str block_at(Dwarf_Unsigned pointer, Dwarf_Unsigned size)
{
    return (struct mt_str){(const char *)(uintptr_t)pointer, size}; /* NOLINT(*-int-to-ptr) */
}

/* `offset` is that of a base type in the unit of `die`. */
static bool read_conversion(struct mt_library *library, Dwarf_Die die, Dwarf_Unsigned offset,
                            struct mt_dwarf_op *op)
{
    Dwarf_Error *error = &library->error;
    Dwarf_Off unit, unit_size;
    Dwarf_Die type;
    if (!die ||
        !mt_library_found(library, dwarf_die_CU_offset_range(die, &unit, &unit_size, error)) ||
        !mt_library_found(library,
                          dwarf_offdie_b(library->handle, unit + offset, true, &type, error)))
        return false;
    Dwarf_Attribute attribute;
    Dwarf_Signed encoding = 0;
    Dwarf_Unsigned size = 0;
    if (mt_library_ok(library, dwarf_attr(type, DW_AT_encoding, &attribute, error))) {
        mt_library_ok(library, dwarf_formsdata(attribute, &encoding, error));
        dwarf_dealloc_attribute(attribute);
    }
    /* Clang 14 gives its type of one bit the size 0. */
    bool has_size = mt_library_ok(library, dwarf_bytesize(type, &size, error)) && size <= 8;
    dwarf_dealloc_die(type);
    op->operands[0] = has_size ? MT_MAX(8 * size, 1) : 0;
    op->operands[1] = (uint64_t)encoding;
    return true;
}

static bool read_op(struct mt_library *library, Dwarf_Die die, Dwarf_Locdesc_c ops, size_t index,
                    struct mt_dwarf_op *op)
{
    Dwarf_Small code;
    Dwarf_Unsigned first, second, third, offset;
    if (!mt_library_found(library, dwarf_get_location_op_value_c(ops, index, &code, &first, &second,
                                                                 &third, &offset, &library->error)))
        return false;
    *op = (struct mt_dwarf_op){.code = code, .operands = {first, second}, .offset = offset};
    switch (code) {
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        if (!die || !mt_library_found(library, dwarf_debug_addr_index_to_addr(die, first, &second,
                                                                              &library->error)))
            return false;
        op->code = code == DW_OP_addrx || code == DW_OP_GNU_addr_index ? DW_OP_addr : DW_OP_constu;
        op->operands[0] = second;
        return true;
    case DW_OP_convert:
    case DW_OP_GNU_convert:
        op->code = DW_OP_convert;
        op->operands[1] = 0;
        return !first || read_conversion(library, die, first, op);
    case DW_OP_implicit_value:
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        op->block = block_at(second, first);
        op->operands[1] = 0;
        break;
    case DW_OP_const_type:
    case DW_OP_GNU_const_type:
        op->block = block_at(third, second);
        break;
    default:
        return true;
    }
    return mt_library_expect(library, mt_library_holds(library, op->block));
}

static struct mt_error *copy_ops(struct mt_library *library, Dwarf_Die die,
                                 const struct list_entry *entry, struct mt_arena *arena,
                                 struct mt_dwarf_expression *out)
{
    if (!entry->count)
        return NULL;
    struct mt_dwarf_op *ops = mt_arena_alloc(arena, entry->count * sizeof *ops);
    if (!ops)
        return mt_error_no_memory();
    for (size_t i = 0; i < entry->count; i++)
        if (!read_op(library, die, entry->ops, i, &ops[i]))
            return NULL;
    *out = (struct mt_dwarf_expression){ops, entry->count};
    return NULL;
}

struct mt_error *mt_expression_of_bytes(struct mt_library *library, struct mt_str bytes,
                                        struct mt_arena *arena, struct mt_dwarf_expression *out)
{
    enum { OFFSET_SIZE = 4, VERSION = 4 };
    *out = (struct mt_dwarf_expression){0};
    Dwarf_Loc_Head_c list;
    Dwarf_Unsigned count;
    int result = DW_DLV_NO_ENTRY;
    if (bytes.size && mt_library_holds(library, bytes))
        result = dwarf_loclist_from_expr_c(library->handle, (Dwarf_Ptr)bytes.data, bytes.size,
                                           mt_library_address_size(library), OFFSET_SIZE, VERSION,
                                           &list, &count, &library->error);
    if (!mt_library_found(library, result))
        return NULL;
    struct list_entry entry;
    struct mt_error *error =
        read_entry(library, list, 0, &entry) ? copy_ops(library, NULL, &entry, arena, out) : NULL;
    dwarf_dealloc_loc_head_c(list);
    return error;
}

/* Leaves *chosen empty if no entry holds the address. */
static void choose_entry(struct mt_library *library, Dwarf_Loc_Head_c list, Dwarf_Unsigned count,
                         uint64_t address, struct list_entry *chosen)
{
    *chosen = (struct list_entry){0};
    struct list_entry entry;
    for (Dwarf_Unsigned i = 0; i < count && read_entry(library, list, i, &entry); i++) {
        if (entry.source == DW_LKIND_expression || entry.kind == DW_LLE_default_location) {
            *chosen = entry;
        } else if (entry.count && entry.unresolved) {
            library->faults++;
        } else if (entry.count && entry.begin <= address && address < entry.end) {
            *chosen = entry;
            return;
        }
    }
}

/* libdwarf 20210528 does not always check the offset of a list of DWARF 5. */
static bool check_list_offset(struct mt_library *library, Dwarf_Die die, Dwarf_Attribute attribute)
{
    Dwarf_Half form, version, offset_size;
    Dwarf_Off offset;
    if (!mt_library_found(library, dwarf_whatform(attribute, &form, &library->error)) ||
        !mt_library_found(library, dwarf_get_version_of_die(die, &version, &offset_size)))
        return false;
    if (version < 5 || form == DW_FORM_exprloc || form == DW_FORM_loclistx ||
        form == DW_FORM_block || form == DW_FORM_block1 || form == DW_FORM_block2 ||
        form == DW_FORM_block4)
        return true;
    return mt_library_expect(library, form == DW_FORM_sec_offset) &&
           mt_library_found(library, dwarf_global_formref(attribute, &offset, &library->error)) &&
           mt_library_expect(library, offset < mt_library_content(library, ".debug_loclists").size);
}

struct mt_error *mt_expression_of_attribute(struct mt_library *library, Dwarf_Die die,
                                            Dwarf_Attribute attribute, uint64_t address,
                                            struct mt_arena *arena, struct mt_dwarf_expression *out)
{
    *out = (struct mt_dwarf_expression){0};
    Dwarf_Loc_Head_c list;
    Dwarf_Unsigned count;
    if (!check_list_offset(library, die, attribute) ||
        !mt_library_ok(library, dwarf_get_loclist_c(attribute, &list, &count, &library->error)))
        return NULL;
    struct list_entry entry;
    choose_entry(library, list, count, address, &entry);
    struct mt_error *error = copy_ops(library, die, &entry, arena, out);
    dwarf_dealloc_loc_head_c(list);
    return error;
}

struct mt_error *mt_expression_of_op(struct mt_dwarf_op op, struct mt_arena *arena,
                                     struct mt_dwarf_expression *out)
{
    struct mt_dwarf_op *copy = mt_arena_alloc(arena, sizeof *copy);
    if (!copy)
        return mt_error_no_memory();
    *copy = op;
    *out = (struct mt_dwarf_expression){copy, 1};
    return NULL;
}
