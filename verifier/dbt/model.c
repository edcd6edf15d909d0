#include "verifier/dbt/model.h"

#include "verifier/dbt/compiled.h"
#include "verifier/dbt/holes.h"
#include "verifier/sql/paste.h"

#define MOST_VARIANTS 16

struct model_reader {
    struct arena *arena;
    struct dbt_workspace *workspace;
    const struct dbt_node *node; /* in the manifest, if that is current */
    struct jinja_request request;
    struct strings notes;
};

bool dbt_may_be_incremental(const struct dbt_model *model)
{
    return !model->materialized || text_same(model->materialized, "incremental");
}

static const char *known_text(struct jinja_value value)
{
    return value.kind == JINJA_TEXT && jinja_is_known(value) ? value.text : NULL;
}

/* A text, or those in a list. */
static struct strings known_texts(struct arena *arena, struct jinja_value value)
{
    struct strings texts = {0};
    if (known_text(value))
        LIST_ADD(arena, &texts, value.text);
    if (value.kind == JINJA_LIST)
        LIST_EACH (item, value.items)
            if (known_text(*item))
                LIST_ADD(arena, &texts, item->text);
    return texts;
}

static bool has_macro(const struct jinja_result *rendered, const char *text)
{
    for (; (text = strstr(text, UNKNOWN_VALUE)); text++) {
        const struct jinja_opaque *opaque = jinja_opaque_in(rendered, text);
        if (!opaque || opaque->is_macro)
            return true;
    }
    return false;
}

static bool hook_may_delete(struct jinja_value hook)
{
    if (hook.items)
        hook = jinja_get(hook.items, "sql");
    if (!hook.text || !jinja_is_known(hook) || mentions_any(hook.text, "delete truncate merge"))
        return true;
    for (const char *tag = hook.text; (tag = strstr(tag, "{{")); tag += 2)
        if (!text_starts(tag + strspn(tag, "{- "), "this"))
            return true;
    return false;
}

static void read_hooks(struct dbt_model *model, struct jinja_value hooks)
{
    if (hooks.kind <= JINJA_NONE)
        return;
    model->hooks = true;
    if (hooks.kind != JINJA_LIST)
        model->may_delete |= hook_may_delete(hooks);
    else
        LIST_EACH (hook, hooks.items)
            model->may_delete |= hook_may_delete(*hook);
}

static void read_settings(struct arena *arena, struct dbt_model *model)
{
    const struct jinja_items *config = &model->rendered.config;
    struct jinja_value key = jinja_get(config, "unique_key"),
                       strategy = jinja_get(config, "incremental_strategy");
    struct jinja_value partition = jinja_get(config, "partition_by"),
                       lookback = jinja_get(config, "lookback");
    struct jinja_value predicates = jinja_get(config, "incremental_predicates");
    if (predicates.kind <= JINJA_NONE)
        predicates = jinja_get(config, "predicates");
    if (partition.kind == JINJA_DICT)
        partition = jinja_get(partition.items, "field");
    struct strings partitions = known_texts(arena, partition);
    struct strings keys = jinja_is_known(key) ? known_texts(arena, key) : (struct strings){0};
    LIST_EACH (each, &keys)
        text_split_list(arena, *each, &model->unique_key);
    model->materialized = known_text(jinja_get(config, "materialized"));
    model->strategy = known_text(strategy);
    model->partition = partitions.count ? partitions.items[0] : NULL;
    model->event_time = known_text(jinja_get(config, "event_time"));
    model->batch_size = known_text(jinja_get(config, "batch_size"));
    if (predicates.kind == JINJA_LIST)
        LIST_EACH (predicate, predicates.items)
            if (predicate->kind == JINJA_TEXT && !has_macro(&model->rendered, predicate->text))
                LIST_ADD(arena, &model->predicates, predicate->text);
    model->updated_columns = known_texts(arena, jinja_get(config, "merge_update_columns"));
    model->kept_columns = known_texts(arena, jinja_get(config, "merge_exclude_columns"));
    model->lookback = lookback.kind <= JINJA_NONE ? 1 : -1;
    if (lookback.kind == JINJA_NUMBER)
        model->lookback = lookback.number;
    /* What has no name was spread into config() by a macro. */
    model->hides_match = !jinja_is_known(key) || !jinja_is_known(strategy) || !jinja_is_known(predicates) ||
                         strings_find(&config->keys, "") != NOT_FOUND;
    model->may_delete = model->rendered.runs_statements;
    read_hooks(model, jinja_get(config, "pre_hook"));
    read_hooks(model, jinja_get(config, "post_hook"));
}

enum replacing { REPLACE_ALL, REPLACE_OPAQUE };

static void add_manifest_config(struct arena *arena, const struct dbt_node *node, enum replacing replacing,
                                struct jinja_items *config)
{
    const struct {
        const char *key;
        struct jinja_value value;
    } settings[] = {
        {"materialized", jinja_text(node->materialized)},
        {"incremental_strategy", jinja_text(node->strategy)},
        {"partition_by", jinja_text(node->partition)},
        {"event_time", jinja_text(node->event_time)},
        {"batch_size", jinja_text(node->batch_size)},
        {"lookback", jinja_number(arena, (int64_t)node->lookback)},
        {"unique_key", jinja_of_strings(arena, &node->unique_key)},
        {"incremental_predicates", jinja_of_strings(arena, &node->predicates)},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct jinja_value value = settings[i].value;
        bool is_set = value.items ? value.items->count > 0 : value.text != NULL;
        bool is_opaque = !jinja_is_known(jinja_get(config, settings[i].key));
        if ((replacing == REPLACE_OPAQUE && is_opaque) || (replacing == REPLACE_ALL && is_set))
            jinja_put(arena, config, settings[i].key, is_set ? value : JINJA_NOTHING);
    }
}

/* A macro that may hold the incremental logic leaves the model not analysed. Any other gets a note. */
static void report_holes(struct arena *arena, struct dbt_model *model, const struct holes *holes)
{
    bool shows_logic = model->rendered.asks_incremental || text_same(model->strategy, "microbatch");
    struct strings others = {0};
    LIST_EACH (hole, holes) {
        const struct jinja_opaque *opaque = hole->opaque;
        model->hides_match |=
            hole->is_dropped && !hole->is_whole && !model->unique_key.count; /* it may call config() */
        bool may_hold_logic = opaque->is_incremental || (hole->picks_rows && !shows_logic);
        if (hole->is_whole || (opaque->is_macro && may_hold_logic && dbt_may_be_incremental(model)))
            LIST_ADD(
                arena, &model->gaps,
                (struct sql_gap){NULL, opaque->line,
                                 arena_printf(arena, "this macro is not expanded: %s", opaque->written)});
        else if (opaque->is_macro)
            strings_add_once(arena, &others, opaque->written);
    }
    if (others.count)
        LIST_ADD(arena, &model->notes,
                 arena_printf(arena, "the rules do not see into %s.", strings_join(arena, &others, ", ")));
    if (model->hides_match && dbt_may_be_incremental(model))
        LIST_ADD(arena, &model->notes,
                 "only dbt can work out the key, the strategy or a predicate, so the rules say little of the "
                 "match. Run `dbt parse` to have it checked.");
}

/* On BigQuery, dbt declares a variable for it. */
static const char *with_newest_partition(struct arena *arena, const char *sql, const char *partition)
{
    static const char name[] = "_dbt_max_partition";
    struct buffer out = {0};
    int size = (int)strcspn(partition, "\n");
    for (const char *at; (at = strstr(sql, name)); sql = at + strlen(name))
        buffer_printf(&out, "%.*s(SELECT max(%.*s) FROM \"" THIS_TABLE "\")", (int)(at - sql), sql, size,
                      partition);
    buffer_add_text(&out, sql);
    return arena_take(arena, &out);
}

static struct dbt_model *model_of(struct model_reader *reader, struct jinja_result rendered)
{
    struct arena *arena = reader->arena;
    struct dbt_model *model = ARENA_NEW(arena, struct dbt_model);
    struct holes holes = {0};
    model->rendered = rendered;
    strings_add_copies(arena, &model->notes, &reader->notes);
    if (reader->node)
        add_manifest_config(arena, reader->node, REPLACE_OPAQUE, &model->rendered.config);
    read_settings(arena, model);
    if (reader->node && reader->node->has_hooks && !model->hooks) /* they are set where lint did not look */
        model->hooks = model->may_delete = true;
    if (rendered.is_refused)
        rendered.gap = (struct sql_gap){NULL, 1, "the template raises an error"};
    if (rendered.gap.reason) {
        LIST_ADD(arena, &model->gaps, rendered.gap);
        model->rendered.sql = "";
        return model;
    }
    model->rendered.sql = holes_fill(arena, &model->rendered, &holes);
    if (model->partition)
        model->rendered.sql = with_newest_partition(arena, model->rendered.sql, model->partition);
    report_holes(arena, model, &holes);
    return model;
}

static struct jinja_result render(struct model_reader *reader, enum dbt_run run, struct strings affirmed)
{
    reader->request.run = run;
    reader->request.affirmed = affirmed;
    return jinja_render(reader->arena, &reader->request);
}

static struct dbt_model *add_model(struct model_reader *reader, struct jinja_result later,
                                   struct jinja_result first, struct dbt_models *out)
{
    struct dbt_model *model = model_of(reader, later);
    model->rebuild = model_of(reader, first);
    LIST_ADD(reader->arena, out, model);
    return model;
}

/* Then is_incremental() is never true. */
static bool is_always_rebuilt(const struct jinja_result *rendered)
{
    const char *kind = known_text(jinja_get(&rendered->config, "materialized"));
    return kind && word_among(kind, "table view ephemeral");
}

/* The first way answers no to every question. Each new question then gets a way in which it is yes. */
static void add_variants(struct model_reader *reader, struct dbt_models *out)
{
    struct arena *arena = reader->arena;
    struct strings ways[MOST_VARIANTS] = {0}, asked = {0};
    struct jinja_result result;
    size_t count = 1;
    for (size_t i = 0; i < count; i++) {
        struct jinja_result first = render(reader, DBT_FULL_REFRESH, ways[i]);
        result = is_always_rebuilt(&first) ? first : render(reader, DBT_INCREMENTAL, ways[i]);
        LIST_EACH (question, &result.questions) {
            if (strings_find(&asked, *question) != NOT_FOUND)
                continue;
            LIST_ADD(arena, &asked, *question);
            if (count == MOST_VARIANTS)
                break;
            strings_add_copies(arena, &ways[count], &ways[i]);
            LIST_ADD(arena, &ways[count], *question);
            count++;
        }
        if (!result.is_refused)
            add_model(reader, result, first, out);
    }
    if (asked.count >= MOST_VARIANTS)
        result.gap = (struct sql_gap){NULL, 1, "there are more than 16 ways through its `if` blocks"};
    if (!out->count || asked.count >= MOST_VARIANTS)
        add_model(reader, result, result, out);
}

static void add_compiled(struct model_reader *reader, const char *text, struct dbt_models *out)
{
    struct jinja_result later = render(reader, DBT_INCREMENTAL, (struct strings){0});
    struct jinja_result first = render(reader, DBT_FULL_REFRESH, (struct strings){0});
    if (text_same(reader->node->materialized, "incremental") &&
        !compiled_is_incremental(reader->arena, reader->workspace, reader->node, &later, &first)) {
        LIST_ADD(reader->arena, &reader->notes,
                 "its compiled SQL may be for a first build, so its template is read instead. "
                 "Run `dbt compile` once its table exists.");
        return;
    }
    later.sql = compiled_sql(reader->arena, reader->node);
    later.lines = compiled_lines(reader->arena, later.sql, text);
    later.gap = (struct sql_gap){0};
    later.is_refused = false;
    add_model(reader, later, first, out)->is_compiled = true;
}

static void find_node(struct model_reader *reader, const struct script_source *source)
{
    const struct dbt_workspace *workspace = reader->workspace;
    const struct dbt_node *node = compiled_node(reader->arena, workspace, source->file);
    if (workspace->manifest_fault)
        LIST_ADD(reader->arena, &reader->notes,
                 arena_printf(reader->arena, "dbt's manifest is not used: %s.", workspace->manifest_fault));
    if (node && !compiled_is_current(reader->arena, workspace, node, source->text))
        LIST_ADD(reader->arena, &reader->notes,
                 "it has changed since dbt wrote its manifest, so its template is read instead.");
    else
        reader->node = node;
}

struct dbt_models dbt_read_models(struct arena *arena, struct dbt_workspaces *workspaces,
                                  const struct script_source *source)
{
    struct dbt_models models = {0};
    if (!jinja_is_template(source->text))
        return models;
    struct dbt_workspace *workspace = dbt_workspace_of(arena, workspaces, source->file);
    struct model_reader reader = {
        arena, workspace, .request = {jinja_parse(arena, source->text), .library = &workspace->library}};
    find_node(&reader, source);
    dbt_add_project_config(arena, workspace, source->file, &reader.request.config);
    if (reader.node)
        add_manifest_config(arena, reader.node, REPLACE_ALL, &reader.request.config);
    dbt_add_property_config(arena, workspace, source->file, &reader.request.config);
    if (reader.node && reader.node->compiled_code)
        add_compiled(&reader, source->text, &models);
    if (!models.count)
        add_variants(&reader, &models);
    return models;
}
