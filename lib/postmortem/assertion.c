#include "postmortem/assertion.h"

#include "crash/signature.h"
#include "device/value.h"

/* The parameters' names in C libraries, in kernels, and in their examples. */
#define LINE "line lineno line_num ulLine"
#define FILE_NAME "file filename file_name pcFile pcFileName"
#define EXPRESSION "failedexpr expr expression assertion ex_string"

/* Without the file, a line is believed only near that of the call. */
enum { LONGEST_TEXT = 256, LAST_LINE = 1000000, NEAR_LINES = 200 };

static const struct mt_argument *find_argument(const struct mt_call_frame *call, const char *names)
{
    for (size_t i = 0; i < call->argument_count; i++)
        if (mt_function_is_among(call->arguments[i].name, names))
            return &call->arguments[i];
    return NULL;
}

/* A null pointer would read the vector table on many devices. */
static void read_text(const struct mt_device *device, const struct mt_argument *argument,
                      struct mt_buf *text)
{
    int64_t pointer;
    if (argument && mt_value_integer(device, argument->value, &pointer) && pointer)
        mt_value_string(device, argument->value, LONGEST_TEXT, text);
}

void mt_assertion_read(const struct mt_device *device, const struct mt_call_frame *failure,
                       const struct mt_call_frame *caller, struct mt_location *place,
                       struct mt_buf *file, struct mt_buf *expression)
{
    read_text(device, find_argument(failure, EXPRESSION), expression);
    const struct mt_argument *argument = find_argument(failure, LINE);
    int64_t line;
    if (!caller || !argument || !mt_value_integer(device, argument->value, &line) || line < 1 ||
        line > LAST_LINE)
        return;
    read_text(device, find_argument(failure, FILE_NAME), file);
    /* A caller that takes a line itself passes on one of some other file. */
    if (!file->size &&
        (!place->line || find_argument(caller, LINE) || line > (int64_t)place->line + NEAR_LINES ||
         line < (int64_t)place->line - NEAR_LINES))
        return;
    if (file->size &&
        !mt_str_equal(mt_str_base_name(mt_buf_str(file)), mt_str_base_name(place->file)))
        place->file = mt_buf_str(file);
    place->line = (uint32_t)line;
    place->column = 0;
}
