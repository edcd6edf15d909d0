/* What only the rows that agree can tell, from one more pass over the rebuild, or from the engine that has
 * them. */
#ifndef LOCKSTEP_EXPLAIN_SURVEY_H
#define LOCKSTEP_EXPLAIN_SURVEY_H

#include "verifier/explain/twins.h"

struct row_sample {
    LIST_FIELDS(const struct value *);
    double share; /* of all rows */
};

struct time_column {
    size_t column;
    /* The newest time in the incremental result, unless that is newer than every wrong row of the rebuild. */
    struct value newest;
};

struct survey {
    struct row_sample sample;
    struct {
        LIST_FIELDS(struct time_column);
    } times;
    struct twins twins;
    const char **totals; /* for each column; NULL unless it is an amount with a signed error */
};

int survey_rebuild(struct engine *engine, const struct wrong_keys *wrong, struct survey *out,
                   struct error *err);

/* True for a date, a timestamp or a month, whose text sorts by time. */
static inline bool looks_like_time(const struct value *cell)
{
    const char *text = cell->data;
    return (cell->kind == VALUE_TIMESTAMP || cell->kind == VALUE_TEXT) && cell->size >= 7 && text[4] == '-' &&
           is_digit(text[0]) && is_digit(text[1]) && is_digit(text[2]) && is_digit(text[3]) &&
           (text[5] == '0' || text[5] == '1' || text[5] == 'W' || text[5] == 'Q') &&
           (cell->size <= 8 || (text[7] == '-' && (cell->size == 10 || text[10] == ' ' || text[10] == 'T')));
}

static inline int time_compare(const struct value *a, const struct value *b)
{
    return bytes_compare(a->data, a->size, b->data, b->size);
}

static inline bool survey_is_time(const struct survey *survey, size_t column)
{
    LIST_EACH (time, &survey->times)
        if (time->column == column)
            return true;
    return false;
}

#endif
