/* itm_input.h: reads a saved capture of the SWO pin as the trace that is inside it. */
#ifndef MT_RING_ITM_INPUT_H
#define MT_RING_ITM_INPUT_H

#include "io/input.h"

/* The `unwrap` of struct mt_format. It reads no further than the first block of a trace. */
struct mt_error *mt_itm_unwrap(struct mt_input *input);

#endif
