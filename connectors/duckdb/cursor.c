/* A query's rows. Threads take chunks in turn, and pack them side by side. */
#include "common/os/interrupt.h"
#include "connectors/duckdb/internal.h"
#include "connectors/duckdb/types.h"

#include <semaphore.h>
#include <time.h>

/* What is left of a chunk. */
struct remainder {
    struct duck_chunk *chunk;
    size_t row;
};

/* Fetching a chunk of a stream can take any time, and only another thread can interrupt it. */
struct watchdog {
    bool is_running;
    pthread_t thread;
    sem_t dismissed;
};

struct duck_cursor {
    struct cursor base;
    struct session *session;
    struct duck_prepared *prepared;
    struct type_tree *types;
    struct watchdog watchdog;

    /* Under the cursor's lock. */
    enum { NOT_STARTED, RUNNING, OVER } state;
    struct duck_result result;
    struct {
        LIST_FIELDS(struct remainder);
    } remainders; /* of chunks that were too large for one block */
};

static void *watch(void *context)
{
    struct duck_cursor *cursor = context;
    int64_t deadline = cursor->session->base.deadline;
    for (;;) {
        int64_t wake = clock_now() + INTERRUPT_POLL_MS * MILLISECOND;
        if (sem_timedwait(&cursor->watchdog.dismissed,
                          &(struct timespec){wake / SECOND, wake % SECOND * 1000}) == 0)
            return NULL;
        if (cursor->base.abandoned || interrupt_pending() || (deadline && clock_elapsed() > deadline))
            duck.interrupt(cursor->session->handle);
    }
}

static bool has_same_types(struct duck_cursor *cursor)
{
    bool same = duck.column_count(&cursor->result) == cursor->base.column_count;
    for (size_t i = 0; same && i < cursor->base.column_count; i++) {
        struct type_tree now =
            type_tree_take(duck.column_logical_type(&cursor->result, i), &cursor->base.arena);
        same = type_trees_same(&now, &cursor->types[i]);
    }
    return same;
}

/* A sandbox's results are small, and its processes fork, so there it uses no stream and no thread. */
static int start(struct duck_cursor *cursor, struct error *err)
{
    struct watchdog *watchdog = &cursor->watchdog;
    bool streams = cursor->session->base.purpose == PURPOSE_READ;
    if (streams && sem_init(&watchdog->dismissed, 0, 0) == 0)
        watchdog->is_running = pthread_create(&watchdog->thread, NULL, watch, cursor) == 0;
    if (statement_start(cursor->session, cursor->prepared, streams ? RESULT_STREAMED : RESULT_WHOLE,
                        &cursor->result, err) != 0)
        return -1;
    return has_same_types(cursor) ? 0 : cursor_columns_changed(err);
}

static enum cursor_step fetch(struct duck_cursor *cursor, struct remainder *out, struct error *err)
{
    if (cursor->remainders.count) {
        *out = cursor->remainders.items[--cursor->remainders.count];
        return CURSOR_ROW;
    }
    if (cursor->state == OVER) /* the thread that met an error reports it */
        return CURSOR_END;
    if (cursor->state == NOT_STARTED && start(cursor, err) != 0)
        return CURSOR_ERROR;
    cursor->state = RUNNING;
    *out = (struct remainder){duck.fetch_chunk(cursor->result)};
    if (out->chunk)
        return CURSOR_ROW;
    /* The end and an error look alike. */
    const char *words = duck.result_error(&cursor->result);
    if (cursor_check_wanted(&cursor->base, err) != 0 ||
        connection_check_wanted(&cursor->session->base, err) != 0)
        return CURSOR_ERROR;
    return words ? statement_report(cursor->session, words, err) : CURSOR_END;
}

static enum cursor_step next_block(struct cursor *base, struct record_block *block, struct error *err)
{
    struct duck_cursor *cursor = (struct duck_cursor *)base;
    struct remainder left;
    pthread_mutex_lock(&base->lock);
    enum cursor_step step = fetch(cursor, &left, err);
    if (step != CURSOR_ROW)
        cursor->state = OVER;
    pthread_mutex_unlock(&base->lock);
    if (step != CURSOR_ROW)
        return step;

    struct arena arena = {0};
    struct vector *vectors = ARENA_ARRAY(&arena, struct vector, base->column_count);
    size_t count = duck.data_chunk_get_size(left.chunk);
    for (size_t i = 0; i < base->column_count; i++) {
        vectors[i] = vector_open(duck.data_chunk_get_vector(left.chunk, i), &cursor->types[i], &arena);
        vector_drop_idle_mask(&vectors[i], count);
    }
    int status = vectors_pack_block(vectors, &base->format, &left.row, count, block, err);
    arena_free(&arena);
    base->bytes_read += block->bytes.size;
    if (status != 0 || left.row == count) {
        duck.destroy_data_chunk(&left.chunk);
        return status == 0 ? CURSOR_ROW : CURSOR_ERROR;
    }
    pthread_mutex_lock(&base->lock);
    LIST_ADD(&base->arena, &cursor->remainders, left);
    pthread_mutex_unlock(&base->lock);
    return CURSOR_ROW;
}

static void close_cursor(struct cursor *base)
{
    struct duck_cursor *cursor = (struct duck_cursor *)base;
    if (cursor->watchdog.is_running) {
        sem_post(&cursor->watchdog.dismissed);
        pthread_join(cursor->watchdog.thread, NULL);
    }
    LIST_EACH (left, &cursor->remainders)
        duck.destroy_data_chunk(&left->chunk);
    duck.destroy_result(&cursor->result);
    duck.destroy_prepare(&cursor->prepared);
}

static void read_types(struct duck_cursor *cursor, const struct leaf_meanings *meanings)
{
    size_t leaf = 0;
    for (size_t i = 0; i < cursor->base.column_count; i++) {
        cursor->types[i] = type_tree_take(duck.prepared_statement_column_logical_type(cursor->prepared, i),
                                          &cursor->base.arena);
        type_tree_take_meanings(&cursor->types[i], meanings, &leaf);
    }
}

static int describe(struct duck_cursor *cursor, const struct leaf_meanings *meanings, struct error *err)
{
    struct cursor *base = &cursor->base;
    if (!cursor->prepared || duck.prepared_statement_type(cursor->prepared) != DUCK_STATEMENT_SELECT)
        return FAIL(err, "Give one SELECT, and nothing else.", "it is not a query that only reads");
    if (cursor_set_width(base, duck.prepared_statement_column_count(cursor->prepared), err) != 0)
        return -1;
    cursor->types = ARENA_ARRAY(&base->arena, struct type_tree, base->column_count);
    read_types(cursor, meanings);
    for (size_t i = 0; i < base->column_count; i++) {
        char *name = duck.prepared_statement_column_name(cursor->prepared, i);
        base->columns[i] = type_tree_column(&cursor->types[i]);
        base->columns[i].name = arena_text(&base->arena, name ? name : "");
        duck.free(name);
    }
    return 0;
}

/* Types such as INTERVAL and VARIANT are left to DuckDB to spell. */
static int cast_unreadable(struct duck_cursor *cursor, const char *sql, const struct leaf_meanings *meanings,
                           struct error *err)
{
    struct buffer list = {0};
    bool is_needed = false;
    for (size_t i = 0; i < cursor->base.column_count; i++) {
        const struct type_tree *type = &cursor->types[i];
        buffer_printf(&list, "%s#%zu", i ? ", " : "SELECT ", i + 1);
        if (!type->is_readable)
            buffer_add_text(&list, type->id == DUCK_VARIANT ? "::JSON" : "::VARCHAR");
        is_needed |= !type->is_readable;
    }
    int status = 0;
    if (is_needed) {
        buffer_printf(&list, " FROM (%s\n)", sql);
        duck.destroy_prepare(&cursor->prepared);
        status = statement_prepare(cursor->session, buffer_text(&list), &cursor->prepared, err);
    }
    if (is_needed && status == 0)
        read_types(cursor, meanings);
    buffer_free(&list);
    return status;
}

int duck_query_with_meanings(struct connection *connection, const char *sql,
                             const struct leaf_meanings *meanings, struct cursor **out, struct error *err)
{
    static const struct cursor_ops ops = {.next_block = next_block, .close = close_cursor};
    struct duck_cursor *cursor = cursor_new(sizeof *cursor, &ops);
    cursor->session = (struct session *)connection;
    cursor->base.format = (struct record_format){.packed = true};
    cursor->base.concurrent = true;
    *out = NULL;
    if (statement_prepare(cursor->session, sql, &cursor->prepared, err) != 0 ||
        describe(cursor, meanings, err) != 0 || cast_unreadable(cursor, sql, meanings, err) != 0) {
        cursor_close(&cursor->base);
        return -1;
    }
    *out = &cursor->base;
    return 0;
}
