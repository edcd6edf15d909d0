#include "verifier/diff/revisit.h"

#include "common/base/memory.h"
#include "common/os/interrupt.h"
#include "common/os/workers.h"
#include "verifier/diff/engine.h"

struct pass {
    struct engine *engine;
    enum side side;
    row_visitor *visit;
    void *context;
    bool by_block;
    _Atomic size_t blocks_taken;
    struct cursor *cursor; /* to read in place of the stored blocks */
    atomic_bool has_enough;
};

const struct value *row_view_cells(struct row_view *view, struct error *err)
{
    if (encode_row(&view->encoder, view->side, view->format, &view->block, view->row, 0, err) != 0)
        return NULL;
    decode_cells(view->encoder.row.data, view->cells, view->encoder.plan->count);
    return view->cells;
}

const struct value *row_view_original(struct row_view *view)
{
    char *unescaped = view->encoder.unescaped.data;
    for (size_t i = 0; i < view->format->width; i++)
        view->cells[i] = record_cell(view->format, &view->block, view->row, i, &unescaped);
    return view->cells;
}

void row_view_free(struct row_view *view)
{
    encoder_free(&view->encoder);
    record_block_free(&view->block);
    free(view->cells);
}

static struct row_view start_view(const struct pass *pass, size_t worker, const struct cursor *cursor)
{
    struct row_view view = {worker, pass->side, &cursor->format,
                            .cells = memory_zeroed(cursor->format.width, sizeof(struct value))};
    encoder_start(&view.encoder, &pass->engine->plan, pass->engine->seed);
    return view;
}

static int visit_rows(const struct pass *pass, struct row_view *view, struct error *err)
{
    encoder_fit(&view->encoder, &view->block);
    bool skip_empty = pass->engine->options->rules.skip_empty_rows;
    int status = 0;
    for (view->row = view->block.count; status == 0 && view->row--;)
        if (!(skip_empty && record_is_empty(view->format, &view->block, view->row)))
            status = pass->visit(pass->context, view, err);
    return status;
}

static int visit_block(const struct pass *pass, const struct stored_block *stored, struct row_view *view,
                       struct error *err)
{
    struct buffer *bytes = &view->block.bytes;
    bytes->size = 0;
    if (interrupt_check(err) != 0 ||
        engine_read_stored(pass->engine, stored, stored->offset, buffer_room(bytes, stored->size),
                           stored->size, err) != 0)
        return -1;
    bytes->size = stored->size;
    if (records_split_all(view->format, &view->block, err) != 0)
        return engine_not_reproduced(err);
    view->block.file_offset = stored->in_file ? stored->offset : NOT_IN_FILE;
    return pass->by_block ? pass->visit(pass->context, view, err) : visit_rows(pass, view, err);
}

static int visit_blocks(void *context, size_t worker, struct error *err)
{
    struct pass *pass = context;
    struct engine *engine = pass->engine;
    const struct stored_block *blocks = (const void *)engine->blocks.data;
    size_t count = engine->blocks.size / sizeof *blocks, taken;
    struct row_view view = start_view(pass, worker, engine->inputs[pass->side].cursor);
    int status = 0;
    while (status == 0 && !engine->failed && (taken = ++pass->blocks_taken) <= count) {
        if (blocks[count - taken].side == pass->side)
            status = visit_block(pass, &blocks[count - taken], &view, err);
        engine_progress(engine, worker, "surveying", (double)taken / (double)count);
    }
    row_view_free(&view);
    if (status != REVISIT_ENOUGH)
        return status;
    pass->blocks_taken = count;
    return 0;
}

static int revisit(struct pass *pass, struct error *err)
{
    struct engine *engine = pass->engine;
    if (workers_run(&(struct crew){engine->threads, visit_blocks, NULL, pass, &engine->failed}, err) != 0 ||
        cursor_check_unchanged(engine->inputs[pass->side].cursor, err) != 0)
        return engine_blame(engine, pass->side, err);
    return 0;
}

int revisit_rows(struct engine *engine, enum side side, row_visitor *visit, void *context, struct error *err)
{
    return revisit(&(struct pass){engine, side, visit, context}, err);
}

int revisit_blocks(struct engine *engine, enum side side, row_visitor *visit, void *context,
                   struct error *err)
{
    return revisit(&(struct pass){engine, side, visit, context, .by_block = true}, err);
}

static int visit_cursor(void *context, size_t worker, struct error *err)
{
    struct pass *pass = context;
    struct row_view view = start_view(pass, worker, pass->cursor);
    int status = 0;
    while (status == 0 && !pass->engine->failed && !pass->has_enough) {
        enum cursor_step step = cursor_next_block(pass->cursor, &view.block, err);
        if (step == CURSOR_END)
            break;
        status = step == CURSOR_ROW ? visit_rows(pass, &view, err) : -1;
    }
    row_view_free(&view);
    if (status != REVISIT_ENOUGH)
        return status;
    pass->has_enough = true;
    return 0;
}

static void abandon_cursor(void *context)
{
    cursor_abandon(((struct pass *)context)->cursor);
}

int revisit_cursor(struct engine *engine, enum side side, struct cursor *cursor, row_visitor *visit,
                   void *context, struct error *err)
{
    struct pass pass = {engine, side, visit, context, .cursor = cursor};
    return workers_run(&(struct crew){engine->threads, visit_cursor, abandon_cursor, &pass, &engine->failed},
                       err);
}
