#include "arkts/maps.h"

#include "arkts/source_map_json.h"
#include "io/input.h"

static const char KIND[] = "source map";

/* The tables of the index. The last two are keyed by the last component of a path. */
enum { BY_KEY, BY_PACKAGE, BY_VERSION, MEMBERS, PLAIN_MAPS };

static struct mt_str first_source(const json_t *map)
{
    return mt_json_text_of(json_array_get(json_object_get(map, "sources"), 0));
}

static struct mt_error *add_plain(struct mt_arkts_maps *maps, const struct mt_arkts_file *file)
{
    struct mt_str name = mt_str_of(file->path);
    name = mt_input_plain_name(name);
    if (mt_str_ends(name, ".map"))
        name = mt_path_stem(name);
    struct mt_map_entry entry = {.file = file,
                                 .json = file->root,
                                 .plain = true,
                                 .key = name,
                                 .path = mt_json_text_at(file->root, "file"),
                                 .source = first_source(file->root)};
    return MT_VEC_PUSH(&maps->entries, entry);
}

static struct mt_error *add_member(struct mt_arkts_maps *maps, const struct mt_arkts_file *file,
                                   struct mt_str key, const json_t *json)
{
    struct mt_map_entry entry = {
        .file = file, .json = json, .key = key, .path = key, .source = first_source(json)};
    struct mt_arkts_key parts;
    if (mt_arkts_key_parse(key, &parts)) {
        size_t size = parts.package.size + 1 + parts.path.size;
        char *path = mt_arena_alloc(&maps->arena, size);
        if (!path)
            return mt_error_no_memory();
        mt_copy(path, parts.package);
        path[parts.package.size] = '/';
        mt_copy(path + parts.package.size + 1, parts.path);
        entry.path = (struct mt_str){path, size};
    }
    return MT_VEC_PUSH(&maps->entries, entry);
}

static bool has_map_member(json_t *root)
{
    for (void *at = json_object_iter(root); at; at = json_object_iter_next(root, at))
        if (json_object_get(json_object_iter_value(at), "mappings"))
            return true;
    return false;
}

static struct mt_error *add_file(struct mt_arkts_maps *maps, struct mt_context *context,
                                 const struct mt_arkts_file *file)
{
    json_t *root = file->root;
    if (json_object_get(root, "mappings") || json_object_get(root, "sections"))
        return add_plain(maps, file);
    if (json_object_size(root) && !has_map_member(root)) {
        mt_arkts_files_reject(&maps->files, context,
                              "not a source map: nothing in it has \"mappings\"; give the build's "
                              "sourceMaps.map");
    } else {
        for (void *at = json_object_iter(root); at; at = json_object_iter_next(root, at))
            if (*json_object_iter_key(at))
                MT_TRY(add_member(maps, file, mt_str_of(json_object_iter_key(at)),
                                  json_object_iter_value(at)));
    }
    return NULL;
}

/* Returns the start of a key, up to and including one of its parts. */
static struct mt_str key_through(struct mt_str key, struct mt_str part)
{
    return mt_str_between(key.data, part.data + part.size);
}

static struct mt_error *index_entry(struct mt_text_index *index, struct mt_map_entry *entry)
{
    uint32_t table = entry->plain ? PLAIN_MAPS : MEMBERS;
    struct mt_str name = mt_path_last_part(entry->path);
    struct mt_str other = mt_path_last_part(entry->plain ? entry->key : entry->source);
    MT_TRY(mt_text_index_add(index, table, name, entry));
    if (!mt_str_equal(name, other))
        MT_TRY(mt_text_index_add(index, table, other, entry));
    if (entry->plain)
        return NULL;
    struct mt_arkts_key parts;
    if (mt_arkts_key_parse(entry->key, &parts)) {
        MT_TRY(mt_text_index_add(index, BY_PACKAGE, key_through(entry->key, parts.package), entry));
        MT_TRY(mt_text_index_add(index, BY_VERSION, key_through(entry->key, parts.version), entry));
    }
    return mt_text_index_add(index, BY_KEY, entry->key, entry);
}

struct mt_error *mt_arkts_maps_read(struct mt_arkts_maps *maps, struct mt_context *context)
{
    struct mt_arkts_files *files = &maps->files;
    if (files->read_count)
        return NULL;
    for (size_t i = 0; i < files->list.count; i++) {
        MT_TRY(mt_arkts_files_read_next(files, context, KIND));
        const struct mt_arkts_file *file = &files->list.items[i];
        if (file->root)
            MT_TRY(mt_arkts_explain_no_memory(add_file(maps, context, file), file->path, KIND));
    }
    for (size_t i = 0; i < maps->entries.count; i++) {
        struct mt_map_entry *entry = &maps->entries.items[i];
        MT_TRY(
            mt_arkts_explain_no_memory(index_entry(&maps->index, entry), entry->file->path, KIND));
    }
    return NULL;
}

static bool same_content(const struct mt_map_entry *a, const struct mt_map_entry *b)
{
    static const char *const members[] = {"mappings", "sources", "sections"};
    for (size_t i = 0; i < MT_COUNT(members); i++) {
        const json_t *of_a = json_object_get(a->json, members[i]);
        const json_t *of_b = json_object_get(b->json, members[i]);
        if (of_a != of_b && !json_equal(of_a, of_b))
            return false;
    }
    return true;
}

/* The state of a search for the entry that fits a path best. */
struct selection {
    size_t score;
    struct mt_map_entry *best;
    const struct mt_map_entry *conflict;    /* fits as well as `best`, but differs */
    const struct mt_map_entry *passed_over; /* differs, but its build mode is less preferred */
};

static void add_candidate(struct selection *selection, struct mt_map_entry *entry, size_t score)
{
    if (!score || score < selection->score)
        return;
    struct mt_map_entry *best = selection->best;
    if (!best || score > selection->score) {
        *selection = (struct selection){.score = score, .best = entry};
    } else if (!entry->plain && !mt_str_equal(entry->key, best->key)) {
        selection->conflict = entry;
    } else if (entry->file->mode > best->file->mode) {
        selection->best = entry;
        if (selection->conflict &&
            (entry->plain || mt_str_equal(entry->key, selection->conflict->key))) {
            selection->passed_over = selection->conflict;
            selection->conflict = NULL;
        }
        if (!same_content(entry, best))
            selection->passed_over = best;
    } else if (!same_content(entry, best)) {
        if (entry->file->mode < best->file->mode)
            selection->passed_over = entry;
        else if (!selection->conflict)
            selection->conflict = entry;
    }
}

static struct mt_map_choice finish_selection(const struct selection *selection, struct mt_buf *note)
{
    struct mt_map_entry *best = selection->best;
    const struct mt_map_entry *conflict = selection->conflict;
    if (!best)
        return (struct mt_map_choice){MT_MAP_ABSENT, NULL};
    if (conflict && !best->plain && !mt_str_equal(best->key, conflict->key))
        mt_arkts_note(note, "the path is ambiguous: it fits both %.*s and %.*s",
                      MT_STR_ARG(best->key), MT_STR_ARG(conflict->key));
    else if (conflict)
        mt_arkts_note(note,
                      "ambiguous: %s and %s map this file differently; give only the map of the "
                      "build that crashed",
                      best->file->path, conflict->file->path);
    else if (selection->passed_over)
        mt_arkts_note(note, "used %s, since a release build is preferred; %s differs",
                      best->file->path, selection->passed_over->file->path);
    return conflict ? (struct mt_map_choice){MT_MAP_AMBIGUOUS, NULL}
                    : (struct mt_map_choice){MT_MAP_FOUND, best};
}

struct mt_map_choice mt_arkts_maps_by_key(struct mt_arkts_maps *maps, struct mt_str key,
                                          struct mt_buf *note)
{
    struct selection selection = {0};
    struct mt_text_matches found = mt_text_index_find(&maps->index, BY_KEY, key);
    for (struct mt_map_entry *entry; (entry = mt_text_matches_next(&found));)
        add_candidate(&selection, entry, 1);

    struct mt_arkts_key parts;
    if (selection.best || !mt_arkts_key_parse(key, &parts))
        return finish_selection(&selection, note);
    found = mt_text_index_find(&maps->index, BY_PACKAGE, key_through(key, parts.package));
    const struct mt_map_entry *other = mt_text_matches_next(&found);
    if (!other ||
        mt_text_index_find(&maps->index, BY_VERSION, key_through(key, parts.version)).next)
        return (struct mt_map_choice){MT_MAP_ABSENT, NULL};
    struct mt_arkts_key has;
    mt_arkts_key_parse(other->key, &has);
    mt_arkts_note(note,
                  "the frame is from %.*s %.*s, but %s is of version %.*s; give the source map of "
                  "the build that crashed",
                  MT_STR_ARG(parts.package), MT_STR_ARG(parts.version), other->file->path,
                  MT_STR_ARG(has.version));
    return (struct mt_map_choice){MT_MAP_OTHER_VERSION, NULL};
}

static size_t score_of(struct mt_path_overlap overlap)
{
    return 2 * overlap.parts + overlap.equal;
}

/* Matches the plain paths that runtimes printed before keys had the form MODULE|PACKAGE|...: the
 * path may be a suffix of an entry's path, or the entry's path a suffix of it. */
static struct mt_map_choice by_suffix(struct mt_arkts_maps *maps, struct mt_str path,
                                      struct mt_buf *note)
{
    struct selection selection = {0};
    size_t source_score = 0;
    struct mt_text_matches found =
        mt_text_index_find(&maps->index, MEMBERS, mt_path_last_part(path));
    for (struct mt_map_entry *entry; (entry = mt_text_matches_next(&found));) {
        struct mt_path_overlap with_key = mt_path_overlap(path, entry->path);
        struct mt_path_overlap with_source = mt_path_overlap(path, entry->source);
        /* In a build with the newer keys, a frame has a full source path only if the device has
         * already mapped it. */
        if (with_source.equal && mt_str_has(entry->key, "|"))
            return (struct mt_map_choice){MT_MAP_IS_SOURCE, NULL};
        if (with_key.nested)
            add_candidate(&selection, entry, score_of(with_key));
        if (with_source.nested)
            source_score = MT_MAX(source_score, score_of(with_source));
    }
    if (source_score > selection.score)
        return (struct mt_map_choice){MT_MAP_IS_SOURCE, NULL};
    return finish_selection(&selection, note);
}

static struct mt_map_choice by_file_name(struct mt_arkts_maps *maps, struct mt_str path,
                                         struct mt_buf *note)
{
    if (mt_str_has(path, "://"))
        path = mt_str_head(path, mt_str_find_char(path, '?'));
    struct selection selection = {0};
    struct mt_text_matches found =
        mt_text_index_find(&maps->index, PLAIN_MAPS, mt_path_last_part(path));
    for (struct mt_map_entry *entry; (entry = mt_text_matches_next(&found));) {
        size_t by_own_name = mt_path_overlap(path, entry->key).parts;
        size_t by_file = mt_path_overlap(path, entry->path).parts;
        add_candidate(&selection, entry, MT_MAX(by_own_name, by_file));
    }
    struct mt_map_choice choice = finish_selection(&selection, note);
    if (choice.entry && selection.score == 1 && mt_str_base_name(path).size < path.size)
        mt_arkts_note(note, "%s was matched by the file's name alone", choice.entry->file->path);
    return choice;
}

struct mt_map_choice mt_arkts_maps_by_path(struct mt_arkts_maps *maps, struct mt_str path,
                                           struct mt_buf *note)
{
    struct mt_arkts_key key;
    bool is_key = mt_arkts_key_parse(path, &key);
    struct mt_map_choice choice = mt_arkts_maps_by_key(maps, path, note);
    if (choice.outcome == MT_MAP_ABSENT && !is_key)
        choice = by_suffix(maps, path, note);
    if (choice.outcome == MT_MAP_ABSENT)
        choice = by_file_name(maps, is_key ? key.path : path, note);
    return choice;
}

struct mt_error *mt_map_entry_decode(struct mt_map_entry *entry, struct mt_context *context)
{
    if (entry->decoded)
        return NULL;
    struct mt_str name = entry->plain ? mt_str_base_name(entry->key) : entry->key;
    struct mt_buf fault = {0};
    struct mt_error *error = mt_source_map_read(&entry->map, entry->json, &fault);
    entry->decoded = true;
    entry->damaged = fault.size > 0;
    if (entry->damaged)
        mt_warn(context, "%s: the map of %.*s %s; copy the file again from the build",
                entry->file->path, MT_STR_ARG(name), mt_buf_c_str(&fault));
    mt_buf_deinit(&fault);
    return mt_arkts_explain_no_memory(error, entry->file->path, KIND);
}

void mt_arkts_maps_deinit(struct mt_arkts_maps *maps)
{
    for (size_t i = 0; i < maps->entries.count; i++)
        mt_source_map_deinit(&maps->entries.items[i].map);
    MT_VEC_FREE(&maps->entries);
    mt_text_index_deinit(&maps->index);
    mt_arena_deinit(&maps->arena);
    mt_arkts_files_deinit(&maps->files);
}
