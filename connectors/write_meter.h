/* Counting what someone else's program writes to a table. A connector that can points to one of these. */
#ifndef LOCKSTEP_WRITE_METER_H
#define LOCKSTEP_WRITE_METER_H

#include "connectors/connector.h"

/* Where the counters stood. It outlives its connection, so that none need stay open meanwhile. */
struct write_mark;

struct write_count {
    const char *unknown; /* why there is no count; NULL if there is one */
    uint64_t inserted, updated, deleted;
};

/* The first two may wait for counts that are on their way, and call `on_wait` once if that takes long. All of
 * them may end the transaction. */
struct write_meter {
    int (*mark)(struct connection *connection, const struct table *table, void (*on_wait)(const char *why),
                struct arena *arena, const struct write_mark **out, struct error *err);
    /* The table may be another by now, under the same name. */
    int (*count)(struct connection *connection, const struct table *table, const struct write_mark *mark,
                 void (*on_wait)(const char *why), struct arena *arena, struct write_count *out,
                 struct error *err);
    /* How many bytes the server has ever put in its write-ahead log; -1 if it will not say. */
    int (*log_position)(struct connection *connection, int64_t *out, struct error *err);
    /* The column by which the engine partitions the table, or NULL. */
    int (*partition_column)(struct connection *connection, const struct table *table, struct arena *arena,
                            const char **out, struct error *err);
    /* Adds the names of its partitions that have rows which meet the condition. */
    int (*partitions_where)(struct connection *connection, const struct table *table, const char *condition,
                            struct arena *arena, struct strings *out, struct error *err);
    /* A template that makes the column, as @, fit for IS DISTINCT FROM. */
    const char *(*comparable)(const struct table_column *column);
};

#endif
