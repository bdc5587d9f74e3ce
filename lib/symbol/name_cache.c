#include "symbol/name_cache.h"

#include "base/number.h"

static struct mt_str key_at(void *at)
{
    return mt_str_of(json_object_iter_key(at));
}

static bool has_tables(const json_t *object)
{
    return json_is_object(json_object_get(object, "IdentifierCache")) ||
           json_is_object(json_object_get(object, "MemberMethodCache")) ||
           json_is_object(json_object_get(object, "PropertyCache")) ||
           json_is_object(json_object_get(object, "FileNameCache")) ||
           json_object_get(object, "obfName") || json_object_get(object, "entryPackageInfo");
}

bool mt_name_cache_is_one(json_t *cache)
{
    for (void *at = json_object_iter(cache); at; at = json_object_iter_next(cache, at))
        if (has_tables(json_object_iter_value(at)))
            return true;
    return !json_object_size(cache) || has_tables(cache);
}

/* The older layout is inside out: the table comes first, and the files are in it. */
static json_t *files_of(json_t *cache)
{
    json_t *older = json_object_get(cache, "IdentifierCache");
    return older ? older : cache;
}

static struct mt_cached_file file_at(json_t *cache, void *at)
{
    if (!at)
        return (struct mt_cached_file){0};
    json_t *value = json_object_iter_value(at);
    if (files_of(cache) != cache)
        return (struct mt_cached_file){
            .path = key_at(at),
            .identifiers = value,
            .methods = json_object_get(json_object_get(cache, "MemberMethodCache"),
                                       json_object_iter_key(at))};
    return (struct mt_cached_file){.path = key_at(at),
                                   .obfuscated_path = mt_arkts_member(value, "obfName"),
                                   .original_key = mt_arkts_member(value, "OriSourceFile"),
                                   .identifiers = json_object_get(value, "IdentifierCache"),
                                   .methods = json_object_get(value, "MemberMethodCache")};
}

/* The one file whose original or obfuscated path ends as this one does. Extensions are left out,
 * because the compiler turns .ets into .ts before the obfuscator runs. */
static void *find_by_end(json_t *files, struct mt_str path, bool obfuscated)
{
    void *found = NULL;
    size_t count = 0;
    path = mt_path_stem(path);
    for (void *at = json_object_iter(files); at; at = json_object_iter_next(files, at)) {
        struct mt_str has =
            obfuscated ? mt_arkts_member(json_object_iter_value(at), "obfName") : key_at(at);
        struct mt_path_overlap overlap = mt_path_overlap(path, mt_path_stem(has));
        if (overlap.nested && json_is_object(json_object_iter_value(at))) {
            found = at;
            count++;
        }
    }
    return count == 1 ? found : NULL;
}

struct mt_cached_file mt_name_cache_file(json_t *cache, struct mt_str source)
{
    json_t *files = files_of(cache);
    for (void *at = json_object_iter(files); at; at = json_object_iter_next(files, at))
        if (mt_str_equal(key_at(at), source))
            return file_at(cache, at);
    void *found = find_by_end(files, source, false);
    return file_at(cache, found ? found : find_by_end(files, source, true));
}

struct mt_cached_file mt_name_cache_file_of_key(json_t *cache, struct mt_str key)
{
    json_t *files = files_of(cache);
    struct mt_arkts_key parts;
    if (!mt_arkts_key_parse(key, &parts))
        return file_at(cache, find_by_end(files, key, true));
    for (void *at = json_object_iter(files); at; at = json_object_iter_next(files, at))
        if (mt_str_equal(mt_arkts_member(json_object_iter_value(at), "ObfSourceFile"), key))
            return file_at(cache, at);
    /* A library's key does not tell its folder, so a path could pass for the module's own. */
    if (!mt_str_equal(parts.module, parts.package))
        return file_at(cache, NULL);
    return file_at(cache, find_by_end(files, parts.path, true));
}

static void propose(struct mt_original_name *result, struct mt_str name)
{
    if (!result->name.size)
        result->name = name;
    else if (!mt_str_equal(result->name, name))
        result->rival = name;
}

/* Removes ":NUMBER" from the end. */
static bool take_last_number(struct mt_str *text, int64_t *value)
{
    size_t colon = mt_str_find_last(*text, ':');
    if (colon == MT_STR_NOWHERE || !mt_parse_int(mt_str_tail(*text, colon + 1), value) ||
        *value < 0)
        return false;
    text->size = colon;
    return true;
}

struct search {
    struct mt_str name;
    uint32_t line;
    int64_t width; /* of the narrowest range so far */
    struct mt_original_name in_range;
    struct mt_original_name without_range;
};

/* Keys are [SCOPE#]NAME[:START:END]. */
static void search_table(struct search *search, json_t *table, bool scoped)
{
    for (void *at = json_object_iter(table); at; at = json_object_iter_next(table, at)) {
        if (!mt_str_equal(mt_arkts_text(json_object_iter_value(at)), search->name))
            continue;
        struct mt_str name = key_at(at);
        int64_t start = 0;
        int64_t end = 0;
        bool ranged = take_last_number(&name, &end) && take_last_number(&name, &start);
        size_t hash = mt_str_find_last(name, '#');
        if (scoped && hash != MT_STR_NOWHERE)
            name = mt_str_tail(name, hash + 1);
        if (!ranged || !search->line) {
            propose(&search->without_range, name);
        } else if (start <= search->line && search->line <= end && end - start <= search->width) {
            if (end - start < search->width)
                search->in_range = (struct mt_original_name){0};
            search->width = end - start;
            propose(&search->in_range, name);
        }
    }
}

static struct mt_original_name reverse(json_t *table, struct mt_str name)
{
    struct mt_original_name result = {0};
    for (void *at = json_object_iter(table); at; at = json_object_iter_next(table, at))
        if (mt_str_equal(mt_arkts_text(json_object_iter_value(at)), name))
            propose(&result, key_at(at));
    return result;
}

struct mt_original_name mt_name_cache_function(json_t *cache, const struct mt_cached_file *file,
                                               struct mt_str name, uint32_t line)
{
    struct search search = {.name = name, .line = line, .width = INT64_MAX};
    search_table(&search, file->identifiers, true);
    search_table(&search, file->methods, false);
    if (search.in_range.name.size)
        return search.in_range;
    if (search.without_range.name.size && !search.without_range.rival.size)
        return search.without_range;
    struct mt_original_name property = reverse(json_object_get(cache, "PropertyCache"), name);
    return property.name.size ? property : search.without_range;
}

bool mt_name_cache_path(json_t *cache, struct mt_str path, struct mt_buf *out)
{
    json_t *table = json_object_get(cache, "FileNameCache");
    struct mt_str rest = mt_path_stem(path);
    struct mt_str extension = mt_str_tail(path, rest.size);
    bool renamed = false;
    while (rest.size) {
        struct mt_str part = mt_str_split(&rest, '/');
        struct mt_original_name original = reverse(table, part);
        bool known = part.size && original.name.size && !original.rival.size;
        renamed |= known;
        mt_buf_add(out, known ? original.name : part);
        if (rest.size)
            mt_buf_char(out, '/');
    }
    mt_buf_add(out, extension);
    return renamed;
}
