#include "symbol/image.h"

#include "symbol/debug_files.h"
#include "symbol/demangle.h"
#include "symbol/dwarf.h"
#include "symbol/dwarf_sections.h"
#include "symbol/functions.h"
#include "symbol/names.h"

struct mt_image {
    struct mt_elf_owner owner;
    struct mt_elf_file *file;
    struct mt_elf_file *debug;   /* the separate or embedded debug file, or NULL */
    struct mt_elf_file *program; /* has the instructions if `file` lacks them; may be NULL */
    struct mt_ranges code;       /* executable sections, even those without contents */
    struct mt_demangler demangler;
    struct mt_functions functions;
    struct mt_dwarf *dwarf;
    struct mt_names *names; /* NULL until a name is needed */
};

struct mt_error *mt_image_unless_changed(const struct mt_image *image, struct mt_error *error)
{
    const struct mt_error *failure = image->owner.failure;
    return failure ? mt_error_first(mt_error_new("%s", failure->message), error) : error;
}

static struct mt_error *open_program(struct mt_image *image, const char *path)
{
    MT_TRY(mt_elf_file_open(&image->owner, path, &image->file));
    uint16_t type = image->file->header.e_type;
    if (type == ET_REL)
        return mt_error_new("%s: this is an object file, whose functions have no addresses yet; "
                            "give the linked program",
                            path);
    if (type != ET_EXEC && type != ET_DYN)
        return mt_error_new("%s: this ELF file is %s; give the linked program", path,
                            type == ET_CORE ? "a core dump" : "not a program or a library");
    return NULL;
}

static struct mt_error *find_code(struct mt_image *image)
{
    for (size_t i = 0; i < image->file->sections.count; i++) {
        const GElf_Shdr *header = &image->file->sections.items[i].header;
        if (header->sh_flags & SHF_ALLOC && header->sh_flags & SHF_EXECINSTR)
            MT_TRY(mt_ranges_add(&image->code, header->sh_addr, header->sh_addr + header->sh_size,
                                 0, 0));
    }
    mt_ranges_sort(&image->code);
    return NULL;
}

static struct mt_error *read_functions(struct mt_image *image)
{
    struct mt_error *error = mt_functions_read(&image->functions, image->file, image->debug);
    if (image->debug)
        error = mt_error_first(mt_elf_file_keep(image->debug), error);
    MT_TRY(mt_error_first(mt_elf_file_keep(image->file), error));
    const char *remedy = NULL;
    for (size_t i = 0; i < image->functions.symbols.count && !remedy; i++)
        remedy = mt_demangle_remedy(image->functions.symbols.items[i].name);
    if (remedy)
        mt_warn(image->owner.context, "%s: %s", image->file->path, remedy);
    return NULL;
}

static struct mt_error *read_image(struct mt_image *image, const char *path)
{
    MT_TRY(open_program(image, path));
    MT_TRY(find_code(image));
    if (!mt_debug_sections_present(image->file))
        MT_TRY(mt_debug_file_find(&image->owner, image->file, &image->debug));
    MT_TRY(read_functions(image));
    return mt_dwarf_create(&image->owner, path, image->debug ? image->debug : image->file,
                           &image->functions, &image->dwarf);
}

static void release(struct mt_image *image)
{
    mt_names_destroy(image->names);
    mt_dwarf_destroy(image->dwarf);
    mt_demangler_deinit(&image->demangler);
    mt_functions_deinit(&image->functions);
    mt_ranges_deinit(&image->code);
    mt_elf_file_close(image->program);
    mt_elf_file_close(image->debug);
    mt_elf_file_close(image->file);
    mt_error_destroy(image->owner.failure);
}

struct mt_error *mt_image_summarize(const struct mt_context *owner, const char *path,
                                    struct mt_image_summary *summary)
{
    *summary = (struct mt_image_summary){0};
    struct mt_context context = mt_context_within(owner);
    struct mt_image image = {.owner.context = &context};
    struct mt_error *error = open_program(&image, path);
    if (!error) {
        const struct mt_elf_file *file = image.file;
        summary->build_id_size = MT_MIN(file->build_id.size, sizeof summary->build_id);
        memcpy(summary->build_id, file->build_id.data, summary->build_id_size);
        summary->has_dwarf = mt_debug_sections_present(file);
        summary->has_symbols =
            mt_elf_file_has_symbol_table(file) || mt_elf_file_section(file, MT_EMBEDDED_DEBUG_FILE);
        for (size_t i = 0; i < file->sections.count; i++)
            summary->has_code |= file->sections.items[i].header.sh_flags & SHF_EXECINSTR &&
                                 file->sections.items[i].bytes.size;
    }
    release(&image);
    mt_context_deinit(&context);
    return error;
}

struct mt_error *mt_image_open(struct mt_context *context, const char *path, struct mt_image **out)
{
    *out = NULL;
    struct mt_image *image = malloc(sizeof *image);
    if (!image)
        return mt_error_no_memory();
    *image = (struct mt_image){.owner.context = context};
    struct mt_error *error = mt_image_unless_changed(image, read_image(image, path));
    if (error)
        mt_image_close(image);
    else
        *out = image;
    return error;
}

void mt_image_close(struct mt_image *image)
{
    if (image)
        release(image);
    free(image);
}

struct mt_error *mt_image_add_program(struct mt_image *image, const char *path, bool *belongs)
{
    *belongs = false;
    struct mt_elf_file *program;
    struct mt_elf_file *debug; /* the image's own has given up its descriptor */
    MT_TRY(mt_elf_file_open(&image->owner, path, &program));
    struct mt_error *error = mt_elf_file_open(&image->owner, image->file->path, &debug);
    if (!error)
        error = mt_debug_file_belongs(debug, program, belongs);
    mt_elf_file_close(debug);
    error = mt_error_first(error, mt_elf_file_keep(program));
    if (error || !*belongs) {
        mt_elf_file_close(program);
        return error;
    }
    mt_elf_file_close(image->program);
    image->program = program;
    return NULL;
}

struct mt_str mt_image_build_id(const struct mt_image *image)
{
    return image->file->build_id;
}

bool mt_image_has_functions(const struct mt_image *image)
{
    return image->functions.symbols.count > 0 && !image->functions.exported_only;
}

bool mt_image_has_dwarf(const struct mt_image *image)
{
    return mt_debug_sections_present(image->debug ? image->debug : image->file);
}

struct mt_error *mt_image_function_at(struct mt_image *image, uint64_t address,
                                      struct mt_function *function)
{
    *function = (struct mt_function){.name = MT_STR("")};
    const struct mt_range *range = mt_ranges_find(&image->functions.ranges, address);
    if (!range)
        return NULL;
    if (!image->names)
        MT_TRY(mt_names_create(&image->functions, image->dwarf, &image->names));
    function->address = range->begin;
    return mt_image_unless_changed(image, mt_names_get(image->names, range, &function->name));
}

bool mt_image_function_start(const struct mt_image *image, size_t index, uint64_t *address)
{
    if (index >= image->functions.symbols.count)
        return false;
    *address = image->functions.symbols.items[index].address;
    return true;
}

bool mt_image_find_function(const struct mt_image *image, const char *name, uint64_t *address)
{
    return mt_functions_find(&image->functions, name, address);
}

bool mt_image_search_functions(const struct mt_image *image, struct mt_str part, size_t *at,
                               uint64_t *begin, uint64_t *end)
{
    while (*at < image->functions.symbols.count) {
        const struct mt_symbol *symbol = &image->functions.symbols.items[(*at)++];
        *begin = symbol->address;
        *end = symbol->end;
        if (symbol->sized && mt_str_find(mt_str_of(symbol->name), part) != MT_STR_NOWHERE)
            return true;
    }
    return false;
}

static struct mt_error *data_at(struct mt_image *image, uint64_t address, bool only_writable,
                                struct mt_str *name, uint64_t *offset)
{
    *name = MT_STR("");
    for (size_t i = 0; i < image->functions.variables.count; i++) {
        const struct mt_data_symbol *variable = &image->functions.variables.items[i];
        *offset = address - variable->address;
        if ((variable->writable || !only_writable) && *offset < variable->size) {
            *name = mt_str_of(variable->name);
            return mt_demangler_apply(&image->demangler, name);
        }
    }
    return NULL;
}

struct mt_error *mt_image_variable_at(struct mt_image *image, uint64_t address, struct mt_str *name,
                                      uint64_t *offset)
{
    return data_at(image, address, true, name, offset);
}

struct mt_error *mt_image_data_at(struct mt_image *image, uint64_t address, struct mt_str *name,
                                  uint64_t *offset)
{
    return data_at(image, address, false, name, offset);
}

bool mt_image_find_data(const struct mt_image *image, const char *name, uint64_t *address,
                        uint64_t *size)
{
    const struct mt_data_symbol *symbol = mt_functions_find_data(&image->functions, name);
    *address = symbol ? symbol->address : 0;
    *size = symbol ? symbol->size : 0;
    return symbol;
}

struct mt_error *mt_image_function_position(struct mt_image *image, uint64_t address,
                                            struct mt_position *position)
{
    return mt_image_unless_changed(image, mt_dwarf_entry_position(image->dwarf, address, position));
}

static uint64_t without_thumb_bit(const struct mt_image *image, uint64_t address)
{
    return mt_image_machine(image) == EM_ARM ? address & ~UINT64_C(1) : address;
}

/* Returns the function's first symbol name that is not weak, or else its first name. Returns NULL
 * if no function contains the address. */
static const char *symbol_at(const struct mt_image *image, uint64_t address)
{
    const struct mt_range *range = mt_ranges_find(&image->functions.ranges, address);
    if (!range)
        return NULL;
    const struct mt_symbol *symbols = &image->functions.symbols.items[range->first];
    for (uint32_t i = 0; i < range->count; i++)
        if (!symbols[i].weak)
            return symbols[i].name;
    return symbols->name;
}

struct mt_error *mt_image_locate(struct mt_image *image, uint64_t address,
                                 struct mt_locations *locations)
{
    locations->list.count = 0;
    address = without_thumb_bit(image, address);
    if (image->code.all.count && !mt_image_is_code(image, address))
        return NULL;
    bool linkage;
    MT_TRY(mt_image_unless_changed(image,
                                   mt_dwarf_locate(image->dwarf, address, locations, &linkage)));

    /* GCC gives local C++ functions no linkage name, nor does clang with -gline-tables-only. The
     * symbol then has the class and the parameters. */
    const char *symbol = linkage ? NULL : symbol_at(image, address);
    if (symbol) {
        if (!locations->list.count)
            MT_TRY(
                MT_VEC_PUSH(&locations->list, (struct mt_location){MT_STR(""), MT_STR(""), 0, 0}));
        struct mt_str *outermost = &MT_VEC_LAST(&locations->list)->function;
        if (!outermost->size || mt_is_mangled(mt_str_of(symbol)))
            *outermost = mt_str_of(symbol);
    }
    mt_demangler_trim(&image->demangler);
    for (size_t i = 0; i < locations->list.count; i++)
        MT_TRY(mt_demangler_apply(&image->demangler, &locations->list.items[i].function));
    return NULL;
}

bool mt_image_is_code(const struct mt_image *image, uint64_t address)
{
    return mt_ranges_find(&image->code, without_thumb_bit(image, address));
}

static struct mt_elf_file *file_with_code(const struct mt_image *image)
{
    return image->program ? image->program : image->file;
}

struct mt_image_parts mt_image_parts(struct mt_image *image)
{
    return (struct mt_image_parts){.code_file = file_with_code(image),
                                   .debug_file = image->debug ? image->debug : image->file,
                                   .symbols = &image->functions,
                                   .dwarf = image->dwarf};
}

/* Returns the section with contents and with all these flags that holds an address, or NULL. */
static const struct mt_elf_section *section_at(const struct mt_image *image, uint64_t address,
                                               uint64_t flags)
{
    const struct mt_elf_file *file = file_with_code(image);
    for (size_t i = 0; i < file->sections.count; i++) {
        const struct mt_elf_section *section = &file->sections.items[i];
        if ((section->header.sh_flags & flags) == flags && address >= section->header.sh_addr &&
            address - section->header.sh_addr < section->bytes.size)
            return section;
    }
    return NULL;
}

bool mt_image_code_at(const struct mt_image *image, uint64_t address, struct mt_code *code)
{
    *code = (struct mt_code){0};
    address = without_thumb_bit(image, address);
    const struct mt_elf_section *section = section_at(image, address, SHF_ALLOC | SHF_EXECINSTR);
    if (!section && address)
        section = section_at(image, address - 1, SHF_ALLOC | SHF_EXECINSTR);
    if (!section)
        return false;
    size_t at = address - section->header.sh_addr;
    const char *bytes = section->bytes.data + at;
    size_t before = MT_MIN(at, MT_CODE_REACH);
    size_t after = MT_MIN(section->bytes.size - at, MT_CODE_REACH);
    mt_paged_file_load(&file_with_code(image)->paged,
                       (struct mt_str){bytes - before, before + after});
    if (!image->owner.failure)
        *code = (struct mt_code){(const unsigned char *)bytes, before, after};
    return code->bytes;
}

bool mt_image_next_section(const struct mt_image *image, size_t *at,
                           struct mt_loaded_section *loaded)
{
    const struct mt_elf_file *file = file_with_code(image);
    while (*at < file->sections.count) {
        const struct mt_elf_section *section = &file->sections.items[(*at)++];
        const GElf_Shdr *header = &section->header;
        if (!(header->sh_flags & SHF_ALLOC) || header->sh_flags & SHF_TLS || !header->sh_size)
            continue;
        *loaded = (struct mt_loaded_section){
            .name = section->name,
            .address = header->sh_addr,
            .size = header->sh_size,
            .writable = header->sh_flags & SHF_WRITE,
            .executable = header->sh_flags & SHF_EXECINSTR,
            .has_content = section->bytes.size > 0,
        };
        return true;
    }
    return false;
}

struct mt_error *mt_image_bytes_at(const struct mt_image *image, uint64_t address, size_t size,
                                   struct mt_str *bytes, bool *writable)
{
    const struct mt_elf_section *section = section_at(image, address, SHF_ALLOC);
    *bytes = MT_STR("");
    *writable = section && section->header.sh_flags & SHF_WRITE;
    if (!section)
        return NULL;
    *bytes = mt_str_head(mt_str_tail(section->bytes, address - section->header.sh_addr), size);
    mt_paged_file_load(&file_with_code(image)->paged, *bytes);
    return mt_image_unless_changed(image, NULL);
}

uint64_t mt_image_entry_point(const struct mt_image *image)
{
    return without_thumb_bit(image, image->file->header.e_entry);
}

unsigned mt_image_address_size(const struct mt_image *image)
{
    return image->file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

bool mt_image_is_big_endian(const struct mt_image *image)
{
    return image->file->header.e_ident[EI_DATA] == ELFDATA2MSB;
}

uint16_t mt_image_machine(const struct mt_image *image)
{
    return image->file->header.e_machine;
}

/* Finds where a segment's first page is, if some size of page gives it the size of the map. */
static bool fits_map(const GElf_Phdr *segment, uint64_t map_size, uint64_t *start)
{
    for (uint64_t page = 4 << 10; page <= 64 << 10; page *= 4) {
        *start = segment->p_vaddr & ~(page - 1);
        if (((segment->p_vaddr + segment->p_memsz + page - 1) & ~(page - 1)) - *start == map_size)
            return true;
    }
    return false;
}

bool mt_image_address_of_offset(const struct mt_image *image, uint64_t offset, uint64_t map_offset,
                                uint64_t map_size, uint64_t *address)
{
    const struct mt_elf_file *file = file_with_code(image);
    for (size_t i = 0; i < file->code_segments.count; i++) {
        const GElf_Phdr *segment = &file->code_segments.items[i];
        *address = offset - segment->p_offset + segment->p_vaddr;
        if (offset - segment->p_offset < segment->p_filesz &&
            section_at(image, *address, SHF_ALLOC | SHF_EXECINSTR))
            return true;
        uint64_t start;
        if (segment->p_filesz < segment->p_memsz && offset - map_offset < map_size &&
            fits_map(segment, map_size, &start)) {
            *address = offset - map_offset + start;
            return true;
        }
    }
    return false;
}

uint64_t mt_image_call_site(const struct mt_image *image, uint64_t return_address)
{
    uint64_t address = without_thumb_bit(image, return_address);
    uint64_t shortest_call = 1;
    if (mt_image_machine(image) == EM_AARCH64)
        shortest_call = 4;
    else if (mt_image_machine(image) == EM_ARM || mt_image_machine(image) == EM_RISCV)
        shortest_call = 2;
    return address - MT_MIN(address, shortest_call);
}

bool mt_image_string_at(const struct mt_image *image, uint64_t address, struct mt_str *text)
{
    const struct mt_elf_section *section = section_at(image, address, SHF_ALLOC);
    if (!section || image->owner.failure)
        return false;
    struct mt_str rest = mt_str_tail(section->bytes, address - section->header.sh_addr);
    size_t size = mt_paged_file_load_string(&file_with_code(image)->paged, rest);
    /* There may be no later lookup to return the error. */
    if (image->owner.failure)
        mt_warn(image->owner.context, "%s", image->owner.failure->message);
    if (image->owner.failure || size == MT_STR_NOWHERE)
        return false;
    *text = mt_str_head(rest, size);
    return true;
}
