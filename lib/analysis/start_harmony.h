/* start_harmony.h: decides which app start each of HarmonyOS's marks belongs to. */
#ifndef MT_ANALYSIS_START_HARMONY_H
#define MT_ANALYSIS_START_HARMONY_H

#include "analysis/start_finder.h"

/* Adds a BEGIN that is a landmark. */
struct mt_error *mt_start_harmony_add(struct mt_start_finder *finder, const struct mt_event *begin,
                                      const struct mt_span *span,
                                      const struct mt_landmark *landmark);

#endif
