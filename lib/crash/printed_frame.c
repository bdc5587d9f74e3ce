#include "crash/printed_frame.h"

#include "base/number.h"

void mt_frame_set_path(struct mt_frame *frame, struct mt_str path)
{
    frame->path = path;
    /* In "app.apk!lib.so" the library is inside an archive. In "outer.so:inner.so" the linker has
     * merged it into the outer one, and the pc is an address of that. */
    struct mt_str file = mt_str_tail(path, mt_str_find_last(path, '!') + 1);
    size_t merged = mt_str_find(file, MT_STR(".so:"));
    if (merged != MT_STR_NOWHERE)
        file.size = merged + strlen(".so");
    frame->library = mt_str_base_name(file);
}

/* Removes ":12" or ":?" from the end. */
static bool take_last_number(struct mt_str *text, uint32_t *number)
{
    size_t colon = mt_str_find_last(*text, ':');
    struct mt_str digits = mt_str_tail(*text, colon + 1);
    int64_t value = 0;
    if (colon == MT_STR_NOWHERE || (!mt_str_is(digits, "?") && !mt_parse_int(digits, &value)))
        return false;
    *number = value > 0 && value <= UINT32_MAX ? (uint32_t)value : 0;
    text->size = colon;
    return true;
}

bool mt_take_line_and_column(struct mt_str *text, uint32_t *line, uint32_t *column)
{
    *column = 0;
    if (!take_last_number(text, line))
        return false;
    uint32_t last = *line;
    if (take_last_number(text, line))
        *column = last;
    return true;
}
