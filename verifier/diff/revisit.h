/* Going over one side's rows again, once it is known which keys differ. A cell is read only if asked for. */
#ifndef LOCKSTEP_DIFF_REVISIT_H
#define LOCKSTEP_DIFF_REVISIT_H

#include "verifier/diff/encode.h"

struct row_view {
    size_t worker;
    enum side side;
    const struct record_format *format;
    struct record_block block;
    size_t row;
    struct encoder encoder;
    struct value *cells;
};

typedef int row_visitor(void *context, struct row_view *view, struct error *err);

/* What a visitor returns, in place of 0, once it has seen all that it needs. */
#define REVISIT_ENOUGH 1

/* Calls `visit` from several threads at once. Late rows tend to come first. */
int revisit_rows(struct engine *engine, enum side side, row_visitor *visit, void *context, struct error *err);
/* The same, but once for each block. */
int revisit_blocks(struct engine *engine, enum side side, row_visitor *visit, void *context,
                   struct error *err);

/* The same, but for the rows of a cursor whose first columns are that side's. */
int revisit_cursor(struct engine *engine, enum side side, struct cursor *cursor, row_visitor *visit,
                   void *context, struct error *err);

void row_view_free(struct row_view *view);

/* What these three give is borrowed until the next call of any of them. */

/* One compared column, in canonical form. */
ALWAYS_INLINE int row_view_cell(struct row_view *view, size_t column, struct value *out, struct error *err)
{
    const struct planned_cell *planned = &view->encoder.plan->cells[view->side][column];
    char *unescaped = view->encoder.unescaped.data;
    *out = record_cell(view->format, &view->block, view->row, planned->position, &unescaped);
    return encoder_read(&view->encoder, planned, out, err);
}

/* All of them; NULL on failure. */
const struct value *row_view_cells(struct row_view *view, struct error *err);
/* Every column of the side's cursor, as that gave it. */
const struct value *row_view_original(struct row_view *view);

#endif
