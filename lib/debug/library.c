#include "debug/library.h"

#include <assert.h>

#ifdef DW_LIBDWARF_VERSION
typedef Dwarf_Unsigned section_number;
typedef Dwarf_Small byte_order;
#else
typedef Dwarf_Half section_number;
typedef Dwarf_Endianness byte_order;
#endif

bool mt_library_is_big_endian(const struct mt_library *library)
{
    return library->file->header.e_ident[EI_DATA] == ELFDATA2MSB;
}

uint8_t mt_library_address_size(const struct mt_library *library)
{
    return library->file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

static Dwarf_Small get_word_size(void *library)
{
    return mt_library_address_size(library);
}

static Dwarf_Unsigned get_section_count(void *library)
{
    return ((const struct mt_library *)library)->section_count;
}

static int load_section(void *object, section_number number, Dwarf_Small **data, int *error)
{
    const struct mt_library *library = object;
    struct mt_str content = library->sections[number].content;
    mt_paged_file_load(&library->file->paged, content);
    *data = (Dwarf_Small *)content.data;
    *error = 0;
    return content.size ? DW_DLV_OK : DW_DLV_NO_ENTRY;
}

#ifdef DW_LIBDWARF_VERSION

static byte_order get_byte_order(void *library)
{
    return mt_library_is_big_endian(library) ? DW_END_big : DW_END_little;
}

static int get_section(void *library, section_number number, Dwarf_Obj_Access_Section_a *out,
                       int *error)
{
    const struct mt_library_section *section = &((struct mt_library *)library)->sections[number];
    *out = (Dwarf_Obj_Access_Section_a){.as_name = section->name,
                                        .as_type = number ? SHT_PROGBITS : SHT_NULL,
                                        .as_addr = section->address,
                                        .as_size = section->content.size};
    *error = 0;
    return DW_DLV_OK;
}

/* libdwarf compares sizes with this one, so it must include what decompression adds. */
static Dwarf_Unsigned get_file_size(void *object)
{
    const struct mt_library *library = object;
    Dwarf_Unsigned size = library->file->paged.bytes.size;
    for (size_t i = 0; i < library->section_count; i++)
        size += library->sections[i].content.size;
    return size;
}

static const Dwarf_Obj_Access_Methods_a METHODS = {
    .om_get_section_info = get_section,
    .om_get_byte_order = get_byte_order,
    .om_get_length_size = get_word_size,
    .om_get_pointer_size = get_word_size,
    .om_get_filesize = get_file_size,
    .om_get_section_count = get_section_count,
    .om_load_section = load_section,
};

static void finish(struct mt_library *library)
{
    dwarf_object_finish(library->handle);
}

int64_t mt_library_rule_offset(const Dwarf_Regtable_Entry3 *rule)
{
    return (int64_t)rule->dw_offset;
}

struct mt_str mt_library_rule_block(const Dwarf_Regtable_Entry3 *rule)
{
    return (struct mt_str){rule->dw_block.bl_data, rule->dw_block.bl_len};
}

#else

static byte_order get_byte_order(void *library)
{
    return mt_library_is_big_endian(library) ? DW_OBJECT_MSB : DW_OBJECT_LSB;
}

static int get_section(void *library, section_number number, Dwarf_Obj_Access_Section *out,
                       int *error)
{
    const struct mt_library_section *section = &((struct mt_library *)library)->sections[number];
    *out = (Dwarf_Obj_Access_Section){.name = section->name,
                                      .type = number ? SHT_PROGBITS : SHT_NULL,
                                      .addr = section->address,
                                      .size = section->content.size};
    *error = 0;
    return DW_DLV_OK;
}

static const Dwarf_Obj_Access_Methods METHODS = {
    .get_section_info = get_section,
    .get_byte_order = get_byte_order,
    .get_length_size = get_word_size,
    .get_pointer_size = get_word_size,
    .get_section_count = get_section_count,
    .load_section = load_section,
};

static void finish(struct mt_library *library)
{
    dwarf_object_finish(library->handle, &library->error);
}

int64_t mt_library_rule_offset(const Dwarf_Regtable_Entry3 *rule)
{
    return (int64_t)rule->dw_offset_or_block_len;
}

struct mt_str mt_library_rule_block(const Dwarf_Regtable_Entry3 *rule)
{
    return (struct mt_str){rule->dw_block_ptr, rule->dw_offset_or_block_len};
}

#endif

/* The older way to compress ".debug_x" also renames it to ".zdebug_x". */
static struct mt_elf_section *find_section(const struct mt_elf_file *file, const char *name)
{
    for (size_t i = 0; i < file->sections.count; i++) {
        struct mt_elf_section *section = &file->sections.items[i];
        struct mt_str rest = mt_str_of(section->name);
        if (section->bytes.size && (mt_str_eat(&rest, ".z") || mt_str_eat(&rest, ".")) &&
            mt_str_is(rest, name + 1))
            return section;
    }
    return NULL;
}

/* Returns NULL if the section is absent or cannot be read. */
static struct mt_elf_section *read_section(struct mt_library *library, const char *name,
                                           struct mt_str *content)
{
    struct mt_elf_section *section = find_section(library->file, name);
    return section &&
                   mt_library_expect(library, !mt_elf_file_content(library->file, section, content))
               ? section
               : NULL;
}

struct mt_str mt_library_load(struct mt_library *library, const char *name)
{
    struct mt_str content;
    if (!read_section(library, name, &content))
        return MT_STR("");
    mt_paged_file_load(&library->file->paged, content);
    return content;
}

static void add_section(struct mt_library *library, const char *name)
{
    struct mt_str content;
    const struct mt_elf_section *section = read_section(library, name, &content);
    assert(library->section_count < MT_LIBRARY_SECTIONS);
    if (section)
        library->sections[library->section_count++] =
            (struct mt_library_section){name, section->header.sh_addr, content};
}

void mt_library_open(struct mt_library *library, struct mt_elf_file *file, const char *const *names)
{
    *library = (struct mt_library){
        .file = file, .sections[0].name = "", .section_count = 1, .access = {library, &METHODS}};
    for (; *names; names++)
        add_section(library, *names);
    Dwarf_Debug handle = NULL;
    if (library->section_count > 1 &&
        mt_library_ok(library, dwarf_object_init_b(&library->access, NULL, NULL,
                                                   DW_GROUPNUMBER_BASE, &handle, &library->error)))
        library->handle = handle;
}

void mt_library_close(struct mt_library *library)
{
    if (library->handle)
        finish(library);
    library->handle = NULL;
}

void mt_library_drop_error(struct mt_library *library)
{
    if (library->error)
        dwarf_dealloc_error(library->handle, library->error);
    library->error = NULL;
}

struct mt_str mt_library_content(const struct mt_library *library, const char *name)
{
    for (size_t i = 0; i < library->section_count; i++)
        if (strcmp(library->sections[i].name, name) == 0)
            return library->sections[i].content;
    return MT_STR("");
}

bool mt_library_holds(const struct mt_library *library, struct mt_str block)
{
    for (size_t i = 0; i < library->section_count; i++) {
        struct mt_str content = library->sections[i].content;
        size_t offset = (uintptr_t)block.data - (uintptr_t)content.data;
        if (offset <= content.size && block.size <= content.size - offset)
            return true;
    }
    return false;
}
