#include "perf/perf.h"

#include "import/event_choice.h"
#include "perf/file.h"

struct mt_error *mt_perf_data_probe(struct mt_input *input, bool *matches)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, 8, &head));
    *matches = mt_str_starts(head, "PERFILE2") || mt_str_starts(head, "2ELIFREP");
    return NULL;
}

static struct mt_error *open_samples(struct mt_input *input, const struct mt_read_options *options,
                                     struct mt_source *source, struct mt_reader **out)
{
    struct mt_perf_file *file;
    struct mt_error *error = mt_perf_file_open(input, source, &file);
    if (!error)
        return mt_perf_samples_open(file, options, out);
    mt_perf_file_close(file);
    return error;
}

const struct mt_format mt_perf_data_format = {
    .name = "perf-data",
    .binary = true,
    .options = {&mt_event_choice_option_group},
    .probe = mt_perf_data_probe,
    .open = open_samples,
};
