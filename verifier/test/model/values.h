/* Making up values that look like the seed's. Pools are small, because bugs live in collisions. */
#ifndef LOCKSTEP_TEST_MODEL_VALUES_H
#define LOCKSTEP_TEST_MODEL_VALUES_H

#include "verifier/test/model/times.h"

static inline bool literal_is_for(const struct literal *literal, const struct field *field)
{
    return literal->column && text_same_name(literal->column, field->name);
}

/* Fills in the field's pool and range from the seed, the catalog and the SQL. */
void values_learn(const struct model *model, const struct source *source, size_t index, struct arena *arena);

/* One more that scripts are to try in turn. */
void values_add_edge(struct arena *arena, struct field *field, struct value value);

/* A key, or either end of a reference. */
bool field_names_a_row(const struct field *field);
/* A number that measures something, rather than naming it. */
bool field_is_amount(const struct field *field);
/* Text of no form that a changed letter would break, and that names no row. */
bool field_is_free_text(const struct field *field);

struct value values_any(struct arena *arena, const struct field *field, struct random *random);
/* A value that the seed lacks; they rise with `serial`, from 1. For a type with few values, one of those. */
struct value values_fresh(struct arena *arena, const struct field *field, size_t serial);

/* The value that comes so many places after this one. */
struct value values_count_on(struct arena *arena, const struct field *field, struct value from,
                             size_t places);

/* Numbers as integers at the field's scale. */
bool values_scaled(const struct field *field, const struct value *value, int64_t *out);
struct value values_number(struct arena *arena, const struct field *field, int64_t scaled);
/* So many eighths on from the power of ten below the number. Products of such often end in exactly a half. */
int64_t values_rounded(int64_t scaled, size_t eighths);
/* True if the number is no stranger to the seed in sign, and fits the column. */
bool values_fits(const struct field *field, int64_t scaled);
/* What a job may take NULL for: empty text, or zero. False if the field gets no such value. */
bool values_blank(struct arena *arena, const struct field *field, struct value *out);

#endif
