#include "crash/signature.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/utf8.h"
#include "crash/crashed_stack.h"

enum { SIGNATURE_FUNCTIONS = 3, RUST_HASH_DIGITS = 16 };

/* Functions that end a program or deliver a signal. They are the same for every bug, and so is all
 * that they call, such as a program's own handler. A final * matches any text. */
static const char failure_functions[] =
    /* C and signals */
    "abort raise gsignal tgkill pthread_kill __pthread_kill* __GI_abort __GI_raise __assert* "
    "__GI___assert* _assert __stack_chk_fail __fortify_fail __chk_fail __libc_message "
    "malloc_printerr "
    /* C++ */
    "abort_message __cxa_throw __cxa_rethrow __cxa_pure_virtual __cxa_call_terminate "
    "__clang_call_terminate std::terminate std::__terminate std::rethrow_exception std::__throw_* "
    "_Unwind_RaiseException _Unwind_Resume "
    /* Rust */
    "rust_panic rust_begin_unwind __rustc::rust_panic __rustc::rust_begin_unwind "
    "core::panicking::* panic_abort::* "
    "std::panicking::begin_panic* std::process::abort "
    /* sanitizers, loggers and runtimes */
    "__asan_report_* __ubsan_handle_* __android_log_assert art::Runtime::Abort "
    "android::base::LogMessage::~LogMessage google::LogMessageFatal::~LogMessageFatal "
    "fml::LogMessage::~LogMessage napi_fatal_error "
    /* firmware */
    "panic panic_abort esp_system_abort _esp_error_check_failed z_fatal_error assert_post_action "
    "mbed_error mbed_assert_internal";

/* Removes the "::h0123456789abcdef" that devices leave on a Rust name. */
static struct mt_str without_rust_hash(struct mt_str name)
{
    size_t size = strlen("::h") + RUST_HASH_DIGITS;
    name = mt_str_head(name, mt_str_find(name, MT_STR(" (.llvm.")));
    struct mt_str end = mt_str_tail(name, name.size - MT_MIN(name.size, size));
    uint64_t hash;
    if (end.size == size && mt_str_eat(&end, "::h") && mt_parse_hex(end, &hash))
        name.size -= size;
    return name;
}

/* The compiler's clones, "f(int) [clone .cold]" and "f.part.0", come and go between builds. */
static struct mt_str without_clone_suffix(struct mt_str name)
{
    name = mt_str_head(name, mt_str_find(name, MT_STR(" [clone ")));
    static const char *const suffixes[] = {"cold",     "part",       "isra",        "constprop",
                                           "lto_priv", "localalias", "specialized", "llvm",
                                           "__uniq",   "__part"};
    struct mt_str rest = name;
    for (mt_str_split(&rest, '.'); rest.size && !mt_str_has(name, "(");) {
        size_t size = name.size - rest.size - 1;
        struct mt_str part = mt_str_split(&rest, '.');
        for (size_t i = 0; i < MT_COUNT(suffixes); i++)
            if (mt_str_is(part, suffixes[i]))
                return mt_str_head(name, size);
    }
    return name;
}

bool mt_function_is_among(struct mt_str name, const char *names)
{
    name = without_clone_suffix(without_rust_hash(name));
    name = mt_str_head(name, mt_str_find_char(name, '('));
    for (struct mt_str list = mt_str_of(names); list.size && name.size;) {
        struct mt_str item = mt_str_split(&list, ' ');
        bool is_prefix = mt_str_ends(item, "*");
        item.size -= is_prefix;
        if (mt_str_equal(is_prefix ? mt_str_head(name, item.size) : name, item))
            return true;
    }
    return false;
}

static bool is_failure_function(struct mt_str name)
{
    return mt_is_signal_return(name) || mt_function_is_among(name, failure_functions);
}

/* A place in a report: a frame, and one of the functions that were inlined there. */
struct place {
    size_t frame;
    size_t location;
};

/* Whether the program's code follows this frame. If not, the frame starts main() or a thread. */
static bool has_program_below(const struct mt_crashed_stack *stack, size_t at)
{
    for (; at < stack->frames.count; at++) {
        const struct mt_resolved_frame *frame = &stack->frames.items[at];
        if (mt_str_starts(frame->name, "__libc_start"))
            return false;
        if (!frame->is_runtime)
            return true;
    }
    return false;
}

/* Returns the place below the outermost failure function. */
static struct place below_failure(const struct mt_crashed_stack *stack)
{
    for (size_t i = stack->frames.count; i--;) {
        const struct mt_resolved_frame *frame = &stack->frames.items[i];
        if (frame->kind != MT_FRAME_NATIVE)
            continue;
        for (size_t k = frame->location_count; k--;)
            if (is_failure_function(frame->locations[k].function))
                return (struct place){i, k + 1};
        if (!frame->location_count && is_failure_function(frame->name))
            return (struct place){i + 1, 0};
        /* The frame above is then where the C library returns from the handler. */
        if (frame->interrupted && i && !frame[-1].is_user_code && !frame[-1].may_end_handler)
            return (struct place){i, 0};
        if (frame->may_end_handler && has_program_below(stack, i))
            return (struct place){i + 1, 0};
    }
    return (struct place){0, 0};
}

static void add_line(struct mt_buf *description, enum mt_frame_kind kind, struct mt_str function,
                     struct mt_str module)
{
    if (kind == MT_FRAME_NATIVE)
        function = without_clone_suffix(without_rust_hash(function));
    if (!mt_str_has(function, "(") && mt_str_has(module, ".so"))
        function = mt_str_head(function, mt_str_find_char(function, '.'));
    mt_utf8_add_printable(description, function);
    mt_buf_puts(description, module.size ? " in " : "");
    mt_utf8_add_printable(description, module);
    mt_buf_char(description, '\n');
}

/* Inlined functions count like called ones, so that the optimiser's choices do not matter. */
static size_t describe_frame(const struct mt_resolved_frame *frame, size_t from, size_t room,
                             struct mt_buf *description)
{
    size_t added = 0;
    for (const struct mt_location *location;
         added < room && (location = mt_next_user_location(frame, &from)); added++)
        add_line(description, frame->kind, location->function,
                 frame->kind == MT_FRAME_ARKTS ? location->file : frame->module);
    if (frame->location_count)
        return added;
    char position[MT_NUMBER_SIZE];
    snprintf(position, sizeof position,
             frame->kind == MT_FRAME_ARKTS ? "line %" PRIu64 : "0x%" PRIx64, frame->pc_or_line);
    add_line(description, frame->kind, frame->symbol.size ? frame->symbol : mt_str_of(position),
             frame->module);
    return 1;
}

enum wanted { USER_CODE, BELOW_RUNTIME, OUTSIDE_NODE, ANY_CODE };

static bool describe_from(const struct mt_crashed_stack *stack, struct place start,
                          enum wanted wanted, struct mt_buf *description)
{
    size_t added = 0;
    for (size_t i = start.frame; i < stack->frames.count && added < SIGNATURE_FUNCTIONS; i++) {
        const struct mt_resolved_frame *frame = &stack->frames.items[i];
        bool is_library = frame->is_runtime || (!frame->location_count &&
                                                mt_is_standard_library(frame->name, MT_STR("")));
        if (wanted == USER_CODE ? !frame->is_user_code || is_library
                                : wanted == BELOW_RUNTIME && !added && is_library)
            continue;
        if (wanted == OUTSIDE_NODE && frame->is_runtime && frame->kind == MT_FRAME_ARKTS)
            continue;
        added += describe_frame(frame, i == start.frame ? start.location : 0,
                                SIGNATURE_FUNCTIONS - added, description);
    }
    return added > 0;
}

static struct mt_error *describe(const struct mt_crash *crash, struct mt_crashed_stack *stack,
                                 struct mt_buf *description)
{
    MT_TRY(mt_crashed_stack_add(stack, crash));
    if (describe_from(stack, below_failure(stack), USER_CODE, description))
        return NULL;
    MT_TRY(mt_crashed_stack_add_values(stack, crash));
    struct place start = below_failure(stack);
    if (describe_from(stack, start, USER_CODE, description))
        return NULL;
    /* A stripped C library hides its abort(), but the signal shows it. */
    bool has_failed = start.frame || start.location || strcmp(crash->facts.signal, "SIGABRT") == 0;
    if (has_failed && describe_from(stack, start, BELOW_RUNTIME, description))
        return NULL;
    if (!describe_from(stack, (struct place){0, 0}, OUTSIDE_NODE, description))
        describe_from(stack, (struct place){0, 0}, ANY_CODE, description);
    return NULL;
}

struct mt_error *mt_crash_describe(const struct mt_crash *crash, struct mt_buf *description)
{
    struct mt_crashed_stack stack = {0};
    struct mt_error *error = describe(crash, &stack, description);
    MT_VEC_FREE(&stack.frames);
    return error ? error : mt_buf_error(description);
}

struct mt_label mt_crash_signature(struct mt_str description)
{
    uint64_t hash = 0xCBF29CE484222325U; /* FNV-1a */
    for (size_t i = 0; i < description.size; i++)
        hash = (hash ^ (unsigned char)description.data[i]) * 0x100000001B3U;
    struct mt_label label;
    snprintf(label.text, sizeof label.text, "%016" PRIx64, hash);
    return label;
}
