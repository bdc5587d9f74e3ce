#include "symbol/debug_files.h"

#include <stdlib.h>
#include <zlib.h>

#include "io/directory.h"
#include "symbol/dwarf_forms.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

enum { CRC_PIECE_BYTES = 64 << 10 };

struct search {
    struct mt_elf_owner *owner;
    const struct mt_elf_file *from;
    char *real_path; /* of `from`, without symbolic links; may be NULL */
    enum { BY_BUILD_ID, BY_CRC, BY_CHECKSUM } proof;
    struct mt_str id; /* the build ID, or the checksum of .debug_sup */
    uint32_t crc;
    struct mt_buf path;
    struct mt_elf_file *found;
    struct mt_error *refusal; /* why the first file that was there is not the right one */
};

/* The content of .debug_sup (DWARF 5, section 7.3.6). */
struct debug_sup {
    bool is_supplement;
    struct mt_str name;
    struct mt_str checksum;
};

static struct debug_sup read_debug_sup(struct mt_elf_file *file)
{
    struct mt_elf_section *section = mt_elf_file_section(file, ".debug_sup");
    struct mt_cursor cursor = {0};
    if (section && !mt_elf_file_content(file, section, &cursor.rest))
        mt_paged_file_load(&file->paged, cursor.rest);
    mt_cursor_bytes(&cursor, 2); /* the version */
    struct debug_sup sup = {.is_supplement = mt_cursor_u8(&cursor)};
    sup.name = mt_str_of(mt_form_string(&cursor));
    sup.checksum = mt_cursor_bytes(&cursor, mt_form_uleb128(&cursor));
    return sup;
}

static struct mt_error *compute_crc(const struct mt_file *file, uint32_t *crc)
{
    char *piece = malloc(CRC_PIECE_BYTES);
    struct mt_error *error = piece ? NULL : mt_error_no_memory();
    *crc = 0;
    for (uint64_t at = 0; at < file->size && !error; at += CRC_PIECE_BYTES) {
        size_t size = MT_MIN(file->size - at, CRC_PIECE_BYTES);
        error = mt_file_read(file, at, size, piece);
        if (!error)
            *crc = (uint32_t)crc32(*crc, (const Bytef *)piece, (uInt)size);
    }
    free(piece);
    return error;
}

static struct mt_error *verify(const struct search *search, struct mt_elf_file *file)
{
    bool same;
    if (search->proof == BY_CRC) {
        uint32_t crc;
        MT_TRY(compute_crc(&file->paged.file, &crc));
        same = crc == search->crc;
    } else if (search->proof == BY_CHECKSUM) {
        struct debug_sup sup = read_debug_sup(file);
        same = sup.is_supplement && mt_str_equal(sup.checksum, search->id);
    } else {
        same = search->id.size && mt_str_equal(file->build_id, search->id);
    }
    return same ? NULL
                : mt_error_new("%s: its %s differs, so it is of another build or was changed; "
                               "find the file that was made with the program",
                               file->path, search->proof == BY_CRC ? "CRC" : "ID");
}

/* Tries the file at search->path, and empties that. */
static struct mt_error *try_path(struct search *search)
{
    const char *path = mt_buf_c_str(&search->path);
    MT_TRY(mt_buf_error(&search->path));
    search->path.size = 0;
    struct stat status;
    const struct stat *own = &search->from->paged.opened;
    if (search->found || !mt_path_status(search->owner->context, path, &status) ||
        strcmp(path, search->from->path) == 0 || !S_ISREG(status.st_mode) ||
        (status.st_dev == own->st_dev && status.st_ino == own->st_ino))
        return NULL;
    struct mt_elf_file *file;
    struct mt_error *refusal = mt_elf_file_open(search->owner, path, &file);
    if (!refusal)
        refusal = verify(search, file);
    if (refusal)
        mt_elf_file_close(file);
    else
        search->found = file;
    search->refusal = mt_error_first(search->refusal, refusal);
    return mt_context_check(search->owner->context);
}

/* Returns the start of a path up to and including its last slash. */
static struct mt_str directory_of(struct mt_str path)
{
    return mt_str_head(path, mt_str_find_last(path, '/') + 1);
}

/* Tries a relative name in the file's directory, both as the user named it and as it really is. */
static struct mt_error *try_beside(struct search *search, const char *prefix, struct mt_str name)
{
    const char *paths[] = {search->from->path, search->real_path};
    for (size_t i = 0; i < MT_COUNT(paths) && paths[i]; i++) {
        mt_buf_add(&search->path, directory_of(mt_str_of(paths[i])));
        mt_buf_puts(&search->path, prefix);
        mt_buf_add(&search->path, name);
        MT_TRY(try_path(search));
    }
    return NULL;
}

/* Moves to the next directory above the file, without its last slash, so the last one is empty.
 * Each may be the root of an unpacked package or system image. Start with real_path(). */
static bool next_root(struct mt_str *root)
{
    size_t slash = mt_str_find_last(*root, '/');
    *root = mt_str_head(*root, slash);
    return slash != MT_STR_NOWHERE;
}

static struct mt_str real_path(const struct search *search)
{
    return mt_str_of(search->real_path ? search->real_path : "/");
}

static struct mt_error *try_build_id(struct search *search)
{
    for (struct mt_str root = real_path(search); search->id.size && next_root(&root);) {
        mt_buf_printf(&search->path, "%.*s" DEBUG_DIRECTORY "/.build-id/", MT_STR_ARG(root));
        mt_buf_hex(&search->path, mt_str_head(search->id, 1));
        mt_buf_char(&search->path, '/');
        mt_buf_hex(&search->path, mt_str_tail(search->id, 1));
        mt_buf_puts(&search->path, ".debug");
        MT_TRY(try_path(search));
    }
    return NULL;
}

static struct mt_error *try_link(struct search *search, struct mt_str name)
{
    MT_TRY(try_beside(search, "", name));
    MT_TRY(try_beside(search, ".debug/", name));
    for (struct mt_str root = real_path(search); next_root(&root);) {
        mt_buf_add(&search->path, root);
        mt_buf_puts(&search->path, DEBUG_DIRECTORY);
        mt_buf_add(&search->path, mt_str_tail(directory_of(real_path(search)), root.size));
        mt_buf_add(&search->path, name);
        MT_TRY(try_path(search));
    }
    return NULL;
}

static struct search start_search(struct mt_elf_owner *owner, const struct mt_elf_file *from)
{
    return (struct search){.owner = owner, .from = from, .real_path = realpath(from->path, NULL)};
}

static void end_search(struct search *search)
{
    free(search->real_path);
    mt_buf_deinit(&search->path);
    mt_error_destroy(search->refusal);
}

/* .gnu_debuglink holds a file name, padded to a multiple of four bytes, and that file's CRC-32. */
static struct mt_str read_debug_link(struct mt_elf_file *program, uint32_t *crc)
{
    struct mt_cursor link = {.rest = mt_elf_file_load(program, ".gnu_debuglink")};
    struct mt_str name = mt_str_of(mt_form_string(&link));
    mt_cursor_bytes(&link, 3 - name.size % 4);
    *crc = (uint32_t)mt_elf_file_uint(program, &link, 4);
    return name;
}

/* Returns the header of the next executable section from number *at on, or NULL. */
static const GElf_Shdr *next_code(const struct mt_elf_file *file, size_t *at)
{
    while (*at < file->sections.count) {
        const GElf_Shdr *header = &file->sections.items[(*at)++].header;
        if (header->sh_flags & SHF_EXECINSTR && header->sh_size)
            return header;
    }
    return NULL;
}

static bool have_same_layout(const struct mt_elf_file *left, const struct mt_elf_file *right)
{
    for (size_t i = 0, k = 0;;) {
        const GElf_Shdr *a = next_code(left, &i);
        const GElf_Shdr *b = next_code(right, &k);
        if (!a || !b)
            return !a && !b;
        if (a->sh_addr != b->sh_addr || a->sh_size != b->sh_size)
            return false;
    }
}

struct mt_error *mt_debug_file_belongs(const struct mt_elf_file *debug, struct mt_elf_file *program,
                                       bool *belongs)
{
    uint32_t wanted;
    uint32_t crc;
    *belongs = false;
    if (debug->build_id.size || program->build_id.size) {
        *belongs = mt_str_equal(debug->build_id, program->build_id);
    } else if (read_debug_link(program, &wanted).size) {
        MT_TRY(compute_crc(&debug->paged.file, &crc));
        *belongs = crc == wanted;
    } else {
        *belongs = have_same_layout(debug, program);
    }
    return NULL;
}

static struct mt_error *find_separate(struct search *search, struct mt_elf_file *program)
{
    search->id = program->build_id;
    MT_TRY(try_build_id(search));
    struct mt_str name = read_debug_link(program, &search->crc);
    search->proof = BY_CRC;
    if (name.size)
        MT_TRY(try_link(search, name));

    struct mt_context *context = search->owner->context;
    if (!search->found && search->refusal)
        mt_warn(context, "%s: its debug file is not used: %s", program->path,
                search->refusal->message);
    else if (!search->found && name.size)
        mt_warn(context, "%s: its debug file %s is missing; put that file beside it", program->path,
                name.data);
    return NULL;
}

static struct mt_error *open_embedded(struct mt_elf_owner *owner, struct mt_elf_file *program,
                                      struct mt_elf_file **out)
{
    struct mt_str packed = mt_elf_file_load(program, MT_EMBEDDED_DEBUG_FILE);
    if (!packed.size || owner->failure)
        return NULL;
    struct mt_buf content = {0};
    const struct mt_unreadable *problem = mt_decompress_xz(packed, &content);
    if (problem) {
        mt_buf_deinit(&content);
    } else {
        mt_error_destroy(mt_elf_file_of(program->path, content, out));
        problem = *out ? NULL : &MT_UNREADABLE_DAMAGED;
    }
    if (problem)
        mt_warn(owner->context,
                "%s: cannot read " MT_EMBEDDED_DEBUG_FILE " (%s), so function names will be "
                "missing; %s",
                program->path, problem->reason, problem->remedy);
    return NULL;
}

struct mt_error *mt_debug_file_find(struct mt_elf_owner *owner, struct mt_elf_file *program,
                                    struct mt_elf_file **out)
{
    struct search search = start_search(owner, program);
    struct mt_error *error = find_separate(&search, program);
    *out = search.found;
    end_search(&search);
    /* A full symbol table has all that the embedded file has. */
    return error || *out || mt_elf_file_has_symbol_table(program)
               ? error
               : open_embedded(owner, program, out);
}

static struct mt_error *try_supplement(struct search *search, struct mt_str name)
{
    bool absolute = mt_str_starts(name, "/");
    if (!absolute)
        MT_TRY(try_beside(search, "", name));
    for (struct mt_str root = real_path(search); absolute && next_root(&root);) {
        mt_buf_add(&search->path, root);
        mt_buf_add(&search->path, name);
        MT_TRY(try_path(search));
    }
    MT_TRY(try_beside(search, "", mt_str_base_name(name)));
    MT_TRY(try_beside(search, ".dwz/", mt_str_base_name(name)));
    return try_build_id(search);
}

struct mt_error *mt_supplement_find(struct mt_elf_owner *owner, struct mt_elf_file *file,
                                    struct mt_str *name, struct mt_elf_file **out)
{
    *out = NULL;
    /* .gnu_debugaltlink holds a path, and the build ID of that file. */
    struct mt_cursor link = {.rest = mt_elf_file_load(file, ".gnu_debugaltlink")};
    *name = mt_str_of(mt_form_string(&link));
    struct debug_sup sup = read_debug_sup(file);
    if (!name->size && !sup.name.size)
        return NULL;
    struct search search = start_search(owner, file);
    search.proof = name->size ? BY_BUILD_ID : BY_CHECKSUM;
    search.id = name->size ? link.rest : sup.checksum;
    *name = name->size ? *name : sup.name;
    struct mt_error *error = try_supplement(&search, *name);
    *out = search.found;
    end_search(&search);
    return error || !*out ? error : mt_elf_file_keep(*out);
}
