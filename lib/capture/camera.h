/* camera.h: the helper of --images, and the pictures that it prints. Nothing that the helper does
 * is an error: it is counted and said. No call waits for it. */
#ifndef MT_CAPTURE_CAMERA_H
#define MT_CAPTURE_CAMERA_H

#include "base/context.h"
#include "base/str.h"

struct mt_picture {
    struct mt_str bytes; /* empty for "none" */
    const char *media_type;
    int64_t host_ns; /* when its first byte came */
};

struct mt_camera_counts {
    int64_t bad; /* damaged, out of order, or missing from the sequence */
    int64_t deaths;
};

struct mt_camera;

/* Starts the command with the shell. Borrows the context. */
struct mt_error *mt_camera_open(struct mt_context *context, const char *command,
                                struct mt_camera **out);

/* To be polled for reading; -1 once the helper is gone. */
int mt_camera_fd(const struct mt_camera *camera);

/* Reads a bounded amount, and lends the next sound picture until the next call. Call it again after
 * one that gave a picture, without polling. */
void mt_camera_read(struct mt_camera *camera, int64_t host_ns, struct mt_picture *picture);

struct mt_camera_counts mt_camera_counts(const struct mt_camera *camera);

/* Leaves no process behind. Accepts NULL. */
void mt_camera_close(struct mt_camera *camera);

#endif
