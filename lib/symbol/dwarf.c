/* The only file that knows libdwarf. Its API changed in 0.3; release 20210528, which Debian 12
 * has, is the one without DW_LIBDWARF_VERSION. */
#include "symbol/dwarf.h"

#include <dwarf.h>
#include <libdwarf.h>

#include "base/intern.h"
#include "symbol/line_program.h"

struct unit {
    Dwarf_Off die_offset;
    bool lines_read;
    struct mt_lines lines;
};

struct mt_dwarf {
    struct mt_context *context;
    const char *path;
    int fd;
    Elf *elf;
    const struct mt_ranges *functions;
    bool opened;
    bool warned;
    Dwarf_Debug debug;   /* NULL if the file has no debug information */
    Dwarf_Error problem; /* set by a call that fails, and released by ok() */
    MT_VEC(struct unit) units;
    struct mt_ranges unit_ranges;
    struct mt_str line_section;
    struct mt_intern files;
    MT_VEC(uint32_t) unit_files; /* numbers in `files`, for the unit being read */
};

static void warn(struct mt_dwarf *dwarf, const char *reason, bool compression)
{
    if (!dwarf->warned)
        mt_context_say(dwarf->context,
                       "%s: cannot read the debug information (%s), so source positions will be "
                       "missing; %s",
                       dwarf->path, reason,
                       compression ? "run objcopy --decompress-debug-sections on the file"
                                   : "build the file again, with -gdwarf-4 if this repeats");
    dwarf->warned = true;
}

/* Whether a libdwarf call gave a result. The first failure is said. */
static bool ok(struct mt_dwarf *dwarf, int status)
{
    if (status != DW_DLV_ERROR)
        return status == DW_DLV_OK;
    if (dwarf->problem && dwarf_errno(dwarf->problem) == DW_DLE_ZDEBUG_INPUT_FORMAT_ODD)
        warn(dwarf, "this libdwarf does not know its compression", true);
    else
        warn(dwarf, dwarf->problem ? dwarf_errmsg(dwarf->problem) : "libdwarf failed", false);
    if (dwarf->problem)
        dwarf_dealloc_error(dwarf->debug, dwarf->problem);
    dwarf->problem = NULL;
    return false;
}

/* A range of the newest unit. Those of removed code can stay, since the line table has the last
 * word; leaving out the plain cases spares reading their units. */
static struct mt_error *add_range(struct mt_dwarf *dwarf, uint64_t begin, uint64_t end)
{
    if (end <= begin || (begin == 0 && !mt_ranges_find(dwarf->functions, 0)))
        return NULL;
    return mt_ranges_add(&dwarf->unit_ranges, begin, end, dwarf->units.count - 1, 1);
}

/* .debug_ranges, of DWARF 2 to 4. */
static struct mt_error *add_ranges(struct mt_dwarf *dwarf, Dwarf_Die die, Dwarf_Off offset,
                                   Dwarf_Addr base)
{
    Dwarf_Ranges *entries;
    Dwarf_Signed count;
    Dwarf_Off real_offset;
    Dwarf_Unsigned size;
    if (!ok(dwarf, dwarf_get_ranges_b(dwarf->debug, offset, die, &real_offset, &entries, &count,
                                      &size, &dwarf->problem)))
        return NULL;
    struct mt_error *error = NULL;
    for (Dwarf_Signed i = 0; i < count && !error; i++) {
        if (entries[i].dwr_type == DW_RANGES_ADDRESS_SELECTION)
            base = entries[i].dwr_addr2;
        else if (entries[i].dwr_type == DW_RANGES_ENTRY)
            error = add_range(dwarf, base + entries[i].dwr_addr1, base + entries[i].dwr_addr2);
    }
#ifdef DW_LIBDWARF_VERSION
    dwarf_dealloc_ranges(dwarf->debug, entries, count);
#else
    dwarf_ranges_dealloc(dwarf->debug, entries, count);
#endif
    return error;
}

/* .debug_rnglists, of DWARF 5. */
static struct mt_error *add_range_list(struct mt_dwarf *dwarf, Dwarf_Attribute attribute,
                                       Dwarf_Half form, Dwarf_Unsigned index_or_offset)
{
    Dwarf_Rnglists_Head head;
    Dwarf_Unsigned count, offset;
    if (!ok(dwarf, dwarf_rnglists_get_rle_head(attribute, form, index_or_offset, &head, &count,
                                               &offset, &dwarf->problem)))
        return NULL;
    struct mt_error *error = NULL;
    for (Dwarf_Unsigned i = 0; i < count && !error; i++) {
        unsigned size, kind;
        Dwarf_Unsigned raw_begin, raw_end, begin, end;
        Dwarf_Bool unavailable = 0;
        if (!ok(dwarf,
                dwarf_get_rnglists_entry_fields_a(head, i, &size, &kind, &raw_begin, &raw_end,
                                                  &unavailable, &begin, &end, &dwarf->problem)))
            break;
        if (!unavailable && kind != DW_RLE_end_of_list && kind != DW_RLE_base_address &&
            kind != DW_RLE_base_addressx)
            error = add_range(dwarf, begin, end);
    }
    dwarf_dealloc_rnglists_head(head);
    return error;
}

static struct mt_error *add_listed_ranges(struct mt_dwarf *dwarf, Dwarf_Die die,
                                          Dwarf_Attribute attribute, Dwarf_Half version,
                                          Dwarf_Addr base)
{
    Dwarf_Half form;
    Dwarf_Unsigned value;
    if (!ok(dwarf, dwarf_whatform(attribute, &form, &dwarf->problem)))
        return NULL;
    if (!ok(dwarf, form == DW_FORM_rnglistx
                       ? dwarf_formudata(attribute, &value, &dwarf->problem)
                       : dwarf_global_formref(attribute, &value, &dwarf->problem)))
        return NULL;
    return version >= 5 ? add_range_list(dwarf, attribute, form, value)
                        : add_ranges(dwarf, die, value, base);
}

static struct mt_error *add_unit(struct mt_dwarf *dwarf, Dwarf_Die die, Dwarf_Half version)
{
    Dwarf_Off offset;
    if (!ok(dwarf, dwarf_dieoffset(die, &offset, &dwarf->problem)))
        return NULL;
    MT_TRY(MT_VEC_PUSH(&dwarf->units, (struct unit){.die_offset = offset}));

    Dwarf_Addr low = 0;
    bool has_low = ok(dwarf, dwarf_lowpc(die, &low, &dwarf->problem));
    Dwarf_Attribute attribute;
    if (ok(dwarf, dwarf_attr(die, DW_AT_ranges, &attribute, &dwarf->problem))) {
        struct mt_error *error = add_listed_ranges(dwarf, die, attribute, version, low);
        dwarf_dealloc_attribute(attribute);
        return error;
    }
    Dwarf_Addr high;
    Dwarf_Half form;
    enum Dwarf_Form_Class class;
    if (!has_low || !ok(dwarf, dwarf_highpc_b(die, &high, &form, &class, &dwarf->problem)))
        return NULL;
    return add_range(dwarf, low, class == DW_FORM_CLASS_CONSTANT ? low + high : high);
}

/* Reads each unit's first entry, since .debug_aranges lacks the units that clang compiled. */
static struct mt_error *index_units(struct mt_dwarf *dwarf)
{
    for (;;) {
        MT_TRY(mt_context_check(dwarf->context));
        Dwarf_Unsigned length, type_offset, next;
        Dwarf_Half version, address_size, offset_size, extension_size, type;
        Dwarf_Off abbreviations;
        Dwarf_Sig8 signature;
        if (!ok(dwarf,
                dwarf_next_cu_header_d(dwarf->debug, true, &length, &version, &abbreviations,
                                       &address_size, &offset_size, &extension_size, &signature,
                                       &type_offset, &next, &type, &dwarf->problem)))
            return NULL;
        Dwarf_Die die;
        if (!ok(dwarf, dwarf_siblingof_b(dwarf->debug, NULL, true, &die, &dwarf->problem)))
            continue;
        struct mt_error *error = add_unit(dwarf, die, version);
        dwarf_dealloc_die(die);
        MT_TRY(error);
    }
}

static void load_line_section(struct mt_dwarf *dwarf)
{
    size_t names;
    if (elf_getshdrstrndx(dwarf->elf, &names))
        return;
    for (Elf_Scn *section = elf_nextscn(dwarf->elf, NULL); section;
         section = elf_nextscn(dwarf->elf, section)) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(dwarf->elf, names, header.sh_name) : NULL;
        bool gnu_compressed = name && strcmp(name, ".zdebug_line") == 0;
        if (!gnu_compressed && (!name || strcmp(name, ".debug_line") != 0))
            continue;
        if ((gnu_compressed && elf_compress_gnu(section, 0, 0) < 0) ||
            (header.sh_flags & SHF_COMPRESSED && elf_compress(section, 0, 0) < 0)) {
            warn(dwarf, "libelf cannot decompress its line tables", true);
            return;
        }
        const Elf_Data *data = elf_getdata(section, NULL);
        if (data && data->d_buf)
            dwarf->line_section = (struct mt_str){data->d_buf, data->d_size};
        return;
    }
}

static struct mt_error *open_debug(struct mt_dwarf *dwarf)
{
    dwarf->opened = true;
    Dwarf_Debug debug = NULL;
#ifdef DW_LIBDWARF_VERSION
    int status = dwarf_init_b(dwarf->fd, DW_GROUPNUMBER_ANY, NULL, NULL, &debug, &dwarf->problem);
#else
    int status = dwarf_init_b(dwarf->fd, DW_DLC_READ, DW_GROUPNUMBER_ANY, NULL, NULL, &debug,
                              &dwarf->problem);
#endif
    if (!ok(dwarf, status))
        return NULL;
    dwarf->debug = debug;
    load_line_section(dwarf);
    struct mt_error *error = index_units(dwarf);
    mt_ranges_sort(&dwarf->unit_ranges);
    return error;
}

static struct mt_error *read_files(struct mt_dwarf *dwarf, Dwarf_Die die)
{
    dwarf->unit_files.count = 0;
    char **paths;
    Dwarf_Signed count;
    if (!ok(dwarf, dwarf_srcfiles(die, &paths, &count, &dwarf->problem)))
        return NULL;
    struct mt_error *error = NULL;
    for (Dwarf_Signed i = 0; i < count; i++) {
        uint32_t file = 0;
        if (!error)
            error = mt_intern_add(&dwarf->files, mt_str_of(paths[i]), &file);
        if (!error)
            error = MT_VEC_PUSH(&dwarf->unit_files, file);
        dwarf_dealloc(dwarf->debug, paths[i], DW_DLA_STRING);
    }
    dwarf_dealloc(dwarf->debug, paths, DW_DLA_LIST);
    return error;
}

static struct mt_error *read_program(struct mt_dwarf *dwarf, Dwarf_Die die, struct mt_lines *lines)
{
    Dwarf_Attribute attribute;
    if (!ok(dwarf, dwarf_attr(die, DW_AT_stmt_list, &attribute, &dwarf->problem)))
        return NULL;
    Dwarf_Off offset;
    bool has_offset = ok(dwarf, dwarf_global_formref(attribute, &offset, &dwarf->problem));
    dwarf_dealloc_attribute(attribute);
    if (!has_offset)
        return NULL;

    MT_TRY(read_files(dwarf, die));
    struct mt_line_program program = {
        .bytes = mt_str_tail(dwarf->line_section, offset),
        .big_endian = elf_getident(dwarf->elf, NULL)[EI_DATA] == ELFDATA2MSB,
        .files = dwarf->unit_files.items,
        .file_count = dwarf->unit_files.count,
        .functions = dwarf->functions,
    };
    bool damaged;
    MT_TRY(mt_line_program_run(&program, lines, &damaged));
    if (damaged)
        warn(dwarf, "a line table is damaged or of an unknown kind", false);
    return NULL;
}

static struct mt_error *read_lines(struct mt_dwarf *dwarf, struct unit *unit)
{
    unit->lines_read = true;
    Dwarf_Die die;
    if (!ok(dwarf, dwarf_offdie_b(dwarf->debug, unit->die_offset, true, &die, &dwarf->problem)))
        return NULL;
    struct mt_error *error = read_program(dwarf, die, &unit->lines);
    dwarf_dealloc_die(die);
    return error;
}

struct mt_error *mt_dwarf_create(struct mt_context *context, const char *path, int fd, Elf *elf,
                                 const struct mt_ranges *functions, struct mt_dwarf **out)
{
    *out = malloc(sizeof **out);
    if (!*out)
        return mt_error_no_memory();
    **out = (struct mt_dwarf){
        .context = context, .path = path, .fd = fd, .elf = elf, .functions = functions};
    return NULL;
}

struct mt_error *mt_dwarf_entry_position(struct mt_dwarf *dwarf, uint64_t address,
                                         struct mt_position *position)
{
    *position = (struct mt_position){.file = MT_STR("")};
    if (!dwarf->opened)
        MT_TRY(open_debug(dwarf));

    const struct mt_line *found = NULL;
    for (const struct mt_range *range = mt_ranges_find(&dwarf->unit_ranges, address); range;
         range = mt_ranges_next(&dwarf->unit_ranges, address, range)) {
        struct unit *unit = &dwarf->units.items[range->first];
        if (!unit->lines_read)
            MT_TRY(read_lines(dwarf, unit));
        const struct mt_ranges *sequences = &unit->lines.sequences;
        for (const struct mt_range *sequence = mt_ranges_find(sequences, address); sequence;
             sequence = mt_ranges_next(sequences, address, sequence)) {
            const struct mt_line *row = mt_lines_entry(&unit->lines, sequence, address);
            if (!row || !row->file)
                continue;
            /* Removed code of the very size of the live code at 0: either may be the real one. */
            if (found && sequence->begin == 0 &&
                (row->file != found->file || row->line != found->line))
                return NULL;
            found = row;
            if (sequence->begin != 0)
                goto done;
        }
    }
done:
    if (found)
        *position = (struct mt_position){mt_intern_text(&dwarf->files, found->file), found->line,
                                         found->column};
    return NULL;
}

void mt_dwarf_destroy(struct mt_dwarf *dwarf)
{
    if (!dwarf)
        return;
    if (dwarf->debug) {
#ifdef DW_LIBDWARF_VERSION
        dwarf_finish(dwarf->debug);
#else
        dwarf_finish(dwarf->debug, &dwarf->problem);
#endif
    }
    for (size_t i = 0; i < dwarf->units.count; i++)
        mt_lines_deinit(&dwarf->units.items[i].lines);
    MT_VEC_FREE(&dwarf->units);
    MT_VEC_FREE(&dwarf->unit_files);
    mt_ranges_deinit(&dwarf->unit_ranges);
    mt_intern_deinit(&dwarf->files);
    free(dwarf);
}
