#include "verifier/shadow/log_counts.h"

#include "verifier/shadow/source_roles.h"

#define MOST_ROWS_COUNTED_WHOLE 100000

/* Which rows of a log are read, and which of them are counted. Both are SQL. */
struct log_part {
    const char *rows, *is_fresh;
};

enum { COLUMN_NEWEST = TOTALS, COLUMN_LAST_LOADED, COLUMN_ALL_ROWS };

static const char *count_if(struct arena *arena, const char *aggregate, const char *condition)
{
    return arena_printf(arena, "%s(CASE WHEN %s THEN 1 ELSE 0 END)", aggregate, condition);
}

/* 1 for a change that meets the condition in a fresh row, and in no other. */
static const char *newly(struct arena *arena, const char *condition, const char *is_fresh)
{
    const char *earlier =
        arena_printf(arena, "max(CASE WHEN %s THEN 0 WHEN %s THEN 1 ELSE 0 END)", is_fresh, condition);
    return arena_printf(arena, "%s - %s", count_if(arena, "max", condition), earlier);
}

/* Gives what the fresh rows add to each total, and then the three columns above. */
static const char *counting_sql(const struct live_source *source, struct log_part part, const char *all_rows)
{
    struct arena *arena = source->arena;
    const struct source_spec *spec = source->spec;
    const struct strings identity = source_change_identity(source);
    const struct table_column *stamp = source_stamp(source);
    const char *stamp_name = stamp ? live_source_name(source, stamp->name) : "0";
    const char *is_all_fresh = count_if(arena, "min", part.is_fresh), *keys = "0";
    if (spec->key.count && spec->delivery != DELIVERY_APPEND)
        keys = arena_printf(
            arena, "(SELECT sum(lockstep_new) FROM (SELECT %s AS lockstep_new FROM %s GROUP BY %s) k)",
            is_all_fresh, part.rows, live_source_names(source, &spec->key));
    /* The names must be none of the source's, since some engines would group by them. */
    const char *changes = arena_printf(
        arena,
        "SELECT %s AS lockstep_copies, %s AS lockstep_new, %s AS lockstep_gone, %s AS lockstep_update, "
        "min(%s) AS lockstep_first, max(%s) AS lockstep_last FROM %s GROUP BY %s",
        count_if(arena, "sum", part.is_fresh), is_all_fresh,
        newly(arena, source_is_gone(source), part.is_fresh),
        newly(arena, source_has_label(source, OPERATION_UPDATE), part.is_fresh), stamp_name, stamp_name,
        part.rows, live_source_names(source, &identity));
    return arena_printf(
        arena,
        "SELECT fresh_rows, fresh_changes, %s AS fresh_keys, fresh_gone, fresh_updates, newest, last_loaded, "
        "%s AS all_rows FROM (SELECT sum(lockstep_copies) AS fresh_rows, sum(lockstep_new) AS fresh_changes, "
        "sum(lockstep_gone) AS fresh_gone, sum(lockstep_update) AS fresh_updates, %s AS newest, "
        "%s AS last_loaded FROM (%s) each_change) totals",
        keys, all_rows, source_newest(source, stamp, "lockstep_first"),
        source_newest(source, stamp, "lockstep_last"), changes);
}

/* Only an arrival time finds every new row: a replay keeps its change_id and its batch. */
static bool is_stamped_on_arrival(const struct live_source *source)
{
    const struct table_column *stamp = source_stamp(source);
    return stamp && stamp == table_find_column(&source->table, source->spec->roles[ROLE_LOADED_AT]);
}

static int count_whole_log(const struct live_source *source, struct source_counts *counts, struct error *err)
{
    const struct log_part whole = {source->table.sql_name, "1 = 1"};
    struct rows rows;
    if (connection_fetch(source->connection, counting_sql(source, whole, "0"), source->arena, &rows, err) !=
        0)
        return -1;
    for (enum total total = 0; total < TOTALS; total++)
        counts->totals[total] = rows_integer(&rows, 0, total);
    counts->newest_stamp = source_stamp(source) ? rows_text(&rows, 0, COLUMN_NEWEST) : NULL;
    counts->counted_to = is_stamped_on_arrival(source) ? rows_text(&rows, 0, COLUMN_LAST_LOADED) : NULL;
    return 0;
}

/* The rows that were loaded after `mark`, and the earlier ones that they may repeat or correct. */
static struct log_part fresh_part(const struct live_source *source, const char *mark)
{
    struct arena *arena = source->arena;
    const char *table = source->table.sql_name, *stamp = source_stamp(source)->name;
    struct strings shared = {0};
    LIST_EACH (column, &source->spec->key)
        LIST_ADD(arena, &shared, live_source_name(source, *column));
    if (!shared.count)
        LIST_ADD(arena, &shared, live_source_name(source, source->spec->roles[ROLE_CHANGE_ID]));
    const char *is_fresh = arena_printf(arena, "%s > %s", live_source_name(source, stamp),
                                        live_source_literal(source, stamp, mark));
    const char *is_related = sql_among(arena, source->connection->dialect, &shared, &shared,
                                       arena_printf(arena, "%s WHERE %s", table, is_fresh));
    return (struct log_part){arena_printf(arena, "%s WHERE %s", table, is_related), is_fresh};
}

static bool can_count_on_from(const struct live_source *source, const struct source_counts *before)
{
    bool can_relate_rows = source->spec->key.count || source->spec->roles[ROLE_CHANGE_ID];
    if (!before || !before->counted_to || !can_relate_rows || !is_stamped_on_arrival(source))
        return false;
    for (enum total total = 0; total < TOTALS; total++)
        if (before->totals[total] == NOT_KNOWN)
            return false;
    return before->totals[TOTAL_ROWS] > MOST_ROWS_COUNTED_WHOLE;
}

/* Adds the fresh rows to the counts before. Returns 1, or 0 if a plain count of the table does not bear that
 * out, as when rows were purged or came late with an old stamp; or -1. */
static int count_fresh_rows(const struct live_source *source, const struct source_counts *before,
                            struct source_counts *counts, struct error *err)
{
    const char *all_rows = arena_printf(source->arena, "(SELECT count(*) FROM %s)", source->table.sql_name);
    const char *sql = counting_sql(source, fresh_part(source, before->counted_to), all_rows);
    struct rows rows;
    if (connection_fetch(source->connection, sql, source->arena, &rows, err) != 0)
        return -1;
    for (enum total total = 0; total < TOTALS; total++)
        counts->totals[total] = before->totals[total] + rows_integer(&rows, 0, total);
    bool has_new_changes = rows_integer(&rows, 0, TOTAL_CHANGES),
         has_new_rows = rows_integer(&rows, 0, TOTAL_ROWS);
    counts->newest_stamp = has_new_changes ? rows_text(&rows, 0, COLUMN_NEWEST) : before->newest_stamp;
    counts->counted_to = has_new_rows ? rows_text(&rows, 0, COLUMN_LAST_LOADED) : before->counted_to;
    return counts->totals[TOTAL_ROWS] == rows_integer(&rows, 0, COLUMN_ALL_ROWS);
}

int log_count(const struct live_source *source, const struct source_counts *before, struct traffic *out,
              struct error *err)
{
    int counted = can_count_on_from(source, before) ? count_fresh_rows(source, before, &out->counts, err) : 0;
    if (counted < 0)
        return -1;
    out->is_counted_on = counted;
    return counted ? 0 : count_whole_log(source, &out->counts, err);
}
