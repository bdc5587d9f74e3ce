#include "symbol/functions.h"

#include <limits.h>

#include "base/str.h"

static Elf_Scn *find_section(Elf *elf, GElf_Word type, GElf_Shdr *header)
{
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section))
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

static bool has_code_at_0(const struct mt_elf_file *file)
{
    for (size_t i = 0; i < file->sections.count; i++) {
        const GElf_Shdr *header = &file->sections.items[i].header;
        if (header->sh_flags & SHF_EXECINSTR && !header->sh_addr && header->sh_size)
            return true;
    }
    return false;
}

/* $a, $t, $d and $x mark kinds of code and data. Some toolchains give them a function's type. */
static bool is_mapping_symbol(const char *name)
{
    return name[0] == '$' && name[1] && strchr("atdx", name[1]) && (!name[2] || name[2] == '.');
}

static bool is_function(const GElf_Sym *entry)
{
    int type = GELF_ST_TYPE(entry->st_info);
    return (type == STT_FUNC || type == STT_GNU_IFUNC) && entry->st_shndx != SHN_UNDEF;
}

/* Matches an assembly routine without .type, or a symbol defined by the linker script. */
static bool is_global_label(const GElf_Sym *entry)
{
    return GELF_ST_TYPE(entry->st_info) == STT_NOTYPE &&
           GELF_ST_BIND(entry->st_info) != STB_LOCAL && entry->st_shndx != SHN_UNDEF &&
           entry->st_shndx != SHN_ABS;
}

/* Link-time builds and assemblers name a temporary object file, or "<artificial>". */
static bool is_source_file(const char *name)
{
    return name[0] && name[0] != '<' && !mt_str_ends(mt_str_of(name), ".o");
}

static uint64_t section_end(Elf *elf, const GElf_Sym *entry)
{
    GElf_Shdr header;
    Elf_Scn *section = entry->st_shndx < SHN_LORESERVE ? elf_getscn(elf, entry->st_shndx) : NULL;
    return section && gelf_getshdr(section, &header) ? header.sh_addr + header.sh_size : 0;
}

static struct mt_symbol make_symbol(Elf *elf, const GElf_Sym *entry, bool arm)
{
    struct mt_symbol symbol = {
        .address = arm ? entry->st_value & ~UINT64_C(1) : entry->st_value,
        .sized = entry->st_size != 0,
        .local = GELF_ST_BIND(entry->st_info) == STB_LOCAL,
        .weak = GELF_ST_BIND(entry->st_info) == STB_WEAK,
    };
    symbol.end = symbol.sized ? symbol.address + entry->st_size : section_end(elf, entry);
    symbol.end = MT_MAX(symbol.end, symbol.address + 1);
    return symbol;
}

static struct mt_error *damaged(const char *path)
{
    return mt_error_new("%s: the symbol table is damaged (%s); copy or link the file again", path,
                        elf_errmsg(-1));
}

static bool marks_data_at_0(Elf *elf, const GElf_Shdr *table, const GElf_Sym *entry)
{
    if (entry->st_value || entry->st_shndx == SHN_UNDEF || entry->st_shndx >= SHN_LORESERVE)
        return false;
    GElf_Shdr section;
    if (!gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR))
        return false;
    const char *name = elf_strptr(elf, table->sh_link, entry->st_name);
    return GELF_ST_TYPE(entry->st_info) == STT_OBJECT ||
           (name && is_mapping_symbol(name) && name[1] == 'd');
}

/* Arm GCC gives a static variable no type at -O0. A mere label has no size. */
static bool is_variable(const GElf_Sym *entry, const GElf_Shdr *section)
{
    int type = GELF_ST_TYPE(entry->st_info);
    return type == STT_OBJECT ||
           (type == STT_NOTYPE && entry->st_size && !(section->sh_flags & SHF_EXECINSTR));
}

static struct mt_error *add_variable(struct mt_functions *functions, Elf *elf,
                                     const GElf_Shdr *table, const GElf_Sym *entry)
{
    GElf_Shdr section;
    if (is_function(entry) || entry->st_shndx >= SHN_LORESERVE ||
        !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
        !is_variable(entry, &section) || !(section.sh_flags & (SHF_WRITE | SHF_ALLOC)))
        return NULL;
    struct mt_data_symbol variable = {
        .address = entry->st_value,
        .size = entry->st_size,
        .name = elf_strptr(elf, table->sh_link, entry->st_name),
        .writable = section.sh_flags & SHF_WRITE,
        .local = GELF_ST_BIND(entry->st_info) == STB_LOCAL,
    };
    return variable.name && variable.name[0] ? MT_VEC_PUSH(&functions->variables, variable) : NULL;
}

static struct mt_error *read_symbols(struct mt_functions *functions, struct mt_ranges *labels,
                                     const struct mt_elf_file *from, GElf_Word type)
{
    Elf *elf = from->elf;
    const char *path = from->path;
    GElf_Shdr header;
    Elf_Scn *section = find_section(elf, type, &header);
    if (!section)
        return NULL;
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data)
        return damaged(path);

    const char *file = NULL;
    GElf_Sym entry;
    for (int i = 0; i < INT_MAX && gelf_getsym(data, i, &entry); i++) {
        functions->data_at_0 |= marks_data_at_0(elf, &header, &entry);
        MT_TRY(add_variable(functions, elf, &header, &entry));
        if (is_global_label(&entry))
            MT_TRY(mt_ranges_add(labels, entry.st_value, entry.st_value, 0, 0));
        bool is_file = GELF_ST_TYPE(entry.st_info) == STT_FILE;
        if (!is_file && !is_function(&entry))
            continue;
        const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
        if (!name)
            return damaged(path);
        if (is_file) {
            file = is_source_file(name) ? name : NULL;
        } else if (name[0] && !is_mapping_symbol(name)) {
            struct mt_symbol symbol = make_symbol(elf, &entry, from->header.e_machine == EM_ARM);
            symbol.name = name;
            /* A hidden function that the linker made local may follow any file's symbol. */
            if (symbol.local && GELF_ST_VISIBILITY(entry.st_other) == STV_DEFAULT)
                symbol.file = file;
            MT_TRY(MT_VEC_PUSH(&functions->symbols, symbol));
        }
    }
    return NULL;
}

static int compare_symbols(const void *left, const void *right)
{
    const struct mt_symbol *a = left;
    const struct mt_symbol *b = right;
    if (a->address != b->address)
        return MT_COMPARE(a->address, b->address);
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->file ? a->file : "", b->file ? b->file : "");
}

static struct mt_error *add_ranges(struct mt_functions *functions, const struct mt_ranges *labels)
{
    size_t label = 0;
    const struct mt_symbol *symbols = functions->symbols.items;
    size_t count = functions->symbols.count;
    for (size_t first = 0, next = 0; first < count; first = next) {
        uint64_t end = 0;
        for (; next < count && symbols[next].address == symbols[first].address; next++)
            if (symbols[next].sized)
                end = MT_MAX(end, symbols[next].end);
        /* Assembly without .size runs up to the next function or global label. */
        if (!end) {
            end = MT_MIN(symbols[first].end, next < count ? symbols[next].address : UINT64_MAX);
            while (label < labels->all.count &&
                   labels->all.items[label].begin <= symbols[first].address)
                label++;
            if (label < labels->all.count)
                end = MT_MIN(end, labels->all.items[label].begin);
        }
        MT_TRY(mt_ranges_add(&functions->ranges, symbols[first].address, end, first, next - first));
    }
    mt_ranges_sort(&functions->ranges);
    return NULL;
}

struct mt_error *mt_functions_read(struct mt_functions *functions,
                                   const struct mt_elf_file *program,
                                   const struct mt_elf_file *debug)
{
    const struct mt_elf_file *file = debug && mt_elf_file_has_symbol_table(debug) ? debug : program;
    functions->exported_only = !mt_elf_file_has_symbol_table(file);
    functions->linked_by_gold =
        !functions->exported_only && mt_elf_file_section(program, ".note.gnu.gold-version");
    functions->code_at_0 = has_code_at_0(program);

    struct mt_ranges labels = {0};
    struct mt_error *error = read_symbols(functions, &labels, file, SHT_SYMTAB);
    /* An embedded table leaves out what the program exports. */
    if (!error && (functions->exported_only || file->memory.size))
        error = read_symbols(functions, &labels, program, SHT_DYNSYM);
    MT_VEC_SORT(&functions->symbols, compare_symbols);
    mt_ranges_sort(&labels);
    if (!error)
        error = add_ranges(functions, &labels);
    mt_ranges_deinit(&labels);
    return error;
}

bool mt_functions_find(const struct mt_functions *functions, const char *name, uint64_t *address)
{
    const struct mt_symbol *found = NULL;
    bool several = false;
    for (size_t i = 0; i < functions->symbols.count; i++) {
        const struct mt_symbol *symbol = &functions->symbols.items[i];
        if (strcmp(symbol->name, name) != 0)
            continue;
        several = symbol->local && found && (several || found->address != symbol->address);
        found = symbol;
        if (!symbol->local)
            break;
    }
    if (!found || several)
        return false;
    *address = found->address;
    return true;
}

const struct mt_data_symbol *mt_functions_find_data(const struct mt_functions *functions,
                                                    const char *name)
{
    const struct mt_data_symbol *found = NULL;
    bool several = false;
    for (size_t i = 0; i < functions->variables.count; i++) {
        const struct mt_data_symbol *symbol = &functions->variables.items[i];
        if (strcmp(symbol->name, name) != 0)
            continue;
        if (!symbol->local)
            return symbol;
        several |= found && found->address != symbol->address;
        found = symbol;
    }
    return several ? NULL : found;
}

void mt_functions_deinit(struct mt_functions *functions)
{
    MT_VEC_FREE(&functions->symbols);
    MT_VEC_FREE(&functions->variables);
    mt_ranges_deinit(&functions->ranges);
}
