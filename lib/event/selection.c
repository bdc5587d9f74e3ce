#include "event/selection.h"

static void put_option(struct mt_buf *buf, const char *option, const char *sign, const char *value)
{
    mt_buf_printf(buf, "%s--%s %s%s", buf->size ? " " : "", option, sign, value);
}

static void put_bound(struct mt_buf *buf, const char *option, struct mt_time_bound bound)
{
    if (!bound.given)
        return;
    put_option(buf, option, bound.relative ? "+" : "", mt_label_seconds(bound.ns).text);
    mt_buf_char(buf, 's');
}

static void put_names(struct mt_buf *buf, const char *option, struct mt_text_list names)
{
    for (size_t i = 0; i < names.count; i++)
        put_option(buf, option, "", names.items[i]);
}

void mt_selection_describe(struct mt_buf *buf, const struct mt_selection *selection)
{
    if (selection->phase) {
        put_option(buf, "phase", "", selection->phase);
    } else {
        put_bound(buf, "from", selection->from);
        put_bound(buf, "to", selection->to);
    }
    put_names(buf, "track", selection->tracks);
    put_names(buf, "exclude", selection->excluded);
    put_names(buf, "focus", selection->focus);
    put_names(buf, "show-subnames", selection->by_subname);
    if (selection->depth)
        put_option(buf, "depth", "", mt_label_count((int64_t)selection->depth).text);
    put_bound(buf, "min-time", selection->min_time);
}
