#include "ring/itm_input.h"

#include "ring/itm.h"

enum { SEARCH_BYTES = 256 * 1024 };

static size_t decode(void *decoder, struct mt_str packets, char *out)
{
    return mt_itm_decode(decoder, packets, out);
}

struct mt_error *mt_itm_unwrap(struct mt_input *input)
{
    struct mt_itm_search search = {0};
    struct mt_str head = {0};
    for (size_t seen = 0; !search.verdict && seen < SEARCH_BYTES; seen = head.size) {
        MT_TRY(mt_input_peek(input, seen + 1, &head));
        if (head.size == seen)
            break;
        mt_itm_search(&search, mt_str_head(head, SEARCH_BYTES));
    }
    if (search.verdict != MT_ITM_FOUND)
        return NULL;
    mt_input_skip(input, search.start);
    const struct mt_itm_decoder decoder = {.port = search.port};
    return mt_input_filter(input, decode, &decoder, sizeof decoder);
}
