#include "debug/types.h"

/* Real types nest far less deeply, and have far fewer bytes. */
enum { MAX_DEPTH = 128 };
static const uint64_t MAX_SIZE = UINT64_C(1) << 48;

static const struct mt_type UNKNOWN = {.kind = MT_TYPE_UNKNOWN, .name = {"", 0}};

static bool is_number(struct mt_die_number number)
{
    return number.form == MT_NUMBER_UNSIGNED || number.form == MT_NUMBER_SIGNED;
}

static struct mt_error *keep(struct mt_types *types, struct mt_type type,
                             const struct mt_type **out)
{
    struct mt_type *kept = mt_arena_alloc(&types->dies->arena, sizeof *kept);
    if (!kept)
        return mt_error_no_memory();
    *kept = type;
    *out = kept;
    return NULL;
}

static void read_base(const struct mt_die *die, struct mt_type *type)
{
    switch (die->encoding.value) {
    case DW_ATE_signed:
    case DW_ATE_signed_char:
        type->kind = MT_TYPE_SIGNED;
        break;
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_address:
    case DW_ATE_UTF:
        type->kind = MT_TYPE_UNSIGNED;
        break;
    case DW_ATE_boolean:
        type->kind = MT_TYPE_BOOL;
        break;
    case DW_ATE_float:
        type->kind = MT_TYPE_FLOAT;
        break;
    default:
        break;
    }
    type->is_char = type->size == 1 && (die->encoding.value == DW_ATE_signed_char ||
                                        die->encoding.value == DW_ATE_unsigned_char ||
                                        die->encoding.value == DW_ATE_UTF);
    type->is_text = type->is_char && mt_str_starts(die->name, "char");
    if (!type->size)
        type->kind = MT_TYPE_UNKNOWN;
}

static struct mt_error *read_enum(struct mt_types *types, const struct mt_die *die,
                                  const struct mt_die_keys *children, struct mt_type *type)
{
    const struct mt_type *base;
    MT_TRY(mt_types_get(types, die->type, &base));
    if (base && !type->size)
        type->size = base->size;
    if (!type->size)
        return NULL;
    struct mt_enumerator *all =
        mt_arena_alloc(&types->dies->arena, (children->all.count + 1) * sizeof *all);
    if (!all)
        return mt_error_no_memory();
    type->kind = MT_TYPE_ENUM;
    type->enumerators = all;
    type->is_signed = base && base->kind == MT_TYPE_SIGNED;
    for (size_t i = 0; i < children->all.count; i++) {
        struct mt_die child;
        mt_die_read(types->dies, children->all.items[i], &child);
        if (child.tag != DW_TAG_enumerator || !is_number(child.constant))
            continue;
        all[type->count++] = (struct mt_enumerator){child.name, (int64_t)child.constant.value};
        type->is_signed |=
            !base && child.constant.form == MT_NUMBER_SIGNED && (int64_t)child.constant.value < 0;
    }
    /* The form of a value says nothing reliable about its sign. */
    for (size_t i = 0; i < type->count && type->size < sizeof(uint64_t); i++) {
        unsigned bits = 8 * (unsigned)type->size;
        uint64_t low = (uint64_t)all[i].value & ((UINT64_C(1) << bits) - 1);
        all[i].value = type->is_signed ? mt_sign_extend(low, bits) : (int64_t)low;
    }
    return NULL;
}

/* The count is 0 if it is left open, or known only at run time. */
static uint64_t count_of(const struct mt_dies *dies, const struct mt_die *dimension)
{
    if (is_number(dimension->count))
        return dimension->count.value == UINT64_MAX ? 0 : dimension->count.value;
    /* GCC gives an array of no elements the upper bound -1, as an unsigned address. */
    uint64_t minus_one = UINT64_MAX >> (64 - 8 * mt_library_address_size(&dies->main));
    if (!is_number(dimension->upper_bound) || dimension->upper_bound.value == minus_one)
        return 0;
    return dimension->upper_bound.value - dimension->lower_bound.value + 1;
}

static struct mt_error *read_array(struct mt_types *types, const struct mt_die *die,
                                   const struct mt_die_keys *children, struct mt_type *type)
{
    const struct mt_type *element;
    MT_TRY(mt_types_get_object(types, die->type, &element));
    struct mt_type array = {.kind = MT_TYPE_ARRAY, .name = MT_STR(""), .element = element};
    size_t dimensions = 0;
    for (size_t i = children->all.count; i--;) {
        struct mt_die child;
        mt_die_read(types->dies, children->all.items[i], &child);
        if (child.tag != DW_TAG_subrange_type)
            continue;
        if (dimensions++)
            MT_TRY(keep(types, array, &array.element));
        array.count = count_of(types->dies, &child);
        if (dimensions > MAX_DEPTH || array.count > MAX_SIZE / MT_MAX(array.element->size, 1)) {
            mt_dies_add_fault(types->dies);
            return NULL;
        }
        array.size = array.count * array.element->size;
    }
    *type = array;
    return NULL;
}

/* Sets *known to false for a virtual base class, whose place is worked out at run time. */
static struct mt_error *read_byte_offset(struct mt_types *types, const struct mt_die *die,
                                         uint64_t *offset, bool *known)
{
    *offset = die->member_location.value;
    *known = !die->member_location.form || is_number(die->member_location);
    if (*known)
        return NULL;
    struct mt_dwarf_expression place; /* DWARF 2 has no plain offsets */
    MT_TRY(mt_die_expression(types->dies, die->key, DW_AT_data_member_location, 0, &place));
    *known = place.count == 1 && place.ops->code == DW_OP_plus_uconst;
    *offset = *known ? place.ops->operands[0] : 0;
    return NULL;
}

static struct mt_error *read_member(struct mt_types *types, const struct mt_die *die,
                                    uint64_t outer_size, struct mt_member *member)
{
    uint64_t offset;
    bool known;
    MT_TRY(read_byte_offset(types, die, &offset, &known));
    *member = (struct mt_member){.name = die->tag == DW_TAG_member ? die->name : MT_STR(""),
                                 .bit_offset = 8 * offset + die->data_bit_offset.value,
                                 .bit_size = (uint32_t)die->bit_size.value};
    MT_TRY(mt_types_get_object(types, die->type, &member->type));
    if (!known)
        return keep(types, (struct mt_type){.name = member->type->name}, &member->type);
    /* DW_AT_bit_offset counts from the most significant bit of a storage unit. */
    uint64_t unit_bits = 8 * (die->byte_size.form ? die->byte_size.value : member->type->size);
    if (die->bit_offset.form && mt_library_is_big_endian(&types->dies->main))
        member->bit_offset += die->bit_offset.value;
    else if (die->bit_offset.form)
        member->bit_offset += unit_bits - die->bit_offset.value - member->bit_size;
    /* A base class may be larger than its share, whose padding the derived class reuses. */
    uint64_t bits =
        member->bit_size || die->tag != DW_TAG_member ? member->bit_size : 8 * member->type->size;
    if (member->bit_offset > 8 * outer_size || bits > 8 * outer_size - member->bit_offset)
        mt_dies_add_fault(types->dies);
    return NULL;
}

static struct mt_error *read_struct(struct mt_types *types, const struct mt_die *die,
                                    const struct mt_die_keys *children, struct mt_type *type)
{
    struct mt_member *all =
        mt_arena_alloc(&types->dies->arena, (children->all.count + 1) * sizeof *all);
    if (!all)
        return mt_error_no_memory();
    type->kind = die->tag == DW_TAG_union_type ? MT_TYPE_UNION : MT_TYPE_STRUCT;
    type->members = all;
    for (size_t i = 0; i < children->all.count; i++) {
        struct mt_die child;
        mt_die_read(types->dies, children->all.items[i], &child);
        bool is_static = child.is_declaration || child.is_external;
        if (child.tag == DW_TAG_inheritance || (child.tag == DW_TAG_member && !is_static))
            MT_TRY(read_member(types, &child, type->size, &all[type->count++]));
    }
    return NULL;
}

static struct mt_error *read_with_children(struct mt_types *types, const struct mt_die *die,
                                           struct mt_type *type)
{
    struct mt_die_keys children = {0};
    struct mt_error *error = mt_die_children(types->dies, die->key, &children);
    if (!error && die->tag == DW_TAG_array_type)
        error = read_array(types, die, &children, type);
    else if (!error && die->tag == DW_TAG_enumeration_type)
        error = read_enum(types, die, &children, type);
    else if (!error)
        error = read_struct(types, die, &children, type);
    MT_VEC_FREE(&children.all);
    return error;
}

static bool same_family(uint32_t a, uint32_t b)
{
    return a == b || ((a == DW_TAG_structure_type || a == DW_TAG_class_type) &&
                      (b == DW_TAG_structure_type || b == DW_TAG_class_type));
}

/* In C, files may define different structs of one name. If their sizes differ, *key is 0. */
static struct mt_error *find_definition(struct mt_types *types, const struct mt_die *declaration,
                                        uint64_t *key)
{
    *key = 0;
    MT_TRY(mt_name_index_build(types->names));
    const struct mt_named *item = mt_name_index_at(types->names, declaration->key);
    struct mt_buf qualified = {0};
    if (item)
        mt_name_index_qualify(types->names, item, &qualified);
    struct mt_str name = item ? mt_buf_str(&qualified) : declaration->name;
    uint64_t size = 0;
    for (item = NULL; (item = mt_name_index_next(types->names, name, item));) {
        if (!same_family(item->tag, declaration->tag) ||
            mt_name_index_fit(types->names, item, name) != MT_NAME_EQUALS)
            continue;
        struct mt_die die;
        mt_die_read(types->dies, item->key, &die);
        if (!die.tag || die.is_declaration || die.signature)
            continue;
        if (*key && die.byte_size.value != size) {
            *key = 0;
            break;
        }
        *key = *key ? *key : die.key;
        size = die.byte_size.value;
    }
    struct mt_error *error = mt_buf_error(&qualified);
    mt_buf_deinit(&qualified);
    return error;
}

static struct mt_error *read_typedef(struct mt_types *types, const struct mt_die *die,
                                     const struct mt_type **out)
{
    MT_TRY(mt_types_get(types, die->type, out));
    if (!*out)
        return NULL;
    struct mt_type renamed = **out;
    renamed.name = die->name;
    return keep(types, renamed, out);
}

static struct mt_error *read_type(struct mt_types *types, uint64_t key, const struct mt_type **out)
{
    struct mt_die die;
    mt_die_read(types->dies, key, &die);
    if (die.signature)
        return mt_types_get(types, die.signature, out);
    if (die.byte_size.value > MAX_SIZE) {
        mt_dies_add_fault(types->dies);
        return NULL;
    }
    if (die.specification && !die.name.size)
        mt_die_read_inherited(types->dies, key, &die);
    struct mt_type type = {.name = die.name, .size = die.byte_size.value};
    switch (die.tag) {
    case DW_TAG_typedef:
        return read_typedef(types, &die, out);
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
    case DW_TAG_packed_type:
        return mt_types_get(types, die.type, out);
    case DW_TAG_base_type:
        read_base(&die, &type);
        break;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
    case DW_TAG_unspecified_type: /* the type of nullptr, or void in assembly and from IAR */
        if (die.tag == DW_TAG_unspecified_type && !mt_str_has(die.name, "nullptr"))
            return mt_types_get(types, 0, out);
        type.kind = MT_TYPE_POINTER;
        type.size = type.size ? type.size : mt_library_address_size(&types->dies->main);
        type.pointee = die.type;
        break;
    case DW_TAG_subroutine_type:
        type.kind = MT_TYPE_FUNCTION;
        break;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
    case DW_TAG_array_type:
        if (!die.is_declaration) {
            MT_TRY(read_with_children(types, &die, &type));
            break;
        }
        MT_TRY(find_definition(types, &die, &key));
        if (key)
            return mt_types_get(types, key, out);
        break;
    default:
        break;
    }
    return keep(types, type, out);
}

struct mt_error *mt_types_get(struct mt_types *types, uint64_t key, const struct mt_type **type)
{
    *type = NULL;
    if (!key)
        return NULL;
    uint32_t number = mt_map_get(&types->by_key, key);
    if (number || types->depth == MAX_DEPTH) {
        *type = number ? types->all.items[number - 1] : &UNKNOWN;
        if (*type == &UNKNOWN)
            mt_dies_add_fault(types->dies);
        return NULL;
    }
    /* A type that contains itself finds this in its own place. */
    MT_TRY(MT_VEC_PUSH(&types->all, &UNKNOWN));
    number = (uint32_t)types->all.count;
    MT_TRY(mt_map_put(&types->by_key, key, number));
    size_t faults = mt_dies_faults(types->dies);
    types->depth++;
    struct mt_error *error = read_type(types, key, type);
    types->depth--;
    if (error || mt_dies_faults(types->dies) != faults)
        *type = &UNKNOWN;
    types->all.items[number - 1] = *type;
    return error;
}

struct mt_error *mt_types_get_object(struct mt_types *types, uint64_t key,
                                     const struct mt_type **type)
{
    struct mt_error *error = mt_types_get(types, key, type);
    *type = *type ? *type : &UNKNOWN;
    return error;
}

struct mt_error *mt_types_find(struct mt_types *types, struct mt_str name,
                               const struct mt_type **type)
{
    *type = NULL;
    MT_TRY(mt_name_index_build(types->names));
    for (enum mt_name_fit fit = MT_NAME_EQUALS; fit != MT_NAME_DIFFERS; fit--) {
        for (const struct mt_named *item = NULL;
             (item = mt_name_index_next(types->names, name, item));) {
            if (item->tag == DW_TAG_variable || item->tag == DW_TAG_member ||
                mt_name_index_fit(types->names, item, name) != fit)
                continue;
            MT_TRY(mt_types_get(types, item->key, type));
            if (*type && (*type)->kind != MT_TYPE_UNKNOWN)
                return NULL;
            *type = NULL;
        }
    }
    return NULL;
}

void mt_types_deinit(struct mt_types *types)
{
    mt_map_deinit(&types->by_key);
    MT_VEC_FREE(&types->all);
}
