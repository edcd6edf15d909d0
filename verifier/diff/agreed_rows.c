#include "verifier/diff/agreed_rows.h"

#include "common/base/memory.h"
#include "verifier/diff/pushdown.h"

#include <inttypes.h>
#include <stdlib.h>

#define SAMPLING_STEPS ((uint64_t)1 << 40)
#define MOST_COPIES_SAMPLED 100 /* of one row, since all its copies have one digest */
#define SPREAD_GROUPS 8191

static bool is_narrowed(const struct engine *engine)
{
    return engine->narrowing && engine->narrowing->was_tried && !engine->narrowing->why_streamed;
}

bool agreed_rows_are_remote(const struct engine *engine)
{
    return is_narrowed(engine) && engine->narrowing->hashing.pushed[INCREMENTAL] &&
           engine->narrowing->hashing.pushed[REBUILD];
}

static int visit_streamed(struct engine *engine, row_visitor *visit, void *context, struct error *err)
{
    struct narrowing *narrowing = engine->narrowing;
    enum side side = narrowing->hashing.pushed[REBUILD] ? INCREMENTAL : REBUILD;
    struct cursor *cursor = stash_open(&narrowing->stashes[side], narrowing->chosen, false, 0);
    int status = revisit_cursor(engine, side, cursor, visit, context, err);
    cursor_close(cursor);
    return status == 0 ? 0 : engine_blame(engine, side, err);
}

static int show_row(void *context, struct row_view *view, struct error *err)
{
    const struct diff_options *options = ((const struct engine *)context)->options;
    const struct value *cells = row_view_cells(view, err);
    for (enum side side = 0; cells && side < SIDES; side++)
        options->watcher.see_row(options->context, view->worker, side, cells);
    return cells ? 0 : -1;
}

int agreed_rows_tell_watcher(struct engine *engine, struct error *err)
{
    const struct diff_watcher *watcher = &engine->options->watcher;
    if (!agreed_rows_are_remote(engine))
        return watcher->see_row ? agreed_rows_visit(engine, show_row, engine, err) : 0;
    if (watcher->stayed_remote)
        watcher->stayed_remote(engine->options->context, engine);
    return 0;
}

static struct side_sql sql_of(const struct engine *engine)
{
    return (struct side_sql){&engine->narrowing->hashing, INCREMENTAL};
}

static struct arena *arena_of(const struct engine *engine)
{
    return engine->narrowing->hashing.arena;
}

/* What follows FROM, up to the end of a WHERE clause. */
static const char *agreed_sql(const struct engine *engine)
{
    const struct narrowing *narrowing = engine->narrowing;
    return arena_printf(arena_of(engine), "%s WHERE NOT (%s)", side_sql_relation(sql_of(engine)),
                        side_sql_in_buckets(sql_of(engine), &narrowing->hashing.by_key, narrowing->chosen));
}

struct question {
    const char *sql;
    int (*read_answer)(struct engine *engine, struct cursor *answer, void *context, struct error *err);
    void *context;
    bool may_be_refused;
};

static int ask(struct engine *engine, const struct question *question, struct error *err)
{
    struct connection *connection = engine->inputs[INCREMENTAL].connection;
    struct cursor *answer = NULL;
    const char *known_obstacle;
    narrowing_note(engine->narrowing,
                   arena_printf(arena_of(engine), "of the rows that agree:\n%s", question->sql));
    if (pushdown_begin(connection, &known_obstacle, err) != 0)
        return engine_blame(engine, INCREMENTAL, err);
    int status = connection_query(connection, question->sql, &answer, err);
    if (status == 0) {
        status = question->read_answer(engine, answer, question->context, err);
        engine->bytes_elsewhere += answer->bytes_read;
    }
    cursor_close(answer);
    bool was_refused = status != 0 && pushdown_was_refused(connection);
    if (was_refused && question->may_be_refused) {
        narrowing_note(engine->narrowing, err->message);
        status = 0;
    } else if (was_refused) {
        error_hint(err, "Use --strategy stream; --verbose shows the SQL.");
    }
    if (status == 0)
        status = pushdown_end(connection, err);
    return status == 0 ? 0 : engine_blame(engine, INCREMENTAL, err);
}

struct visit {
    row_visitor *visitor;
    void *context;
};

static int visit_answer(struct engine *engine, struct cursor *answer, void *context, struct error *err)
{
    const struct visit *visit = context;
    if (answer->column_count < engine->inputs[INCREMENTAL].cursor->column_count)
        return cursor_columns_changed(err);
    return revisit_cursor(engine, INCREMENTAL, answer, visit->visitor, visit->context, err);
}

/* Of the rows that meet the condition, at most so many that are alike in those columns; or all, for 0. */
static const char *rows_sql(const struct engine *engine, const char *condition, const struct indexes *alike,
                            size_t most)
{
    struct arena *arena = arena_of(engine);
    const char *rows = arena_printf(arena, "%s AND %s", agreed_sql(engine), condition);
    if (!most)
        return arena_printf(arena, "SELECT * FROM %s", rows);
    return arena_printf(arena,
                        "SELECT * FROM (SELECT side.*, row_number() OVER (PARTITION BY %s) AS copy_number\n"
                        "FROM %s) numbered WHERE copy_number <= %zu",
                        side_sql_digest(sql_of(engine), alike), rows, most);
}

static int visit_remote(struct engine *engine, const char *sql, struct visit visit, struct error *err)
{
    return engine->agreed_rows ? ask(engine, &(struct question){sql, visit_answer, &visit}, err) : 0;
}

int agreed_rows_visit(struct engine *engine, row_visitor *visit, void *context, struct error *err)
{
    if (!is_narrowed(engine))
        return 0;
    if (!agreed_rows_are_remote(engine))
        return visit_streamed(engine, visit, context, err);
    return visit_remote(engine, rows_sql(engine, "1 = 1", NULL, 0), (struct visit){visit, context}, err);
}

static const struct value *cells_at(struct arena *arena, const struct value *row,
                                    const struct indexes *places)
{
    struct value *cells = ARENA_ARRAY(arena, struct value, places->count);
    for (size_t i = 0; i < places->count; i++)
        cells[i] = row[places->items[i]];
    return cells;
}

void wanted_rows_add(struct arena *arena, struct wanted_rows *wanted, const struct value *row,
                     const struct indexes *places)
{
    LIST_ADD(arena, wanted, cells_at(arena, row, places));
}

/* The wanted values are put into buckets, by those of their columns that the engine spells as we do. */
static const char *finding_sql(const struct engine *engine, const struct wanted_rows *wanted)
{
    const struct hashing *hashing = &engine->narrowing->hashing;
    struct arena *arena = hashing->arena;
    struct indexes columns = {0}, places = {0};
    for (size_t i = 0; i < wanted->columns.count; i++) {
        if (!hashing->columns[wanted->columns.items[i]].is_canonical)
            continue;
        LIST_ADD(arena, &columns, wanted->columns.items[i]);
        LIST_ADD(arena, &places, i);
    }
    const struct bucketing bucketing = pushdown_bucketing(hashing, columns, MOST_BUCKETS);
    unsigned char *chosen = ARENA_ARRAY(arena, unsigned char, bucketing.count / 8 + 1);
    struct value *cells = ARENA_ARRAY(arena, struct value, places.count);
    struct row_hasher hasher = {hashing};
    LIST_EACH (values, wanted) {
        for (size_t i = 0; i < places.count; i++)
            cells[i] = (*values)[places.items[i]];
        bucket_choose(chosen, row_hasher_bucket(&hasher, &bucketing, cells));
    }
    row_hasher_free(&hasher);
    size_t most = columns.count == wanted->columns.count ? wanted->most_alike : 0;
    return rows_sql(engine, side_sql_in_buckets(sql_of(engine), &bucketing, chosen), &columns, most);
}

int agreed_rows_find(struct engine *engine, const struct wanted_rows *wanted, row_visitor *visit,
                     void *context, struct error *err)
{
    if (!wanted->count)
        return 0;
    if (!agreed_rows_are_remote(engine))
        return agreed_rows_visit(engine, visit, context, err);
    return visit_remote(engine, finding_sql(engine, wanted), (struct visit){visit, context}, err);
}

const struct census *agreed_rows_census(const struct engine *engine)
{
    return &engine->narrowing->census;
}

const char *agreed_rows_digest_kind(const struct engine *engine)
{
    return engine->narrowing->hashing.hash == HASH_MD5 ? "md5" : "xxhash64";
}

struct row_hasher *digester_new(const struct engine *engine)
{
    struct row_hasher *digester = memory_zeroed(1, sizeof *digester);
    digester->hashing = &engine->narrowing->hashing;
    return digester;
}

uint64_t digester_digest(struct row_hasher *digester, const struct value *cells)
{
    return row_hasher_digest(digester, cells);
}

void digester_free(struct row_hasher *digester)
{
    if (digester)
        row_hasher_free(digester);
    free(digester);
}

static uint64_t sampled_steps(double share)
{
    return (uint64_t)(share * (double)SAMPLING_STEPS);
}

bool digest_is_sampled(uint64_t digest, double share)
{
    return hash_remainder(digest, SAMPLING_STEPS) < sampled_steps(share);
}

int agreed_rows_sample(struct engine *engine, double share, row_visitor *visit, void *context,
                       struct error *err)
{
    const struct indexes *columns = &engine->narrowing->hashing.canonical_columns;
    if (share >= 1)
        return agreed_rows_visit(engine, visit, context, err);
    const char *condition =
        arena_printf(arena_of(engine), "abs(%s %% %" PRIu64 ") < %" PRIu64,
                     side_sql_digest(sql_of(engine), columns), SAMPLING_STEPS, sampled_steps(share));
    return visit_remote(engine, rows_sql(engine, condition, columns, MOST_COPIES_SAMPLED),
                        (struct visit){visit, context}, err);
}

struct spread {
    size_t column;
    void (*see)(void *context, const struct value *value);
    void *context;
};

static int read_spread(struct engine *engine, struct cursor *answer, void *context, struct error *err)
{
    const struct spread *spread = context;
    struct value_scratch scratch = {0};
    const struct value *cells;
    int step;
    while ((step = cursor_next(answer, &cells, err)) == CURSOR_ROW) {
        for (size_t i = 0; step == CURSOR_ROW && i < answer->column_count; i++) {
            struct value value = cells[i];
            if (pushdown_read_text(&engine->narrowing->hashing, spread->column, &value, &scratch, err) != 0)
                step = CURSOR_ERROR;
            else
                spread->see(spread->context, &value);
        }
        if (step == CURSOR_ERROR)
            break;
    }
    value_scratch_free(&scratch);
    return step;
}

int agreed_rows_spread(struct engine *engine, size_t column,
                       void (*see)(void *context, const struct value *value), void *context,
                       struct error *err)
{
    const char *text = side_sql_readable(sql_of(engine), column);
    const char *sql = arena_printf(
        arena_of(engine), "SELECT min(%s), max(%s) FROM %s GROUP BY abs(%s %% %d)", text, text,
        agreed_sql(engine), side_sql_digest(sql_of(engine), &(struct indexes){&column, 1}), SPREAD_GROUPS);
    struct spread spread = {column, see, context};
    return engine->agreed_rows ? ask(engine, &(struct question){sql, read_spread, &spread}, err) : 0;
}

/* NULL if the engine cannot tell. */
static const char *summary_sql(const struct engine *engine, const struct column_summary *summary)
{
    const struct hashed_column *column = &engine->narrowing->hashing.columns[summary->column];
    const struct pushdown *means = pushdown_means(&engine->inputs[INCREMENTAL]);
    enum common_form form = column->texts[INCREMENTAL].form;
    if (!column->is_canonical)
        return NULL;
    if (summary->kind == SUMMARY_NEWEST)
        return text_fill(arena_of(engine), "max(CASE WHEN @ LIKE '____-%' THEN @ END)",
                         side_sql_readable(sql_of(engine), summary->column));
    if (form >= COUNT_OF(means->totals))
        return NULL;
    return text_fill(arena_of(engine), means->totals[form], side_sql_column(sql_of(engine), summary->column));
}

static int read_summaries(struct engine *engine, struct cursor *answer, void *context, struct error *err)
{
    const struct hashing *hashing = &engine->narrowing->hashing;
    struct column_summaries *summaries = context;
    struct value_scratch scratch = {0};
    struct rows rows;
    if (rows_collect(hashing->arena, answer, &rows, err) != 0)
        return -1;
    if (rows.count != 1 || rows.width != summaries->count)
        return cursor_columns_changed(err);
    int status = 0;
    for (size_t i = 0; status == 0 && i < summaries->count; i++) {
        struct column_summary *summary = &summaries->items[i];
        struct value value = rows.items[0][i];
        if (summary->kind == SUMMARY_NEWEST)
            status = pushdown_read_text(hashing, summary->column, &value, &scratch, err);
        else
            status = value_canonical(&(struct reading){TYPE_NUMBER}, &value, &scratch, err);
        summary->value = value_copy(hashing->arena, &value);
        summary->is_known = summary_sql(engine, summary) != NULL;
    }
    value_scratch_free(&scratch);
    return status;
}

static int ask_for_summaries(struct engine *engine, struct column_summaries *summaries, struct error *err)
{
    struct arena *arena = arena_of(engine);
    struct strings selected = {0};
    LIST_EACH (summary, summaries) {
        const char *sql = summary_sql(engine, summary);
        LIST_ADD(arena, &selected, sql ? sql : "count(*)");
    }
    if (!selected.count)
        return 0;
    const char *sql =
        arena_printf(arena, "SELECT %s FROM %s", strings_join(arena, &selected, ", "), agreed_sql(engine));
    return ask(engine, &(struct question){sql, read_summaries, summaries, .may_be_refused = true}, err);
}

int agreed_rows_summarise(struct engine *engine, struct column_summaries *summaries, struct error *err)
{
    if (ask_for_summaries(engine, summaries, err) != 0)
        return -1;
    /* The engine refuses them all for one that it cannot work out. */
    LIST_EACH (summary, summaries) {
        bool was_refused = !summary->is_known && summary_sql(engine, summary);
        if (was_refused && summaries->count > 1 &&
            ask_for_summaries(engine, &(struct column_summaries){summary, 1}, err) != 0)
            return -1;
    }
    return 0;
}
