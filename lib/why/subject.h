/* subject.h: finds the track that a question names, and says why a question has no answer. */
#ifndef MT_WHY_SUBJECT_H
#define MT_WHY_SUBJECT_H

#include "why/search.h"

/* Sets *stretch to the track and the times of a question that names no call. */
struct mt_error *mt_subject_stretch(const struct mt_search *search, struct mt_found_call *stretch);

/* Returns the error for a search that has found no call. */
struct mt_error *mt_subject_no_call(const struct mt_search *search);

#endif
