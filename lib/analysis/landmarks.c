#include "analysis/landmarks.h"

#include "base/number.h"

/* What may follow the text of a pattern. */
enum ending {
    ANYTHING,
    NOTHING,
    NO_WORD,          /* nothing, or something that does not continue the word */
    NUMBER,           /* a space and an id, which may be negative */
    NUMBER_OR_NOTHING /* older versions print no id */
};

struct pattern {
    const char *text;
    enum ending ending;
    enum mt_landmark_kind kind;
};

static const struct pattern prefixes[] = {
    {"ReceiveVsync", NO_WORD, MT_LANDMARK_RECEIVE_VSYNC},
    {"OnVsyncEvent now:", ANYTHING, MT_LANDMARK_ARKUI_VSYNC},
    {"UIVsyncTask[", ANYTHING, MT_LANDMARK_ARKUI_VSYNC},
    {"MarshRSTransactionData", NO_WORD, MT_LANDMARK_SEND_COMMANDS},
    {"RSMainThread::ProcessCommandUni", NO_WORD, MT_LANDMARK_RECEIVE_COMMANDS},
    {"RSMainThread::DoComposition", NO_WORD, MT_LANDMARK_RS_COMPOSITION},
    {"RenderFrame", NOTHING, MT_LANDMARK_RS_RENDER},
    {"Choreographer#doFrame", NUMBER_OR_NOTHING, MT_LANDMARK_DO_FRAME},
    {"DrawFrame", NUMBER_OR_NOTHING, MT_LANDMARK_DRAW_FRAME},
    {"DrawFrames", NUMBER_OR_NOTHING, MT_LANDMARK_DRAW_FRAME},
    {"commit", NUMBER, MT_LANDMARK_SF_COMMIT},
    {"onMessageInvalidate", NUMBER_OR_NOTHING, MT_LANDMARK_SF_COMMIT},
    {"handleMessageInvalidate", NOTHING, MT_LANDMARK_SF_COMMIT},
    {"composite", NUMBER, MT_LANDMARK_SF_COMPOSITE},
    {"onMessageRefresh", NOTHING, MT_LANDMARK_SF_COMPOSITE},
    {"handleMessageRefresh", NOTHING, MT_LANDMARK_SF_COMPOSITE},
    {"VSyncReceiver:", ANYTHING, MT_LANDMARK_PERIOD_SPAN},
    {"GenerateVsyncCount:", ANYTHING, MT_LANDMARK_PERIOD_SPAN},
    {"VSP-period", NOTHING, MT_LANDMARK_PERIOD_COUNTER},
    {"VsyncPeriod", NOTHING, MT_LANDMARK_PERIOD_COUNTER},
    {"VSYNC", NOTHING, MT_LANDMARK_VSYNC_COUNTER},
    {"VSYNC-app", NOTHING, MT_LANDMARK_VSYNC_COUNTER},
    {"VSYNC-sf", NOTHING, MT_LANDMARK_VSYNC_COUNTER},
    {"HW_VSYNC_0", NOTHING, MT_LANDMARK_VSYNC_COUNTER},
    {"VSync-app", NOTHING, MT_LANDMARK_VSYNC_COUNTER},
    {"VSync-rs", NOTHING, MT_LANDMARK_VSYNC_COUNTER},
    {"client dispatch touchId:", ANYTHING, MT_LANDMARK_TOUCH},
    {"launchingActivity#", ANYTHING, MT_LANDMARK_LAUNCHING_ACTIVITY},
    {"launching: ", ANYTHING, MT_LANDMARK_LAUNCHING},
    {"bindApplication", NOTHING, MT_LANDMARK_BIND_APPLICATION},
    {"activityStart", NOTHING, MT_LANDMARK_ACTIVITY_START},
    {"activityRestart", NOTHING, MT_LANDMARK_ACTIVITY_RESTART},
    {"activityResume", NOTHING, MT_LANDMARK_ACTIVITY_RESUME},
};

/* These marks are C++ signatures, whose namespaces and parameters change between versions. */
static const struct {
    const char *suffix;
    enum mt_landmark_kind kind;
} functions[] = {
    {"AbilityManagerClient::StartAbility", MT_LANDMARK_START_ABILITY},
    {"AbilityManagerClient::StartUIAbilityBySCB", MT_LANDMARK_START_BY_SCB},
    {"AppMgrServiceInner::LoadAbility", MT_LANDMARK_LOAD_ABILITY},
    {"AppMgrServiceInner::StartAbility", MT_LANDMARK_REUSE_PROCESS},
    {"AppExecFwk::MainThread::Attach", MT_LANDMARK_APP_ATTACH},
    {"AppMgrServiceInner::AttachApplication", MT_LANDMARK_ATTACH_APPLICATION},
    {"MainThread::HandleLaunchAbility", MT_LANDMARK_LAUNCH_ABILITY},
    {"MainThread::HandleForegroundApplication", MT_LANDMARK_FOREGROUND},
    {"AbilityThread::HandleAbilityTransaction", MT_LANDMARK_ABILITY_TRANSACTION},
    {"MainThread::HandleBackgroundApplication", MT_LANDMARK_BACKGROUND},
};

static bool ends_as(struct mt_str rest, enum ending ending)
{
    int64_t id;
    if (!rest.size || ending == ANYTHING)
        return ending != NUMBER;
    if (ending == NO_WORD)
        return !mt_is_word(rest.data[0]);
    return ending != NOTHING && mt_str_eat(&rest, " ") && mt_take_int(&rest, &id);
}

struct mt_landmark mt_landmark_of(struct mt_str name)
{
    name = mt_str_trim(name);
    mt_str_eat(&name, "H:");
    for (size_t i = 0; name.size && i < MT_COUNT(prefixes); i++) {
        struct mt_str rest = name;
        if (name.data[0] == prefixes[i].text[0] && mt_str_eat(&rest, prefixes[i].text) &&
            ends_as(rest, prefixes[i].ending))
            return (struct mt_landmark){prefixes[i].kind, rest};
    }
    if (mt_str_find_char(name, ':') == MT_STR_NOWHERE)
        return (struct mt_landmark){.kind = MT_LANDMARK_NONE};
    size_t size = MT_MIN(mt_str_find_char(name, '('), mt_str_find(name, MT_STR("##")));
    for (size_t i = 0; i < MT_COUNT(functions); i++)
        if (mt_str_ends(mt_str_head(name, size), functions[i].suffix))
            return (struct mt_landmark){functions[i].kind, mt_str_tail(name, size)};
    return (struct mt_landmark){.kind = MT_LANDMARK_NONE};
}

struct mt_error *mt_landmarks_find(struct mt_landmarks *landmarks, const struct mt_trace *trace,
                                   const struct mt_event *event, struct mt_landmark *landmark)
{
    for (uint32_t i = 0; i < event->arg_count; i++) {
        const struct mt_arg *arg = &event->args[i];
        if (arg->type == MT_ARG_TEXT &&
            mt_str_is(mt_trace_name(trace, arg->key), "original_name")) {
            *landmark = mt_landmark_of(arg->text);
            return NULL;
        }
    }
    mt_name_id name =
        event->kind == MT_EVENT_COUNTER ? mt_trace_track(trace, event->track)->name : event->name;
    MT_TRY(MT_VEC_COVER(&landmarks->kinds, name));
    *landmark = landmarks->kinds.items[name] == MT_LANDMARK_NONE
                    ? (struct mt_landmark){.kind = MT_LANDMARK_NONE}
                    : mt_landmark_of(mt_trace_name(trace, name));
    landmarks->kinds.items[name] = (uint8_t)landmark->kind;
    return NULL;
}

int64_t mt_landmark_number(const struct mt_landmark *landmark, const char *key)
{
    size_t place = *key ? mt_str_find(landmark->rest, mt_str_of(key)) : 0;
    if (place == MT_STR_NOWHERE)
        return -1;
    struct mt_str text = mt_str_trim(mt_str_tail(landmark->rest, place + strlen(key)));
    int64_t number;
    return mt_take_int(&text, &number) && number >= 0 ? number : -1;
}

void mt_landmarks_deinit(struct mt_landmarks *landmarks)
{
    MT_VEC_FREE(&landmarks->kinds);
}
