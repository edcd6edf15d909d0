#include "connectors/cursor.h"

#include "common/base/memory.h"
#include "common/os/interrupt.h"

void *cursor_new(size_t size, const struct cursor_ops *ops)
{
    struct cursor *cursor = memory_zeroed(1, size);
    cursor->ops = ops;
    cursor->format = (struct record_format){.delimiter = ',', .tagged = true};
    cursor->last_step = CURSOR_ROW;
    pthread_mutex_init(&cursor->lock, NULL);
    return cursor;
}

int cursor_set_width(struct cursor *cursor, size_t column_count, struct error *err)
{
    if (column_count == 0)
        return FAIL(err, "Give a table or a SELECT.", "the query returns no columns");
    if (column_count > LIMIT_COLUMNS)
        return FAIL(err, "Compare fewer columns at a time.",
                    "there are more columns than the limit of 4,096");
    cursor->column_count = cursor->format.width = column_count;
    cursor->columns = ARENA_ARRAY(&cursor->arena, struct column, column_count);
    cursor->cells = ARENA_ARRAY(&cursor->arena, struct value, column_count);
    return 0;
}

int cursor_columns_changed(struct error *err)
{
    return FAIL(err, "Run the comparison again.", "its columns changed while it was being read");
}

int cursor_check_wanted(struct cursor *cursor, struct error *err)
{
    return cursor->abandoned ? FAIL(err, NULL, "the scan was abandoned") : interrupt_check(err);
}

enum cursor_step cursor_next(struct cursor *cursor, const struct value **cells, struct error *err)
{
    *cells = cursor->cells;
    if (cursor->ops->next_row)
        return cursor->ops->next_row(cursor, cursor->cells, err);
    while (cursor->block_row == cursor->block.count) {
        enum cursor_step step = cursor_next_block(cursor, &cursor->block, err);
        if (step != CURSOR_ROW)
            return step;
        cursor->block_row = 0;
    }
    char *unescaped = buffer_room(&cursor->unescaped, record_room(&cursor->block));
    for (size_t i = 0; i < cursor->column_count; i++)
        cursor->cells[i] = record_cell(&cursor->format, &cursor->block, cursor->block_row, i, &unescaped);
    cursor->block_row++;
    return CURSOR_ROW;
}

static enum cursor_step pack_rows(struct cursor *cursor, struct record_block *block, struct error *err)
{
    enum cursor_step step = CURSOR_ROW;
    block->bytes.size = 0;
    while (block->bytes.size < RECORD_BLOCK_SIZE &&
           (step = cursor->ops->next_row(cursor, cursor->cells, err)) == CURSOR_ROW)
        records_add_tagged(&block->bytes, cursor->cells, cursor->column_count);
    if (step == CURSOR_ERROR || !block->bytes.size)
        return step;
    cursor->last_step = step;
    cursor->bytes_read += block->bytes.size;
    return records_split_all(&cursor->format, block, err) == 0 ? CURSOR_ROW : CURSOR_ERROR;
}

enum cursor_step cursor_next_block(struct cursor *cursor, struct record_block *block, struct error *err)
{
    if (cursor_check_wanted(cursor, err) != 0)
        return CURSOR_ERROR;
    if (cursor->concurrent)
        return cursor->ops->next_block(cursor, block, err);

    pthread_mutex_lock(&cursor->lock);
    /* After an error, other threads see the end: the one that met it reports it. */
    enum cursor_step step = CURSOR_END;
    if (cursor->last_step == CURSOR_ROW) {
        step = cursor->ops->next_block ? cursor->ops->next_block(cursor, block, err)
                                       : pack_rows(cursor, block, err);
        if (step != CURSOR_ROW)
            cursor->last_step = step;
    }
    pthread_mutex_unlock(&cursor->lock);
    return step;
}

int cursor_reread(struct cursor *cursor, uint64_t offset, char *data, size_t size, struct error *err)
{
    return cursor->ops->reread(cursor, offset, data, size, err);
}

int cursor_check_unchanged(struct cursor *cursor, struct error *err)
{
    return cursor->ops->check_unchanged ? cursor->ops->check_unchanged(cursor, err) : 0;
}

void cursor_abandon(struct cursor *cursor)
{
    cursor->abandoned = true;
}

void cursor_close(struct cursor *cursor)
{
    if (!cursor)
        return;
    if (cursor->ops->close)
        cursor->ops->close(cursor);
    pthread_mutex_destroy(&cursor->lock);
    record_block_free(&cursor->block);
    buffer_free(&cursor->unescaped);
    arena_free(&cursor->arena);
    free(cursor);
}
