#include "capture/recover.h"

#include <stdio.h>

#include "capture/summarize.h"

/* The directory may not exist yet, so this checks its nearest ancestor that does. */
static struct mt_error *refuse_inside(const char *original, const char *directory)
{
    char *path = strdup(directory);
    if (!path)
        return mt_error_no_memory();
    char *inner = realpath(path, NULL);
    for (char *slash; !inner && (slash = strrchr(path, '/')) && slash != path;) {
        *slash = '\0';
        inner = realpath(path, NULL);
    }
    if (!inner)
        inner = realpath(*path == '/' ? "/" : ".", NULL);
    char *outer = realpath(original, NULL);
    struct mt_str rest = mt_str_of(inner ? inner : "");
    bool inside = outer && mt_str_eat(&rest, outer) && (!rest.size || rest.data[0] == '/');
    free(path);
    free(inner);
    free(outer);
    return inside ? mt_error_new("%s: it lies inside %s, which must stay unchanged; name a "
                                 "directory outside it",
                                 directory, original)
                  : NULL;
}

static struct mt_error *copy_prefix(struct mt_capture *capture, struct mt_store *store,
                                    enum mt_role role)
{
    const struct mt_file_checksum *checksum = &capture->manifest.files[role];
    struct mt_file file;
    MT_TRY(mt_capture_file(capture, checksum->name, &file));
    uint64_t size = (uint64_t)checksum->bytes;
    bool whole = file.open && file.size >= size;
    struct mt_error *error = whole ? mt_store_copy(store, role, checksum->name, &file, size) : NULL;
    store->manifest.counts.left_out_bytes += whole ? (int64_t)(file.size - size) : 0;
    mt_file_close(&file);
    if (error ||
        (whole && !strcmp(mt_sha256_text(&store->files[role].hash).hex, checksum->sha256.hex)))
        return error;
    return mt_error_new("%s: %s does not hold the %s bytes that the checkpoint covers; %s",
                        capture->directory, checksum->name, mt_label_count(checksum->bytes).text,
                        capture->live ? "the recorder has written a newer checkpoint, so try again"
                                      : "restore it from a copy, or give mtrace the raw.gz inside, "
                                        "to read what is left");
}

static struct mt_error *copy_notes(struct mt_capture *capture, struct mt_store *store)
{
    struct mt_buf text = {0};
    struct mt_error *error = mt_capture_read(capture, MT_NOTES_FILE, &text);
    if (!error && text.size)
        error = mt_store_publish(store, MT_NOTES_FILE, &text);
    mt_buf_deinit(&text);
    return error;
}

/* A file that was started after the last checkpoint is not in the manifest. */
static struct mt_error *count_unlisted(struct mt_capture *capture, const char *name, int64_t *bytes)
{
    struct mt_file file = {0};
    if (!mt_manifest_has_name(&capture->manifest, mt_str_of(name)))
        MT_TRY(mt_capture_file(capture, name, &file));
    *bytes += (int64_t)file.size;
    mt_file_close(&file);
    return NULL;
}

/* The bytes after a snapshot of a stream may be too few to decode. */
static struct mt_error *summarize_rest(struct mt_context *context, struct mt_store *store)
{
    struct mt_error *error = mt_capture_summarize(context, store, false);
    if (!error || error->kind != MT_ERROR_NO_MATCH)
        return error;
    mt_error_destroy(error);
    store->manifest.counts.left_out_bytes += store->manifest.files[MT_ROLE_RAW].bytes;
    MT_TRY(mt_store_retire(store, MT_ROLE_ARRIVALS));
    MT_TRY(mt_store_retire(store, MT_ROLE_RAW));
    return mt_store_retire(store, MT_ROLE_ELF);
}

static struct mt_error *fill(struct mt_capture *capture, struct mt_store *store)
{
    struct mt_manifest *manifest = &store->manifest;
    *manifest = capture->manifest;
    memset(manifest->files, 0, sizeof manifest->files);
    if (!manifest->ready)
        snprintf(manifest->stopped_by, sizeof manifest->stopped_by, MT_STOPPED_BY_RECOVERY);
    for (size_t role = 0; role < MT_ROLES; role++) {
        MT_TRY(mt_context_check(capture->context));
        if (*capture->manifest.files[role].name)
            MT_TRY(copy_prefix(capture, store, role));
    }
    if (manifest->keep == MT_KEEP_DERIVED && *manifest->files[MT_ROLE_RAW].name)
        MT_TRY(summarize_rest(capture->context, store));
    MT_TRY(copy_notes(capture, store));
    MT_TRY(count_unlisted(capture, MT_PICTURES_FILE, &manifest->counts.left_out_bytes));
    MT_TRY(count_unlisted(capture, MT_JOURNAL_FILE, &manifest->counts.left_out_bytes));
    return mt_store_seal(store);
}

struct mt_error *mt_capture_recover(struct mt_capture *capture, const char *directory,
                                    struct mt_manifest *recovered)
{
    MT_TRY(refuse_inside(capture->directory, directory));
    struct mt_store store = {0};
    struct mt_error *error = mt_store_create(&store, directory);
    if (!error)
        error = fill(capture, &store);
    if (error)
        mt_store_discard(&store);
    *recovered = store.manifest;
    mt_store_close(&store);
    return error;
}
