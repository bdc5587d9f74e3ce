#include "crash/inputs.h"

#include "base/number.h"
#include "crash/frame.h"
#include "io/directory.h"

struct mt_error *mt_crash_inputs_add(struct mt_crash_inputs *inputs, struct mt_crash_input input)
{
    if (input.kind == MT_ATTACHED_LOG && mt_intern_find(&inputs->texts, mt_str_of(input.text)))
        return NULL;
    uint32_t number;
    MT_TRY(mt_intern_add(&inputs->texts, mt_str_of(input.text), &number));
    input.text = mt_intern_text(&inputs->texts, number).data;
    bool is_file = input.kind != MT_GIVEN_TEXT && strcmp(input.text, "-") != 0;
    struct stat file;
    if (is_file && mt_path_status(inputs->context, input.text, &file))
        MT_TRY(mt_context_add_input(inputs->context, &file));
    inputs->file_count += is_file;
    return MT_VEC_PUSH(&inputs->list, input);
}

static struct mt_error *add_found(void *state, const char *path);

/* As with a subdirectory, one that cannot be read does not stop the search. */
static struct mt_error *search_found_archive(struct mt_crash_inputs *inputs, const char *path)
{
    struct mt_error *error = mt_directory_walk(inputs->context, path, add_found, inputs);
    if (!error || error->kind == MT_ERROR_CANCELLED || error == mt_error_no_memory())
        return error;
    mt_warn(inputs->context, "not searched: %s", error->message);
    mt_error_destroy(error);
    inputs->skipped_archives++;
    return NULL;
}

static struct mt_error *add_found(void *state, const char *path)
{
    struct mt_crash_inputs *inputs = state;
    struct mt_str name = mt_str_base_name(mt_str_of(path));
    /* Results of an earlier run, hidden files, and the symbols that often lie beside reports. */
    if (mt_str_starts(name, "_") || mt_str_starts(name, ".") || mt_str_ends(name, ".map") ||
        mt_str_is(name, "nameCache.json"))
        return NULL;
    if (mt_str_ends(name, ".zip") && !mt_path_archive_size(path))
        return search_found_archive(inputs, path);
    size_t size = strlen(inputs->directory);
    return mt_crash_inputs_add(
        inputs, (struct mt_crash_input){MT_FOUND_REPORT, path, size + (path[size] == '/')});
}

struct mt_error *mt_crash_inputs_add_path(struct mt_crash_inputs *inputs, const char *path)
{
    bool is_tree = false;
    struct mt_buf file = {0};
    struct mt_error *error = mt_path_resolve(inputs->context, path, &is_tree, &file);
    if (!error && is_tree) {
        inputs->directory = path;
        error = mt_directory_walk(inputs->context, path, add_found, inputs);
    } else if (!error) {
        size_t name_at = file.size - mt_str_base_name(mt_buf_str(&file)).size;
        error = mt_crash_inputs_add(
            inputs, (struct mt_crash_input){MT_NAMED_REPORT, mt_buf_c_str(&file), name_at});
    }
    mt_buf_deinit(&file);
    return error;
}

struct mt_error *mt_crash_inputs_add_operand(struct mt_crash_inputs *inputs, const char *operand)
{
    struct mt_str text = mt_str_of(operand);
    struct stat file;
    bool exists = mt_path_status(inputs->context, operand, &file);
    uint64_t address;
    struct mt_frame frame;
    bool is_address = !exists && mt_parse_hex(text, &address);
    if (is_address && !inputs->has_elf && mt_str_starts(text, "0x"))
        return mt_error_usage("the address %s needs --elf FILE", operand);
    if ((is_address && inputs->has_elf) || (!exists && mt_frame_find(mt_str_trim(text), &frame)))
        return mt_crash_inputs_add(inputs, (struct mt_crash_input){MT_GIVEN_TEXT, operand, 0});
    return mt_crash_inputs_add_path(inputs, operand);
}

void mt_crash_inputs_deinit(struct mt_crash_inputs *inputs)
{
    MT_VEC_FREE(&inputs->list);
    mt_intern_deinit(&inputs->texts);
}
