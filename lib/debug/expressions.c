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

static bool is_in_a_section(const struct mt_library *library, struct mt_str block)
{
    for (size_t i = 0; i < library->section_count; i++) {
        struct mt_str content = library->sections[i].content;
        size_t offset = (uintptr_t)block.data - (uintptr_t)content.data;
        if (offset <= content.size && block.size <= content.size - offset)
            return true;
    }
    return false;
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
    return mt_library_found(library,
                            is_in_a_section(library, op->block) ? DW_DLV_OK : DW_DLV_NO_ENTRY);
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
    if (bytes.size && is_in_a_section(library, bytes))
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

struct mt_error *mt_expression_of_attribute(struct mt_library *library, Dwarf_Die die,
                                            Dwarf_Attribute attribute, uint64_t address,
                                            struct mt_arena *arena, struct mt_dwarf_expression *out)
{
    *out = (struct mt_dwarf_expression){0};
    Dwarf_Loc_Head_c list;
    Dwarf_Unsigned count;
    if (!mt_library_ok(library, dwarf_get_loclist_c(attribute, &list, &count, &library->error)))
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
