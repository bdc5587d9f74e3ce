#include "ring/symbols.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <zlib.h>

#include "base/number.h"
#include "event/heap.h"
#include "ring/name_words.h"

#define ANCHOR_SYMBOL "__cyg_profile_func_enter"

enum { RELATIVE_BIAS = 0x38000000 };

static struct mt_error *list_functions(const struct mt_ring_symbols *symbols)
{
    if (mt_intern_limit(&symbols->facts->functions) > 1)
        return NULL;
    uint64_t address;
    for (size_t i = 0; mt_image_function_start(symbols->image, i, &address); i++) {
        struct mt_function function;
        uint32_t number;
        MT_TRY(mt_image_function_at(symbols->image, address, &function));
        MT_TRY(mt_intern_add(&symbols->facts->functions, function.name, &number));
    }
    return NULL;
}

struct mt_error *mt_ring_symbols_has_function(const struct mt_ring_symbols *symbols,
                                              struct mt_str name, bool *found)
{
    *found = mt_intern_find(&symbols->facts->functions, name);
    uint64_t begin, end;
    for (size_t at = 0; symbols->borrows_image && !*found &&
                        mt_image_search_functions(symbols->image, name, &at, &begin, &end);) {
        struct mt_function function;
        MT_TRY(mt_image_function_at(symbols->image, begin, &function));
        *found = mt_str_equal(function.name, name);
    }
    return NULL;
}

struct mt_error *mt_ring_symbols_open(struct mt_ring_symbols *symbols)
{
    assert(symbols->facts && !symbols->image);
    const char *path = symbols->source->elf_path;
    symbols->image = symbols->source->elf;
    symbols->borrows_image = symbols->image;
    if (!path || symbols->borrows_image)
        return NULL;
    MT_TRY(mt_image_open(symbols->source->context, path, &symbols->image));
    if (!mt_image_has_functions(symbols->image))
        mt_source_warn(symbols->source,
                       "%s is stripped of its symbols; give the ELF from before stripping", path);
    return list_functions(symbols);
}

/* `stored` is an absolute address or, in a relative dump, RELATIVE_BIAS plus the distance from the
 * anchor. */
static uint64_t run_address(const struct mt_ring_symbols *symbols, uint32_t stored)
{
    return symbols->relative && symbols->run_anchor ? symbols->run_anchor + stored - RELATIVE_BIAS
                                                    : stored;
}

static uint64_t file_address(const struct mt_ring_symbols *symbols, uint32_t stored)
{
    return symbols->relative ? symbols->file_anchor + stored - RELATIVE_BIAS
                             : (uint32_t)(stored + symbols->shift);
}

static uint32_t stored_function(const struct mt_ring_symbols *symbols, uint32_t word)
{
    return symbols->relative ? word >> 1 : word;
}

uint64_t mt_ring_function_address(const struct mt_ring_symbols *symbols, uint32_t word)
{
    return file_address(symbols, stored_function(symbols, word));
}

/* Counts how well the distinct function addresses of a dump match an ELF file. */
struct fit {
    int64_t addresses;
    int64_t starts;  /* those at the start of a function, where all of them should be */
    int64_t middles; /* those inside a function, which prove that the build is different */
};

static struct mt_error *measure_fit(struct mt_ring_symbols *symbols,
                                    const struct mt_ring_dump *dump, struct fit *fit)
{
    struct mt_map seen = {0};
    struct mt_error *error = NULL;
    struct mt_ring_place place = {0};
    struct mt_ring_record record;
    while (!error && mt_ring_records_next(&dump->records, &place, &record)) {
        if ((record.kind != MT_RING_ENTER && record.kind != MT_RING_EXIT) || !record.a ||
            mt_map_get(&seen, record.a))
            continue;
        uint64_t address = mt_ring_function_address(symbols, record.a);
        struct mt_function function = {0};
        error = mt_error_first(mt_map_put(&seen, record.a, 1),
                               mt_image_function_at(symbols->image, address, &function));
        fit->addresses++;
        fit->starts += function.name.size && function.address == address;
        fit->middles += function.name.size && function.address != address;
    }
    mt_map_deinit(&seen);
    return error;
}

/* Each check writes the reason for a mismatch to `why`. */
static enum mt_elf_check check_build_id(const struct mt_ring_symbols *symbols,
                                        const struct mt_ring_dump *dump, struct mt_buf *why)
{
    struct mt_str ours = mt_str_head(mt_image_build_id(symbols->image), MT_RING_BUILD_ID_BYTES);
    struct mt_str theirs = {dump->build_id, dump->build_id_size};
    if (!ours.size || (!theirs.size && !dump->build_tag))
        return MT_ELF_UNCHECKED;
    if (theirs.size ? mt_str_equal(ours, theirs)
                    : crc32(0, (const Bytef *)ours.data, (uInt)ours.size) == dump->build_tag)
        return MT_ELF_MATCH;
    mt_buf_puts(why, "its build ID is ");
    mt_buf_hex(why, ours);
    mt_buf_puts(why, theirs.size ? " and the firmware's is "
                                 : ", which does not give the checksum in the dump");
    mt_buf_hex(why, theirs);
    return MT_ELF_MISMATCH;
}

static struct mt_error *check_addresses(struct mt_ring_symbols *symbols,
                                        const struct mt_ring_dump *dump, struct mt_buf *why,
                                        enum mt_elf_check *check)
{
    struct fit fit = {0};
    MT_TRY(measure_fit(symbols, dump, &fit));
    /* An address outside every function may be a local symbol that was stripped, or a library's. */
    if (fit.middles || fit.starts * 2 < fit.addresses)
        mt_buf_printf(why,
                      "only %" PRId64 " of the trace's %" PRId64
                      " function addresses are the start of a function in it",
                      fit.starts, fit.addresses);
    else if (!symbols->relative && dump->has_anchor && symbols->file_anchor &&
             symbols->run_anchor != symbols->file_anchor)
        mt_buf_puts(why, "ram_trace.c lies at another address in it");
    *check = why->size ? MT_ELF_MISMATCH : fit.starts ? MT_ELF_MATCH : MT_ELF_UNCHECKED;
    symbols->source->health.elf_by_addresses = true;
    return NULL;
}

uint64_t mt_ring_firmware_of(const struct mt_ring_dump *dump)
{
    uint64_t tag = dump->build_id_size
                       ? crc32(0, (const Bytef *)dump->build_id, (uInt)dump->build_id_size)
                       : dump->build_tag;
    return mt_hash_mix(dump->anchor) ^ (tag << 1 | (dump->flags & MT_RING_RELATIVE));
}

struct mt_error *mt_ring_symbols_bind(struct mt_ring_symbols *symbols,
                                      const struct mt_ring_dump *dump)
{
    struct mt_source *source = symbols->source;
    uint64_t firmware = mt_ring_firmware_of(dump);
    if (dump->link == MT_RING_SEAMLESS && symbols->settled && firmware == symbols->firmware)
        return NULL;
    symbols->firmware = firmware;
    symbols->settled = true;
    mt_map_deinit(&symbols->functions);
    mt_map_deinit(&symbols->strings);
    mt_map_deinit(&symbols->requesters);
    symbols->relative = dump->flags & MT_RING_RELATIVE;
    symbols->run_anchor = symbols->relative ? dump->anchor : dump->anchor & ~UINT64_C(1);
    symbols->file_anchor = symbols->shift = 0;
    symbols->trusted = false;
    if (!symbols->image)
        return NULL;

    bool anchored = mt_image_find_function(symbols->image, ANCHOR_SYMBOL, &symbols->file_anchor);
    struct mt_buf why = {0};
    struct mt_error *error = NULL;
    enum mt_elf_check check = check_build_id(symbols, dump, &why);
    if (check == MT_ELF_MATCH && anchored && dump->has_anchor)
        symbols->shift = symbols->file_anchor - symbols->run_anchor; /* It may be relocated. */
    if (check == MT_ELF_UNCHECKED && mt_image_has_functions(symbols->image))
        error = check_addresses(symbols, dump, &why, &check);

    symbols->settled = check != MT_ELF_UNCHECKED || !mt_image_has_functions(symbols->image);
    symbols->trusted =
        (anchored || !symbols->relative) && (check != MT_ELF_MISMATCH || symbols->ignore_build_id);
    char maker[MT_NUMBER_SIZE] = "that made this trace";
    if (mt_ring_has_several_cores(symbols->facts))
        snprintf(maker, sizeof maker, "of core %u", dump->core);
    if (check == MT_ELF_MISMATCH)
        mt_source_warn(source, "%s is not the firmware %s: %s. %s", symbols->source->elf_path,
                       maker, mt_buf_c_str(&why),
                       symbols->trusted ? "Its names are used as asked, and may be wrong"
                                        : "Addresses are shown; give the ELF that was flashed, or "
                                          "--ignore-build-id to use this one anyway");
    source->health.elf = MT_MAX(source->health.elf, check);
    mt_buf_deinit(&why);
    return error;
}

static struct mt_error *name_by_address(struct mt_ring_symbols *symbols, uint32_t stored,
                                        mt_name_id *name)
{
    char text[MT_NUMBER_SIZE] = "[too far from ram_trace.c]";
    if (!symbols->relative || stored > 1)
        snprintf(text, sizeof text, "0x%08" PRIx64, run_address(symbols, stored));
    MT_TRY(mt_trace_intern(symbols->source->trace, mt_str_of(text), name));
    return mt_map_put(&symbols->facts->unresolved, *name, 1);
}

static struct mt_error *look_up_function(struct mt_ring_symbols *symbols, uint32_t stored,
                                         mt_name_id *name)
{
    uint64_t address = file_address(symbols, stored);
    struct mt_function function = {0};
    if (symbols->trusted)
        MT_TRY(mt_image_function_at(symbols->image, address, &function));
    if (!function.name.size || (function.address != address && !symbols->ignore_build_id))
        return name_by_address(symbols, stored, name);
    struct mt_position position;
    MT_TRY(mt_image_function_position(symbols->image, function.address, &position));
    MT_TRY(mt_trace_intern(symbols->source->trace, function.name, name));
    return mt_trace_set_source_line(symbols->source->trace, *name, position.file, position.line);
}

struct mt_error *mt_ring_function_name(struct mt_ring_symbols *symbols, uint32_t word,
                                       mt_name_id *name)
{
    *name = mt_ring_known_function(symbols, word);
    if (*name)
        return NULL;
    MT_TRY(look_up_function(symbols, stored_function(symbols, word), name));
    return mt_map_put(&symbols->functions, word, *name);
}

struct mt_error *mt_ring_string(struct mt_ring_symbols *symbols, uint32_t word, mt_name_id *name)
{
    *name = mt_map_get(&symbols->strings, word);
    if (*name || !word)
        return NULL;
    struct mt_str text;
    if (symbols->trusted && mt_image_string_at(symbols->image, file_address(symbols, word), &text))
        MT_TRY(mt_trace_intern(symbols->source->trace, text, name));
    else
        MT_TRY(name_by_address(symbols, word, name));
    return *name ? mt_map_put(&symbols->strings, word, *name) : NULL;
}

static bool speaks_of_memory(struct mt_str function)
{
    return mt_ring_has_word(function, "mem memory heap pool buf buffer slab arena");
}

static bool is_named_like_a_wrapper(struct mt_str function)
{
    return mt_ring_has_word(function, "getmem memget getbuf") ||
           (speaks_of_memory(function) &&
            mt_ring_has_word(function, "get take new acquire obtain request reserve allocate"));
}

static bool is_allocator(struct mt_str function)
{
    char name[128];
    snprintf(name, sizeof name, "%.*s", (int)function.size, function.data);
    return mt_is_allocator(name);
}

/* Sets *name to the innermost function at a return address that is not part of an allocator, and
 * *found. If all are, the name is that of the outermost. If there is none, nothing changes. */
static struct mt_error *look_up_call(struct mt_ring_symbols *symbols, uint32_t word,
                                     mt_name_id *name, bool *found)
{
    if (!symbols->trusted || !word)
        return NULL;
    uint64_t address =
        mt_image_call_site(symbols->image, file_address(symbols, stored_function(symbols, word)));
    struct mt_function function;
    MT_TRY(mt_image_function_at(symbols->image, address, &function));
    struct mt_locations locations = {0};
    struct mt_error *error = mt_image_locate(symbols->image, address, &locations);
    struct mt_str text = function.name;
    for (size_t i = locations.list.count; i > 1; i--) {
        struct mt_str inlined = locations.list.items[i - 2].function;
        if (is_allocator(inlined) || is_named_like_a_wrapper(inlined))
            break;
        text = inlined.size ? inlined : text;
    }
    if (!error && text.size) {
        *found = !is_allocator(text);
        error = mt_trace_intern(symbols->source->trace, text, name);
    }
    MT_VEC_FREE(&locations.list);
    return error;
}

/* Sets *wraps if the function that has this site is a wrapper. One passes on the size that its
 * caller asks for, so the sizes differ by caller. */
static struct mt_error *check_wrapper(struct mt_ring_symbols *symbols,
                                      const struct mt_ring_kernel_table *table, uint32_t site,
                                      mt_name_id name, bool *wraps)
{
    mt_name_id first = 0;
    bool shared = false;
    uint32_t highest_least = 0;
    uint32_t lowest_most = UINT32_MAX;
    for (size_t i = 0; i < table->allocators.count; i++) {
        const struct mt_ring_allocator *one = &table->allocators.items[i];
        if (one->site != site)
            continue;
        mt_name_id caller = 0;
        bool found;
        if (!shared)
            MT_TRY(look_up_call(symbols, one->caller, &caller, &found));
        first = first ? first : caller;
        shared |= caller && caller != first;
        highest_least = MT_MAX(highest_least, one->least_size);
        lowest_most = MT_MIN(lowest_most, one->most_size);
    }
    struct mt_str function = mt_trace_name(symbols->source->trace, name);
    *wraps = is_named_like_a_wrapper(function) ||
             (shared && (highest_least > lowest_most || speaks_of_memory(function) ||
                         mt_ring_has_word(function, "new")));
    return NULL;
}

struct mt_error *mt_ring_requester_name(struct mt_ring_symbols *symbols,
                                        const struct mt_ring_kernel_table *table, size_t index,
                                        mt_name_id *name)
{
    struct mt_ring_allocator allocator = table->allocators.items[index];
    uint64_t key = mt_map_key(allocator.site, allocator.caller);
    *name = mt_map_get(&symbols->requesters, key);
    if (*name)
        return NULL;
    bool found = false;
    MT_TRY(look_up_call(symbols, allocator.site, name, &found));
    bool wraps = !found;
    if (found)
        MT_TRY(check_wrapper(symbols, table, allocator.site, *name, &wraps));
    if (wraps)
        MT_TRY(look_up_call(symbols, allocator.caller, name, &found));
    /* The first address is nearly always the same one, in the kernel's allocator. */
    uint32_t word = allocator.caller ? allocator.caller : allocator.site;
    if (!*name)
        MT_TRY(name_by_address(symbols, stored_function(symbols, word), name));
    return mt_map_put(&symbols->requesters, key, *name);
}

struct mt_error *mt_ring_variable_name(const struct mt_ring_symbols *symbols, uint32_t address,
                                       struct mt_buf *name)
{
    if (!symbols->trusted || (symbols->relative && !symbols->run_anchor))
        return NULL;
    /* On a 64-bit machine, this is the low half of an address near the program. */
    uint64_t in_file =
        symbols->relative
            ? symbols->file_anchor + (uint64_t)(int32_t)(address - (uint32_t)symbols->run_anchor)
            : file_address(symbols, address);
    uint64_t offset;
    struct mt_str variable;
    MT_TRY(mt_image_variable_at(symbols->image, in_file, &variable, &offset));
    if (!variable.size)
        return NULL;
    mt_buf_printf(name, "%.*s", (int)variable.size, variable.data);
    if (offset)
        mt_buf_printf(name, "+0x%" PRIx64, offset);
    return NULL;
}

void mt_ring_symbols_report_unresolved(struct mt_ring_symbols *symbols)
{
    int64_t count = (int64_t)symbols->facts->unresolved.count;
    mt_source_count(symbols->source, MT_UNRESOLVED_ADDRESSES, count, "%s address%s no name%s",
                    mt_label_count(count).text, count == 1 ? " has" : "es have",
                    !symbols->image    ? "; give the firmware with --elf FILE"
                    : symbols->trusted ? " in the ELF; marks, counters and spans need string "
                                         "literals, and functions need symbols"
                                       : "");
}

void mt_ring_symbols_deinit(struct mt_ring_symbols *symbols)
{
    if (!symbols->borrows_image)
        mt_image_close(symbols->image);
    mt_map_deinit(&symbols->functions);
    mt_map_deinit(&symbols->strings);
    mt_map_deinit(&symbols->requesters);
}
