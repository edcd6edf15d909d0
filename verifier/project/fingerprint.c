#include "verifier/project/fingerprint.h"

#include "common/base/digest.h"
#include "common/os/file.h"
#include "verifier/dbt/files.h"
#include "verifier/project/loader.h"
#include "verifier/sql/essence.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

const char *const project_part_names[PARTS] = {"job", "rebuild", "setup", "sources", "comparison"};

enum sql_reading { SQL_AS_WRITTEN, SQL_AS_CODE };

/* A part is the hash of a list of named settings. One that is not set adds nothing, so a setting that a later
 * release brings changes no fingerprint until it is used. */
struct description {
    const struct project *project;
    struct arena *arena;
    enum sql_reading reading;
    struct buffer text;
    struct strings *unread;
    const struct job_spec *consulted; /* both jobs with their graphs, to go by those; or NULL */
};

static void add(struct description *description, const char *name, const char *value)
{
    if (value)
        buffer_printf(&description->text, "%s %zu %s\n", name, strlen(value), value);
}

static void add_each(struct description *description, const char *name, const struct strings *values)
{
    LIST_EACH (value, values)
        add(description, name, *value);
}

static void add_settings(struct description *description, const char *name,
                         const struct column_settings *settings)
{
    LIST_EACH (setting, settings) {
        add(description, name, setting->column);
        add(description, "is", setting->value);
    }
}

static void add_hazards(struct description *description, const char *name, hazard_set hazards)
{
    struct strings names = hazard_set_names(description->arena, hazards);
    add_each(description, name, &names);
}

bool fingerprint_file(const char *path, uint64_t *hash)
{
    char chunk[16 * KIB];
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_64bits_reset(&state);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = -1;
    for (uint64_t offset = 0; fd >= 0 && (got = file_read_at(fd, chunk, sizeof chunk, offset)) > 0;
         offset += (uint64_t)got) {
        size_t size = 0;
        for (ssize_t i = 0; i < got; i++)
            if (chunk[i] != '\r')
                chunk[size++] = chunk[i];
        XXH3_64bits_update(&state, chunk, size);
    }
    if (fd >= 0)
        close(fd);
    *hash = XXH3_64bits_digest(&state);
    return got == 0;
}

/* Engines differ in what a comment is. Unless the sandbox names one, an edit must change nothing for any of
 * them. */
static void add_code(struct description *description, const char *name, const char *sql)
{
    static const struct {
        const char *sandbox;
        struct sql_syntax syntax;
    } engines[] = {{"sqlite", {.bracket_names = true}},
                   {"postgres", POSTGRES_SYNTAX},
                   {"odbc:Driver=MariaDB", MARIADB_SYNTAX}};
    const struct node *sandbox = node_get(description->project->root, "sandbox");
    size_t named = NOT_FOUND;
    for (size_t i = 0; sandbox && i < COUNT_OF(engines); i++)
        if (text_starts(sandbox->text, engines[i].sandbox))
            named = i;
    for (size_t i = 0; i < COUNT_OF(engines); i++) {
        struct buffer essence = {0};
        if (named == NOT_FOUND || named == i)
            sql_add_essence(&essence, &engines[i].syntax, sql);
        add(description, name, buffer_text(&essence));
        buffer_free(&essence);
    }
}

static bool is_sql_file(const struct project *project, const char *path, struct arena *arena)
{
    const struct strings *scripts[] = {&project->setup, &project->jobs[INCREMENTAL].run,
                                       &project->jobs[REBUILD].run};
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        LIST_EACH (file, scripts[i])
            if (text_same(path, path_join(arena, project->folder, *file)))
                return true;
    return text_ends(path, ".sql");
}

/* False if it is not SQL that can be read as text. */
static bool add_sql_file(struct description *description, const char *path)
{
    struct arena arena = {0};
    struct error ignored;
    const char *sql;
    bool is_read = is_sql_file(description->project, path, &arena) &&
                   file_read_text(&arena, path, LARGEST_SQL_READ, &sql, &ignored) == 0;
    if (is_read)
        add_code(description, "sql", sql);
    arena_free(&arena);
    return is_read;
}

static void add_file(struct description *description, const char *path)
{
    uint64_t hash;
    if (description->reading == SQL_AS_CODE && add_sql_file(description, path))
        return;
    if (!fingerprint_file(path, &hash))
        strings_add_once(description->arena, description->unread, path);
    add(description, "file", arena_printf(description->arena, "%016" PRIx64, hash));
}

/* A table, a query or a .sql file. */
static void add_relation(struct description *description, const char *name, const char *relation)
{
    bool is_query = relation && text_mentions(relation, "select ");
    bool is_file = relation && !is_query && text_ends(relation, ".sql");
    if (is_query && description->reading == SQL_AS_CODE)
        add_code(description, name, relation);
    else
        add(description, name, is_file ? "" : relation);
    if (is_file)
        add_file(description, path_join(description->arena, description->project->folder, relation));
}

/* A key that only the live commands need is taken as written: its variables need not be set for a test. */
static void add_live_relation(struct description *description, const char *name, const struct node *node)
{
    const struct loader loader = {description->arena, .path = description->project->path};
    if (node && strstr(node->text, "${"))
        add(description, name, node->text);
    else if (node && text_ends(node->text, ".sql"))
        add_relation(description, name, path_from_project(&loader, node, node->text));
    else if (node)
        add_relation(description, name, node->text);
}

static void add_watched(struct description *description, struct strings *files)
{
    LIST_EACH (pattern, &description->project->watch) {
        struct strings watched = {0};
        watched_files(description->project, *pattern, description->arena, &watched);
        if (!watched.count)
            strings_add_once(description->arena, description->unread, *pattern);
        LIST_EACH (path, &watched)
            LIST_ADD(description->arena, files, *path);
    }
}

/* A model's folder gives it settings, so names count too. */
static void add_graph_files(struct description *description, const struct dbt_spec *dbt)
{
    struct arena *arena = description->arena;
    const char *base = description->project->folder;
    struct strings files = dbt_graph_files(dbt, base, arena);
    LIST_EACH (file, &files) {
        add(description, "path", *file);
        add_file(description, path_join(arena, path_join(arena, base, dbt->project_dir), *file));
    }
}

static void describe_job(struct description *description, enum side side)
{
    const struct project *project = description->project;
    const struct job_spec *job = &project->jobs[side];
    const struct node *node = node_get(project->root, side_names[side]);
    struct strings files = {0};
    if (description->consulted && description->consulted[side].dbt.graph)
        add_graph_files(description, &description->consulted[side].dbt);
    else
        job_files(project, job, description->arena, &files);
    if (side == INCREMENTAL)
        add_watched(description, &files);
    LIST_EACH (path, &files)
        add_file(description, *path);
    add(description, "command", job->command);
    add(description, "select", job->dbt.select);
    add_settings(description, "var", &job->dbt.vars);
    add(description, "full_refresh", job->dbt.full_refresh ? "" : NULL);
    add(description, job->run_dates == DATES_CHANGED ? "changed_days" : "today", job->date_parameter);
    if (job->every != DEFAULT_SCHEDULE)
        add(description, "every", arena_printf(description->arena, "%" PRId64, job->every));
    add(description, "drain", job->drains ? "" : NULL);
    add_each(description, "trusts", &job->trusts);
    EACH_RESULT (each, project) {
        add(description, "of", each->result.name);
        add_relation(description, "result", each->jobs[side].result);
        add_live_relation(description, "live", each->jobs[side].live_node);
    }
    add_live_relation(description, "as_of", node_get(node, "as_of"));
}

static void describe_source(struct description *description, const struct source_spec *source)
{
    add(description, "source", source->name);
    add(description, "delivery", delivery_names[source->delivery]);
    add(description, "format", source->folder ? written_format_names[source->format] : NULL);
    add_each(description, "key", &source->key);
    for (enum role role = 0; role < ROLES; role++)
        add(description, role_names[role], source->roles[role]);
    for (enum operation operation = 0; operation < OPERATIONS; operation++)
        add(description, "label", source->operation_labels[operation]);
    add(description, "key_only", source->key_only_deletes ? "" : NULL);
    LIST_EACH (reference, &source->references) {
        add_each(description, "references", &reference->columns);
        add(description, "parent", reference->parent);
    }
    add_hazards(description, "never", source->never);
    add_hazards(description, "also", source->also);
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
        if (source->within[hazard] != UNBOUNDED)
            add(description, hazard_names[hazard],
                arena_printf(description->arena, "%" PRId64, source->within[hazard]));
    if (source->largest_batch)
        add(description, "largest_batch", arena_printf(description->arena, "%zu", source->largest_batch));
    add_settings(description, "values", &source->values);
    add_live_relation(description, "affects", node_get(source->node, "affects"));
}

static void describe_comparison(struct description *description, const struct project *result)
{
    const struct diff_rules *rules = &result->rules;
    add(description, "of", result->result.name);
    add(description, "surrogate", result->result.surrogate);
    add_settings(description, "through", &result->result.through);
    add_each(description, "key", &rules->key);
    add_each(description, "columns", &rules->columns);
    add_each(description, "ignore", &rules->ignore);
    add_settings(description, "map", &rules->map);
    add_settings(description, "abs", &rules->abs);
    add_settings(description, "rel", &rules->rel);
    add_settings(description, "type", &rules->types);
    add_settings(description, "date_format", &rules->date_formats);
    add(description, "decimal", rules->decimal_mark ? (char[]){rules->decimal_mark, '\0'} : NULL);
    add(description, "empty_is_null", rules->empty_is_null ? "" : NULL);
    add(description, "where", result->where);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct project *)a)->result.name, ((const struct project *)b)->result.name);
}

/* The order of the results changes no verdict, and a later release may work it out better. */
static struct project with_results_by_name(const struct project *project, struct arena *arena)
{
    struct project sorted = *project;
    size_t count = project->results.count;
    if (count) {
        sorted.results.items = arena_copy(arena, project->results.items, count * sizeof sorted);
        qsort(sorted.results.items, count, sizeof sorted, compare_names);
    }
    return sorted;
}

static void hash_parts(struct description description, struct part_hashes *out)
{
    const struct project *project = description.project;
    describe_job(&description, INCREMENTAL);
    out->parts[PART_JOB] = digest_take(description.arena, &description.text);
    describe_job(&description, REBUILD);
    out->parts[PART_REBUILD] = digest_take(description.arena, &description.text);

    LIST_EACH (file, &project->setup)
        add_file(&description, path_join(description.arena, project->folder, *file));
    add(&description, "timezone", project->timezone);
    out->parts[PART_SETUP] = digest_take(description.arena, &description.text);

    add_hazards(&description, "never", project->never);
    add_hazards(&description, "also", project->also);
    LIST_EACH (source, &project->sources)
        describe_source(&description, source);
    out->parts[PART_SOURCES] = digest_take(description.arena, &description.text);

    EACH_RESULT (each, project)
        describe_comparison(&description, each);
    out->parts[PART_COMPARISON] = digest_take(description.arena, &description.text);
    for (enum project_part part = 0; part < PARTS; part++)
        add(&description, project_part_names[part], out->parts[part]);
    out->whole = digest_take(description.arena, &description.text);
}

void project_fingerprint(const struct project *project, struct arena *arena, struct project_fingerprint *out)
{
    *out = (struct project_fingerprint){0};
    const struct project sorted =
        with_results_by_name(project->as_written ? project->as_written : project, arena);
    hash_parts((struct description){&sorted, arena, SQL_AS_WRITTEN, .unread = &out->unread}, &out->exact);
    hash_parts((struct description){&sorted, arena, SQL_AS_CODE, .unread = &out->unread}, &out->code);
    if (!project->jobs[INCREMENTAL].dbt.graph)
        return;
    struct part_hashes by_graph;
    hash_parts((struct description){&sorted, arena, SQL_AS_CODE, .unread = &out->unread, project->jobs},
               &by_graph);
    out->graph = by_graph.whole;
}

bool fingerprints_share_part(const struct project_fingerprint *a, const struct project_fingerprint *b,
                             enum project_part part)
{
    return text_same(a->exact.parts[part], b->exact.parts[part]) ||
           (a->code.parts[part] && text_same(a->code.parts[part], b->code.parts[part]));
}

bool fingerprints_match(const struct project_fingerprint *a, const struct project_fingerprint *b)
{
    if (a->graph && b->graph)
        return text_same(a->graph, b->graph);
    return text_same(a->exact.whole, b->exact.whole) || text_same(a->code.whole, b->code.whole);
}
