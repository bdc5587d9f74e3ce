#include "debug/die.h"

#include "debug/location_list.h"

/* Real chains of origins have three or four links; a damaged one may be a cycle. */
enum { MAX_ORIGIN_LINKS = 16 };

static const uint64_t PLACE_BITS = MT_DIE_IN_SUPPLEMENT | MT_DIE_IN_TYPES;

void mt_dies_open(struct mt_dies *dies, struct mt_elf_file *file, struct mt_elf_file *supplement)
{
    /* The lists of ranges are left out: lib/symbol reads them, and libdwarf 20210528 frees memory
     * twice on a damaged one. */
    static const char *const SECTIONS[] = {
        ".debug_info",     ".debug_types",       ".debug_abbrev", ".debug_str",
        ".debug_line_str", ".debug_str_offsets", ".debug_addr",   NULL};
    mt_library_open(&dies->main, file, SECTIONS);
    if (supplement)
        mt_library_open(&dies->supplement, supplement, SECTIONS);
}

void mt_dies_close(struct mt_dies *dies)
{
    mt_library_close(&dies->main);
    mt_library_close(&dies->supplement);
    mt_arena_deinit(&dies->arena);
}

size_t mt_dies_faults(const struct mt_dies *dies)
{
    return dies->main.faults + dies->supplement.faults;
}

void mt_dies_add_fault(struct mt_dies *dies)
{
    dies->main.faults++;
}

static struct mt_library *library_of(struct mt_dies *dies, uint64_t key)
{
    return key & MT_DIE_IN_SUPPLEMENT ? &dies->supplement : &dies->main;
}

static bool open_die(struct mt_library *library, uint64_t key, Dwarf_Die *handle)
{
    *handle = NULL;
    return mt_library_expect(library, library->handle) &&
           mt_library_found(library,
                            dwarf_offdie_b(library->handle, key & ~PLACE_BITS,
                                           !(key & MT_DIE_IN_TYPES), handle, &library->error));
}

static uint64_t key_of(struct mt_library *library, Dwarf_Die handle, uint64_t place)
{
    Dwarf_Off offset;
    return mt_library_found(library, dwarf_dieoffset(handle, &offset, &library->error))
               ? place | offset
               : 0;
}

/* One attribute of the DIE that is being read. */
struct attribute {
    struct mt_dies *dies;
    struct mt_library *library;
    uint64_t owner; /* the DIE's key */
    Dwarf_Die die;
    Dwarf_Attribute handle;
    Dwarf_Half form;
};

static uint64_t find_signature(const struct attribute *at)
{
    struct mt_library *library = at->library;
    Dwarf_Sig8 signature;
    Dwarf_Die handle;
    Dwarf_Bool in_info;
    if (!mt_library_found(library, dwarf_formsig8(at->handle, &signature, &library->error)) ||
        !mt_library_found(library, dwarf_find_die_given_sig8(library->handle, &signature, &handle,
                                                             &in_info, &library->error)))
        return 0;
    uint64_t key = key_of(library, handle, in_info ? 0 : MT_DIE_IN_TYPES);
    dwarf_dealloc_die(handle);
    return key;
}

/* libdwarf does not read these two forms of DWARF 5. */
static bool read_supplement_offset(const struct attribute *at, Dwarf_Off *offset)
{
    struct mt_library *library = at->library;
    if (!mt_library_found(library, dwarf_attr_offset(at->die, at->handle, offset, &library->error)))
        return false;
    struct mt_cursor cursor = mt_cursor_at(mt_library_content(library, ".debug_info"), *offset);
    *offset = mt_elf_file_uint(library->file, &cursor, at->form == DW_FORM_ref_sup4 ? 4 : 8);
    return mt_library_expect(library, !cursor.failed);
}

static uint64_t read_reference(const struct attribute *at)
{
    struct mt_library *library = at->library;
    Dwarf_Off offset;
    if (at->form == DW_FORM_ref_sig8)
        return find_signature(at);
    if (at->form == DW_FORM_ref_sup4 || at->form == DW_FORM_ref_sup8)
        return read_supplement_offset(at, &offset) ? offset | MT_DIE_IN_SUPPLEMENT : 0;
    if (!mt_library_found(library, dwarf_global_formref(at->handle, &offset, &library->error)) ||
        !mt_library_expect(library, offset && !(offset & PLACE_BITS)))
        return 0;
    if (at->form == DW_FORM_GNU_ref_alt)
        return offset | MT_DIE_IN_SUPPLEMENT;
    return offset |
           (at->owner & (at->form == DW_FORM_ref_addr ? MT_DIE_IN_SUPPLEMENT : PLACE_BITS));
}

/* A supplement may hold nothing but strings, and then libdwarf does not open it. */
static const char *read_supplement_string(const struct attribute *at)
{
    struct mt_library *library = at->library;
    const struct mt_library *supplement = &at->dies->supplement;
    Dwarf_Off offset;
    if (!mt_library_found(library, dwarf_global_formref(at->handle, &offset, &library->error)))
        return "";
    struct mt_str rest = mt_str_tail(mt_library_content(supplement, ".debug_str"), offset);
    bool ends =
        rest.size && mt_paged_file_load_string(&supplement->file->paged, rest) != MT_STR_NOWHERE;
    return mt_library_expect(library, ends) ? rest.data : "";
}

static const char *read_string(const struct attribute *at)
{
    if (at->form == DW_FORM_GNU_strp_alt || at->form == DW_FORM_strp_sup)
        return read_supplement_string(at);
    char *text;
    return mt_library_found(at->library, dwarf_formstring(at->handle, &text, &at->library->error))
               ? text
               : "";
}

static bool read_flag(const struct attribute *at)
{
    Dwarf_Bool flag;
    return mt_library_found(at->library, dwarf_formflag(at->handle, &flag, &at->library->error)) &&
           flag;
}

static struct mt_die_number read_block(const struct attribute *at)
{
    struct mt_die_number number = {.form = MT_NUMBER_OTHER};
    Dwarf_Block *block;
    if (mt_library_found(at->library, dwarf_formblock(at->handle, &block, &at->library->error))) {
        struct mt_str bytes = {block->bl_data, block->bl_len};
        if (mt_library_expect(at->library, mt_library_holds(at->library, bytes)))
            number = (struct mt_die_number){MT_NUMBER_BLOCK, 0, bytes};
        dwarf_dealloc(at->library->handle, block, DW_DLA_BLOCK);
    }
    return number;
}

static struct mt_die_number read_number(const struct attribute *at)
{
    struct mt_library *library = at->library;
    Dwarf_Unsigned value;
    Dwarf_Signed signed_value;
    switch (at->form) {
    case DW_FORM_data1:
    case DW_FORM_data2:
    case DW_FORM_data4:
    case DW_FORM_data8:
    case DW_FORM_udata:
        if (mt_library_found(library, dwarf_formudata(at->handle, &value, &library->error)))
            return (struct mt_die_number){.form = MT_NUMBER_UNSIGNED, .value = value};
        break;
    case DW_FORM_sdata:
    case DW_FORM_implicit_const: /* which dwarf_formudata() refuses in 20210528 */
        if (mt_library_found(library, dwarf_formsdata(at->handle, &signed_value, &library->error)))
            return (struct mt_die_number){.form = MT_NUMBER_SIGNED,
                                          .value = (uint64_t)signed_value};
        break;
    case DW_FORM_block:
    case DW_FORM_block1:
    case DW_FORM_block2:
    case DW_FORM_block4:
        return read_block(at);
    case DW_FORM_string:
    case DW_FORM_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt: {
        const char *text = read_string(at);
        return (struct mt_die_number){MT_NUMBER_BLOCK, 0, {text, strlen(text) + 1}};
    }
    default:
        break;
    }
    return (struct mt_die_number){.form = MT_NUMBER_OTHER};
}

static struct mt_die_number *number_for(struct mt_die *die, Dwarf_Half name)
{
    switch (name) {
    case DW_AT_byte_size:
        return &die->byte_size;
    case DW_AT_encoding:
        return &die->encoding;
    case DW_AT_const_value:
        return &die->constant;
    case DW_AT_data_member_location:
        return &die->member_location;
    case DW_AT_bit_size:
        return &die->bit_size;
    case DW_AT_bit_offset:
        return &die->bit_offset;
    case DW_AT_data_bit_offset:
        return &die->data_bit_offset;
    case DW_AT_lower_bound:
        return &die->lower_bound;
    case DW_AT_upper_bound:
        return &die->upper_bound;
    case DW_AT_count:
        return &die->count;
    case DW_AT_decl_line:
        return &die->decl_line;
    case DW_AT_decl_column:
        return &die->decl_column;
    case DW_AT_call_line:
        return &die->call_line;
    case DW_AT_call_column:
        return &die->call_column;
    default:
        return NULL;
    }
}

static void take_attribute(const struct attribute *at, Dwarf_Half name, struct mt_die *die)
{
    struct mt_die_number *number = number_for(die, name);
    if (number)
        *number = read_number(at);
    else if (name == DW_AT_name)
        die->name = mt_str_of(read_string(at));
    else if (name == DW_AT_linkage_name || name == DW_AT_MIPS_linkage_name)
        die->linkage_name = read_string(at);
    else if (name == DW_AT_type)
        die->type = read_reference(at);
    else if (name == DW_AT_abstract_origin)
        die->abstract_origin = read_reference(at);
    else if (name == DW_AT_specification)
        die->specification = read_reference(at);
    else if (name == DW_AT_signature)
        die->signature = read_reference(at);
    else if (name == DW_AT_declaration)
        die->is_declaration = read_flag(at);
    else if (name == DW_AT_external)
        die->is_external = read_flag(at);
    else if (name == DW_AT_location)
        die->has_location = true;
}

static void read_attributes(struct mt_dies *dies, Dwarf_Die handle, struct mt_die *die)
{
    struct mt_library *library = library_of(dies, die->key);
    Dwarf_Attribute *list;
    Dwarf_Signed count;
    if (!mt_library_ok(library, dwarf_attrlist(handle, &list, &count, &library->error)))
        return;
    for (Dwarf_Signed i = 0; i < count; i++) {
        struct attribute at = {dies, library, die->key, handle, list[i], 0};
        Dwarf_Half name;
        if (mt_library_found(library, dwarf_whatattr(list[i], &name, &library->error)) &&
            mt_library_found(library, dwarf_whatform(list[i], &at.form, &library->error)))
            take_attribute(&at, name, die);
        dwarf_dealloc_attribute(list[i]);
    }
    dwarf_dealloc(library->handle, (void *)list, DW_DLA_LIST);
}

void mt_die_read(struct mt_dies *dies, uint64_t key, struct mt_die *die)
{
    const struct mt_die empty = {.key = key, .name = MT_STR("")};
    *die = empty;
    struct mt_library *library = library_of(dies, key);
    size_t faults = library->faults;
    Dwarf_Die handle;
    if (!open_die(library, key, &handle))
        return;
    Dwarf_Half tag;
    if (mt_library_found(library, dwarf_tag(handle, &tag, &library->error))) {
        die->tag = tag;
        read_attributes(dies, handle, die);
    }
    dwarf_dealloc_die(handle);
    if (library->faults != faults)
        *die = empty;
}

void mt_die_read_inherited(struct mt_dies *dies, uint64_t key, struct mt_die *die)
{
    mt_die_read(dies, key, die);
    struct mt_die origin = *die;
    for (int links = 0; origin.abstract_origin || origin.specification; links++) {
        if (links == MAX_ORIGIN_LINKS) {
            mt_dies_add_fault(dies);
            return;
        }
        if (origin.abstract_origin)
            die->abstract_origin = origin.abstract_origin;
        mt_die_read(dies, origin.abstract_origin ? origin.abstract_origin : origin.specification,
                    &origin);
        die->name = die->name.size ? die->name : origin.name;
        die->type = die->type ? die->type : origin.type;
        die->constant = die->constant.form ? die->constant : origin.constant;
        die->linkage_name = die->linkage_name ? die->linkage_name : origin.linkage_name;
        die->decl_line = die->decl_line.form ? die->decl_line : origin.decl_line;
        die->decl_column = die->decl_column.form ? die->decl_column : origin.decl_column;
        die->is_external |= origin.is_external;
    }
}

struct mt_error *mt_die_children(struct mt_dies *dies, uint64_t key, struct mt_die_keys *children)
{
    struct mt_library *library = library_of(dies, key);
    Dwarf_Die handle, next;
    if (!open_die(library, key, &handle))
        return NULL;
    struct mt_error *error = NULL;
    bool more = mt_library_ok(library, dwarf_child(handle, &next, &library->error));
    while (more) {
        dwarf_dealloc_die(handle);
        handle = next;
        uint64_t previous = key;
        key = key_of(library, handle, key & PLACE_BITS);
        /* A damaged DW_AT_sibling may lead back. */
        if (!mt_library_expect(library, key > previous))
            break;
        error = MT_VEC_PUSH(&children->all, key);
        more = !error && mt_library_ok(library, dwarf_siblingof_b(library->handle, handle,
                                                                  !(key & MT_DIE_IN_TYPES), &next,
                                                                  &library->error));
    }
    dwarf_dealloc_die(handle);
    return error;
}

/* Reads what the unit of a DIE says about all its location lists. */
static bool read_list_bases(const struct attribute *at, struct mt_location_list *list)
{
    struct mt_library *library = at->library;
    size_t faults = library->faults;
    Dwarf_Off offset;
    Dwarf_Die unit;
    if (!mt_library_found(library,
                          dwarf_CU_dieoffset_given_die(at->die, &offset, &library->error)) ||
        !open_die(library, (at->owner & PLACE_BITS) | offset, &unit))
        return false;
    Dwarf_Addr address;
    if (mt_library_ok(library, dwarf_lowpc(unit, &address, &library->error)))
        list->base_address = address;
    Dwarf_Attribute table;
    if (list->is_indexed &&
        mt_library_found(library, dwarf_attr(unit, DW_AT_loclists_base, &table, &library->error))) {
        if (mt_library_found(library, dwarf_global_formref(table, &offset, &library->error)))
            list->table = offset;
        dwarf_dealloc_attribute(table);
    }
    dwarf_dealloc_die(unit);
    return library->faults == faults;
}

static struct mt_str find_expression(const struct attribute *at,
                                     const struct mt_expression_source *source, uint64_t address)
{
    struct mt_library *library = at->library;
    Dwarf_Unsigned number;
    Dwarf_Ptr bytes;
    int result;
    switch (at->form) {
    case DW_FORM_exprloc:
        if (mt_library_found(library,
                             dwarf_formexprloc(at->handle, &number, &bytes, &library->error)) &&
            mt_library_expect(library, mt_library_holds(library, (struct mt_str){bytes, number})))
            return (struct mt_str){bytes, number};
        return MT_STR("");
    case DW_FORM_sec_offset:
        result = dwarf_global_formref(at->handle, &number, &library->error);
        break;
    case DW_FORM_data4:
    case DW_FORM_data8:
    case DW_FORM_loclistx:
        result = dwarf_formudata(at->handle, &number, &library->error);
        break;
    default:
        return read_block(at).block;
    }
    if (!mt_library_found(library, result))
        return MT_STR("");
    struct mt_location_list list = {.place = number, .is_indexed = at->form == DW_FORM_loclistx};
    return read_list_bases(at, &list) ? mt_location_list_find(source, &list, address) : MT_STR("");
}

static struct mt_error *read_expression(struct attribute *at, uint64_t address,
                                        struct mt_dwarf_expression *out)
{
    struct mt_library *library = at->library;
    Dwarf_Half version, offset_size;
    if (!mt_library_found(library, dwarf_whatform(at->handle, &at->form, &library->error)) ||
        !mt_library_found(library, dwarf_get_version_of_die(at->die, &version, &offset_size)))
        return NULL;
    struct mt_expression_source source = {library,
                                          {version, mt_library_address_size(library),
                                           (uint8_t)offset_size, mt_library_is_big_endian(library)},
                                          at->die};
    return mt_expression_decode(&source, find_expression(at, &source, address), &at->dies->arena,
                                out);
}

struct mt_error *mt_die_expression(struct mt_dies *dies, uint64_t key, Dwarf_Half name,
                                   uint64_t address, struct mt_dwarf_expression *out)
{
    *out = (struct mt_dwarf_expression){0};
    struct mt_library *library = library_of(dies, key);
    struct attribute at = {.dies = dies, .library = library, .owner = key};
    if (!open_die(library, key, &at.die))
        return NULL;
    struct mt_error *error = NULL;
    if (mt_library_ok(library, dwarf_attr(at.die, name, &at.handle, &library->error))) {
        error = read_expression(&at, address, out);
        dwarf_dealloc_attribute(at.handle);
    }
    dwarf_dealloc_die(at.die);
    return error;
}
