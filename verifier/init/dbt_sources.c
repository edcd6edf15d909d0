/* The sources of a dbt job: their columns, and what the manifest says of their roles. */
#include "common/base/text.h"
#include "common/os/file.h"
#include "connectors/files/sql_types.h"
#include "connectors/scratch_name.h"
#include "verifier/dbt/files.h"
#include "verifier/init/dbt_project.h"
#include "verifier/init/names.h"
#include "verifier/init/sample.h"
#include "verifier/sql/words.h"

struct reader {
    struct plan *plan;
    struct dbt_setting *setting;
    struct arena *arena;
    struct error *err;
};

static enum value_type value_type_of(const char *type)
{
    if (strchr(type, '[') || mentions_any(type, "array struct interval"))
        return TYPE_AUTO;
    if (mentions_any(type, "date timestamp"))
        return TYPE_TIMESTAMP;
    if (mentions_any(type, "int numeric number decimal float double real"))
        return TYPE_NUMBER;
    if (mentions_any(type, "json variant"))
        return TYPE_JSON;
    return text_mentions(type, "bool") ? TYPE_BOOLEAN : TYPE_TEXT;
}

static void add_column(struct arena *arena, struct table *table, const char *name, const char *type,
                       bool is_nullable)
{
    LIST_ADD(arena, &table->columns,
             (struct table_column){name, type, value_type_of(type), is_nullable,
                                   .date_only = text_same_name(type, "date")});
}

static const char *type_by_name(const char *name)
{
    if (name_ends(name, "at ts timestamp"))
        return "timestamp";
    if (name_ends(name, "on date day"))
        return "date";
    if (text_starts(name, "is_") || text_starts(name, "has_"))
        return "boolean";
    return name_has(name, "id amount cents quantity count price total") ? "bigint" : "varchar(200)";
}

static int describe_from_manifest(const struct reader *reader, const struct dbt_node *node,
                                  struct table *table)
{
    struct strings untyped = {0};
    LIST_EACH (column, &node->columns) {
        if (!column->type)
            LIST_ADD(reader->arena, &untyped, column->name);
        add_column(reader->arena, table, column->name,
                   column->type ? column->type : type_by_name(column->name), !column->is_required);
    }
    if (untyped.count)
        inventory_note(&reader->plan->inventory,
                       "In %s, the types of these were guessed from their names: %s.", node->label,
                       strings_join(reader->arena, &untyped, ", "));
    if (table->columns.count)
        return 0;
    return FAIL(reader->err,
                "Give init the live database's URL too, or run `dbt docs generate` first, or list them in "
                "its YAML file.",
                "the columns of the source %s are not known", dbt_relation(reader->arena, node, ""));
}

static const char *path_of(const struct reader *reader, const struct dbt_node *node)
{
    const struct dbt_setting *setting = reader->setting;
    return dbt_path_of(&(struct dbt_spec){.project_dir = "."}, &setting->graph.manifest, node->package,
                       node->file, setting->folder, reader->arena);
}

static int describe_seed(const struct reader *reader, const struct dbt_node *node, struct live_table *live)
{
    struct sample *sample = ARENA_NEW(reader->arena, struct sample);
    *sample = (struct sample){&live->table, .is_whole = true};
    live->sample = sample;
    if (files_read_all(path_of(reader, node), reader->arena, &sample->rows, reader->err) != 0)
        return -1;
    for (size_t i = 0; i < sample->rows.width; i++) {
        struct sql_type type = rows_sql_type(reader->arena, &sample->rows, i);
        add_column(reader->arena, &live->table, sample->rows.columns[i].name, type.name, type.has_null);
    }
    return 0;
}

static int describe(const struct reader *reader, const struct dbt_node *node, struct live_table *live)
{
    struct connection *connection = reader->plan->inventory.connection;
    if (node->kind == DBT_SEED)
        return describe_seed(reader, node, live);
    if (connection)
        return connection_describe(connection, dbt_relation(reader->arena, node, ""), reader->arena,
                                   &live->table, reader->err);
    live->sample = arena_copy(reader->arena, &(struct sample){&live->table}, sizeof *live->sample);
    return describe_from_manifest(reader, node, &live->table);
}

/* Where no constraint says so, dbt's tests may. */
static void take_rules(const struct reader *reader, const struct dbt_node *node, struct table *table)
{
    LIST_EACH (column, &table->columns) {
        const struct dbt_column *described = dbt_find_column(node, column->name);
        column->nullable &= !described || !described->is_required;
        if (described && described->is_unique && !table->unique_keys.count)
            table_add_unique_column(reader->arena, table, true, column->name);
    }
}

static void hint_role(struct live_table *live, enum role role, const char *name)
{
    LIST_EACH (column, &live->table.columns)
        if (name && !live->hints.roles[role] && text_same_name(column->name, name) &&
            !(role == ROLE_LOADED_AT && column->date_only))
            live->hints.roles[role] = column->name;
}

static int64_t lookback_of(const struct dbt_node *model)
{
    static const char *const sizes[] = {"hour", "day", "month", "year", NULL};
    static const int64_t spans[] = {HOUR, DAY, 28 * DAY, 365 * DAY};
    size_t size = text_index(sizes, model->batch_size);
    return size == NOT_FOUND ? 0 : (int64_t)MIN_OF(model->lookback, 10000) * spans[size];
}

/* What is made from it may name its columns too. Returns the shortest lookback among those, or 0. */
static int64_t take_hints(const struct reader *reader, const struct dbt_node *node, struct live_table *live)
{
    const struct dbt_graph *graph = &reader->setting->graph;
    int64_t shortest = 0;
    hint_role(live, ROLE_EVENT_TIME, node->event_time);
    hint_role(live, ROLE_LOADED_AT, node->loaded_at);
    LIST_EACH (below, &graph->needed) {
        struct dbt_nodes above = dbt_ancestors(graph, *below, reader->arena);
        if (!dbt_nodes_hold(&above, node))
            continue;
        hint_role(live, ROLE_EVENT_TIME, (*below)->event_time);
        hint_role(live, ROLE_LOADED_AT, (*below)->snapshot.changed_at);
        live->hints.changes_in_place |= (*below)->kind == DBT_SNAPSHOT;
        if ((*below)->batch_size && (!shortest || lookback_of(*below) < shortest))
            shortest = MAX_OF(lookback_of(*below), HOUR);
    }
    return shortest;
}

/* In a warehouse, a source must be moved into the scratch schemas. */
static const char *name_in_sandbox(const struct reader *reader, const struct dbt_node *node)
{
    const char *name = dbt_relation(reader->arena, node, "");
    if (!reader->setting->spec.target || is_scratch_name(node->schema))
        return name;
    inventory_note(&reader->plan->inventory,
                   "A test must not write to %s. In %s, give its source the schema \"{{ "
                   "env_var('LOCKSTEP_SCHEMA', '%s') }}\".",
                   name, node->file, node->schema);
    return dbt_table_name(reader->arena, node, "");
}

static void require_values(struct table *table, const struct source_guess *guess)
{
    LIST_EACH (column, &table->columns) {
        bool is_needed = strings_find(&guess->key, column->name) != NOT_FOUND;
        for (enum role role = 0; role < ROLES; role++)
            is_needed |= text_same(guess->roles[role], column->name) &&
                         (role != ROLE_DELETED || column->type != TYPE_TIMESTAMP);
        column->nullable &= !is_needed;
    }
}

static bool holds_events(const struct table *table)
{
    LIST_EACH (column, &table->columns)
        if (column->type == TYPE_TIMESTAMP)
            return true;
    return false;
}

static int add_source(const struct reader *reader, const struct dbt_node *node)
{
    struct plan *plan = reader->plan;
    struct live_table *live = ARENA_NEW(reader->arena, struct live_table);
    *live = (struct live_table){.bare = node->table, .exists = true};
    if (describe(reader, node, live) != 0)
        return -1;
    if (node->kind == DBT_SEED && !holds_events(&live->table)) /* a lookup, which dbt loads */
        return 0;
    live->name = name_in_sandbox(reader, node);
    take_rules(reader, node, &live->table);
    int64_t lookback = take_hints(reader, node, live);
    struct planned_source source = {live, "a source in dbt", guess_source(&plan->inventory, live),
                                    .lookback = lookback};
    if (node->kind == DBT_SEED) {
        source.why = "guess: this seed stands for rows that a sender writes";
        source.seed = plan_from_project(plan, path_of(reader, node));
    }
    if (!plan->inventory.connection)
        require_values(&live->table, &source.guess);
    if (!reader->setting->sandbox) /* a warehouse may have no such clause */
        live->table.primary_key.count = 0;
    LIST_ADD(reader->arena, &plan->sources, source);
    return 0;
}

static int add_each(const struct reader *reader, enum dbt_kind kind)
{
    LIST_EACH (node, &reader->setting->graph.needed)
        if ((*node)->kind == kind && add_source(reader, *node) != 0)
            return -1;
    return 0;
}

static void add_definitions(const struct reader *reader, struct buffer *setup)
{
    const struct dialect *dialect = reader->plan->inventory.dialect;
    struct strings schemas = {0};
    LIST_EACH (source, &reader->plan->sources) {
        const char *rest = source->table->name;
        struct sql_token first = sql_next(dialect, &rest);
        const char *schema = arena_copy(reader->arena, first.text, first.size);
        if (*rest == '.' && strings_find(&schemas, schema) == NOT_FOUND)
            buffer_printf(setup, "CREATE SCHEMA IF NOT EXISTS %s;\n\n", schema);
        LIST_ADD(reader->arena, &schemas, schema);
        plan_add_plain_table(dialect, source->table, setup);
    }
    setup->size--;
}

int plan_dbt_sources(struct plan *plan, struct dbt_setting *setting, struct buffer *setup, struct error *err)
{
    const struct reader reader = {plan, setting, plan->arena, err};
    const char *catalog = path_join(plan->arena, setting->folder, "target/catalog.json");
    if (file_exists(catalog) &&
        dbt_manifest_add_catalog(&setting->graph.manifest, catalog, plan->arena, err) != 0)
        return -1;
    /* A project without sources, as an example or a package's tests are, has its input in seeds. */
    if (add_each(&reader, DBT_SOURCE) != 0 || (!plan->sources.count && add_each(&reader, DBT_SEED) != 0))
        return -1;
    if (!plan->sources.count)
        return FAIL(err, "Declare its input as a source, and read it with source().",
                    "the selected models read no source, and no seed with dates in it");
    plan_references(plan);
    add_definitions(&reader, setup);
    return 0;
}
