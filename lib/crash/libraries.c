#include "crash/libraries.h"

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
    uint32_t kept;
    uint32_t name;
    MT_TRY(mt_intern_add(&libraries->texts, mt_str_of(path), &kept));
    MT_TRY(mt_intern_add(&libraries->texts, library_name(mt_str_of(path)), &name));
    MT_TRY(MT_VEC_PUSH(&libraries->files, (struct mt_library_file){
                                              .path = mt_intern_text(&libraries->texts, kept).data,
                                              .same_name = mt_map_get(&libraries->by_name, name),
                                              .named_by_user = named_by_user}));
    return mt_map_put(&libraries->by_name, name, (uint32_t)libraries->files.count);
}

static bool is_usable(struct mt_library_file *file)
{
    if (!file->looked_at)
        file->problem = mt_image_summarize(file->path, &file->summary);
    file->looked_at = true;
    return !file->problem;
}

/* A project tree has many more files than could be opened in good time. */
static bool may_be_elf(const struct mt_library_file *file)
{
    struct mt_str whole = mt_str_base_name(mt_str_of(file->path));
    struct mt_str name = library_name(whole);
    return file->named_by_user || name.size < whole.size || !mt_str_has(name, ".") ||
           mt_str_has(name, ".so") || mt_str_ends(name, ".elf") || mt_str_ends(name, ".out") ||
           mt_str_ends(name, ".axf");
}

static struct mt_str id_of(const struct mt_library_file *file)
{
    return (struct mt_str){file->summary.build_id, file->summary.build_id_size};
}

/* Crash services cut an ID short, pad it with zeros, or write its start as a GUID, byte-swapped. */
static bool has_id(const struct mt_library_file *file, const struct mt_build_id *wanted)
{
    static const unsigned char guid_order[] = {3, 2, 1, 0, 5, 4, 7, 6};
    struct mt_str id = id_of(file);
    if (!id.size || (wanted->size < id.size && wanted->size < sizeof guid_order))
        return false;
    bool plain = true;
    bool swapped = id.size >= sizeof guid_order && wanted->size == 16;
    for (size_t i = 0; i < wanted->size; i++) {
        plain &= wanted->bytes[i] == (i < id.size ? id.data[i] : 0);
        swapped &= wanted->bytes[i < sizeof guid_order ? guid_order[i] : i] ==
                   (i < id.size ? id.data[i] : 0);
    }
    return plain || swapped;
}

static int richness(const struct mt_library_file *file)
{
    return !file ? -1 : file->summary.has_dwarf ? 2 : file->summary.has_symbols;
}

static struct mt_library_file *find_by_id(struct mt_libraries *libraries, uint32_t first,
                                          const struct mt_build_id *id)
{
    struct mt_library_file *files = libraries->files.items;
    struct mt_library_file *best = NULL;
    for (uint32_t at = first; at; at = files[at - 1].same_name)
        if (is_usable(&files[at - 1]) && has_id(&files[at - 1], id) &&
            richness(&files[at - 1]) >= richness(best))
            best = &files[at - 1];
    for (size_t i = 0; i < libraries->files.count && richness(best) < 2; i++)
        if (may_be_elf(&files[i]) && is_usable(&files[i]) && has_id(&files[i], id) &&
            richness(&files[i]) > richness(best))
            best = &files[i];
    return best;
}

/* The best file of a name; `builds` is more than 1 if others are of another build. Projects build
 * for several processors, and both the device's path and ours usually say for which. */
static struct mt_library_file *find_by_name(struct mt_libraries *libraries, uint32_t first,
                                            const struct mt_frame *frame, int *builds)
{
    struct mt_library_file *files = libraries->files.items;
    struct mt_library_file *best = NULL;
    for (int pass = mt_str_has(frame->path, "arm64") ? 0 : 1; pass < 2 && !best; pass++) {
        *builds = 1;
        for (uint32_t at = first; at; at = files[at - 1].same_name) {
            struct mt_library_file *file = &files[at - 1];
            if (!is_usable(file) || (!pass && !strstr(file->path, "arm64")))
                continue;
            *builds += best && (!mt_str_equal(id_of(best), id_of(file)) ||
                                (!id_of(file).size && richness(best) == 2 && richness(file) == 2));
            best = richness(file) >= richness(best) ? file : best;
        }
    }
    return best;
}

/* Writes to `note` why the file is not certain to be the right one. */
static struct mt_library_file *choose(struct mt_libraries *libraries, const struct mt_frame *frame,
                                      struct mt_library_match *match, struct mt_buf *note)
{
    uint32_t name = mt_intern_find(&libraries->texts, frame->library);
    uint32_t first = name ? mt_map_get(&libraries->by_name, name) : 0;
    struct mt_library_file *file =
        frame->build_id.size ? find_by_id(libraries, first, &frame->build_id) : NULL;
    if (file)
        return file;
    int builds = 0;
    file = find_by_name(libraries, first, frame, &builds);
    if (!file) {
        if (first)
            mt_buf_puts(note, libraries->files.items[first - 1].problem->message);
        return NULL;
    }
    if (frame->build_id.size && id_of(file).size) {
        mt_buf_printf(note, "%.*s has build ID ", MT_STR_ARG(frame->library));
        mt_buf_hex(note, (struct mt_str){frame->build_id.bytes, frame->build_id.size});
        mt_buf_printf(note, " in the report, but %s has ", file->path);
        mt_buf_hex(note, id_of(file));
        match->mismatch = !libraries->ignore_build_id;
        mt_buf_puts(note, match->mismatch
                              ? "; find the build that crashed, or use --ignore-build-id"
                              : "; it is used as asked, and may give wrong lines");
        return match->mismatch ? NULL : file;
    }
    if (builds > 1 && !libraries->ignore_build_id) {
        mt_buf_printf(
            note,
            "%.*s has several builds here and no build ID to choose by; name the right one, "
            "as in --symbols %s",
            MT_STR_ARG(frame->library), file->path);
        return NULL;
    }
    mt_buf_printf(note, "%s is matched by name only, since %s no build ID", file->path,
                  frame->build_id.size ? "it has" : "the report gives");
    return file;
}

static struct mt_error *make_match(struct mt_libraries *libraries, const struct mt_frame *frame,
                                   struct mt_library_match *match)
{
    struct mt_buf *note = &libraries->scratch;
    note->size = 0;
    struct mt_library_file *file = choose(libraries, frame, match, note);
    if (file && !file->image)
        file->problem = mt_image_open(libraries->context, file->path, &file->image);
    if (file && file->problem) {
        note->size = 0;
        mt_buf_puts(note, file->problem->message);
    } else if (file && !file->summary.has_dwarf && !note->size) {
        mt_buf_printf(
            note, "%s has no debug information; give the unstripped library for files and lines",
            file->path);
    }
    match->image = file && !file->problem ? file->image : NULL;
    MT_TRY(mt_buf_error(note));
    if (note->size && !mt_intern_find(&libraries->texts, mt_buf_str(note)))
        mt_context_say(libraries->context, "%s", mt_buf_c_str(note));
    uint32_t kept;
    MT_TRY(mt_intern_add(&libraries->texts, mt_buf_str(note), &kept));
    match->note = mt_intern_text(&libraries->texts, kept);
    return NULL;
}

struct mt_error *mt_libraries_match(struct mt_libraries *libraries, const struct mt_frame *frame,
                                    struct mt_library_match *match)
{
    libraries->scratch.size = 0;
    mt_buf_add(&libraries->scratch, frame->path);
    mt_buf_char(&libraries->scratch, '\0');
    mt_buf_add(&libraries->scratch, (struct mt_str){frame->build_id.bytes, frame->build_id.size});
    uint32_t key;
    MT_TRY(mt_buf_error(&libraries->scratch));
    MT_TRY(mt_intern_add(&libraries->texts, mt_buf_str(&libraries->scratch), &key));
    uint32_t known = mt_map_get(&libraries->match_of, key);
    *match = known ? libraries->matches.items[known - 1] : (struct mt_library_match){0};
    if (known)
        return NULL;
    MT_TRY(make_match(libraries, frame, match));
    MT_TRY(MT_VEC_PUSH(&libraries->matches, *match));
    return mt_map_put(&libraries->match_of, key, (uint32_t)libraries->matches.count);
}

void mt_libraries_deinit(struct mt_libraries *libraries)
{
    for (size_t i = 0; i < libraries->files.count; i++) {
        mt_image_close(libraries->files.items[i].image);
        mt_error_destroy(libraries->files.items[i].problem);
    }
    MT_VEC_FREE(&libraries->files);
    MT_VEC_FREE(&libraries->matches);
    mt_map_deinit(&libraries->by_name);
    mt_map_deinit(&libraries->match_of);
    mt_intern_deinit(&libraries->texts);
    mt_buf_deinit(&libraries->scratch);
}
