/* landmarks.h: recognizes the names that HarmonyOS and Android give to the spans and counters of
 * frames and app starts. A renamed span is recognized by the name that it had in the input. */
#ifndef MT_ANALYSIS_LANDMARKS_H
#define MT_ANALYSIS_LANDMARKS_H

#include "event/trace.h"

enum mt_landmark_kind {
    MT_LANDMARK_NONE = 1, /* in struct mt_landmarks, 0 is a name that has not been examined */
    /* HarmonyOS frames */
    MT_LANDMARK_RECEIVE_VSYNC,
    MT_LANDMARK_ARKUI_VSYNC,
    MT_LANDMARK_SEND_COMMANDS,
    MT_LANDMARK_RECEIVE_COMMANDS,
    MT_LANDMARK_RS_COMPOSITION,
    MT_LANDMARK_RS_RENDER,
    /* Android frames */
    MT_LANDMARK_DO_FRAME,
    MT_LANDMARK_DRAW_FRAME,
    MT_LANDMARK_SF_COMMIT,
    MT_LANDMARK_SF_COMPOSITE,
    /* The display */
    MT_LANDMARK_PERIOD_SPAN,    /* its name has "period:" and nanoseconds */
    MT_LANDMARK_PERIOD_COUNTER, /* its value is in nanoseconds */
    MT_LANDMARK_VSYNC_COUNTER,  /* it changes at each vsync */
    /* HarmonyOS starts */
    MT_LANDMARK_TOUCH,
    MT_LANDMARK_START_ABILITY,
    MT_LANDMARK_START_BY_SCB,
    MT_LANDMARK_LOAD_ABILITY,
    MT_LANDMARK_REUSE_PROCESS,
    MT_LANDMARK_APP_ATTACH,
    MT_LANDMARK_ATTACH_APPLICATION,
    MT_LANDMARK_LAUNCH_ABILITY,
    MT_LANDMARK_FOREGROUND,
    MT_LANDMARK_ABILITY_TRANSACTION,
    MT_LANDMARK_BACKGROUND,
    /* Android starts */
    MT_LANDMARK_LAUNCHING_ACTIVITY,
    MT_LANDMARK_LAUNCHING,
    MT_LANDMARK_BIND_APPLICATION,
    MT_LANDMARK_ACTIVITY_START,
    MT_LANDMARK_ACTIVITY_RESTART,
    MT_LANDMARK_ACTIVITY_RESUME,
};

struct mt_landmark {
    enum mt_landmark_kind kind;
    struct mt_str rest; /* what follows the recognized part of the name; it lives like the event */
};

/* Remembers which names are no landmarks. A zeroed struct is empty. */
struct mt_landmarks {
    MT_VEC(uint8_t) kinds; /* by name */
};

struct mt_landmark mt_landmark_of(struct mt_str name);

/* Returns true if the event is known to be no landmark. It is quick, and may miss some. */
static inline bool mt_landmarks_rule_out(const struct mt_landmarks *landmarks,
                                         const struct mt_event *event)
{
    return !event->arg_count && event->name < landmarks->kinds.count &&
           landmarks->kinds.items[event->name] == MT_LANDMARK_NONE;
}

/* Recognizes a BEGIN, an INSTANT or a COUNTER. */
struct mt_error *mt_landmarks_find(struct mt_landmarks *landmarks, const struct mt_trace *trace,
                                   const struct mt_event *event, struct mt_landmark *landmark);

/* Returns the number that follows `key` in the rest of the name, or -1 if there is none. */
int64_t mt_landmark_number(const struct mt_landmark *landmark, const char *key);

void mt_landmarks_deinit(struct mt_landmarks *landmarks);

#endif
