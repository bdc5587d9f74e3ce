/* profile.h: what the fields of events mean, by name. It knows no offsets; those come from formats.
 * mtrace-profile(5) is the file format. */
#ifndef MT_REGISTRY_PROFILE_H
#define MT_REGISTRY_PROFILE_H

#include "base/context.h"
#include "registry/fields.h"

struct mt_profile;

/* `name` is NULL, a built-in name or a file. An unknown name warns and gives the default.
 * Borrows the context. Destroy the profile whether or not this succeeds. */
struct mt_error *mt_profile_open(struct mt_context *context, const char *name, bool readable,
                                 struct mt_profile **out);
void mt_profile_destroy(struct mt_profile *profile);

/* Names for the bits of every flags field, from a file with a number and a name on each line. */
struct mt_error *mt_profile_add_bits(struct mt_profile *profile, const char *path);

bool mt_profile_has_event(const struct mt_profile *profile, struct mt_str name);
struct mt_str mt_profile_event_name(const struct mt_profile *profile, int64_t id); /* or empty */

/* Expands and retypes an event's fields. `typed` says that a format or the bytes gave their types,
 * so that a number among them is already true. */
struct mt_error *mt_profile_apply(struct mt_profile *profile, struct mt_str event, bool typed,
                                  struct mt_fields *fields);

#endif
