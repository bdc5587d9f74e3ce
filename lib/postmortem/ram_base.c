#include "postmortem/ram_base.h"

#include "base/cursor.h"
#include "ring/ring.h"

enum {
    WORD = 4,
    SAMPLE_BYTES = 16,
    SAMPLE_VARIETY = 7, /* the different bytes that a sample needs */
    MOST_SAMPLES = 16,  /* of one section */
    MOST_SEARCHES = 64,
    ENOUGH_WORDS = 4,
    ENOUGH_LISTS = 3,
    DUMP_ALIGNMENT = 256,
    LARGEST_RAM = 16 * 1024 * 1024,
    RAM_ALIGNMENT = 64 * 1024,
};

static struct mt_error *content_of(const struct mt_image *image,
                                   const struct mt_loaded_section *section, struct mt_str *bytes)
{
    bool writable;
    *bytes = MT_STR("");
    return section->has_content
               ? mt_image_bytes_at(image, section->address, section->size, bytes, &writable)
               : NULL;
}

struct mt_error *mt_ram_compare(const struct mt_image *image, struct mt_str dump, uint64_t base,
                                struct mt_agreement *agreement)
{
    *agreement = (struct mt_agreement){0};
    struct mt_loaded_section section;
    for (size_t at = 0; mt_image_next_section(image, &at, &section);) {
        uint64_t begin = MT_MAX(base, section.address);
        if (begin >= base + dump.size || begin - section.address >= section.size)
            continue;
        struct mt_str bytes;
        MT_TRY(content_of(image, &section, &bytes));
        struct mt_cursor ours = mt_cursor_at(bytes, begin - section.address);
        struct mt_cursor theirs = mt_cursor_at(dump, begin - base);
        for (uint32_t previous = 0; ours.rest.size >= WORD && theirs.rest.size >= WORD;) {
            uint32_t word = mt_cursor_u32(&ours);
            bool equal = word == mt_cursor_u32(&theirs);
            if (word && word != UINT32_MAX && word != previous)
                ++*(equal ? &agreement->equal : &agreement->different);
            previous = word;
        }
    }
    return NULL;
}

static bool is_varied(struct mt_str sample)
{
    size_t variety = 0;
    for (size_t i = 0; i < sample.size; i++)
        variety += mt_str_find_char(sample, sample.data[i]) == i;
    return variety >= SAMPLE_VARIETY;
}

/* The base at which most words agree. It counts only if no other does as well. */
struct search {
    const struct mt_image *image;
    struct mt_str dump;
    int searches;
    uint64_t base;
    size_t equal;
    bool is_tied;
};

static struct mt_error *try_base(struct search *search, uint64_t base)
{
    if (base > UINT32_MAX || base % WORD || (search->equal && base == search->base))
        return NULL;
    struct mt_agreement agreement;
    MT_TRY(mt_ram_compare(search->image, search->dump, base, &agreement));
    if (agreement.equal < MT_MAX(ENOUGH_WORDS, agreement.different) ||
        agreement.equal < search->equal)
        return NULL;
    search->is_tied = agreement.equal == search->equal;
    search->base = base;
    search->equal = agreement.equal;
    return NULL;
}

static struct mt_error *search_section(struct search *search,
                                       const struct mt_loaded_section *section)
{
    struct mt_str bytes;
    MT_TRY(content_of(search->image, section, &bytes));
    size_t stride = MT_MAX(bytes.size / MOST_SAMPLES / WORD, 1) * WORD;
    for (size_t at = 0; at + SAMPLE_BYTES <= bytes.size && search->searches < MOST_SEARCHES;) {
        struct mt_str sample = {bytes.data + at, SAMPLE_BYTES};
        bool is_sample = is_varied(sample);
        /* The first match may be a copy, such as the one in flash. */
        for (size_t from = 0; is_sample && search->searches < MOST_SEARCHES; from++) {
            size_t found = mt_str_find(mt_str_tail(search->dump, from), sample);
            search->searches++;
            if (found == MT_STR_NOWHERE)
                break;
            from += found;
            MT_TRY(try_base(search, section->address + at - from));
        }
        at += is_sample ? stride : WORD;
    }
    return NULL;
}

/* The sections that the program can change go first, as a dump of RAM has only those. */
static struct mt_error *search_content(struct search *search)
{
    struct mt_loaded_section section;
    for (int writable = 1; writable >= 0; writable--) {
        search->searches = 0;
        for (size_t at = 0; mt_image_next_section(search->image, &at, &section);)
            if (section.writable == writable)
                MT_TRY(search_section(search, &section));
    }
    return NULL;
}

static bool find_by_ring(const struct mt_image *image, struct mt_str dump, uint32_t *base)
{
    uint64_t address, size;
    size_t first = 0;
    uint32_t tag;
    if (!mt_image_find_data(image, MT_RING_SYMBOL, &address, &size) ||
        !mt_ring_find_in_ram(dump, &first, &tag) || first > address)
        return false;
    /* A ring beyond those of this program's cores may be a bootloader's, and so may the first. */
    size_t other = first + size;
    if (mt_ring_find_in_ram(dump, &other, &tag))
        return false;
    *base = (uint32_t)(address - first);
    return true;
}

/* Both links of a kernel's empty list point to the list itself. In FreeRTOS, that is the word
 * before them, which holds the longest delay. Gives the base that the next such list implies. Other
 * pairs of pointers to a fixed distance imply a base too, but hardly a round one. */
static bool next_list(struct mt_str dump, uint32_t variables, size_t *at, uint32_t *base)
{
    for (; *at + (size_t)4 * WORD <= dump.size; *at += WORD) {
        if (memcmp(dump.data + *at + WORD, dump.data + *at + (size_t)2 * WORD, WORD) != 0)
            continue;
        struct mt_cursor cursor = mt_cursor_at(dump, *at);
        uint32_t before = mt_cursor_u32(&cursor);
        uint32_t link = mt_cursor_u32(&cursor);
        *base = link - (uint32_t)*at - (before == UINT32_MAX || before == UINT16_MAX ? 0 : WORD);
        if (link != before && link >= variables && variables - *base < dump.size &&
            (*base % DUMP_ALIGNMENT == 0 || *base == variables)) {
            *at += WORD;
            return true;
        }
    }
    return false;
}

/* Takes the base on which nearly all lists agree. *base starts as the lowest variable's address. */
static bool find_by_lists(struct mt_str dump, uint32_t *base)
{
    uint32_t leader = 0, implied;
    size_t lead = 0, lists = 0;
    for (size_t at = 0; next_list(dump, *base, &at, &implied); lists++) {
        leader = lead ? leader : implied;
        lead = implied == leader ? lead + 1 : lead - 1;
    }
    if (lead < ENOUGH_LISTS || lead * 2 < lists)
        return false;
    *base = leader;
    return true;
}

/* Zephyr marks some tables in flash as writable, so RAM is taken to be near the largest writable
 * section. */
static uint32_t lowest_variable(const struct mt_image *image)
{
    struct mt_loaded_section section, largest = {0};
    for (size_t at = 0; mt_image_next_section(image, &at, &section);)
        if (section.writable && section.size > largest.size)
            largest = section;
    uint64_t lowest = largest.address;
    for (size_t at = 0; mt_image_next_section(image, &at, &section);)
        if (section.writable && largest.address - section.address < LARGEST_RAM)
            lowest = MT_MIN(lowest, section.address);
    return (uint32_t)lowest;
}

struct mt_error *mt_ram_base_find(const struct mt_program *program, struct mt_str dump,
                                  uint32_t *base, enum mt_base_evidence *evidence)
{
    *base = lowest_variable(program->image);
    struct search search = {.image = program->image, .dump = dump};
    MT_TRY(try_base(&search, *base));
    MT_TRY(search_content(&search));
    *evidence = MT_BASE_SHOWN;
    if (search.equal && !search.is_tied) {
        *base = (uint32_t)search.base;
        return NULL;
    }
    if (find_by_ring(program->image, dump, base) || find_by_lists(dump, base))
        return NULL;
    struct mt_agreement agreement;
    MT_TRY(mt_ram_compare(program->image, dump, *base, &agreement));
    bool is_contradicted =
        search.is_tied || (!agreement.equal && agreement.different >= ENOUGH_WORDS);
    *evidence =
        *base && *base % RAM_ALIGNMENT == 0 && !is_contradicted ? MT_BASE_ASSUMED : MT_BASE_UNKNOWN;
    return NULL;
}
