/* A comparison broken down by the value of one column. */
#ifndef LOCKSTEP_DIFF_PARTITIONS_H
#define LOCKSTEP_DIFF_PARTITIONS_H

#include "common/base/map.h"
#include "verifier/diff/diff.h"

/* Only the highest values, this many, are told apart. The rest share a partition with no value. */
#define MOST_PARTITIONS ((size_t)20000)

struct partition {
    struct value value; /* a time stands for its day */
    bool is_rest;
    uint64_t rows[SIDES], digests[SIDES];
    uint64_t keys; /* that differ, and have a row here */
    uint64_t last_key;
};

/* Set `column` and leave the rest zero. Its entries are struct partition. */
struct partitions {
    size_t column;
    struct map map;
    struct partition rest;
    struct buffer highest_in_rest; /* as its order key; empty while no value is there */
    uint64_t keys_seen;
    struct buffer order;
    struct arena arena;
};

/* The same for equal rows in every run and every release. */
uint64_t row_digest(const struct value *cells, size_t count);

/* What these two give is borrowed until the next call. */
NEVER_NULL struct partition *partition_of_value(struct partitions *partitions, struct value value);
NEVER_NULL struct partition *partition_of(struct partitions *partitions, const struct value *cells);
void partitions_add_row(struct partitions *partitions, enum side side, const struct value *cells,
                        uint64_t digest);
void partitions_add_difference(struct partitions *partitions, const struct diff_row *row);
/* Adds the rows and digests of `from`. */
void partitions_merge(struct partitions *into, const struct partitions *from);
void partitions_forget_differences(struct partitions *partitions);
/* Copies them into the result, in order. */
void partitions_write(struct partitions *partitions, struct arena *arena, struct diff_result *result);
void partitions_free(struct partitions *partitions);

#endif
