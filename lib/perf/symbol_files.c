#include "perf/symbol_files.h"

#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/number.h"
#include "io/directory.h"
#include "io/input.h"
#include "perf/stored_symbols.h"

#define RUNNING_KALLSYMS "/proc/kallsyms"
#define RUNNING_NOTES "/sys/kernel/notes"

enum { FEATURE_HOST_NAME = 3, NOTES_LIMIT_BYTES = 64 * 1024 };

static const struct mt_option option_table[] = {
    {"symbols", "PATH", mt_option_whole_texts, 0,
     "name the samples' functions from this ELF file or kallsyms, or from those below this "
     "directory; it may be repeated",
     NULL, 0},
    {0},
};

const struct mt_option_group mt_perf_symbol_option_group = {"perf.data", option_table,
                                                            sizeof(struct mt_text_list)};

static bool is_kallsyms(struct mt_str name)
{
    return mt_str_starts(name, "kallsyms") && !mt_str_ends(name, ".c") &&
           !mt_str_ends(name, ".h") && !mt_str_ends(name, ".o") && !mt_str_ends(name, ".rst");
}

static struct mt_error *add_file(struct mt_perf_symbol_files *files, const char *path,
                                 bool named_by_user)
{
    struct mt_str name = mt_str_base_name(mt_str_of(path));
    if (is_kallsyms(name) || (mt_str_starts(name, "perf-") && mt_str_ends(name, ".map")))
        return mt_intern_add(&files->lists, mt_str_of(path), &(uint32_t){0});
    return mt_libraries_add(&files->given, path, named_by_user);
}

static struct mt_error *add_named_file(void *files, const char *path)
{
    return add_file(files, path, true);
}

static struct mt_error *add_found_file(void *files, const char *path)
{
    return add_file(files, path, false);
}

static struct mt_error *check_host(struct mt_perf_symbol_files *files, struct mt_perf_file *file)
{
    struct mt_cursor feature = {0};
    MT_TRY(mt_perf_file_feature(file, FEATURE_HOST_NAME, &feature.rest));
    struct mt_str padded = mt_cursor_bytes(&feature, mt_cursor_u32(&feature));
    struct utsname host;
    files->recorded_here = files->tries_this_machine && padded.size && uname(&host) >= 0 &&
                           mt_str_is(mt_str_split(&padded, '\0'), host.nodename);
    return NULL;
}

struct mt_error *mt_perf_symbol_files_init(struct mt_perf_symbol_files *files,
                                           struct mt_perf_file *file,
                                           const struct mt_read_options *options)
{
    struct mt_context *context = file->source->context;
    files->source = file->source;
    files->tries_this_machine = file->writer == MT_WRITER_PERF;
    files->given = (struct mt_libraries){
        .context = context, .ignore_build_id = options->ignore_build_id, .for_profile = true};
    struct mt_text_list paths;
    mt_option_values_get(&options->of_formats, &mt_perf_symbol_option_group, &paths);
    for (size_t i = 0; i < paths.count; i++)
        MT_TRY(mt_path_search(context, paths.items[i], add_named_file, add_found_file, files));
    MT_TRY(mt_libraries_finish(&files->given));
    return check_host(files, file);
}

static struct mt_error *match_given(struct mt_perf_symbol_files *files,
                                    struct mt_library_query query, struct mt_image **image)
{
    struct mt_library_match found;
    MT_TRY(mt_libraries_match(&files->given, query, &found));
    if (found.note.size)
        mt_source_warn(files->source, "%.*s", MT_STR_ARG(found.note));
    *image = found.image;
    return NULL;
}

/* The path comes from the recording, so it must not make us open a device or wait for a pipe. */
static bool is_plain_file(const char *path)
{
    struct stat status;
    return path[0] == '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_size > 0 && access(path, R_OK) == 0;
}

static struct mt_error *match_local(struct mt_perf_symbol_files *files,
                                    struct mt_library_query query, struct mt_image **image)
{
    char path[4096];
    if (snprintf(path, sizeof path, "%.*s", MT_STR_ARG(query.path)) >= (int)sizeof path ||
        !is_plain_file(path))
        return NULL;
    struct mt_image_summary summary;
    struct mt_error *problem = mt_image_summarize(files->given.context, path, &summary);
    bool is_unrelated = problem || (query.build_id.size && !summary.build_id_size);
    mt_error_destroy(problem);
    if (is_unrelated)
        return NULL;
    MT_TRY(MT_VEC_RESERVE(&files->local, files->local.count + 1));
    struct mt_libraries *local = malloc(sizeof *local);
    if (!local)
        return mt_error_no_memory();
    files->local.items[files->local.count++] = local;
    *local = (struct mt_libraries){.context = files->given.context,
                                   .ignore_build_id = files->given.ignore_build_id,
                                   .for_profile = true};
    MT_TRY(mt_libraries_add(local, path, false));
    MT_TRY(mt_libraries_finish(local));

    /* Most of a system's files name a debug file that is not installed, which is worth no warning.
     */
    struct mt_context *context = local->context;
    struct mt_buf *held = context->held;
    struct mt_buf dropped = {0};
    struct mt_library_match found = {0};
    context->held = &dropped;
    struct mt_error *error = mt_libraries_match(local, query, &found);
    context->held = held;
    mt_buf_deinit(&dropped);
    *image = found.image;
    if (found.image && !query.build_id.size)
        files->unchecked++;
    else if (found.note.size)
        mt_source_warn(files->source, "%.*s", MT_STR_ARG(found.note));
    return error;
}

struct mt_error *mt_perf_find_image(struct mt_perf_symbol_files *files, struct mt_str path,
                                    const struct mt_build_id *build_id, struct mt_image **image)
{
    struct mt_library_query query = {
        .path = path, .library = mt_str_base_name(path), .build_id = *build_id};
    if (mt_str_ends(query.library, " (deleted)"))
        query.library.size -= strlen(" (deleted)");
    MT_TRY(match_given(files, query, image));
    if (!*image && (build_id->size ? files->tries_this_machine : files->recorded_here))
        return match_local(files, query, image);
    return NULL;
}

/* _text is the start of the kernel's code, and _stext that of its section .text. */
static bool find_anchor(const struct mt_image *image, struct mt_str anchor, uint64_t *address)
{
    bool is_first = mt_str_is(anchor, "_text");
    if (!is_first && !mt_str_is(anchor, "_stext"))
        return false;
    struct mt_loaded_section section;
    for (size_t at = 0; mt_image_next_section(image, &at, &section);) {
        *address = section.address;
        if (is_first ? section.executable : strcmp(section.name, ".text") == 0)
            return true;
    }
    return false;
}

struct mt_error *mt_perf_find_vmlinux(struct mt_perf_symbol_files *files,
                                      const struct mt_perf_kernel *kernel, struct mt_image **image,
                                      uint64_t *bias)
{
    struct mt_library_query query = {
        .path = MT_STR("vmlinux"), .library = MT_STR("vmlinux"), .build_id = kernel->build_id};
    MT_TRY(match_given(files, query, image));
    uint64_t in_file = 0;
    if (*image && !(kernel->anchor_address && find_anchor(*image, kernel->anchor, &in_file))) {
        mt_source_warn(files->source, "vmlinux is not used, since the recording does not say where "
                                      "the kernel was loaded; give kallsyms from the same boot");
        *image = NULL;
    }
    *bias = in_file - kernel->anchor_address;
    return NULL;
}

static struct mt_str id_bytes(const struct mt_build_id *id)
{
    return (struct mt_str){id->bytes, id->size};
}

static struct mt_error *is_running(const struct mt_perf_symbol_files *files,
                                   const struct mt_perf_kernel *kernel, bool *running)
{
    *running = false;
    if (!files->tries_this_machine || !kernel->anchor_address || access(RUNNING_KALLSYMS, R_OK))
        return NULL;
    *running = !kernel->build_id.size && files->recorded_here;
    if (!kernel->build_id.size || access(RUNNING_NOTES, R_OK))
        return NULL;
    struct mt_input *input;
    MT_TRY(mt_input_open_bytes(files->source->context, RUNNING_NOTES, &input));
    struct mt_str notes;
    struct mt_error *error = mt_input_peek(input, NOTES_LIMIT_BYTES, &notes);
    *running = !error && mt_str_find(notes, id_bytes(&kernel->build_id)) != MT_STR_NOWHERE;
    mt_input_close(input);
    return error;
}

/* perf's cache keeps each kallsyms in a directory that is named for the kernel's build ID. Sets
 * *verified if that is how the file was chosen. */
static const char *choose_kallsyms(const struct mt_perf_symbol_files *files,
                                   const struct mt_perf_kernel *kernel, bool *verified)
{
    const char *chosen = NULL;
    for (uint32_t i = 1; i < mt_intern_limit(&files->lists); i++) {
        struct mt_str path = mt_intern_text(&files->lists, i);
        struct mt_str name = mt_str_base_name(path);
        if (!is_kallsyms(name))
            continue;
        struct mt_str cached = mt_str_tail(path, mt_str_find(path, MT_STR(MT_PERF_KERNEL_PATH)));
        if (!mt_str_eat(&cached, MT_PERF_KERNEL_PATH "/")) {
            chosen = chosen ? chosen : path.data;
            continue;
        }
        struct mt_build_id id;
        *verified = mt_build_id_parse(mt_str_split(&cached, '/'), &id) &&
                    mt_str_equal(id_bytes(&id), id_bytes(&kernel->build_id));
        if (*verified)
            return path.data;
    }
    return chosen;
}

struct mt_error *mt_perf_find_kallsyms(struct mt_perf_symbol_files *files,
                                       const struct mt_perf_kernel *kernel)
{
    if (files->tried_kallsyms)
        return NULL;
    files->tried_kallsyms = true;
    bool verified = false;
    const char *path = choose_kallsyms(files, kernel, &verified);
    if (!path) {
        bool running;
        MT_TRY(is_running(files, kernel, &running));
        if (!running)
            return NULL;
        path = RUNNING_KALLSYMS;
        verified = kernel->build_id.size;
    }
    MT_TRY(mt_perf_read_kallsyms(files->source->context, path, &files->kallsyms));
    const struct mt_perf_symbol *anchor = mt_perf_symbol_named(&files->kallsyms, kernel->anchor);
    if (anchor && kernel->anchor_address)
        files->kallsyms_bias = anchor->address - kernel->anchor_address;
    if (!files->kallsyms.symbols.count)
        mt_source_warn(files->source, "%s has no addresses of functions; read it as root", path);
    else if (!verified)
        mt_source_warn(files->source,
                       "%s is used, but no build ID shows that it is of the recorded kernel", path);
    return NULL;
}

struct mt_error *mt_perf_find_jit_map(struct mt_perf_symbol_files *files, struct mt_str name,
                                      struct mt_perf_symbol_table *table)
{
    for (uint32_t i = 1; i < mt_intern_limit(&files->lists); i++) {
        struct mt_str path = mt_intern_text(&files->lists, i);
        if (mt_str_equal(mt_str_base_name(path), name))
            return mt_perf_read_jit_map(files->source->context, path.data, table);
    }
    return NULL;
}

void mt_perf_symbol_files_finish(const struct mt_perf_symbol_files *files)
{
    if (files->unchecked)
        mt_source_warn(
            files->source,
            "it has no build IDs for %s file%s of this machine, so their names are wrong if "
            "they have changed since; record with --buildid-mmap",
            mt_label_count(files->unchecked).text, mt_plural(files->unchecked));
}

void mt_perf_symbol_files_deinit(struct mt_perf_symbol_files *files)
{
    for (size_t i = 0; i < files->local.count; i++) {
        mt_libraries_deinit(files->local.items[i]);
        free(files->local.items[i]);
    }
    MT_VEC_FREE(&files->local);
    mt_libraries_deinit(&files->given);
    mt_intern_deinit(&files->lists);
    mt_perf_symbol_table_deinit(&files->kallsyms);
}
