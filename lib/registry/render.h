/* render.h: turns an event's bytes into text. Private to lib/registry. */
#ifndef MT_REGISTRY_RENDER_H
#define MT_REGISTRY_RENDER_H

#include "registry/environment.h"
#include "registry/fields.h"
#include "registry/program.h"

/* Appends the text of env->payload to `content`. If the program cannot be run on that payload, the
 * text is name=value for each member. `fields` must be NULL or empty, and receives the event's
 * fields. */
struct mt_error *mt_program_render(const struct mt_program *program, struct mt_environment *env,
                                   struct mt_buf *content, struct mt_fields *fields);

/* Appends what one step prints, without its literal. The payload must have the program's
 * `min_payload_size`. Returns false if the step cannot be evaluated. */
bool mt_step_render(const struct mt_step *step, struct mt_environment *env, struct mt_buf *out);

#endif
