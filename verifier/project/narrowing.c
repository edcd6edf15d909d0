#include "verifier/project/narrowing.h"

static void add(struct arena *arena, struct narrowings *out, const char *setting, const char *effect)
{
    LIST_ADD(arena, out, (struct narrowing){setting, effect});
}

/* In the effect, @ stands for the setting's value. */
static void add_each(struct arena *arena, struct narrowings *out, const struct column_settings *settings,
                     struct narrowing words)
{
    LIST_EACH (setting, settings)
        add(arena, out, words.setting,
            arena_printf(arena, "%s %s", setting->column ? setting->column : "any column",
                         text_fill(arena, words.effect, setting->value)));
}

struct narrowings project_narrowings(const struct project *project, struct arena *arena)
{
    const struct diff_rules *rules = &project->rules;
    struct narrowings out = {0};
    if (rules->columns.count)
        add(arena, &out, "columns",
            arena_printf(arena, "only the key is compared, and %s",
                         strings_join(arena, &rules->columns, ", ")));
    struct strings ignored = {0};
    LIST_EACH (name, &rules->ignore)
        if (!text_same(*name, project->result.surrogate)) /* nothing is lost with that */
            LIST_ADD(arena, &ignored, *name);
    if (ignored.count)
        add(arena, &out, "ignore",
            arena_printf(arena, "not compared: %s", strings_join(arena, &ignored, ", ")));
    if (project->where)
        add(arena, &out, "where", arena_printf(arena, "only rows are compared where %s", project->where));
    add_each(arena, &out, &rules->abs, (struct narrowing){"tolerance", "may be off by @"});
    add_each(arena, &out, &rules->rel, (struct narrowing){"tolerance", "may be off by a share of @"});
    add_each(arena, &out, &rules->types, (struct narrowing){"types", "is compared as @"});
    if (rules->empty_is_null)
        add(arena, &out, "empty_is_null", "empty text is taken for NULL");
    return out;
}
