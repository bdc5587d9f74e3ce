#include "crash/symbolizer.h"

#include <assert.h>
#include <elf.h>

#include "io/directory.h"
#include "io/input.h"
#include "symbol/demangle.h"

enum { SMALLEST_PAGE = 4096, SIGNAL_RETURN_ALIGNMENT = 16 };

enum wanted { LIBRARIES = 1, SOURCE_MAPS = 2, NAME_CACHES = 4 };

struct search {
    struct mt_symbolizer *symbolizer;
    unsigned wanted;
    bool named_by_user;
};

static struct mt_error *add_file(void *state, const char *path)
{
    const struct search *search = state;
    struct mt_str name = mt_input_plain_name(mt_str_base_name(mt_str_of(path)));
    unsigned kind = LIBRARIES;
    if (mt_str_ends(name, ".map") || (mt_str_has(name, "ourceMap") && mt_str_ends(name, ".json")))
        kind = SOURCE_MAPS;
    else if (mt_str_has(name, "ameCache") && mt_str_ends(name, ".json"))
        kind = NAME_CACHES;
    if (search->named_by_user && !(search->wanted & (search->wanted - 1)))
        kind = search->wanted; /* the option determines the kind */
    /* Linkers write .map files too. */
    if (kind == SOURCE_MAPS && !search->named_by_user && !mt_str_has(name, "ourceMap") &&
        !mt_str_has(name, "js.map") && !mt_str_has(name, "ts.map"))
        return NULL;
    if (!(kind & search->wanted))
        return NULL;
    if (kind == LIBRARIES)
        return mt_libraries_add(&search->symbolizer->libraries, path, search->named_by_user);
    return kind == SOURCE_MAPS ? mt_arkts_add_source_map(search->symbolizer->arkts, path)
                               : mt_arkts_add_name_cache(search->symbolizer->arkts, path);
}

static struct mt_error *add_named_file(void *state, const char *path)
{
    struct search search = *(struct search *)state;
    search.named_by_user = true;
    return add_file(&search, path);
}

static struct mt_error *add_paths(struct mt_symbolizer *symbolizer, struct mt_text_list paths,
                                  unsigned wanted)
{
    struct search search = {symbolizer, wanted, false};
    for (size_t i = 0; i < paths.count; i++)
        MT_TRY(
            mt_path_search(symbolizer->context, paths.items[i], add_named_file, add_file, &search));
    return NULL;
}

struct mt_error *mt_symbolizer_init(struct mt_symbolizer *symbolizer, struct mt_context *context,
                                    const struct mt_symbol_paths *paths)
{
    *symbolizer = (struct mt_symbolizer){
        .context = context,
        .paths = paths,
        .libraries = {.context = context, .ignore_build_id = paths->ignore_build_id}};
    MT_TRY(mt_arkts_create(context, &symbolizer->arkts));
    if (paths->elf) {
        MT_TRY(mt_image_open(context, paths->elf, &symbolizer->elf));
        MT_TRY(mt_libraries_add(&symbolizer->libraries, paths->elf, true));
    }
    MT_TRY(add_paths(symbolizer, paths->anything, LIBRARIES | SOURCE_MAPS | NAME_CACHES));
    MT_TRY(add_paths(symbolizer, paths->libraries, LIBRARIES));
    MT_TRY(add_paths(symbolizer, paths->source_maps, SOURCE_MAPS));
    MT_TRY(add_paths(symbolizer, paths->name_caches, NAME_CACHES));
    return mt_libraries_finish(&symbolizer->libraries);
}

void mt_symbolizer_deinit(struct mt_symbolizer *symbolizer)
{
    mt_libraries_deinit(&symbolizer->libraries);
    mt_arkts_destroy(symbolizer->arkts);
    mt_image_close(symbolizer->elf);
    MT_VEC_FREE(&symbolizer->found.list);
    mt_buf_deinit(&symbolizer->new_line);
    mt_buf_deinit(&symbolizer->linker_name);
    mt_buf_deinit(&symbolizer->name);
    mt_intern_deinit(&symbolizer->module_queries);
    MT_VEC_FREE(&symbolizer->modules);
}

static struct mt_error *add_located(struct mt_symbolizer *symbolizer, struct mt_image *image,
                                    struct mt_resolved_frame frame, struct mt_crash *crash)
{
    symbolizer->found.list.count = 0;
    if (image)
        MT_TRY(mt_image_locate(image, frame.pc_or_line, &symbolizer->found));
    frame.location_count = symbolizer->found.list.count;
    if (frame.location_count)
        frame.status =
            symbolizer->found.list.items[0].file.size ? MT_FRAME_RESOLVED : MT_FRAME_SYMBOL_ONLY;
    frame.locations = symbolizer->found.list.items;
    return mt_crash_add(crash, frame);
}

struct mt_error *mt_resolve_address(struct mt_symbolizer *symbolizer, struct mt_str text,
                                    uint64_t address, enum mt_frame_use use, struct mt_crash *crash)
{
    assert(symbolizer->elf);
    return add_located(symbolizer, symbolizer->elf,
                       (struct mt_resolved_frame){.use = use,
                                                  .text = text,
                                                  .pc_or_line = address,
                                                  .is_user_code = true,
                                                  .list = crash->printout.lists,
                                                  .boot = crash->printout.boots},
                       crash);
}

static bool is_runtime(struct mt_str library)
{
    static const char *const runtimes[] = {"libc++",     "libstdc++", "libc.so",     "libc-",
                                           "ld-",        "libgcc",    "libclang_rt", "libpthread.",
                                           "libunwind.", "libasan.",  "libtsan.",    "libubsan.",
                                           "libhwasan.", "liblsan."};
    for (size_t i = 0; i < MT_COUNT(runtimes); i++)
        if (mt_str_starts(library, runtimes[i]))
            return true;
    return false;
}

/* A sanitizer's runtime may be linked into the program. */
static bool is_sanitizer(struct mt_str function)
{
    return mt_str_starts(function, "__interceptor_") || mt_str_starts(function, "__asan") ||
           mt_str_starts(function, "__hwasan") || mt_str_starts(function, "__sanitizer");
}

/* Leaves the symbol with a final NUL in symbolizer->linker_name. */
static struct mt_error *copy_symbol(struct mt_symbolizer *symbolizer, struct mt_str symbol)
{
    symbolizer->linker_name.size = 0;
    mt_buf_add(&symbolizer->linker_name, symbol);
    mt_buf_char(&symbolizer->linker_name, '\0');
    return mt_buf_error(&symbolizer->linker_name);
}

/* Sets `name` from the symbol that the device printed. A Rust symbol is replaced by it, because its
 * hashes change with each build. */
static struct mt_error *name_symbol(struct mt_symbolizer *symbolizer,
                                    struct mt_resolved_frame *resolved)
{
    struct mt_str symbol = resolved->symbol;
    resolved->name = symbol;
    if (mt_str_starts(symbol, "_Z") || mt_str_starts(symbol, "_R")) {
        MT_TRY(copy_symbol(symbolizer, symbol));
        MT_TRY(mt_demangle(symbolizer->linker_name.data, &symbolizer->name));
        resolved->name = mt_buf_str(&symbolizer->name);
    }
    if (!mt_str_starts(symbol, "_Z") || mt_str_has(symbol, "17h"))
        resolved->symbol = resolved->name;
    return NULL;
}

/* Turns glibc's "f+0x8" into an address. Sets match->image to NULL if that is not possible. */
static struct mt_error *add_symbol_address(struct mt_symbolizer *symbolizer,
                                           const struct mt_frame *frame,
                                           struct mt_library_match *match, uint64_t *address)
{
    MT_TRY(copy_symbol(symbolizer, frame->symbol));
    uint64_t start;
    if (!mt_image_find_function(match->image, symbolizer->linker_name.data, &start)) {
        *address = frame->absolute;
        if (!mt_image_is_code(match->image, *address))
            *match = (struct mt_library_match){
                .note = MT_STR("the library has no function with this linker name")};
        return NULL;
    }
    *address += start;
    /* A library is loaded at the start of a page. The offset may leave out the Thumb bit. */
    if ((frame->absolute - *address) % SMALLEST_PAGE > (mt_image_machine(match->image) == EM_ARM) &&
        !symbolizer->paths->ignore_build_id)
        *match = (struct mt_library_match){
            .mismatch = true,
            .note = MT_STR("the function is at another address in the library that was given; find "
                           "the build that crashed, or use --ignore-build-id")};
    return NULL;
}

/* Moves the pc to the call, if it is a return address. */
static struct mt_error *adjust_pc(struct mt_image *image, const struct mt_frame *frame,
                                  struct mt_backtrace *backtrace,
                                  struct mt_resolved_frame *resolved)
{
    struct mt_code_site site;
    MT_TRY(mt_code_site_inspect(image, resolved->pc_or_line, &site));
    bool is_return;
    if (frame->pc_kind == MT_PC_RETURN) {
        resolved->interrupted = backtrace->after_handler || (site.decoded && !site.follows_call);
        resolved->estimated = resolved->interrupted || !site.decoded;
        resolved->may_end_handler &= !site.follows_call;
        is_return = !resolved->interrupted;
    } else {
        is_return = frame->number && mt_backtrace_is_return(backtrace, &site, true);
        resolved->estimated = frame->number && (site.follows_call || !site.decoded);
    }
    if (is_return)
        resolved->pc_or_line = mt_image_call_site(image, resolved->pc_or_line);
    return mt_backtrace_step(backtrace, image, resolved->pc_or_line);
}

/* Finds the ELF file of a native frame, and the frame's address in it. */
static struct mt_error *find_address(struct mt_symbolizer *symbolizer, const struct mt_frame *frame,
                                     struct mt_library_match *match, uint64_t *address)
{
    MT_TRY(mt_libraries_match(&symbolizer->libraries, mt_frame_library(frame), match));
    *address = frame->pc;
    /* --elf serves for a program under any name, if nothing identifies another file. */
    if (!match->image && !match->note.size && symbolizer->elf && !frame->build_id.size &&
        (frame->is_dart ||
         (frame->absolute && mt_image_is_code(symbolizer->elf, frame->absolute)))) {
        match->image = symbolizer->elf;
        *address = frame->is_dart ? frame->pc : frame->absolute;
    } else if (match->image && frame->pc_from_symbol) {
        return add_symbol_address(symbolizer, frame, match, address);
    } else if (match->image && frame->absolute && !mt_image_is_code(match->image, *address) &&
               mt_image_is_code(match->image, frame->absolute)) {
        *address = frame->absolute; /* the program is not position-independent */
    }
    return NULL;
}

/* glibc for x86-64 does not export __restore_rt, through which a signal handler returns, but aligns
 * it. It is the first frame in the C library below the code that printed the backtrace. */
static bool may_end_handler(const struct mt_frame *frame, struct mt_backtrace *backtrace)
{
    bool in_runtime = is_runtime(frame->library);
    bool is_first = in_runtime && backtrace->left_runtime && !backtrace->met_runtime;
    backtrace->met_runtime |= is_first;
    backtrace->left_runtime |= !in_runtime;
    return is_first && frame->pc_kind == MT_PC_RETURN && !frame->symbol.size &&
           frame->absolute > UINT32_MAX && frame->absolute % SIGNAL_RETURN_ALIGNMENT == 0 &&
           (mt_str_starts(frame->library, "libc.") || mt_str_starts(frame->library, "libc-") ||
            mt_str_starts(frame->library, "libpthread")) &&
           !mt_str_has(frame->path, "aarch64");
}

static struct mt_error *resolve_native(struct mt_symbolizer *symbolizer,
                                       const struct mt_frame *frame,
                                       struct mt_resolved_frame resolved, struct mt_crash *crash)
{
    struct mt_library_match match = {0};
    MT_TRY(find_address(symbolizer, frame, &match, &resolved.pc_or_line));
    resolved.may_end_handler = may_end_handler(frame, &crash->backtrace);
    if (match.image && frame->pc_kind != MT_PC_ADJUSTED)
        MT_TRY(adjust_pc(match.image, frame, &crash->backtrace, &resolved));
    else
        crash->backtrace.has_callee = false;
    resolved.status = match.mismatch ? MT_FRAME_MISMATCH : MT_FRAME_UNRESOLVED;
    resolved.note = match.note;
    resolved.module = frame->library;
    resolved.symbol = frame->symbol;
    MT_TRY(name_symbol(symbolizer, &resolved));
    MT_TRY(add_located(symbolizer, match.image, resolved, crash));
    struct mt_resolved_frame *added = MT_VEC_LAST(&crash->frames);
    struct mt_str function = mt_outermost_function(added);
    crash->backtrace.after_handler = added->may_end_handler || mt_is_signal_return(function);
    /* A backtrace that follows the outermost frame is another one. */
    crash->stack_ended = frame->pc_kind == MT_PC_RETURN && mt_str_is(function, "_start");
    added->is_runtime = is_runtime(frame->library) || is_sanitizer(function);
    added->is_user_code =
        !added->is_runtime &&
        (match.image || match.mismatch || frame->is_dart ||
         (mt_str_starts(frame->path, "/data/") && mt_str_has(frame->library, ".so")));
    return NULL;
}

/* The report gives the frame's function and position itself. */
static struct mt_error *add_given(const struct mt_frame *frame, struct mt_resolved_frame resolved,
                                  struct mt_crash *crash)
{
    struct mt_position position = frame->position;
    struct mt_location location = {frame->symbol, position.file, position.line, position.column};
    resolved.status = MT_FRAME_RESOLVED;
    resolved.pc_or_line = frame->absolute;
    resolved.locations = &location;
    resolved.location_count = 1;
    resolved.is_runtime = is_sanitizer(frame->symbol) || mt_str_starts(frame->symbol, "__libc_") ||
                          mt_str_has(position.file, "libsanitizer/") ||
                          mt_str_has(position.file, "compiler-rt/") ||
                          mt_str_has(position.file, "sysdeps/");
    resolved.is_user_code = !resolved.is_runtime;
    return mt_crash_add(crash, resolved);
}

/* Node.js before version 15 wrote "internal/x.js" for "node:internal/x". */
static bool is_node_library(struct mt_str path)
{
    return mt_str_starts(path, "node:") || mt_str_has(path, "/node_modules/") ||
           mt_str_has(path, "\\node_modules\\") ||
           (mt_str_starts(path, "internal/") && mt_str_ends(path, ".js"));
}

static struct mt_error *resolve_arkts(struct mt_symbolizer *symbolizer,
                                      const struct mt_frame *frame,
                                      struct mt_resolved_frame resolved, struct mt_crash *crash)
{
    struct mt_arkts_result result = {0};
    MT_TRY(mt_arkts_resolve(symbolizer->arkts, &frame->arkts, &result));
    struct mt_str path = frame->arkts.path;
    resolved.status = result.status;
    resolved.note = result.note;
    resolved.module = mt_str_tail(path, mt_str_find_last(path, '|') + 1);
    resolved.symbol = frame->arkts.name;
    resolved.pc_or_line = frame->arkts.line;
    resolved.location_count = result.location.file.size > 0;
    resolved.is_runtime = is_node_library(path);
    resolved.is_user_code =
        !resolved.is_runtime &&
        (resolved.location_count || resolved.module.size < path.size || mt_str_ends(path, "ts"));
    resolved.locations = &result.location;
    return mt_crash_add(crash, resolved);
}

struct mt_error *mt_resolve_frame(struct mt_symbolizer *symbolizer, const struct mt_frame *frame,
                                  struct mt_crash *crash)
{
    struct mt_resolved_frame resolved = {.kind = frame->kind, .text = frame->text};
    if (crash->has_frames) {
        bool continues = frame->number < 0
                             ? !crash->stack_ended
                             : crash->last_number >= 0 && frame->number > crash->last_number;
        resolved.stack = crash->last_stack + !continues;
        crash->later_stacks +=
            !continues && crash->has_stack && frame->number < 0 && crash->last_number < 0;
        if (!continues)
            crash->backtrace = (struct mt_backtrace){0};
    }
    crash->has_stack = true;
    crash->last_number = frame->number;
    crash->stack_ended = false;
    if (frame->kind == MT_FRAME_ARKTS)
        return resolve_arkts(symbolizer, frame, resolved, crash);
    return frame->position.file.size ? add_given(frame, resolved, crash)
                                     : resolve_native(symbolizer, frame, resolved, crash);
}
