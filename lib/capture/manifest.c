#include "capture/manifest.h"

#include <stddef.h>

#include "base/utf8.h"
#include "io/json_value.h"

static const char *const role_names[MT_ROLES] = {"raw",      "arrivals", "journal",
                                                 "pictures", "elf",      "summary"};

#define COUNT(key)                                                                                 \
    {                                                                                              \
#key, offsetof(struct mt_capture_counts, key)                                              \
    }

static const struct {
    const char *key;
    size_t offset;
} count_keys[] = {
    COUNT(duration_ns),      COUNT(received_bytes), COUNT(dumps),          COUNT(damaged_dumps),
    COUNT(outages),          COUNT(clock_resets),   COUNT(pictures),       COUNT(pictures_bad),
    COUNT(pictures_dropped), COUNT(helper_deaths),  COUNT(left_out_bytes), COUNT(streams),
    COUNT(streamed_events),  COUNT(dropped_events), COUNT(lost_blocks),    COUNT(skipped_bytes),
    COUNT(broken_limits),    COUNT(moments),
};

const char *mt_keep_name(size_t index)
{
    static const char *const names[] = {"raw", "derived"};
    return index < MT_COUNT(names) ? names[index] : NULL;
}

static void add_count(struct mt_buf *buf, int64_t count, const char *noun, const char *rest)
{
    if (count)
        mt_buf_printf(buf, ", %s %s%s%s", mt_label_count(count).text, noun, mt_plural(count), rest);
}

void mt_capture_counts_describe(struct mt_buf *buf, const struct mt_capture_counts *counts)
{
    mt_buf_puts(buf, mt_label_size(counts->received_bytes).text);
    add_count(buf, counts->dumps, "dump", "");
    if (counts->damaged_dumps)
        mt_buf_printf(buf, " (%s damaged)", mt_label_count(counts->damaged_dumps).text);
    add_count(buf, counts->streams, "stream", "");
    if (counts->streamed_events) /* with those of lost blocks, but not those of the latest one */
        mt_buf_printf(buf, ", about %s event%s sent", mt_label_count(counts->streamed_events).text,
                      mt_plural(counts->streamed_events));
    add_count(buf, counts->dropped_events, "dropped event", "");
    add_count(buf, counts->lost_blocks, "lost block", "");
    add_count(buf, counts->skipped_bytes, "byte", " not summarized");
    add_count(buf, counts->moments, "moment", " kept");
    add_count(buf, counts->outages, "outage", "");
    add_count(buf, counts->clock_resets, "clock reset", "");
    add_count(buf, counts->pictures, "picture", "");
    add_count(buf, counts->pictures_bad, "bad frame", "");
    add_count(buf, counts->pictures_dropped, "picture", " past the cap");
    add_count(buf, counts->helper_deaths, "dead helper", "");
}

void mt_manifest_put(struct mt_json *json, const struct mt_manifest *manifest)
{
    mt_json_text(json, "schema", MT_CAPTURE_SCHEMA);
    mt_json_text(json, "state", manifest->ready ? "ready" : "unfinished");
    mt_json_text(json, "keep", mt_keep_name(manifest->keep));
    mt_json_text(json, "source", manifest->source);
    mt_json_text(json, "stopped_by", *manifest->stopped_by ? manifest->stopped_by : NULL);
    mt_json_text(json, "input_format", *manifest->input_format ? manifest->input_format : NULL);
    mt_json_int(json, "started_unix_ns", manifest->started_unix_ns);
    mt_json_int_if(json, "clock_offset_ns", manifest->has_clock_offset, manifest->clock_offset_ns);
    for (size_t i = 0; i < MT_COUNT(count_keys); i++) {
        int64_t value;
        memcpy(&value, (const char *)&manifest->counts + count_keys[i].offset, sizeof value);
        mt_json_int(json, count_keys[i].key, value);
    }
    mt_json_open(json, "files", '[');
    for (size_t role = 0; role < MT_ROLES; role++) {
        const struct mt_file_checksum *file = &manifest->files[role];
        if (!*file->name)
            continue;
        mt_json_open(json, NULL, '{');
        mt_json_text(json, "role", role_names[role]);
        mt_json_text(json, "name", file->name);
        mt_json_int(json, "bytes", file->bytes);
        mt_json_text(json, "sha256", file->sha256.hex);
        mt_json_close(json, '}');
    }
    mt_json_close(json, ']');
}

/* `out` must start zeroed, because this writes no terminator. */
static void copy_text(const json_t *object, const char *key, char *out, size_t room)
{
    struct mt_str text = mt_str_head(mt_json_text_at(object, key), room - 1);
    memcpy(out, text.data, text.size);
}

/* Returns the value if it is a non-negative integer, and otherwise -1. */
static int64_t count_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? MT_MAX(json_integer_value(value), -1) : -1;
}

static struct mt_error *bad_value(const char *path, const char *key)
{
    return mt_error_new("%s: the value of '%s' is invalid; restore the file from a copy", path,
                        key);
}

static bool is_name_character(char c)
{
    return mt_is_word(c) || c == '-' || c == '.';
}

bool mt_manifest_has_name(const struct mt_manifest *manifest, struct mt_str name)
{
    bool taken = mt_str_is(name, MT_MANIFEST_FILE) || mt_str_is(name, MT_CHECKSUMS_FILE) ||
                 mt_str_is(name, MT_NOTES_FILE);
    for (size_t role = 0; role < MT_ROLES; role++)
        taken |= mt_str_is(name, manifest->files[role].name);
    return taken;
}

static struct mt_error *parse_file(const json_t *object, const char *path,
                                   struct mt_manifest *manifest)
{
    struct mt_str name = mt_json_text_at(object, "name");
    struct mt_str rest = name;
    mt_str_take(&rest, is_name_character);
    if (rest.size || mt_str_starts(name, "."))
        return mt_error_new(
            "%s: '%s' is not a plain file name, and may lead outside the directory; "
            "restore the manifest from a copy",
            path, name.data);
    size_t role = 0;
    while (role < MT_ROLES && !mt_str_is(mt_json_text_at(object, "role"), role_names[role]))
        role++;
    if (role == MT_ROLES || *manifest->files[role].name)
        return bad_value(path, "role");
    struct mt_file_checksum *file = &manifest->files[role];
    if (name.size >= sizeof file->name || mt_manifest_has_name(manifest, name))
        return bad_value(path, "name");
    copy_text(object, "name", file->name, sizeof file->name);
    copy_text(object, "sha256", file->sha256.hex, sizeof file->sha256.hex);
    file->bytes = count_at(object, "bytes");
    return file->bytes < 0 ? bad_value(path, "bytes") : NULL;
}

static struct mt_error *parse_document(const json_t *document, const char *path,
                                       struct mt_manifest *manifest)
{
    struct mt_str schema = mt_json_text_at(document, "schema");
    if (!mt_str_starts(schema, "mtrace-capture/"))
        return mt_error_new(
            "%s: this is not a capture's manifest; give a trace, or a directory that "
            "'mtrace record' made",
            path);
    if (!mt_str_is(schema, MT_CAPTURE_SCHEMA))
        return mt_error_new("%s: its schema is '%s', and this mtrace reads " MT_CAPTURE_SCHEMA
                            "; install a newer mtrace",
                            path, schema.data);
    manifest->ready = mt_str_is(mt_json_text_at(document, "state"), "ready");
    manifest->keep =
        mt_str_is(mt_json_text_at(document, "keep"), "derived") ? MT_KEEP_DERIVED : MT_KEEP_RAW;
    copy_text(document, "source", manifest->source, sizeof manifest->source);
    copy_text(document, "stopped_by", manifest->stopped_by, sizeof manifest->stopped_by);
    copy_text(document, "input_format", manifest->input_format, sizeof manifest->input_format);
    manifest->started_unix_ns = MT_MAX(count_at(document, "started_unix_ns"), 0);
    const json_t *offset = json_object_get(document, "clock_offset_ns");
    manifest->has_clock_offset = json_is_integer(offset);
    manifest->clock_offset_ns = json_integer_value(offset);
    for (size_t i = 0; i < MT_COUNT(count_keys); i++) {
        int64_t value = count_at(document, count_keys[i].key);
        /* A manifest may lack a count that was added to the format later. */
        if (!json_object_get(document, count_keys[i].key))
            continue;
        if (value < 0)
            return bad_value(path, count_keys[i].key);
        memcpy((char *)&manifest->counts + count_keys[i].offset, &value, sizeof value);
    }
    const json_t *files = json_object_get(document, "files");
    for (size_t i = 0; i < json_array_size(files); i++)
        MT_TRY(parse_file(json_array_get(files, i), path, manifest));
    if (!*manifest->files[MT_ROLE_RAW].name && !*manifest->files[MT_ROLE_SUMMARY].name)
        return bad_value(path, "files");
    return NULL;
}

struct mt_error *mt_manifest_parse(struct mt_str text, const char *path,
                                   struct mt_manifest *manifest)
{
    *manifest = (struct mt_manifest){0};
    mt_str_eat(&text, MT_BOM);
    json_error_t problem;
    json_t *document = json_loadb(text.data, text.size, 0, &problem);
    if (!document)
        return mt_error_new("%s:%d: the manifest is damaged: %s; restore it from a copy, or give "
                            "mtrace the raw.gz beside it",
                            path, problem.line, problem.text);
    struct mt_error *error = parse_document(document, path, manifest);
    json_decref(document);
    return error;
}

void mt_manifest_add_checksums(struct mt_buf *buf, const struct mt_manifest *manifest,
                               struct mt_str text)
{
    for (size_t role = 0; role < MT_ROLES; role++)
        if (*manifest->files[role].name)
            mt_buf_printf(buf, "%s  %s\n", manifest->files[role].sha256.hex,
                          manifest->files[role].name);
    struct mt_sha256 hash = {0};
    mt_sha256_add(&hash, text);
    mt_buf_printf(buf, "%s  " MT_MANIFEST_FILE "\n", mt_sha256_text(&hash).hex);
}
