#include "arkts/files.h"

#include <assert.h>
#include <errno.h>

#include "io/directory.h"
#include "io/input.h"

/* jansson may need about 250 bytes of memory for a value that is three bytes of text, so the number
 * of values is limited as well as the size. */
enum { MAX_FILE_BYTES = 256 << 20, MAX_JSON_VALUES = 8000000 };

static bool is_slash(char c)
{
    return c == '/' || c == '\\';
}

/* Removes the last component from the path and returns it, or empty text if none is left. */
static struct mt_str take_last_part(struct mt_str *path)
{
    for (;;) {
        while (path->size && is_slash(path->data[path->size - 1]))
            path->size--;
        struct mt_str part = mt_str_base_name(*path);
        path->size -= part.size;
        if (!mt_str_is(part, "."))
            return part;
    }
}

struct mt_path_overlap mt_path_overlap(struct mt_str a, struct mt_str b)
{
    for (size_t parts = 0;; parts++) {
        struct mt_str of_a = take_last_part(&a);
        struct mt_str of_b = take_last_part(&b);
        if (!of_a.size || !of_b.size)
            return (struct mt_path_overlap){parts, parts > 0, parts && of_a.size == of_b.size};
        if (!mt_str_equal(of_a, of_b))
            return (struct mt_path_overlap){.parts = parts};
    }
}

struct mt_str mt_path_last_part(struct mt_str path)
{
    return take_last_part(&path);
}

struct mt_str mt_path_stem(struct mt_str path)
{
    struct mt_str name = mt_str_base_name(path);
    size_t dot = mt_str_find_last(name, '.');
    return dot == MT_STR_NOWHERE ? path : mt_str_head(path, path.size - name.size + dot);
}

bool mt_arkts_key_parse(struct mt_str text, struct mt_arkts_key *key)
{
    key->module = mt_str_split(&text, '|');
    key->package = mt_str_split(&text, '|');
    key->version = mt_str_split(&text, '|');
    key->path = text;
    return text.size > 0;
}

static enum mt_build_mode mode_of(struct mt_str path)
{
    while (path.size) {
        struct mt_str part = take_last_part(&path);
        if (mt_str_is(part, "release"))
            return MT_BUILD_RELEASE;
        if (mt_str_is(part, "debug"))
            return MT_BUILD_DEBUG;
        if (mt_str_is(part, "build")) /* the build tool did not name the directories above */
            break;
    }
    return MT_BUILD_UNKNOWN;
}

struct mt_error *mt_arkts_files_add(struct mt_arkts_files *files, const char *path)
{
    if (mt_intern_find(&files->paths, mt_str_of(path)))
        return NULL;
    uint32_t number = 0;
    MT_TRY(mt_intern_add(&files->paths, mt_str_of(path), &number));
    struct mt_str copy = mt_intern_text(&files->paths, number);
    return MT_VEC_PUSH(&files->list,
                       (struct mt_arkts_file){.path = copy.data, .mode = mode_of(copy)});
}

static bool is_in_line(char c)
{
    return c != '\r' && c != '\n';
}

/* A server may put this line before a source map, so that it cannot run as a script. */
static struct mt_error *skip_xssi_prefix(struct mt_input *input)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, 4, &head));
    if (!mt_str_starts(head, ")]}'"))
        return NULL;
    while (head.size && mt_input_offset(input) < MT_INPUT_LINE_LIMIT) {
        mt_input_skip(input, mt_str_take(&head, is_in_line).size);
        if (head.size)
            break;
        MT_TRY(mt_input_peek(input, 1, &head));
    }
    return NULL;
}

struct json_reader {
    struct mt_input *input;
    const char *kind;
    struct mt_error *error;
    bool out_of_memory;
    size_t values;
    bool in_string;
    bool escaped;
};

/* Counts the next bytes against the limits. */
static struct mt_error *check_limits(struct json_reader *reader, struct mt_str bytes)
{
    for (size_t i = 0; i < bytes.size; i++) {
        char c = bytes.data[i];
        if (reader->escaped)
            reader->escaped = false;
        else if (c == '"')
            reader->in_string = !reader->in_string;
        else if (reader->in_string)
            reader->escaped = c == '\\';
        else
            reader->values += c == ',' || c == ']' || c == '}';
    }
    if (reader->values <= MAX_JSON_VALUES &&
        mt_input_offset(reader->input) + bytes.size <= MAX_FILE_BYTES)
        return NULL;
    return mt_error_new("%s: this %s is larger than the limit of %s; check that it is the right "
                        "file, or remove the entries that the crash does not need",
                        mt_input_name(reader->input), reader->kind,
                        reader->values > MAX_JSON_VALUES ? "8 million JSON values" : "256 MiB");
}

/* Refuses a file that is too large before any memory is spent on parsing it. A pipe cannot be read
 * twice, so it is checked only during parsing. */
static struct mt_error *check_file_limits(struct mt_context *context, const char *path,
                                          const char *kind)
{
    struct stat file;
    if (!mt_path_status(context, path, &file) || !S_ISREG(file.st_mode))
        return NULL;
    struct json_reader reader = {.kind = kind};
    MT_TRY(mt_input_open(context, path, &reader.input));
    struct mt_error *error = skip_xssi_prefix(reader.input);
    struct mt_str bytes;
    while (!error && !(error = mt_input_peek(reader.input, 1, &bytes)) && bytes.size) {
        error = check_limits(&reader, bytes);
        mt_input_skip(reader.input, bytes.size);
    }
    mt_input_close(reader.input);
    return error;
}

struct mt_error *mt_arkts_explain_no_memory(struct mt_error *error, const char *path,
                                            const char *kind)
{
    if (error != mt_error_no_memory())
        return error;
    return mt_error_new("%s: this %s does not fit in memory; raise the memory limit (ulimit -v), "
                        "or give a smaller file",
                        path, kind);
}

static size_t read_for_parser(void *buffer, size_t room, void *data)
{
    struct json_reader *reader = data;
    struct mt_str bytes = {0};
    /* When an allocation fails, jansson drops the byte and goes on, failing again for each byte. */
    reader->out_of_memory |= errno == ENOMEM;
    if (!reader->error && !reader->out_of_memory)
        reader->error = mt_input_peek(reader->input, 1, &bytes);
    if (reader->error || !bytes.size)
        return 0;
    bytes = mt_str_head(bytes, room);
    reader->error = check_limits(reader, bytes);
    if (reader->error)
        return 0;
    memcpy(buffer, bytes.data, bytes.size);
    mt_input_skip(reader->input, bytes.size);
    return bytes.size;
}

/* Checks the outcome of json_load_callback(). Call it at once, because it reads errno. */
static struct mt_error *check_parsed(const struct json_reader *reader, const json_t *value,
                                     const json_error_t *fault)
{
    MT_TRY(reader->error);
    if (reader->out_of_memory || (!value && errno == ENOMEM))
        return mt_error_no_memory();
    const char *name = mt_input_name(reader->input);
    const char *damage = mt_input_damage(reader->input);
    const char *remedy = "copy it again from the build";
    if (damage)
        return mt_error_new("%s: cannot use this %s: %s; %s", name, reader->kind, damage, remedy);
    if (!value)
        return mt_error_new("%s:%d:%d: this %s is cut short or is not JSON: %s; %s", name,
                            fault->line, fault->column, reader->kind, fault->text, remedy);
    if (!json_is_object(value))
        return mt_error_new("%s: not a %s: it is a JSON array; %s", name, reader->kind, remedy);
    return NULL;
}

static struct mt_error *parse(struct mt_input *input, const char *kind, json_t **root)
{
    MT_TRY(skip_xssi_prefix(input));
    struct json_reader reader = {.input = input, .kind = kind};
    json_error_t fault;
    errno = 0;
    json_t *value = json_load_callback(read_for_parser, &reader,
                                       JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &fault);
    struct mt_error *error = check_parsed(&reader, value, &fault);
    if (error)
        json_decref(value);
    else
        *root = value;
    return error;
}

static struct mt_error *read_file(struct mt_context *context, struct mt_arkts_file *file,
                                  const char *kind)
{
    MT_TRY(check_file_limits(context, file->path, kind));
    struct mt_input *input;
    MT_TRY(mt_input_open(context, file->path, &input));
    struct mt_error *error = parse(input, kind, &file->root);
    mt_input_close(input);
    return error;
}

struct mt_error *mt_arkts_files_read_next(struct mt_arkts_files *files, struct mt_context *context,
                                          const char *kind)
{
    assert(files->read_count < files->list.count);
    struct mt_arkts_file *file = &files->list.items[files->read_count++];
    struct mt_error *error = read_file(context, file, kind);
    if (!error || error->kind != MT_ERROR_FAILED)
        return error;
    error = mt_arkts_explain_no_memory(error, file->path, kind);
    mt_warn(context, "%s", error->message);
    mt_error_destroy(error);
    if (!files->unusable)
        files->unusable = file->path;
    return NULL;
}

void mt_arkts_files_reject(struct mt_arkts_files *files, struct mt_context *context,
                           const char *why)
{
    assert(files->read_count > 0);
    struct mt_arkts_file *file = &files->list.items[files->read_count - 1];
    mt_warn(context, "%s: %s", file->path, why);
    json_decref(file->root);
    file->root = NULL;
    if (!files->unusable)
        files->unusable = file->path;
}

void mt_arkts_files_deinit(struct mt_arkts_files *files)
{
    for (size_t i = 0; i < files->list.count; i++) {
        json_decref(files->list.items[i].root);
        mt_text_index_deinit(&files->list.items[i].index);
    }
    MT_VEC_FREE(&files->list);
    mt_intern_deinit(&files->paths);
}

void mt_arkts_note(struct mt_buf *note, const char *format, ...)
{
    if (note->size)
        mt_buf_puts(note, "; ");
    va_list args;
    va_start(args, format);
    mt_buf_vprintf(note, format, args);
    va_end(args);
}
