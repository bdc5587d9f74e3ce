/* start_android.h: decides which app start each of Android's marks belongs to. */
#ifndef MT_ANALYSIS_START_ANDROID_H
#define MT_ANALYSIS_START_ANDROID_H

#include "analysis/start_finder.h"

/* Adds a BEGIN or an INSTANT that is a landmark. */
struct mt_error *mt_start_android_add(struct mt_start_finder *finder, const struct mt_event *event,
                                      const struct mt_span *span,
                                      const struct mt_landmark *landmark);

/* Gives each launch that has just ended the marks of its app. Call it after mt_start_finder_end().
 */
void mt_start_android_end(struct mt_start_finder *finder, const struct mt_event *end);

#endif
