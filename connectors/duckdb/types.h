/* DuckDB's types as trees, and the values that its vectors hold. */
#ifndef LOCKSTEP_DUCKDB_TYPES_H
#define LOCKSTEP_DUCKDB_TYPES_H

#include "connectors/duckdb/api.h"
#include "connectors/duckdb/duckdb.h"

struct type_tree {
    enum duck_type_id id;
    enum duck_type_id storage; /* of a decimal's digits or an enum's number; otherwise the id */
    enum leaf_meaning meaning;
    unsigned char scale;
    bool is_json;
    bool is_readable; /* it and all below it; if not, DuckDB must turn it into text */
    size_t array_size;
    struct strings labels; /* of an enum, or of a struct's fields */
    struct type_tree *children;
    size_t child_count;
};

/* Destroys the type. */
struct type_tree type_tree_take(struct duck_type *type, struct arena *arena);
/* True if their vectors are read in the same way. */
bool type_trees_same(const struct type_tree *a, const struct type_tree *b);
/* Gives its leaves the meanings from number *next on, and moves that on. */
void type_tree_take_meanings(struct type_tree *tree, const struct leaf_meanings *meanings, size_t *next);
/* All but the name. */
struct column type_tree_column(const struct type_tree *tree);

/* One vector of a chunk. */
struct vector {
    enum duck_type_id id; /* the type's, at hand for the inner loop */
    const void *data;
    const uint64_t *validity; /* NULL if no value is NULL */
    const struct type_tree *type;
    struct vector *children;
};

struct vector vector_open(struct duck_vector *handle, const struct type_tree *type, struct arena *arena);
/* Forgets the mask if none of those rows is NULL. */
void vector_drop_idle_mask(struct vector *vector, size_t rows);

static inline bool vector_is_null(const struct vector *vector, size_t row)
{
    return vector->validity && !(vector->validity[row / 64] >> row % 64 & 1);
}

/* cells.c: adds one value as a packed cell. */
void vector_pack(const struct vector *vector, size_t row, struct buffer *out);
/* Packs the rows from *row on, until the block is large or they end at `count`. Moves *row on. */
int vectors_pack_block(const struct vector *vectors, const struct record_format *format, size_t *row,
                       size_t count, struct record_block *block, struct error *err);

/* nested.c: adds a value of any type as JSON. */
void vector_add_json(const struct vector *vector, size_t row, struct buffer *out);

#endif
