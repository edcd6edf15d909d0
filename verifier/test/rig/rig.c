#include "verifier/test/rig/rig.h"

#include "common/os/file.h"
#include "common/os/interrupt.h"
#include "verifier/test/rig/landing.h"
#include "verifier/test/rig/requirements.h"
#include "verifier/test/rig/seed_tables.h"
#include "verifier/test/rig/sightings.h"
#include "verifier/test/rig/warehouse.h"

#include <unistd.h>

enum effect effect_of(const struct connection *connection, int status)
{
    if (status == 0)
        return EFFECT_DONE;
    return connection->failure == FAILURE_LINK ? EFFECT_ERROR : EFFECT_FAULT;
}

static enum sandbox_slot slot_of_session(const struct rig *rig, enum session session)
{
    return rig_slot_of(rig, session == SESSION_SENDER ? INCREMENTAL : REBUILD);
}

static struct connection *connect_as(struct rig *rig, enum session session, struct error *err)
{
    enum connection_purpose purpose = session == SESSION_LOADER ? PURPOSE_LOAD : PURPOSE_SEND;
    struct connection *connection;
    if (rig->sandbox->ops->connect(rig->sandbox, slot_of_session(rig, session), purpose, &connection, err) !=
        0)
        return NULL;
    connection->sources = rig->source_names;
    return connection;
}

struct connection *rig_connect_sender(struct rig *rig, struct error *err)
{
    return connect_as(rig, SESSION_SENDER, err);
}

struct connection *rig_session(struct rig *rig, enum session session, struct error *err)
{
    if (!rig->sessions[session])
        rig->sessions[session] = connect_as(rig, session, err);
    return rig->sessions[session];
}

struct connection *rig_reading_session(struct rig *rig, enum side side, struct error *err)
{
    return rig_session(rig, side == REBUILD ? SESSION_REBUILD : SESSION_SENDER, err);
}

void rig_disconnect(struct rig *rig, enum sandbox_slot slot)
{
    for (enum session session = 0; session < SESSIONS; session++) {
        if (!rig->sessions[session] || slot_of_session(rig, session) != slot)
            continue;
        connection_close(rig->sessions[session]);
        rig->sessions[session] = NULL;
    }
}

static int run_setup(struct rig *rig, enum sandbox_slot slot, struct error *err)
{
    struct connection *connection;
    if (rig->sandbox->ops->connect(rig->sandbox, slot, PURPOSE_JOB, &connection, err) != 0)
        return -1;
    int status = 0;
    for (size_t i = 0; status == 0 && i < rig->setup.count; i++) {
        const struct sql_statement *statement = &rig->setup.items[i];
        connection->deadline = clock_elapsed() + MAX_OF(rig->jobs[INCREMENTAL].spec->timeout, MINUTE);
        if (connection_execute(connection, statement->text, err) != 0)
            status = FAIL_IN(err, "the setup failed at %s, line %zu", statement->file, statement->line);
    }
    if (status == 0 && connection->ops->in_transaction(connection))
        status = FAIL(err, "End it with COMMIT.", "the setup leaves a transaction open");
    connection_close(connection);
    return status;
}

int rig_reset_slot(struct rig *rig, enum sandbox_slot slot, struct error *err)
{
    struct sandbox *sandbox = rig->sandbox;
    rig_disconnect(rig, slot);
    if (sandbox->ops->copy)
        return sandbox->ops->copy(sandbox, SLOT_FRESH, slot, err);
    return sandbox->ops->clear(sandbox, slot, err) == 0 ? run_setup(rig, slot, err) : -1;
}

int rig_reset(struct rig *rig, struct error *err)
{
    struct workspace *workspace = rig->jobs[INCREMENTAL].workspace;
    /* So that no history depends on what an earlier one left there. A warehouse has nothing there but rows.
     */
    rig->rebuild.is_known &= rig->sandbox->is_warehouse;
    landing_reset(&rig->landing);
    if ((workspace && workspace_reset(workspace, err) != 0) || rig_reset_slot(rig, SLOT_WORK, err) != 0)
        return -1;
    rig_clock_rewind(&rig->clock);
    rig_forget_sightings(rig);
    return 0;
}

/* Neither side finds what the user's own runs have left, nor the rebuild what the job has written. */
static int open_workspaces(struct rig *rig, struct error *err)
{
    const struct project *project = rig->project;
    struct strings hidden = {0};
    rig->own_files = project_written_files(project, rig->arena);
    strings_add_copies(rig->arena, &hidden, &rig->own_files);
    LIST_EACH (source, &project->sources)
        if (source->folder)
            strings_add_once(rig->arena, &hidden, source->folder);
    for (enum side side = 0; side < SIDES; side++)
        if (job_is_program(&project->jobs[side]) &&
            workspace_open(project->folder, &hidden, &rig->jobs[side].workspace, err) != 0)
            return -1;
    return 0;
}

static int load_sql(struct rig *rig, const struct strings *files, struct sql_statements *out,
                    struct error *err)
{
    LIST_EACH (file, files) {
        const char *path = path_join(rig->arena, rig->project->folder, *file), *text;
        if (file_read_text(rig->arena, path, LIMIT_RECORD_BYTES, &text, err) != 0)
            return -1;
        sql_split(rig->arena, rig->sandbox->dialect, text, path, out);
    }
    return 0;
}

static int load_jobs(struct rig *rig, struct error *err)
{
    if (load_sql(rig, &rig->project->setup, &rig->setup, err) != 0)
        return FAIL_IN(err, "setup");
    if (!rig->project->setup.count && rig_set_up_from_seeds(rig, err) != 0)
        return -1;
    for (enum side side = 0; side < SIDES; side++)
        if (load_sql(rig, &rig->jobs[side].spec->run, &rig->jobs[side].statements, err) != 0)
            return FAIL_IN(err, "%s.run", side_names[side]);
    return 0;
}

static void take_variant(struct rig *rig, const struct rig *original, const struct rig_sql *sql)
{
    rig->options.sql = sql;
    rig->setup = sql->setup;
    for (enum side side = 0; side < SIDES; side++) {
        rig->jobs[side].statements = sql->runs[side];
        for (size_t i = 0; i < project_result_count(rig->project); i++) {
            rig->jobs[side].results[i] = original->jobs[side].results[i];
            rig->jobs[side].results[i].relation.query = sql->results[side][i];
        }
    }
}

/* The files are not read again, since they might have been edited since. */
static void inherit_from(struct rig *rig, const struct rig *parent)
{
    rig->setup = parent->setup;
    rig->setup_tables = parent->setup_tables;
    rig->source_names = parent->source_names;
    rig->model = parent->model;
    rig->undoes_rebuild = parent->undoes_rebuild;
    for (enum side side = 0; side < SIDES; side++) {
        rig->jobs[side].statements = parent->jobs[side].statements;
        for (size_t i = 0; i < project_result_count(rig->project); i++)
            strings_add_copies(rig->arena, &rig->jobs[side].results[i].file_columns,
                               &parent->jobs[side].results[i].file_columns);
        rig->jobs[side].has_run = parent->jobs[side].has_run;
        rig->jobs[side].longest_run = parent->jobs[side].longest_run;
    }
    if (rig->options.sql)
        take_variant(rig, parent, rig->options.sql);
}

/* All but running the setup. */
static int open_bare(const struct project *project, const struct rig_options *options, struct arena *arena,
                     struct rig *out, struct error *err)
{
    const struct rig *parent = options->like;
    *out = (struct rig){project, *options, arena,
                        .jobs = {{&project->jobs[INCREMENTAL]}, {&project->jobs[REBUILD]}}};
    for (enum side side = 0; side < SIDES; side++)
        out->jobs[side].results = ARENA_ARRAY(arena, struct rig_result, project_result_count(project));
    if (rig_check_project(project, options->sandbox, err) != 0 || rig_dbt_open(out, err) != 0)
        return -1;
    struct sandbox_options settings = {
        project->timezone, .folder = project->folder, .like = parent ? parent->sandbox : NULL,
        .schema = project->sandbox_schema, .allows_routines = project->consents[CONSENT_ROUTINES]};
    if (sandbox_open(options->sandbox, &settings, &out->sandbox, err) != 0)
        return FAIL_IN(err, "sandbox");
    if (parent)
        inherit_from(out, parent);
    else if (load_jobs(out, err) != 0)
        return -1;
    if (rig_check_files(out, err) != 0 || rig_check_stays_inside(out, err) != 0 ||
        open_workspaces(out, err) != 0)
        return -1;
    bool is_own = options->clock == CLOCK_OWN_IF_POSSIBLE && out->sandbox->moves_clock;
    out->clock = rig_clock_make(is_own ? out->sandbox : NULL, project->timezone, options->start);
    return rig_install_probes(out, err);
}

static int set_up(struct rig *rig, struct error *err)
{
    return rig->sandbox->ops->copy ? run_setup(rig, SLOT_FRESH, err) : 0;
}

int rig_open(const struct project *project, const struct rig_options *options, struct arena *arena,
             struct rig *out, struct error *err)
{
    return open_bare(project, options, arena, out, err) == 0 ? set_up(out, err) : -1;
}

struct rig_sql rig_sql_of(const struct rig *rig)
{
    struct rig_sql sql = {rig->setup};
    for (enum side side = 0; side < SIDES; side++) {
        sql.runs[side] = rig->jobs[side].statements;
        sql.results[side] = ARENA_ARRAY(rig->arena, const char *, project_result_count(rig->project));
        for (size_t i = 0; i < project_result_count(rig->project); i++)
            sql.results[side][i] = rig->jobs[side].results[i].relation.query;
    }
    return sql;
}

static bool has_setup(const struct rig *rig, const struct sql_statements *setup)
{
    for (size_t i = 0; rig->sandbox && i < setup->count; i++)
        if (!text_same(rig->setup.items[i].text, setup->items[i].text))
            return false;
    return rig->sandbox;
}

int rig_open_variant(const struct rig *original, const struct rig_sql *sql, struct rig *rig,
                     struct error *err)
{
    if (rig == original || has_setup(rig, &sql->setup)) {
        take_variant(rig, original, sql);
        return 0;
    }
    struct rig_options options = original->options;
    options.like = original;
    options.sql = sql;
    rig_close(rig);
    if (open_bare(original->project, &options, original->arena, rig, err) != 0)
        return -1;
    if (set_up(rig, err) == 0)
        return 0;
    rig_close(rig);
    return interrupt_pending() ? -1 : 1;
}

void rig_close(struct rig *rig)
{
    rig_dbt_close(&rig->dbt);
    if (rig->sandbox) {
        rig_disconnect(rig, SLOT_WORK);
        rig_disconnect(rig, SLOT_REBUILD);
    }
    sandbox_close(rig->sandbox);
    for (enum side side = 0; side < SIDES; side++)
        workspace_close(rig->jobs[side].workspace);
    arena_free(&rig->rebuild.arena);
    landing_reset(&rig->landing);
    *rig = (struct rig){0};
}

enum effect rig_fetch(struct rig *rig, struct connection *connection, const char *query, struct arena *arena,
                      struct rows *out, struct error *err)
{
    enum side side = connection == rig->sessions[SESSION_REBUILD] ? REBUILD : INCREMENTAL;
    connection->deadline = clock_elapsed() + rig->jobs[side].spec->timeout;
    int status = connection_fetch(connection, query, arena, out, err);
    connection->deadline = 0;
    return effect_of(connection, status);
}

bool rig_is_view_of_setup(const struct rig *rig, const char *sql_name)
{
    LIST_EACH (table, &rig->setup_tables)
        if (table->is_view && text_same(table->sql_name, sql_name))
            return true;
    return false;
}

int rig_describe_tables(struct connection *connection, struct arena *arena, struct tables *out,
                        struct error *err)
{
    struct strings names = {0};
    if (connection->ops->list_tables(connection, arena, &names, err) != 0)
        return -1;
    LIST_EACH (name, &names) {
        struct table table;
        if (connection_describe(connection, *name, arena, &table, err) == 0)
            LIST_ADD(arena, out, table);
        else if (connection->failure == FAILURE_LINK) /* a view may name a table that is yet to be made */
            return -1;
    }
    return 0;
}
