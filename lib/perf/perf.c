#include "perf/perf.h"

struct mt_error *mt_perf_data_probe(struct mt_input *input, bool *matches)
{
    struct mt_str head;
    MT_TRY(mt_input_peek(input, 8, &head));
    *matches = mt_str_starts(head, "PERFILE2") || mt_str_starts(head, "2ELIFREP");
    return NULL;
}
