#include "io/zip.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#ifdef MT_HAVE_ZIP
#include <zip.h>
#endif

#include "base/cursor.h"
#include "base/number.h"
#include "io/inflate.h"

/* An open archive takes a descriptor, and a directory may hold thousands of small ones. */
enum { FEWEST_FILES_TO_KEEP = 32, MAGIC_BYTES = 4 };
enum { STORED = 0, DEFLATED = 8 };

struct member {
    uint64_t place; /* its number in the index, or without one, the offset of its data */
    uint64_t size;
    uint16_t method;
    bool is_encrypted;
    bool has_known_method;
};

struct mt_zip {
    struct mt_kept kept;
    atomic_size_t users;
    pthread_mutex_t lock; /* libzip allows one thread for each archive */
    struct zip *library;  /* NULL if the index is lost */
    struct mt_file file;  /* only then */
    struct mt_buf name;
    struct stat status;
    struct mt_intern names;
    MT_VEC(struct member) members; /* number n is at n - 1 */
    int64_t links;
};

struct member_stream {
    struct mt_stream stream;
    struct mt_context *context;
    struct mt_zip *zip;
    struct member member;
    struct zip_file *file;
    uint64_t done;
};

#ifdef MT_HAVE_ZIP

static bool is_in_part(char c)
{
    return c != '/' && c != '\\'; /* PowerShell 5 stores backslashes */
}

static bool is_clutter(struct mt_str part)
{
    return mt_str_is(part, "__MACOSX") || mt_str_is(part, ".DS_Store") ||
           mt_str_starts(part, "._") || mt_str_is(part, "Thumbs.db") ||
           mt_str_is(part, "desktop.ini");
}

/* Writes the name as zip.h describes it. It stays empty if the entry is not a file. */
static void put_plain_name(struct mt_buf *name, struct mt_str stored)
{
    if (!stored.size || !is_in_part(stored.data[stored.size - 1]))
        return;
    for (; stored.size; stored = mt_str_tail(stored, 1)) {
        struct mt_str part = mt_str_take(&stored, is_in_part);
        if (is_clutter(part)) {
            name->size = 0;
            return;
        }
        if (!part.size || mt_str_is(part, "."))
            continue;
        mt_buf_repeat(name, '/', name->size > 0);
        mt_buf_add(name, mt_str_is(part, "..") ? MT_STR("__") : part);
    }
}

static struct mt_error *add_member(struct mt_zip *zip, struct mt_str stored, struct member member)
{
    struct mt_buf name = {0};
    put_plain_name(&name, mt_str_split(&stored, '\0'));
    while (name.size && !mt_buf_error(&name) && mt_intern_find(&zip->names, mt_buf_str(&name)))
        mt_buf_printf(&name, "~%zu", zip->members.count + 1);
    uint32_t number = 0;
    struct mt_error *error = mt_buf_error(&name);
    if (!error && name.size)
        error = mt_intern_add(&zip->names, mt_buf_str(&name), &number);
    mt_buf_deinit(&name);
    return error || !number ? error : MT_VEC_PUSH(&zip->members, member);
}

static struct mt_error *damaged(const struct mt_zip *zip)
{
    return mt_error_new("%s: the zip archive is cut off or damaged; copy it again", zip->name.data);
}

static bool is_link(struct zip *library, uint64_t index)
{
    zip_uint8_t system = 0;
    zip_uint32_t attributes = 0;
    zip_file_get_external_attributes(library, index, 0, &system, &attributes);
    return system == ZIP_OPSYS_UNIX && S_ISLNK(attributes >> 16);
}

static struct mt_error *read_index(struct mt_zip *zip)
{
    for (uint64_t i = 0; i < (uint64_t)zip_get_num_entries(zip->library, 0); i++) {
        zip_stat_t entry;
        if (zip_stat_index(zip->library, i, ZIP_FL_ENC_GUESS, &entry))
            return damaged(zip);
        struct member member = {i, entry.size, entry.comp_method,
                                entry.encryption_method != ZIP_EM_NONE,
                                zip_compression_method_supported(entry.comp_method, 0)};
        if (is_link(zip->library, i))
            zip->links++;
        else
            MT_TRY(add_member(zip, mt_str_of(entry.name), member));
    }
    return NULL;
}

/* Reads the header that precedes an entry's data (section 4.3.7 of PKWARE's APPNOTE), and moves
 * *offset to the next one. That is UINT64_MAX if the header does not tell. */
static struct mt_error *read_header(struct mt_zip *zip, struct mt_str bytes, uint64_t *offset)
{
    enum { ENCRYPTED = 1, SIZES_FOLLOW_DATA = 8 };
    struct mt_cursor header = mt_cursor_at(bytes, MAGIC_BYTES + 2);
    uint16_t flags = mt_cursor_u16(&header);
    uint16_t method = mt_cursor_u16(&header);
    mt_cursor_bytes(&header, 8); /* the time and the CRC */
    uint64_t packed_size = mt_cursor_u32(&header);
    mt_cursor_u32(&header);
    uint16_t name_size = mt_cursor_u16(&header);
    uint16_t extra_size = mt_cursor_u16(&header);
    struct mt_str name = mt_cursor_bytes(&header, name_size);
    mt_cursor_bytes(&header, extra_size);
    if (header.failed || !mt_str_starts(bytes, "PK\3\4"))
        return damaged(zip);
    uint64_t data = *offset + bytes.size - header.rest.size;
    bool has_size = !(flags & SIZES_FOLLOW_DATA) && packed_size != UINT32_MAX;
    uint64_t size = MT_MIN(has_size ? packed_size : UINT64_MAX, zip->file.size - data);
    size_t next = has_size ? size : mt_str_find(header.rest, MT_STR("PK\3\4"));
    *offset = next == MT_STR_NOWHERE ? UINT64_MAX : data + next;
    return add_member(zip, name,
                      (struct member){data, size, method, flags & ENCRYPTED,
                                      method == STORED || method == DEFLATED});
}

/* The index is at the end, so a cut-off archive has none, and libzip refuses it. */
static struct mt_error *find_first_file(struct mt_zip *zip)
{
    enum { HEADER_BYTES = 30 + 2 * UINT16_MAX, MAX_SKIPPED_ENTRIES = 100 };
    struct mt_buf bytes = {0};
    struct mt_error *error = NULL;
    uint64_t offset = 0;
    for (int i = 0; !error && !zip->members.count; i++) {
        bytes.size = 0;
        error = offset >= zip->file.size || i > MAX_SKIPPED_ENTRIES
                    ? damaged(zip)
                    : mt_file_read_into(&zip->file, offset,
                                        MT_MIN(zip->file.size - offset, HEADER_BYTES), &bytes);
        if (!error)
            error = read_header(zip, mt_buf_str(&bytes), &offset);
    }
    mt_buf_deinit(&bytes);
    return error;
}

static struct mt_error *load(struct mt_zip *zip)
{
    FILE *file = fdopen(zip->file.fd, "rb");
    if (!file)
        return mt_error_system(errno, "read", zip->name.data);
    zip->file.fd = fcntl(zip->file.fd, F_DUPFD_CLOEXEC, 0);
    zip->file.open = zip->file.fd >= 0;
    zip_error_t failure;
    zip_error_init(&failure);
    zip_source_t *source =
        zip_source_filep_create(file, zip->file.base, (int64_t)zip->file.size, &failure);
    zip->library = source ? zip_open_from_source(source, ZIP_RDONLY, &failure) : NULL;
    int code = zip_error_code_zip(&failure);
    zip_error_fini(&failure);
    if (zip->library) {
        mt_file_close(&zip->file);
        return read_index(zip);
    }
    if (source)
        zip_source_free(source);
    else
        fclose(file);
    return code == ZIP_ER_MEMORY ? mt_error_no_memory() : find_first_file(zip);
}

static struct mt_error *read_by_index(struct member_stream *self, char *out, size_t room,
                                      size_t *size)
{
    struct mt_zip *zip = self->zip;
    pthread_mutex_lock(&zip->lock);
    if (!self->file)
        self->file = zip_fopen_index(zip->library, self->member.place, 0);
    int64_t got = self->file ? zip_fread(self->file, out, room) : -1;
    int code = zip_error_code_zip(self->file ? zip_file_get_error(self->file)
                                             : zip_get_error(zip->library));
    pthread_mutex_unlock(&zip->lock);
    *size = (size_t)MT_MAX(got, 0);
    if (got < 0 || (!got && self->done != self->member.size))
        self->stream.damage = MT_DAMAGE_CORRUPT;
    return got < 0 && code == ZIP_ER_MEMORY ? mt_error_no_memory() : NULL;
}

static void close_library_file(struct member_stream *self)
{
    pthread_mutex_lock(&self->zip->lock);
    zip_fclose(self->file);
    pthread_mutex_unlock(&self->zip->lock);
}

static void close_library(struct mt_zip *zip)
{
    zip_discard(zip->library);
}

#else

static struct mt_error *load(struct mt_zip *zip)
{
    return mt_error_of(MT_ERROR_NO_MATCH,
                       "%s: this is a zip archive, and this mtrace was built without libzip; "
                       "unpack it, or install libzip-dev (libzip-devel on Fedora), then run "
                       "./configure and make again",
                       zip->name.data);
}

#endif

struct mt_error *mt_zip_open(const struct mt_file *file, const char *name, struct mt_zip **out)
{
    struct mt_zip *zip = *out = malloc(sizeof *zip);
    if (!zip)
        return mt_error_no_memory();
    *zip = (struct mt_zip){.users = 1, .lock = PTHREAD_MUTEX_INITIALIZER, .file = *file};
    mt_buf_puts(&zip->name, name);
    zip->file.name = mt_buf_c_str(&zip->name);
    zip->file.fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    zip->file.open = zip->file.fd >= 0;
    struct mt_error *error = zip->file.open && !fstat(zip->file.fd, &zip->status)
                                 ? mt_buf_error(&zip->name)
                                 : mt_error_system(errno, "read", name);
    if (!error)
        error = load(zip);
    if (error) {
        mt_zip_close(zip);
        *out = NULL;
    }
    return error;
}

void mt_zip_close(struct mt_zip *zip)
{
    if (!zip || --zip->users)
        return;
#ifdef MT_HAVE_ZIP
    if (zip->library)
        close_library(zip);
#endif
    mt_file_close(&zip->file);
    mt_buf_deinit(&zip->name);
    mt_intern_deinit(&zip->names);
    MT_VEC_FREE(&zip->members);
    free(zip);
}

static void release_kept(struct mt_kept *kept)
{
    mt_zip_close((struct mt_zip *)kept);
}

void mt_zip_keep(struct mt_context *context, struct mt_zip *zip)
{
    if (zip->kept.release || zip->members.count < FEWEST_FILES_TO_KEEP)
        return;
    zip->users++;
    zip->kept = (struct mt_kept){context->kept, release_kept};
    context->kept = &zip->kept;
}

struct mt_zip *mt_zip_find_kept(const struct mt_context *context, const struct stat *status)
{
    for (struct mt_kept *kept = context->kept; kept; kept = kept->next) {
        struct mt_zip *zip = (struct mt_zip *)kept;
        if (kept->release == release_kept && zip->status.st_dev == status->st_dev &&
            zip->status.st_ino == status->st_ino) {
            zip->users++;
            return zip;
        }
    }
    return NULL;
}

const char *mt_zip_name(const struct mt_zip *zip)
{
    return zip->name.data;
}

const struct mt_intern *mt_zip_names(const struct mt_zip *zip)
{
    return &zip->names;
}

struct stat mt_zip_status(const struct mt_zip *zip, uint32_t number)
{
    struct stat status = zip->status;
    if (number)
        status.st_size = (off_t)MT_MIN(zip->members.items[number - 1].size, INT64_MAX);
    return status;
}

struct mt_error *mt_zip_check_index(const struct mt_zip *zip)
{
    if (!zip->library)
        return mt_error_new("%s: the zip archive is cut off or damaged, and has no list of its "
                            "files; copy it again",
                            zip->name.data);
    return NULL;
}

void mt_zip_warn_of_links(struct mt_context *context, const struct mt_zip *zip)
{
    if (zip->links)
        mt_warn(context, "%s: %s symbolic link%s skipped; make the archive without 'zip -y'",
                zip->name.data, mt_label_count(zip->links).text, mt_plural(zip->links));
}

struct mt_error *mt_zip_check_file(const struct mt_zip *zip, uint32_t number)
{
    const struct member *member = &zip->members.items[number - 1];
    const char *name = mt_intern_text(&zip->names, number).data;
    if (member->is_encrypted)
        return mt_error_of(MT_ERROR_NO_MATCH,
                           "%s/%s: the file is encrypted; unpack the archive with its password",
                           zip->name.data, name);
    if (!member->has_known_method)
        return mt_error_of(MT_ERROR_NO_MATCH,
                           "%s/%s: mtrace cannot read the zip compression method %d here; unpack "
                           "the archive, for example with 7z",
                           zip->name.data, name, member->method);
    return NULL;
}

static struct mt_error *read_member(struct mt_stream *stream, char *out, size_t room, size_t *size)
{
    struct member_stream *self = (struct member_stream *)stream;
    MT_TRY(mt_context_check(self->context));
    *size = 0;
    if (!self->zip->library) {
        *size = MT_MIN(room, self->member.size - self->done);
        MT_TRY(mt_file_read(&self->zip->file, self->member.place + self->done, *size, out));
    }
#ifdef MT_HAVE_ZIP
    if (self->zip->library)
        MT_TRY(read_by_index(self, out, room, size));
#endif
    self->done += *size;
    mt_context_progress(self->context, self->zip->name.data, self->done, self->member.size);
    return NULL;
}

static void release_member(struct mt_stream *stream)
{
    struct member_stream *self = (struct member_stream *)stream;
#ifdef MT_HAVE_ZIP
    if (self->file)
        close_library_file(self);
#endif
    mt_zip_close(self->zip);
}

struct mt_error *mt_stream_unzip(struct mt_context *context, struct mt_stream **stream,
                                 struct mt_zip *zip, uint32_t number)
{
    MT_TRY(mt_zip_check_file(zip, number));
    struct member_stream *self = malloc(sizeof *self);
    if (!self)
        return mt_error_no_memory();
    zip->users++;
    *self = (struct member_stream){
        .stream = {.read = read_member, .release = release_member, .below = *stream},
        .context = context,
        .zip = zip,
        .member = zip->members.items[number - 1]};
    *stream = &self->stream;
    if (zip->library)
        return NULL;
    self->stream.damage = "the zip archive is cut off or damaged, so only its first file is known";
    return self->member.method == DEFLATED ? mt_stream_inflate_raw(stream) : NULL;
}
