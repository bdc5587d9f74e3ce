/* error.h: errors as values. A function that can fail returns one, or NULL on success. */
#ifndef MT_BASE_ERROR_H
#define MT_BASE_ERROR_H

#define MT_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

enum mt_error_kind {
    MT_ERROR_FAILED,      /* the job could not be done */
    MT_ERROR_USAGE,       /* the request itself is wrong */
    MT_ERROR_CANCELLED,   /* the user interrupted */
    MT_ERROR_CLOSED_PIPE, /* nobody reads the output any more */
};

/* Whoever receives one passes it on or calls mt_error_destroy(). */
struct mt_error {
    enum mt_error_kind kind;
    const char *message;
};

/* The constructors never return NULL: without memory they return mt_error_no_memory(). */
#define MT_ERROR_MAKER __attribute__((returns_nonnull))
MT_ERROR_MAKER struct mt_error *mt_error_of(enum mt_error_kind kind, const char *format, ...)
    MT_PRINTF(2, 3);
MT_ERROR_MAKER struct mt_error *mt_error_no_memory(void);

#define mt_error_new(...) mt_error_of(MT_ERROR_FAILED, __VA_ARGS__)
#define mt_error_usage(...) mt_error_of(MT_ERROR_USAGE, __VA_ARGS__)

/* "PATH: cannot ACTION: the system's reason; a remedy, where one is known". */
MT_ERROR_MAKER struct mt_error *mt_error_system(int number, const char *action, const char *path);

/* Running out of memory names no file by itself. This adds one, and leaves any other outcome. */
struct mt_error *mt_error_about(struct mt_error *error, const char *name);

/* Returns the first of two outcomes that is an error, and destroys the other. */
struct mt_error *mt_error_first(struct mt_error *first, struct mt_error *second);

void mt_error_destroy(struct mt_error *error);

/* Passes a failure on to the caller. For functions that have nothing to clean up. */
#define MT_TRY(call)                                                                               \
    do {                                                                                           \
        struct mt_error *tried_ = (call);                                                          \
        if (tried_)                                                                                \
            return tried_;                                                                         \
    } while (0)

#endif
