#include "symbol/demangle.h"

#include <setjmp.h>
#include <stdlib.h>

/* From the Itanium C++ ABI. Its header, <cxxabi.h>, is not C. */
char *__cxa_demangle(const char *name, char *buffer, size_t *size, int *status);
enum { DEMANGLE_NO_MEMORY = -1 };

enum { MAX_CACHED_BYTES = 32 << 20 };

/* GCC adds ".lto_priv.N" to statics in a link-time build, and ".localalias" to a second name for
 * calls within a library. clang adds ".llvm.HASH" in a ThinLTO build, and ".__uniq.HASH" when asked
 * for unique names. Suffixes such as ".cold" stand for different code, and stay. */
static void add_without_link_suffixes(struct mt_buf *out, struct mt_str rest)
{
    mt_buf_add(out, mt_str_split(&rest, '.'));
    while (rest.size) {
        struct mt_str part = mt_str_split(&rest, '.');
        if (mt_str_is(part, "lto_priv") || mt_str_is(part, "llvm") || mt_str_is(part, "__uniq")) {
            mt_str_split(&rest, '.');
        } else if (!mt_str_is(part, "localalias")) {
            mt_buf_char(out, '.');
            mt_buf_add(out, part);
        }
    }
}

/* In Rust's v0 scheme, "_R" is followed by a path, whose first letter gives its kind. */
static bool is_rust_v0(struct mt_str name)
{
    return mt_str_eat(&name, "_R") && name.size && strchr("CINMXY", name.data[0]);
}

bool mt_is_mangled(struct mt_str name)
{
    return mt_str_starts(name, "_Z") || is_rust_v0(name);
}

#ifdef MT_HAVE_LIBIBERTY

/* From libiberty. Systems install its header, demangle.h, in different places. */
int rust_demangle_callback(const char *name, int options,
                           void (*add)(const char *text, size_t size, void *state), void *state);

/* A v0 name can refer back to its own parts, so its length may double with every few bytes. */
enum { MAX_RUST_NAME_BYTES = 1 << 20 };

struct rust_name {
    struct mt_buf *out;
    jmp_buf too_long;
};

static void add_to_rust_name(const char *text, size_t size, void *state)
{
    struct rust_name *name = state;
    mt_buf_add(name->out, (struct mt_str){text, size});
    if (name->out->size > MAX_RUST_NAME_BYTES || name->out->failed)
        longjmp(name->too_long, 1);
}

static bool demangle_rust(const char *linker_name, struct mt_buf *out)
{
    struct rust_name name = {.out = out};
    if (setjmp(name.too_long))
        return false;
    return rust_demangle_callback(linker_name, 0, add_to_rust_name, &name);
}

const char *mt_demangle_remedy(const char *linker_name)
{
    (void)linker_name;
    return NULL;
}

#else

static bool demangle_rust(const char *linker_name, struct mt_buf *out)
{
    (void)linker_name, (void)out;
    return false;
}

/* Rust's older scheme is that of C++, with a last part of "h" and 16 hexadecimal digits. */
static bool is_legacy_rust(struct mt_str name)
{
    struct mt_str last = mt_str_tail(name, name.size - strlen("17h0123456789abcdefE"));
    return mt_str_starts(name, "_ZN") && mt_str_starts(last, "17h") && mt_str_ends(last, "E");
}

const char *mt_demangle_remedy(const char *linker_name)
{
    struct mt_str name = mt_str_of(linker_name);
    return is_legacy_rust(name) || mt_str_starts(name, "_RNv")
               ? "Rust names stay mangled, because this mtrace was built without libiberty; "
                 "install libiberty-dev (binutils-devel on Fedora), then run ./configure and make "
                 "again"
               : NULL;
}

#endif

struct mt_error *mt_demangle(const char *linker_name, struct mt_buf *out)
{
    /* Rust comes first, because its older names are valid C++ names too. */
    out->size = 0;
    if (linker_name[0] == '_' && demangle_rust(linker_name, out) && out->size)
        return mt_buf_error(out);
    out->size = 0;
    add_without_link_suffixes(out, mt_str_of(linker_name));
    /* The demangler reads types too, and would turn a C function "f" into "float". */
    if (mt_str_starts(mt_buf_str(out), "_Z")) {
        int status = 0;
        char *plain = __cxa_demangle(mt_buf_c_str(out), NULL, NULL, &status);
        if (status == DEMANGLE_NO_MEMORY)
            return mt_error_no_memory();
        if (plain) {
            out->size = 0;
            mt_buf_puts(out, plain);
            free(plain);
        }
    }
    return mt_buf_error(out);
}

struct mt_error *mt_demangler_apply(struct mt_demangler *demangler, struct mt_str *name)
{
    if (!mt_is_mangled(*name) && !mt_str_has(*name, "."))
        return NULL;
    uint32_t number = mt_map_get(&demangler->by_address, (uintptr_t)name->data);
    if (!number) {
        MT_TRY(mt_demangle(name->data, &demangler->scratch));
        MT_TRY(mt_intern_add(&demangler->names, mt_buf_str(&demangler->scratch), &number));
        if (number)
            MT_TRY(mt_map_put(&demangler->by_address, (uintptr_t)name->data, number));
        demangler->size_bytes += demangler->scratch.size;
    }
    *name = mt_intern_text(&demangler->names, number);
    return NULL;
}

void mt_demangler_trim(struct mt_demangler *demangler)
{
    if (demangler->size_bytes > MAX_CACHED_BYTES)
        mt_demangler_deinit(demangler);
}

void mt_demangler_deinit(struct mt_demangler *demangler)
{
    mt_map_deinit(&demangler->by_address);
    mt_intern_deinit(&demangler->names);
    mt_buf_deinit(&demangler->scratch);
    *demangler = (struct mt_demangler){0};
}
