/* Recognizes and opens Chrome JSON. */
#include "chrome/chrome.h"

#include "chrome/document.h"
#include "chrome/row_reader.h"
#include "chrome/start.h"

static struct mt_error *open_reader(struct mt_input *input, const struct mt_read_options *options,
                                    struct mt_source *source, struct mt_reader **out)
{
    (void)options;
    struct mt_chrome_file *file;
    MT_TRY(mt_chrome_rows_create(source, out, &file));
    MT_TRY(mt_chrome_read_document(file, input));
    return mt_chrome_rows_finish(*out);
}

static struct mt_error *probe(struct mt_input *input, bool *matches)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, MT_CHROME_HEAD_BYTES, &head));
    *matches = mt_chrome_is_start(mt_str_head(head, MT_CHROME_HEAD_BYTES));
    return NULL;
}

static struct mt_error *probe_after_banner(struct mt_input *input, bool *matches)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, MT_CHROME_HEAD_BYTES, &head));
    head = mt_str_head(head, MT_CHROME_HEAD_BYTES);
    /* A firmware's log may hold any text, and has no probe that could come first. */
    *matches = mt_chrome_find_start(head) != MT_STR_NOWHERE && !mt_str_has(head, "RTRACE");
    return NULL;
}

const struct mt_format mt_chrome_format = {.name = "chrome", .probe = probe, .open = open_reader};

const struct mt_format mt_chrome_after_banner_format = {
    .family = "chrome", .probe = probe_after_banner, .open = open_reader};
