#include "analysis/startups.h"

#include "base/number.h"

const char *mt_startup_kind_name(enum mt_startup_kind kind)
{
    static const char *const names[] = {NULL, "cold", "warm", "hot"};
    return names[kind];
}

/* HarmonyOS's phases have the names that SmartPerf shows, and Android's those of their marks. */
const char *mt_start_step_name(enum mt_start_step step)
{
    static const char *const names[MT_START_STEPS] = {
        [MT_STEP_TOUCH] = "ProcessTouchEvent",
        [MT_STEP_START_ABILITY] = "StartAbility",
        [MT_STEP_START_BY_SCB] = "StartUIAbilityBySCB",
        [MT_STEP_LOAD_ABILITY] = "LoadAbility",
        [MT_STEP_ATTACH] = "Application Launching",
        [MT_STEP_LAUNCH_ABILITY] = "UI Ability Launching",
        [MT_STEP_FOREGROUND] = "UI Ability OnForeground",
        [MT_STEP_APP_FRAME] = "First Frame - APP Phase",
        [MT_STEP_RENDER_FRAME] = "First Frame - Render Phase",
        [MT_STEP_LAUNCHING] = "launching",
        [MT_STEP_BIND_APPLICATION] = "bindApplication",
        [MT_STEP_ACTIVITY_START] = "activityStart",
        [MT_STEP_ACTIVITY_RESTART] = "activityRestart",
        [MT_STEP_ACTIVITY_RESUME] = "activityResume",
        [MT_STEP_DO_FRAME] = "first frame",
    };
    return names[step];
}

struct mt_error *mt_startups_add(struct mt_startups *startups, struct mt_str name,
                                 const struct mt_startup *startup)
{
    uint32_t number;
    MT_TRY(mt_intern_add(&startups->names, name, &number));
    MT_TRY(MT_VEC_PUSH(&startups->rows, *startup));
    MT_VEC_LAST(&startups->rows)->name = mt_intern_text(&startups->names, number).data;
    return NULL;
}

struct mt_error *mt_startups_merge(struct mt_startups *sum, const struct mt_startups *later)
{
    sum->left_out = mt_add_clamped(sum->left_out, later->left_out);
    for (size_t i = 0; i < later->rows.count; i++)
        MT_TRY(mt_startups_add(sum, mt_str_of(later->rows.items[i].name), &later->rows.items[i]));
    return NULL;
}

unsigned mt_startup_missing_steps(const struct mt_startup *startup)
{
    unsigned seen = 0;
    for (size_t i = 0; i < startup->phase_count; i++)
        seen |= 1U << startup->phases[i].step;
    if (seen & 1U << MT_STEP_LAUNCHING)
        return (1U << MT_STEP_ACTIVITY_RESUME | 1U << MT_STEP_DO_FRAME |
                (startup->kind == MT_START_COLD ? 1U << MT_STEP_ACTIVITY_START : 0)) &
               ~seen;
    unsigned wanted = 1U << MT_STEP_FOREGROUND | 1U << MT_STEP_APP_FRAME;
    if (startup->kind != MT_START_HOT)
        wanted |= 1U << MT_STEP_LOAD_ABILITY | 1U << MT_STEP_LAUNCH_ABILITY;
    return (wanted | 1U << MT_STEP_RENDER_FRAME) & ~seen;
}

void mt_startups_deinit(struct mt_startups *startups)
{
    MT_VEC_FREE(&startups->rows);
    mt_intern_deinit(&startups->names);
}
