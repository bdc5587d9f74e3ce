#include "symbol/vectors.h"

#include <limits.h>

#include "base/map.h"
#include "symbol/elf_file.h"

/* The processor requires this alignment of a table, and has at most this many exceptions. */
enum { TABLE_ALIGNMENT = 128, MOST_EXCEPTIONS = 512, WORD = 4 };

/* A symbol that is not a function. */
struct label {
    const char *name;
    uint64_t address;
    uint64_t size;
};

struct search {
    struct mt_elf_file *file;
    struct mt_image *image;
    MT_VEC(struct label) labels;
    /* These describe the best table so far. */
    int score;
    bool ambiguous;
    uint64_t address;
    struct mt_str bytes; /* up to the end of its section */
};

const char *mt_system_exception_name(unsigned exception)
{
    static const char *const names[MT_FIRST_EXTERNAL] = {
        [MT_RESET] = "Reset",    [2] = "NMI",
        [3] = "HardFault",       [4] = "MemManage",
        [5] = "BusFault",        [6] = "UsageFault",
        [7] = "SecureFault",     [MT_SVCALL] = "SVCall",
        [12] = "DebugMonitor",   [MT_PENDSV] = "PendSV",
        [MT_SYSTICK] = "SysTick"};
    return exception < MT_FIRST_EXTERNAL ? names[exception] : NULL;
}

/* Removes the parameters of a C++ function, and the file of a static one. */
static struct mt_str bare_name(struct mt_str function)
{
    return mt_str_trim_end(mt_str_split(&function, '('));
}

/* Returns the size of the ending, or 0. Other functions have the last few endings too. */
static size_t ending_size(struct mt_str name, bool only_certain)
{
    static const char *const endings[] = {"IRQHandler",   "IRQ_Handler", "IrqHandler", "IntHandler",
                                          "_irq_handler", "_Handler",    "_isr",       "_ISR",
                                          "_handler",     "Handler",     "_IRQ",       "_irq"};
    enum { UNCERTAIN = 4 };
    for (size_t i = 0; i < MT_COUNT(endings) - (only_certain ? UNCERTAIN : 0); i++)
        if (mt_str_ends(name, endings[i]))
            return strlen(endings[i]);
    return 0;
}

bool mt_is_handler_name(struct mt_str function)
{
    return ending_size(bare_name(function), true);
}

struct mt_str mt_handler_stem(struct mt_str function)
{
    static const char *const unused[] = {
        "Default",        "default",    "Dummy",      "dummy",          "Unused",
        "unused",         "IntDefault", "Reserved",   "blocking",       "_isr_wrapper",
        "z_irq_spurious", "z_shared",   "DefaultISR", "DefaultHandler_"};
    /* Of several names for one function, the one that is a handler's says the most. */
    struct mt_str name = bare_name(mt_str_split(&function, '|'));
    while (function.size && !ending_size(name, false))
        name = mt_str_trim(bare_name(mt_str_split(&function, '|')));
    for (size_t i = 0; i < MT_COUNT(unused); i++)
        if (mt_str_is(name, unused[i]))
            return MT_STR("");
    name.size -= ending_size(name, false);
    while (mt_str_ends(name, "_") || mt_str_ends(name, ":"))
        name.size--;
    for (size_t i = 0; i < MT_COUNT(unused); i++)
        if (mt_str_is(name, unused[i]))
            return MT_STR("");
    return name;
}

/* Returns a number among the build attributes, or -1 if there are none, as from Keil's linker. */
static int64_t build_attribute(struct mt_elf_file *file, uint32_t wanted)
{
    enum { FILE_TAG = 1, RAW_NAME = 4, NAME = 5, COMPATIBILITY = 32 };
    struct mt_cursor cursor = {.rest = mt_elf_file_load(file, ".ARM.attributes")};
    if (mt_cursor_u8(&cursor) != 'A')
        return -1;
    mt_cursor_bytes(&cursor, WORD);
    if (!mt_str_is(mt_str_split(&cursor.rest, '\0'), "aeabi") || mt_cursor_u8(&cursor) != FILE_TAG)
        return -1;
    mt_cursor_bytes(&cursor, WORD);
    while (cursor.rest.size && !cursor.failed) {
        uint32_t tag = mt_cursor_varint(&cursor);
        bool is_text = tag == RAW_NAME || tag == NAME || (tag > COMPATIBILITY && tag & 1);
        uint32_t value = is_text ? 0 : mt_cursor_varint(&cursor);
        if (is_text || tag == COMPATIBILITY)
            mt_str_split(&cursor.rest, '\0');
        if (tag == wanted)
            return value;
    }
    return 0;
}

static bool has_profile_m(struct mt_elf_file *file)
{
    enum { TAG_CPU_ARCH_PROFILE = 7 };
    return build_attribute(file, TAG_CPU_ARCH_PROFILE) == 'M';
}

bool mt_cortex_m_may_use_fpu(struct mt_image *image)
{
    enum { TAG_FP_ARCH = 10, TAG_MVE_ARCH = 48 };
    struct mt_elf_file *file = mt_image_parts(image).code_file;
    return build_attribute(file, TAG_FP_ARCH) || build_attribute(file, TAG_MVE_ARCH);
}

static struct mt_error *read_labels(struct search *search)
{
    Elf *elf = search->file->elf;
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym entry;
        for (int i = 0; data && i < INT_MAX && gelf_getsym(data, i, &entry); i++) {
            const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
            if (name && name[0] && name[0] != '$' && GELF_ST_TYPE(entry.st_info) != STT_FUNC &&
                entry.st_shndx != SHN_UNDEF && entry.st_shndx != SHN_ABS)
                MT_TRY(MT_VEC_PUSH(&search->labels,
                                   (struct label){name, entry.st_value, entry.st_size}));
        }
    }
    return NULL;
}

/* Whether a symbol or a section has the name of a vector table, or of a part of one. */
static bool is_table_name(const char *name)
{
    static const char *const parts[] = {"vector", "Vector", "VECTOR", "intvec"};
    for (size_t i = 0; i < MT_COUNT(parts); i++)
        if (strstr(name, parts[i]))
            return true;
    return !strcmp(name, "RESET") || !strcmp(name, "__EXCEPTIONS") ||
           !strcmp(name, "__INTERRUPTS") || !strcmp(name, "exception_table");
}

static bool is_loaded(const struct mt_elf_section *section)
{
    return section->header.sh_flags & SHF_ALLOC && section->bytes.size;
}

/* Returns word number `index`, or 0 if it is out of range. */
static uint32_t word_at(const struct search *search, struct mt_str bytes, size_t index)
{
    struct mt_cursor cursor = mt_cursor_at(bytes, index * WORD);
    uint64_t word = mt_elf_file_uint(search->file, &cursor, WORD);
    return cursor.failed ? 0 : (uint32_t)word;
}

static bool is_thumb_code(const struct search *search, uint32_t word)
{
    return word & 1 && mt_image_is_code(search->image, word);
}

/* A table has the initial stack pointer, and then the reset handler and those of the other system
 * exceptions. Vendors keep checksums and other data in the entries that some cores lack. */
static bool has_table_shape(const struct search *search, struct mt_str bytes)
{
    uint32_t stack = word_at(search, bytes, 0);
    if (bytes.size < MT_FIRST_EXTERNAL * WORD || !stack || stack & 1 ||
        !is_thumb_code(search, word_at(search, bytes, MT_RESET)))
        return false;
    static const unsigned on_every_core[] = {2, 3, MT_SVCALL, MT_PENDSV, MT_SYSTICK};
    for (size_t i = 0; i < MT_COUNT(on_every_core); i++) {
        uint32_t word = word_at(search, bytes, on_every_core[i]);
        if (word && !is_thumb_code(search, word))
            return false;
    }
    return true;
}

static void consider(struct search *search, const struct mt_elf_section *section, size_t offset)
{
    struct mt_str bytes = mt_str_tail(section->bytes, offset);
    if (!has_table_shape(search, bytes))
        return;
    uint64_t address = section->header.sh_addr + offset;
    bool named = !offset && is_table_name(section->name);
    for (size_t i = 0; i < search->labels.count && !named; i++)
        named = search->labels.items[i].address == address &&
                is_table_name(search->labels.items[i].name);
    bool starts_program = word_at(search, bytes, MT_RESET) == (search->file->header.e_entry | 1);
    int score = 4 * starts_program + 2 * named + !offset;
    search->ambiguous |= score == search->score;
    if (score <= search->score)
        return;
    search->score = score;
    search->ambiguous = false;
    search->address = address;
    search->bytes = bytes;
}

static void find_table(struct search *search)
{
    for (size_t i = 0; i < search->file->sections.count; i++) {
        const struct mt_elf_section *section = &search->file->sections.items[i];
        if (!is_loaded(section))
            continue;
        mt_paged_file_load(&search->file->paged, section->bytes);
        for (size_t offset = 0; offset < section->bytes.size;
             offset += TABLE_ALIGNMENT - (section->header.sh_addr + offset) % TABLE_ALIGNMENT)
            consider(search, section, offset);
    }
}

/* Returns the most entries that the table can have. Its symbol often has no size, or a wrong one,
 * and other pointers to functions may follow it. */
static size_t most_entries(const struct search *search)
{
    uint64_t externals = search->address + (uint64_t)MT_FIRST_EXTERNAL * WORD;
    uint64_t end = search->address + MT_MIN(search->bytes.size, (size_t)MOST_EXCEPTIONS * WORD);
    uint64_t stated_end = 0;
    for (size_t i = 0; i < search->labels.count; i++) {
        const struct label *label = &search->labels.items[i];
        bool is_part = is_table_name(label->name);
        if (is_part && label->address >= search->address && label->address <= externals &&
            label->address + label->size > externals)
            stated_end = MT_MAX(stated_end, label->address + label->size);
        else if (label->address > externals ||
                 (label->address == externals && !is_part && label->size))
            end = MT_MIN(end, label->address);
    }
    end = stated_end ? MT_MIN(stated_end, search->address + search->bytes.size) : end;
    return (size_t)MT_MIN((end - search->address) / WORD, MOST_EXCEPTIONS);
}

/* Gives the address of the function that starts at `word`, or 0. */
static struct mt_error *function_of(const struct search *search, uint32_t word, uint32_t *address)
{
    struct mt_function function = {0};
    if (word & 1)
        MT_TRY(mt_image_function_at(search->image, word - 1, &function));
    *address = function.name.size && function.address == word - 1 ? word - 1 : 0;
    return NULL;
}

static struct mt_error *read_entries(const struct search *search, struct mt_vectors *vectors)
{
    for (size_t i = 0, most = most_entries(search); i < most; i++) {
        uint32_t word = word_at(search, search->bytes, i);
        if (i >= MT_FIRST_EXTERNAL && word && !is_thumb_code(search, word))
            break;
        struct mt_vector vector = {0};
        if (i >= MT_FIRST_EXTERNAL || mt_system_exception_name((unsigned)i))
            MT_TRY(function_of(search, word, &vector.handler));
        MT_TRY(MT_VEC_PUSH(&vectors->table, vector));
    }
    return NULL;
}

static struct mt_str bytes_of(const struct search *search, const struct label *label)
{
    for (size_t i = 0; i < search->file->sections.count; i++) {
        const struct mt_elf_section *section = &search->file->sections.items[i];
        uint64_t offset = label->address - section->header.sh_addr;
        if (is_loaded(section) && offset < section->bytes.size)
            return mt_str_head(mt_str_tail(section->bytes, offset),
                               MT_MIN(label->size, section->bytes.size - offset));
    }
    return MT_STR("");
}

/* Zephyr's vectors lead to a wrapper, which finds an argument and a handler in a second table. */
static struct mt_error *follow_wrapper(const struct search *search, struct mt_vectors *vectors)
{
    uint64_t wrapper;
    if (!mt_image_find_function(search->image, "_isr_wrapper", &wrapper))
        return NULL;
    struct mt_str pairs = MT_STR("");
    for (size_t i = 0; i < search->labels.count; i++)
        if (!strcmp(search->labels.items[i].name, "_sw_isr_table"))
            pairs = bytes_of(search, &search->labels.items[i]);
    for (size_t i = MT_FIRST_EXTERNAL; i < vectors->table.count; i++) {
        struct mt_vector *vector = &vectors->table.items[i];
        vector->dispatched = vector->handler == wrapper;
        if (vector->dispatched)
            MT_TRY(function_of(search, word_at(search, pairs, 2 * (i - MT_FIRST_EXTERNAL) + 1),
                               &vector->handler));
    }
    return NULL;
}

/* Forgets the handlers that serve several exceptions, and maps the others to their exception. */
static struct mt_error *keep_unshared(struct mt_vectors *vectors, struct mt_map *exception_of)
{
    for (size_t i = MT_RESET; i < vectors->table.count; i++) {
        uint32_t handler = vectors->table.items[i].handler;
        uint32_t other = mt_map_get(exception_of, handler);
        if (other)
            vectors->table.items[other].handler = vectors->table.items[i].handler = 0;
        else if (handler)
            MT_TRY(mt_map_put(exception_of, handler, (uint32_t)i));
    }
    return NULL;
}

/* Returns the target of a BL or B.W at this address, or 0. */
static uint32_t branch_target(uint32_t first, uint32_t second, uint32_t address)
{
    if ((first & 0xF800) != 0xF000 || (second & 0x9000) != 0x9000)
        return 0;
    uint32_t sign = first >> 10 & 1;
    uint32_t offset = sign << 24 | (~(second >> 13 ^ sign) & 1) << 23 |
                      (~(second >> 11 ^ sign) & 1) << 22 | (first & 0x3FF) << 12 |
                      (second & 0x7FF) << 1;
    return address + WORD + (uint32_t)mt_sign_extend(offset, 25);
}

/* Follows the MOVW and MOVT instructions that build a constant in a register. Returns the constant
 * that this instruction completes, or 0. */
static uint32_t moved_constant(uint32_t first, uint32_t second, uint32_t low_halves[16])
{
    if ((first & 0xFB70) != 0xF240 || second & 0x8000)
        return 0;
    uint32_t half =
        (first & 15) << 12 | (first >> 10 & 1) << 11 | (second >> 12 & 7) << 8 | (second & 0xFF);
    uint32_t *low = &low_halves[second >> 8 & 15];
    if (first & 0x80)
        return half << 16 | *low;
    *low = half;
    return 0;
}

/* A handler that was inlined is found too, because its copy passes its address to the hooks. */
static struct mt_error *find_references(const struct search *search,
                                        const struct mt_elf_section *section,
                                        const struct mt_map *exception_of,
                                        struct mt_vectors *vectors)
{
    uint32_t low_halves[16] = {0};
    bool has_code = section->header.sh_flags & SHF_EXECINSTR;
    for (size_t at = 0; at + WORD <= section->bytes.size; at += 2) {
        uint32_t address = (uint32_t)(section->header.sh_addr + at);
        if (address - search->address < vectors->table.count * WORD)
            continue;
        struct mt_cursor code = mt_cursor_at(section->bytes, at);
        uint32_t first = mt_cursor_u16(&code);
        uint32_t second = mt_cursor_u16(&code);
        const uint32_t pointers[] = {
            address % WORD ? 0 : word_at(search, mt_str_tail(section->bytes, at), 0),
            has_code ? branch_target(first, second, address) | 1 : 0,
            has_code ? moved_constant(first, second, low_halves) : 0};
        for (size_t i = 0; i < MT_COUNT(pointers); i++) {
            uint32_t exception = pointers[i] & 1 ? mt_map_get(exception_of, pointers[i] - 1) : 0;
            if (!exception)
                continue;
            struct mt_function user;
            MT_TRY(mt_image_function_at(search->image, address, &user));
            vectors->table.items[exception].referenced |=
                !user.name.size || user.address != pointers[i] - 1;
        }
    }
    return NULL;
}

static struct mt_error *read_table(struct search *search, struct mt_map *exception_of,
                                   struct mt_vectors *vectors)
{
    MT_TRY(read_labels(search));
    find_table(search);
    vectors->is_cortex_m = search->score || has_profile_m(search->file);
    if (!search->score || search->ambiguous)
        return NULL;
    MT_TRY(read_entries(search, vectors));
    MT_TRY(follow_wrapper(search, vectors));
    MT_TRY(keep_unshared(vectors, exception_of));
    for (size_t i = 0; i < search->file->sections.count; i++) {
        const struct mt_elf_section *section = &search->file->sections.items[i];
        if (is_loaded(section) && section->header.sh_type != SHT_ARM_EXIDX)
            MT_TRY(find_references(search, section, exception_of, vectors));
    }
    return NULL;
}

struct mt_error *mt_vectors_read(struct mt_context *context, const char *path,
                                 struct mt_image *image, struct mt_vectors *vectors)
{
    *vectors = (struct mt_vectors){0};
    if (mt_image_machine(image) != EM_ARM)
        return NULL;
    struct mt_elf_owner owner = {.context = context};
    struct search search = {.image = image};
    struct mt_map exception_of = {0};
    struct mt_error *error = mt_elf_file_open(&owner, path, &search.file);
    if (!error && search.file->header.e_type == ET_EXEC)
        error = read_table(&search, &exception_of, vectors);
    mt_map_deinit(&exception_of);
    MT_VEC_FREE(&search.labels);
    mt_elf_file_close(search.file);
    return mt_error_first(owner.failure, error);
}

void mt_vectors_deinit(struct mt_vectors *vectors)
{
    MT_VEC_FREE(&vectors->table);
}
