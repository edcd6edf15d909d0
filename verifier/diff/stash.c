#include "verifier/diff/stash.h"

#include "verifier/diff/pushdown.h"

struct stashed_block {
    bool in_file;
    uint64_t offset, buckets_offset;
    size_t size, count;
};

struct stash_cursor {
    struct cursor base;
    struct stash *stash;
    const unsigned char *bitmap;
    bool wanted;
    _Atomic size_t next_block;
};

void stash_start(struct stash *stash, struct cursor *source, size_t memory)
{
    *stash = (struct stash){source, spool_new(memory), PTHREAD_MUTEX_INITIALIZER};
}

int stash_add(struct stash *stash, const struct record_block *block, const uint32_t *buckets,
              struct error *err)
{
    struct stashed_block stashed = {block->file_offset != NOT_IN_FILE, block->file_offset, 0, block->size,
                                    block->count};
    if ((!stashed.in_file &&
         spool_append(stash->spool, block->data, block->size, &stashed.offset, err) != 0) ||
        (buckets && spool_append(stash->spool, buckets, block->count * sizeof *buckets,
                                 &stashed.buckets_offset, err) != 0))
        return -1;
    pthread_mutex_lock(&stash->lock);
    buffer_add(&stash->blocks, &stashed, sizeof stashed);
    stash->refers_to_file |= stashed.in_file;
    pthread_mutex_unlock(&stash->lock);
    return 0;
}

/* Closes up the wanted rows, in place. */
static int keep_wanted(struct stash_cursor *cursor, const struct stashed_block *stashed,
                       struct record_block *block, struct error *err)
{
    const struct record_format *format = &cursor->base.format;
    struct buffer room = {0};
    uint32_t *buckets = (void *)buffer_room(&room, stashed->count * sizeof *buckets);
    int status = spool_read(cursor->stash->spool, stashed->buckets_offset, buckets,
                            stashed->count * sizeof *buckets, err);
    block->bytes.size = 0;
    for (size_t row = 0; status == 0 && row < stashed->count; row++) {
        size_t start = record_start(format, block, row), size = record_start(format, block, row + 1) - start;
        if (bucket_is_chosen(cursor->bitmap, buckets[row]) == cursor->wanted) {
            memmove(block->bytes.data + block->bytes.size, block->data + start, size);
            block->bytes.size += size;
        }
    }
    buffer_free(&room);
    return status == 0 ? records_split_all(format, block, err) : -1;
}

static enum cursor_step next_block(struct cursor *base, struct record_block *block, struct error *err)
{
    struct stash_cursor *cursor = (struct stash_cursor *)base;
    const struct stash *stash = cursor->stash;
    size_t index = cursor->next_block++;
    if (index >= stash->blocks.size / sizeof(struct stashed_block))
        return CURSOR_END;
    const struct stashed_block *stashed =
        (const struct stashed_block *)(const void *)stash->blocks.data + index;
    block->bytes.size = 0;
    char *data = buffer_room(&block->bytes, stashed->size);
    if ((stashed->in_file ? cursor_reread(stash->source, stashed->offset, data, stashed->size, err)
                          : spool_read(stash->spool, stashed->offset, data, stashed->size, err)) != 0)
        return CURSOR_ERROR;
    block->bytes.size = stashed->size;
    if (records_split_all(&base->format, block, err) != 0 || block->count != stashed->count)
        return engine_not_reproduced(err);
    bool can_be_reread = !cursor->bitmap && stashed->in_file == stash->refers_to_file;
    block->file_offset = can_be_reread ? stashed->offset : NOT_IN_FILE;
    return !cursor->bitmap || keep_wanted(cursor, stashed, block, err) == 0 ? CURSOR_ROW : CURSOR_ERROR;
}

/* With no file behind it, the spool stands in for one, so that the rows are not spooled a second time. */
static int reread(struct cursor *base, uint64_t offset, char *data, size_t size, struct error *err)
{
    const struct stash *stash = ((struct stash_cursor *)base)->stash;
    return stash->refers_to_file ? cursor_reread(stash->source, offset, data, size, err)
                                 : spool_read(stash->spool, offset, data, size, err);
}

static int check_unchanged(struct cursor *base, struct error *err)
{
    return cursor_check_unchanged(((struct stash_cursor *)base)->stash->source, err);
}

struct cursor *stash_open(struct stash *stash, const unsigned char *bitmap, bool wanted, uint64_t rows)
{
    static const struct cursor_ops ops = {
        .next_block = next_block, .reread = reread, .check_unchanged = check_unchanged};
    struct stash_cursor *cursor = cursor_new(sizeof *cursor, &ops);
    cursor->base.columns = stash->source->columns;
    cursor->base.column_count = stash->source->column_count;
    cursor->base.format = stash->source->format;
    cursor->base.notices = stash->source->notices;
    cursor->base.expected_rows = MAX_OF(rows, 1);
    cursor->base.concurrent = true;
    cursor->stash = stash;
    cursor->bitmap = bitmap;
    cursor->wanted = wanted;
    return &cursor->base;
}

void stash_free(struct stash *stash)
{
    spool_free(stash->spool);
    buffer_free(&stash->blocks);
    *stash = (struct stash){0};
}
