/* context.h: how the library reaches the user, with warnings, a status line and progress, and how
 * it learns of an interruption. `cmd` fills in a context and passes it down. */
#ifndef MT_BASE_CONTEXT_H
#define MT_BASE_CONTEXT_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/vec.h"

/* Something that stays open for as long as a context, such as an archive that was searched. */
struct mt_kept {
    struct mt_kept *next;
    void (*release)(struct mt_kept *kept);
};

/* Every field may be zero. */
struct mt_context {
    void (*say)(const char *message); /* shows a warning */
    void (*status)(const char *line); /* replaces the status line; an empty line removes it */
    /* Long work calls this often, from any thread, for as long as it lasts. */
    void (*progress)(const char *what, uint64_t done, uint64_t total);
    struct mt_buf *held; /* if set, it gets the warnings instead of `say`, each ended by a NUL */
    size_t jobs;         /* the number of threads that the library may use */
    const volatile sig_atomic_t *cancelled; /* becomes nonzero when the user interrupts */
    /* The files that no output may replace, and the directories that none may be written into. */
    struct mt_map inputs;
    struct mt_kept *kept;     /* a list, with the newest first */
    struct mt_kept *borrowed; /* the end of that list, which another context owns */
};

/* Returns a quiet context that can use what `owner` keeps, and must not outlive it. */
static inline struct mt_context mt_context_within(const struct mt_context *owner)
{
    return (struct mt_context){
        .cancelled = owner->cancelled, .kept = owner->kept, .borrowed = owner->kept};
}

/* Shows a warning, or adds it to `held`. Unlike a trace's warnings, it is not kept for a report. */
void mt_warn(struct mt_context *context, const char *format, ...) MT_PRINTF(2, 3);

/* Reports progress. Pass 0 as the total if it is unknown. */
static inline void mt_context_progress(const struct mt_context *context, const char *what,
                                       uint64_t done, uint64_t total)
{
    if (context->progress)
        context->progress(what, done, total);
}

/* Returns an MT_ERROR_CANCELLED error if the user has interrupted, and otherwise NULL. */
struct mt_error *mt_context_check(const struct mt_context *context);

/* Protects a regular file or a directory from being written to. Other kinds of file are ignored. */
struct mt_error *mt_context_add_input(struct mt_context *context, const struct stat *file);
bool mt_context_is_input(const struct mt_context *context, const struct stat *file);

/* Also protects all the inputs of another context. */
struct mt_error *mt_context_add_inputs_of(struct mt_context *context,
                                          const struct mt_context *other);

void mt_context_deinit(struct mt_context *context);

#endif
