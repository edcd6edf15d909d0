/* Which sources each of several results is made from. A dimension has not stalled because its fact's source
 * moved, nor has it met a correction because that source had one. */
#include "common/os/file.h"
#include "verifier/live/inspection.h"
#include "verifier/sql/words.h"

#define LARGEST_JOB_READ (16 * MIB)

const char *job_script(const struct project *project, enum side side, struct arena *arena)
{
    struct strings files = {0}, scripts = {0};
    job_files(project, &project->jobs[side], arena, &files);
    LIST_EACH (path, &files) {
        const char *sql;
        struct error ignored;
        if (file_read_text(arena, *path, LARGEST_JOB_READ, &sql, &ignored) == 0)
            LIST_ADD(arena, &scripts, sql);
    }
    return strings_join(arena, &scripts, "\n;\n");
}

/* NULL for a file, and for a query that cannot be read, which the comparison will tell of. */
static const char *query_of(const struct project *one, enum side side, struct arena *arena)
{
    const struct job_spec *job = &one->jobs[side];
    struct side_spec spec = side_parse(NULL, job_live_relation(job));
    struct error ignored;
    const char *sql;
    if (spec.kind == SIDE_FILE)
        return NULL;
    if (spec.kind == SIDE_TABLE)
        return arena_printf(arena, "SELECT * FROM %s", spec.table);
    if (!spec.query.in_file)
        return spec.query.text;
    const char *path = path_join(arena, one->folder, spec.query.text);
    return file_read_text(arena, path, LARGEST_JOB_READ, &sql, &ignored) == 0 ? sql : NULL;
}

int feeds_find(const struct project *results, size_t count, enum side side, struct definitions *definitions,
               struct inspection *out, struct error *err)
{
    struct arena *arena = definitions->arena;
    const struct dialect *dialect = definitions->connection->dialect;
    const char **queries = ARENA_ARRAY(arena, const char *, count);
    struct strings *behind = ARENA_ARRAY(arena, struct strings, results->sources.count);
    struct lineage lineage = {definitions, .err = err};
    struct mentions mentions = {0};
    mentions_add_job(&mentions, arena, dialect, results, &results->jobs[side]);
    for (size_t i = 0; i < count; i++)
        mentions_add_sql(&mentions, arena, dialect, queries[i] = query_of(&results[i], side, arena));
    LIST_EACH (source, &results->sources)
        mentions_add_sql(&mentions, arena, dialect, source->name);
    if (definitions_reach(definitions, &mentions, &lineage.reached, err) != 0)
        return -1;
    for (size_t i = 0; i < results->sources.count; i++)
        behind[i] = lineage_upstream(&lineage, &(struct flows){0},
                                     arena_printf(arena, "SELECT * FROM %s", results->sources.items[i].name));
    const struct flows flows = lineage_flows(&lineage, job_script(results, side, arena));
    for (size_t i = 0; i < count; i++) {
        if (!queries[i] || out[i].fed_by.count)
            continue;
        struct strings upstream = lineage_upstream(&lineage, &flows, queries[i]);
        for (size_t source = 0; source < results->sources.count; source++)
            if (names_overlap(&behind[source], &upstream))
                LIST_ADD(arena, &out[i].fed_by, results->sources.items[source].name);
    }
    return 0;
}
