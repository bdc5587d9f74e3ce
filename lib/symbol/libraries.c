#include "symbol/libraries.h"

#include <assert.h>
#include <fcntl.h>
#include <strings.h>
#include <unistd.h>

#include "base/number.h"

enum { MIN_BUILD_ID_BYTES = 8 };
enum { BY_NAME, BY_ID, ID_KEY_BYTES = 8 };

/* Where the first bytes of a build ID are when it is written as a GUID. */
static const unsigned char GUID_ORDER[ID_KEY_BYTES] = {3, 2, 1, 0, 5, 4, 7, 6};

bool mt_build_id_parse(struct mt_str text, struct mt_build_id *id)
{
    text = mt_str_trim(text);
    bool labelled = text.size > 8 && strncasecmp(text.data, "build", 5) == 0;
    if (labelled)
        text = mt_str_trim(mt_str_tail(
            text, MT_MIN(mt_str_find_char(text, ':'), mt_str_find_char(text, '=')) + 1));
    mt_str_eat(&text, "0x");
    struct mt_build_id read = {0};
    size_t digits = 0;
    for (size_t i = 0; i < text.size; i++) {
        int digit = mt_hex_digit(text.data[i]);
        if (text.data[i] == '-')
            continue;
        if (digit < 0 || digits == 2 * sizeof read.bytes)
            return false;
        read.bytes[digits / 2] = (char)((unsigned char)read.bytes[digits / 2] << 4 | digit);
        digits++;
    }
    read.size = digits / 2; /* Breakpad's form ends in one more digit */
    if (read.size < (labelled ? 1 : MIN_BUILD_ID_BYTES))
        return false;
    *id = read;
    return true;
}

/* "libx.so.debug" and "libx.so.sym" stand for "libx.so". */
static struct mt_str library_name(struct mt_str path)
{
    static const char *const suffixes[] = {".debug", ".dbg", ".sym", ".unstripped"};
    struct mt_str name = mt_str_base_name(path);
    for (size_t i = 0; i < MT_COUNT(suffixes); i++)
        if (mt_str_ends(name, suffixes[i]))
            return mt_str_head(name, name.size - strlen(suffixes[i]));
    return name;
}

struct mt_error *mt_libraries_add(struct mt_libraries *libraries, const char *path,
                                  bool named_by_user)
{
    assert(!libraries->finished);
    uint32_t known = mt_intern_find(&libraries->paths, mt_str_of(path));
    if (known) {
        libraries->files.items[known - 1].named_by_user |= named_by_user;
        return NULL;
    }
    MT_TRY(mt_intern_add(&libraries->paths, mt_str_of(path), &known));
    return MT_VEC_PUSH(&libraries->files, (struct mt_library_file){
                                              .path = mt_intern_text(&libraries->paths, known).data,
                                              .named_by_user = named_by_user});
}

static struct mt_error *inspect(struct mt_libraries *libraries, struct mt_library_file *file)
{
    if (file->inspected)
        return NULL;
    file->inspected = true;
    file->problem = mt_image_summarize(libraries->context, file->path, &file->summary);
    struct mt_str key = {file->summary.build_id, file->summary.build_id_size ? ID_KEY_BYTES : 0};
    MT_TRY(mt_text_index_add(&libraries->index, BY_ID, key, file));
    return mt_context_check(libraries->context);
}

/* Warns if the note is new, and replaces it with a copy that lives as long as the libraries. */
static struct mt_error *warn_once(struct mt_libraries *libraries, struct mt_str *note, bool quiet)
{
    if (note->size && !quiet && !mt_intern_find(&libraries->notes, *note))
        mt_warn(libraries->context, "%.*s", MT_STR_ARG(*note));
    uint32_t kept;
    MT_TRY(mt_intern_add(&libraries->notes, *note, &kept));
    *note = mt_intern_text(&libraries->notes, kept);
    return NULL;
}

struct mt_error *mt_libraries_finish(struct mt_libraries *libraries)
{
    assert(!libraries->finished);
    libraries->finished = true;
    for (size_t i = 0; i < libraries->files.count; i++) {
        struct mt_library_file *file = &libraries->files.items[i];
        MT_TRY(mt_text_index_add(&libraries->index, BY_NAME, library_name(mt_str_of(file->path)),
                                 file));
        if (file->named_by_user)
            MT_TRY(inspect(libraries, file));
        struct mt_str note = mt_str_of(file->problem ? file->problem->message : "");
        MT_TRY(warn_once(libraries, &note, false));
    }
    return NULL;
}

/* Tells whether the name is a usual one for a program or a library. */
static bool may_be_elf(const struct mt_library_file *file)
{
    struct mt_str full_name = mt_str_base_name(mt_str_of(file->path));
    struct mt_str name = library_name(full_name);
    return name.size < full_name.size || !mt_str_has(name, ".") || mt_str_has(name, ".so") ||
           mt_str_ends(name, ".elf") || mt_str_ends(name, ".out") || mt_str_ends(name, ".axf") ||
           mt_str_ends(name, ".symbols");
}

/* This is much cheaper than inspect(), and most files of a project tree fail it. */
static bool starts_as_elf(const struct mt_library_file *file)
{
    int fd = open(file->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    char magic[4];
    bool is_elf = read(fd, magic, sizeof magic) == sizeof magic &&
                  memcmp(magic, "\177ELF", sizeof magic) == 0;
    close(fd);
    return is_elf;
}

static struct mt_str id_of(const struct mt_library_file *file)
{
    return (struct mt_str){file->summary.build_id, file->summary.build_id_size};
}

/* Crash services cut an ID short, pad it with zeros, or write its start as a GUID, byte-swapped. */
static bool has_id(const struct mt_library_file *file, const struct mt_build_id *wanted)
{
    struct mt_str id = id_of(file);
    if (!id.size || (wanted->size < id.size && wanted->size < ID_KEY_BYTES))
        return false;
    bool plain = true;
    bool swapped = id.size >= ID_KEY_BYTES && wanted->size == 16;
    for (size_t i = 0; i < wanted->size; i++) {
        plain &= wanted->bytes[i] == (i < id.size ? id.data[i] : 0);
        swapped &=
            wanted->bytes[i < ID_KEY_BYTES ? GUID_ORDER[i] : i] == (i < id.size ? id.data[i] : 0);
    }
    return plain || swapped;
}

static int detail_level(const struct mt_library_file *file)
{
    if (!file)
        return -1;
    return file->summary.has_dwarf ? 2 + file->summary.has_code : file->summary.has_symbols;
}

/* Returns the best file with the frame's build ID among those inspected so far, or NULL. */
static struct mt_library_file *best_with_id(const struct mt_libraries *libraries,
                                            const struct mt_library_query *frame)
{
    struct mt_library_file *best = NULL;
    int best_score = -1;
    for (int swapped = 0; swapped < 2; swapped++) {
        char key[ID_KEY_BYTES];
        for (size_t i = 0; i < sizeof key; i++)
            key[i] = frame->build_id.bytes[swapped ? GUID_ORDER[i] : i];
        struct mt_text_matches found =
            mt_text_index_find(&libraries->index, BY_ID, (struct mt_str){key, sizeof key});
        for (struct mt_library_file *file; (file = mt_text_matches_next(&found));) {
            int score = 2 * detail_level(file) +
                        mt_str_equal(library_name(mt_str_of(file->path)), frame->library);
            if (!file->problem && has_id(file, &frame->build_id) && score > best_score) {
                best = file;
                best_score = score;
            }
        }
    }
    return best;
}

static struct mt_error *find_by_id(struct mt_libraries *libraries,
                                   const struct mt_library_query *frame,
                                   struct mt_library_file **file)
{
    *file = best_with_id(libraries, frame);
    if (libraries->inspected_all || (*file && (*file)->summary.has_dwarf))
        return NULL;
    libraries->inspected_all = true;
    for (size_t i = 0; i < libraries->files.count; i++) {
        struct mt_library_file *other = &libraries->files.items[i];
        MT_TRY(may_be_elf(other) || starts_as_elf(other) ? inspect(libraries, other)
                                                         : mt_context_check(libraries->context));
    }
    *file = best_with_id(libraries, frame);
    return NULL;
}

static void add_candidate(struct mt_library_choice *choice, struct mt_library_file *file)
{
    const struct mt_library_file *best = choice->file;
    choice->several_builds |=
        best && (!mt_str_equal(id_of(best), id_of(file)) ||
                 (!id_of(file).size && best->summary.has_dwarf && file->summary.has_dwarf));
    if (detail_level(file) > detail_level(best))
        choice->file = file;
}

/* Inspects and ranks all files of a library name. Sets *out to the first of them, or to NULL. */
static struct mt_error *rank_by_name(struct mt_libraries *libraries, struct mt_str name,
                                     struct mt_library_file **out)
{
    struct mt_text_matches found = mt_text_index_find(&libraries->index, BY_NAME, name);
    struct mt_library_file *first = mt_text_matches_next(&found);
    *out = first;
    if (!first || first->name_ranked)
        return NULL;
    first->name_ranked = true;
    for (struct mt_library_file *file = first; file; file = mt_text_matches_next(&found)) {
        MT_TRY(inspect(libraries, file));
        if (!file->problem)
            add_candidate(&first->best, file);
        if (!file->problem && strstr(file->path, "arm64"))
            add_candidate(&first->best_arm64, file);
    }
    return NULL;
}

/* Chooses a file by its name, and writes to `note` why it may not be the right one. Projects build
 * for several processors, and both the device's path and the local one usually name the
 * processor. */
static struct mt_library_file *choose_by_name(const struct mt_libraries *libraries,
                                              const struct mt_library_file *first,
                                              const struct mt_library_query *frame,
                                              struct mt_library_match *match, struct mt_buf *note)
{
    struct mt_library_choice choice = first->best_arm64.file && mt_str_has(frame->path, "arm64")
                                          ? first->best_arm64
                                          : first->best;
    struct mt_library_file *file = choice.file;
    const char *input = libraries->for_profile ? "recording" : "report";
    if (!file) {
        mt_buf_puts(note, first->problem->message);
        return NULL;
    }
    if (frame->several_ids && !libraries->ignore_build_id) {
        mt_buf_printf(note,
                      "the report gives several build IDs for %.*s; split it into one file for "
                      "each crash",
                      MT_STR_ARG(frame->library));
        return NULL;
    }
    if (frame->build_id.size && id_of(file).size) {
        mt_buf_printf(note, "%.*s has build ID ", MT_STR_ARG(frame->library));
        mt_buf_hex(note, (struct mt_str){frame->build_id.bytes, frame->build_id.size});
        mt_buf_printf(note, " in the %s, but %s has ", input, file->path);
        mt_buf_hex(note, id_of(file));
        match->mismatch = !libraries->ignore_build_id;
        if (match->mismatch)
            mt_buf_printf(note, "; find the build that %s, or use --ignore-build-id",
                          libraries->for_profile ? "was recorded" : "crashed");
        else
            mt_buf_printf(note, "; it is used as asked, and may give wrong %s",
                          libraries->for_profile ? "names" : "lines");
        return match->mismatch ? NULL : file;
    }
    if (choice.several_builds && !libraries->ignore_build_id) {
        mt_buf_printf(
            note,
            "%.*s has several builds here and no build ID to choose by; name the right one, "
            "as in --symbols %s",
            MT_STR_ARG(frame->library), file->path);
        return NULL;
    }
    mt_buf_printf(note, "%s is matched by name only, since ", file->path);
    if (frame->build_id.size)
        mt_buf_puts(note, "it has no build ID");
    else
        mt_buf_printf(note, "the %s gives no build ID", input);
    return file;
}

/* Gives a debug file the instructions of the program that it was split from, which show where calls
 * are. `name` is the library's name in the report. */
static struct mt_error *find_program(struct mt_libraries *libraries, struct mt_library_file *file,
                                     struct mt_str name)
{
    struct mt_str keys[] = {name, library_name(mt_str_of(file->path)),
                            mt_str_head(id_of(file), ID_KEY_BYTES)};
    for (size_t i = 0; i < MT_COUNT(keys); i++) {
        struct mt_library_file *other;
        bool by_name = i + 1 < MT_COUNT(keys);
        if (by_name)
            MT_TRY(rank_by_name(libraries, keys[i], &other));
        else if (!keys[i].size)
            break;
        struct mt_text_matches found =
            mt_text_index_find(&libraries->index, by_name ? BY_NAME : BY_ID, keys[i]);
        while ((other = mt_text_matches_next(&found))) {
            if (other->problem || !other->summary.has_code ||
                !mt_str_equal(id_of(other), id_of(file)))
                continue;
            bool belongs;
            MT_TRY(mt_image_add_program(file->image, other->path, &belongs));
            file->other_build = belongs ? NULL : other;
            if (belongs)
                return NULL;
        }
    }
    return NULL;
}

/* Sets file->image, unless the file has or gets a problem. */
static void open_file(struct mt_libraries *libraries, struct mt_library_file *file,
                      struct mt_str name)
{
    if (file->image || file->problem)
        return;
    file->problem = mt_image_open(libraries->context, file->path, &file->image);
    if (!file->problem && !file->summary.has_code)
        file->problem = find_program(libraries, file, name);
}

static struct mt_error *make_match(struct mt_libraries *libraries,
                                   const struct mt_library_query *frame,
                                   struct mt_library_match *match)
{
    struct mt_buf *note = &libraries->scratch;
    note->size = 0;
    struct mt_library_file *first;
    struct mt_library_file *file = NULL;
    MT_TRY(rank_by_name(libraries, frame->library, &first));
    if (frame->build_id.size)
        MT_TRY(find_by_id(libraries, frame, &file));
    if (!file && first)
        file = choose_by_name(libraries, first, frame, match, note);
    if (!file && frame->is_dart && frame->build_id.size) {
        mt_buf_puts(note, "no file has the Dart code's build ID ");
        mt_buf_hex(note, (struct mt_str){frame->build_id.bytes, frame->build_id.size});
        mt_buf_puts(note, "; give the directory of that build's --split-debug-info");
    }
    if (file)
        open_file(libraries, file, frame->library);
    if (file && file->other_build && !libraries->ignore_build_id) {
        note->size = 0;
        mt_buf_printf(note,
                      "%s is not used, since it is of another build than %s; find the debug file "
                      "that was made with the program",
                      file->path, file->other_build->path);
        file = file->other_build;
        open_file(libraries, file, frame->library);
    }
    if (file && file->problem) {
        note->size = 0;
        mt_buf_puts(note, file->problem->message);
    } else if (file && !mt_image_has_dwarf(file->image) && !note->size && !libraries->for_profile) {
        mt_buf_printf(
            note, "%s has no debug information; give the unstripped library for files and lines",
            file->path);
    }
    match->image = file && !file->problem ? file->image : NULL;
    MT_TRY(mt_buf_error(note));
    match->note = mt_buf_str(note);
    return warn_once(libraries, &match->note, libraries->for_profile);
}

struct mt_error *mt_libraries_match(struct mt_libraries *libraries, struct mt_library_query query,
                                    struct mt_library_match *match)
{
    assert(libraries->finished);
    const struct mt_library_query *frame = &query;
    libraries->scratch.size = 0;
    mt_buf_add(&libraries->scratch, frame->path);
    mt_buf_char(&libraries->scratch, (char)frame->several_ids);
    mt_buf_add(&libraries->scratch, (struct mt_str){frame->build_id.bytes, frame->build_id.size});
    uint32_t key;
    MT_TRY(mt_buf_error(&libraries->scratch));
    MT_TRY(mt_intern_add(&libraries->queries, mt_buf_str(&libraries->scratch), &key));
    if (key > libraries->matches.count) {
        *match = (struct mt_library_match){0};
        MT_TRY(make_match(libraries, frame, match));
        return MT_VEC_PUSH(&libraries->matches, *match);
    }
    *match = libraries->matches.items[key - 1];
    return NULL;
}

struct mt_error *mt_libraries_next(struct mt_libraries *libraries, struct mt_str only, size_t *at,
                                   struct mt_image **image, struct mt_str *name)
{
    for (*image = NULL; !*image && *at < libraries->files.count;) {
        struct mt_library_file *file = &libraries->files.items[(*at)++];
        *name = library_name(mt_str_of(file->path));
        /* A file that is named for its build ID does not tell the library's name. */
        if ((only.size && !mt_str_equal(*name, only)) || strstr(file->path, ".build-id/") ||
            !(only.size || file->named_by_user || may_be_elf(file)))
            continue;
        MT_TRY(inspect(libraries, file));
        if (file->summary.has_dwarf)
            open_file(libraries, file, *name);
        *image = file->problem ? NULL : file->image;
    }
    return NULL;
}

void mt_libraries_deinit(struct mt_libraries *libraries)
{
    for (size_t i = 0; i < libraries->files.count; i++) {
        mt_image_close(libraries->files.items[i].image);
        mt_error_destroy(libraries->files.items[i].problem);
    }
    MT_VEC_FREE(&libraries->files);
    MT_VEC_FREE(&libraries->matches);
    mt_text_index_deinit(&libraries->index);
    mt_intern_deinit(&libraries->paths);
    mt_intern_deinit(&libraries->queries);
    mt_intern_deinit(&libraries->notes);
    mt_buf_deinit(&libraries->scratch);
}
