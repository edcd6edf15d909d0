#include "verifier/shadow/traffic.h"

#include "verifier/diff/partitions.h"
#include "verifier/diff/query_digest.h"
#include "verifier/shadow/log_counts.h"
#include "verifier/shadow/source_roles.h"

#include <inttypes.h>

/* Of a source whose counts and stamp tell most changes, and of one whose counts tell few. */
#define MOST_ROWS_DIGESTED 100000
#define MOST_UNSTAMPED_ROWS_DIGESTED 1000000

/* To the gate, every retraction is one. */
static int64_t corrections_for_gate(const struct source_spec *spec, const int64_t totals[TOTALS])
{
    int64_t events[EVENTS];
    counts_interpret(spec, totals, events);
    if (spec->delivery == DELIVERY_APPEND)
        return NOT_KNOWN;
    return spec->delivery == DELIVERY_SIGNED ? MAX_OF(totals[TOTAL_GONE], 0) : events[EVENT_CORRECTION];
}

static int observe_log(const struct live_source *source, const struct source_counts *before,
                       struct traffic *out, struct error *err)
{
    const struct source_spec *spec = source->spec;
    int64_t growth[TOTALS];
    if (log_count(source, before, out, err) != 0)
        return -1;
    out->corrections_total = corrections_for_gate(spec, out->counts.totals);
    if (counts_growth(before, &out->counts, growth)) {
        counts_interpret(spec, growth, out->counts.events);
        out->corrections = corrections_for_gate(spec, growth);
    }
    return 0;
}

static int observe_in_place(const struct live_source *source, const struct source_counts *before,
                            struct traffic *out, struct error *err)
{
    struct arena *arena = source->arena;
    struct source_counts *counts = &out->counts;
    const struct table_column *stamp = source_stamp(source);
    const char *mark = before ? before->newest_stamp : NULL;
    struct fresh_rows fresh = {"1 = 1"};
    struct rows rows;
    int64_t growth[TOTALS];
    if (mark)
        traffic_find_corrections(source, mark, &fresh);
    const char *sql = arena_printf(
        arena,
        "SELECT count(*) AS all_rows, sum(CASE WHEN %s THEN 1 ELSE 0 END) AS all_gone, %s AS newest, "
        "sum(CASE WHEN %s THEN 1 ELSE 0 END) AS fresh FROM %s",
        source_is_gone(source),
        source_newest(source, stamp, stamp ? live_source_name(source, stamp->name) : "0"), fresh.condition,
        source->table.sql_name);
    if (connection_fetch(source->connection, sql, arena, &rows, err) != 0)
        return -1;
    counts->totals[TOTAL_ROWS] = rows_integer(&rows, 0, 0);
    counts->totals[TOTAL_GONE] = rows_integer(&rows, 0, 1);
    counts->newest_stamp = stamp ? rows_text(&rows, 0, 2) : NULL;
    if (!counts_growth(before, counts, growth))
        return 0;
    counts_interpret(source->spec, growth, counts->events);
    int64_t otherwise_stamped = counts->events[EVENT_NEW] + MAX_OF(growth[TOTAL_GONE], 0);
    if (stamp && (mark || growth[TOTAL_ROWS] == counts->totals[TOTAL_ROWS]))
        out->corrections = counts->events[EVENT_CORRECTION] =
            MAX_OF(rows_integer(&rows, 0, 3) - otherwise_stamped, 0);
    return 0;
}

/* The rows, without what a retry would change. */
static const char *contents_query(const struct live_source *source)
{
    struct strings columns = {0};
    if (source->spec->delivery != DELIVERY_IN_PLACE) {
        columns = source_change_identity(source);
        return arena_printf(source->arena, "SELECT DISTINCT %s FROM %s", live_source_names(source, &columns),
                            source->table.sql_name);
    }
    LIST_EACH (column, &source->table.columns)
        if (!source_is_stamp(source, column))
            LIST_ADD(source->arena, &columns, column->name);
    return arena_printf(source->arena, "SELECT %s FROM %s",
                        columns.count ? live_source_names(source, &columns) : "*", source->table.sql_name);
}

/* Counts and stamps can miss a change, and take a retry for one. So a small source is read, and for a large
 * one they have to do. */
static int observe_state(const struct live_source *source, struct source_counts *counts, struct error *err)
{
    bool in_place = source->spec->delivery == DELIVERY_IN_PLACE,
         counts_tell = !in_place || source_stamp(source);
    int64_t rows = counts->totals[in_place ? TOTAL_ROWS : TOTAL_CHANGES];
    struct value summary = value_of_text(arena_printf(source->arena, "%" PRId64 " %" PRId64 " %s", rows,
                                                      counts->totals[TOTAL_GONE],
                                                      counts->newest_stamp ? counts->newest_stamp : ""));
    if (rows <= (counts_tell ? MOST_ROWS_DIGESTED : MOST_UNSTAMPED_ROWS_DIGESTED))
        return query_digest(source->connection, contents_query(source), source->arena, &counts->state, err);
    if (counts_tell)
        counts->state = arena_printf(source->arena, "%016" PRIx64, row_digest(&summary, 1));
    return 0;
}

int traffic_observe(const struct project *project, const struct source_spec *spec,
                    const struct source_counts *before, struct arena *arena, struct traffic *out,
                    struct error *err)
{
    struct live_source source;
    *out = (struct traffic){{spec->name}, .corrections = NOT_KNOWN, .corrections_total = NOT_KNOWN};
    for (enum total total = 0; total < TOTALS; total++)
        out->counts.totals[total] = NOT_KNOWN;
    for (enum event event = 0; event < EVENTS; event++)
        out->counts.events[event] = NOT_KNOWN;
    int status = live_source_open(project, spec, INCREMENTAL, arena, &source, err);
    if (status == 0)
        status =
            (spec->delivery == DELIVERY_IN_PLACE ? observe_in_place : observe_log)(&source, before, out, err);
    if (status == 0)
        status = observe_state(&source, &out->counts, err);
    live_source_close(&source);
    return status;
}

/* The condition that a row's key had a version by then. */
static const char *is_known_by(const struct live_source *source, const char *stamp, const char *bound)
{
    struct strings key = {0};
    LIST_EACH (column, &source->spec->key)
        LIST_ADD(source->arena, &key, live_source_name(source, *column));
    const char *earlier =
        arena_printf(source->arena, "%s WHERE %s <= %s", source->table.sql_name, stamp, bound);
    return sql_among(source->arena, source->connection->dialect, &key, &key, earlier);
}

bool traffic_find_corrections(const struct live_source *source, const char *mark, struct fresh_rows *out)
{
    struct arena *arena = source->arena;
    const struct table_column *stamp = source_stamp(source);
    if (!stamp)
        return false;
    const char *name = live_source_name(source, stamp->name),
               *bound = live_source_literal(source, stamp->name, mark);
    const char *is_fresh = arena_printf(arena, "%s > %s", name, bound);
    *out = (struct fresh_rows){is_fresh, bound, source->spec->delivery != DELIVERY_IN_PLACE};
    if (source->spec->delivery == DELIVERY_SIGNED)
        out->condition = arena_printf(arena, "%s AND %s", is_fresh, source_is_gone(source));
    if (source->spec->delivery == DELIVERY_VERSIONS)
        out->condition = arena_printf(arena, "%s AND CASE WHEN %s THEN 1 ELSE 0 END = 0 AND %s", is_fresh,
                                      source_is_gone(source), is_known_by(source, name, bound));
    return true;
}
