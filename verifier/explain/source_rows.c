#include "verifier/explain/source_rows.h"

#include "verifier/explain/shapes.h"
#include "verifier/live/watching.h"

#define MOST_ROWS_HELD 2000000

/* Its cells stand where the result has them. */
struct sent_row {
    const struct value *cells;
    struct sent_batch *batch;
};

/* What the source sent under one value of its key. */
struct sent_rows {
    LIST_FIELDS(struct sent_row);
};

struct matcher {
    const struct rebuilds *rebuilds;
    const struct wrong_keys *wrong;
    struct live_source source;
    struct sent_batches *batches;
    struct indexes identity, shared; /* columns of the result; the second starts with the first */
    struct strings source_names;     /* of `shared` */
    struct indexes carried;          /* those of `shared` whose values the rebuild takes as they are */
    bool is_renamed;                 /* its key has other names, so that the other columns must vouch */
    struct arena arena;
    struct map sent;      /* by the identities of wrong keys */
    struct map elsewhere; /* other rows of batches under suspicion, by their carried cells */
    size_t held;
    struct buffer spelled;
};

static void share(struct matcher *matcher, size_t column, const char *name)
{
    LIST_ADD(&matcher->arena, &matcher->shared, column);
    LIST_ADD(&matcher->arena, &matcher->source_names, name);
}

/* False unless the result holds the source's key. A table that only looks things up in a source that changes
 * in place has that key too, so it must hold more. */
static bool pair_columns(struct matcher *matcher)
{
    const struct diff_result *result = matcher->wrong->result;
    const struct live_source *source = &matcher->source;
    const struct strings *key = source->spec->key.count ? &source->spec->key : &source->table.primary_key;
    for (size_t i = 0; i < key->count; i++) {
        size_t column = diff_find_column(result, key->items[i]);
        if (column == NOT_FOUND) {
            if (key->count != result->key_count || table_find_column(&source->table, result->columns[i].name))
                return false;
            matcher->is_renamed = true;
            column = i;
        }
        LIST_ADD(&matcher->arena, &matcher->identity, column);
        share(matcher, column, key->items[i]);
    }
    for (size_t i = 0; i < result->column_count; i++)
        if (!indexes_contain(&matcher->identity, i) &&
            table_find_column(&source->table, result->columns[i].name))
            share(matcher, i, result->columns[i].name);
    bool needs_more = matcher->is_renamed || source->spec->delivery == DELIVERY_IN_PLACE;
    return key->count && matcher->shared.count >= key->count + needs_more;
}

static const struct buffer *spell(struct matcher *matcher, const struct indexes *columns,
                                  const struct value *cells)
{
    matcher->spelled.size = 0;
    LIST_EACH (column, columns)
        value_order_key(&cells[*column], &matcher->spelled);
    return &matcher->spelled;
}

static struct sent_rows *sent_under(struct matcher *matcher, const struct value *cells)
{
    const struct buffer *identity = spell(matcher, &matcher->identity, cells);
    return map_find(&matcher->sent, identity->data, identity->size);
}

typedef void row_taker(struct matcher *matcher, const struct value *label, const struct value *cells);

/* The query gives a label, and then the shared columns. */
static int scan(struct matcher *matcher, struct connection *connection, const char *query, row_taker *take,
                struct error *err)
{
    const struct diff_result *result = matcher->wrong->result;
    struct value_scratch *scratch = ARENA_ARRAY(&matcher->arena, struct value_scratch, matcher->shared.count);
    struct value *cells = ARENA_ARRAY(&matcher->arena, struct value, result->column_count);
    struct cursor *cursor = NULL;
    const struct value *row;
    int step = connection_query(connection, query, &cursor, err) == 0 ? CURSOR_ROW : CURSOR_ERROR;
    while (step == CURSOR_ROW && (step = cursor_next(cursor, &row, err)) == CURSOR_ROW) {
        for (size_t i = 0; step == CURSOR_ROW && i < matcher->shared.count; i++) {
            size_t column = matcher->shared.items[i];
            cells[column] = row[i + 1];
            if (value_canonical(&result->columns[column].readings[matcher->source.side], &cells[column],
                                &scratch[i], err) != 0)
                step = CURSOR_ERROR;
        }
        if (step == CURSOR_ROW)
            take(matcher, row, cells);
        if (matcher->held > MOST_ROWS_HELD || matcher->batches->by_label.count > MOST_ROWS_HELD)
            step = FAIL(err, NULL, "too many of its rows would have to be held. Narrow it with --where");
    }
    for (size_t i = 0; i < matcher->shared.count; i++)
        value_scratch_free(&scratch[i]);
    cursor_close(cursor);
    return step;
}

static int scan_source(struct matcher *matcher, row_taker *take, struct error *err)
{
    const struct live_source *source = &matcher->source;
    const char *batch = live_source_name(source, batch_column_of(source->spec));
    return scan(matcher, source->connection,
                arena_printf(&matcher->arena, "SELECT %s, %s FROM %s WHERE %s IS NOT NULL", batch,
                             live_source_names(source, &matcher->source_names), source->table.sql_name,
                             batch),
                take, err);
}

static struct sent_batch *batch_named(struct matcher *matcher, const struct value *label)
{
    struct arena *arena = matcher->wrong->arena;
    struct sent_batch *batch =
        map_enter(arena, &matcher->batches->by_label, label->data, label->size, sizeof *batch);
    if (batch->label)
        return batch;
    struct value canonical = value_copy(arena, label);
    struct buffer order = {0};
    batch->label = canonical.data;
    struct value_scratch scratch = {0};
    struct error too_long; /* then it is ordered as text */
    value_canonical(&(struct reading){TYPE_AUTO}, &canonical, &scratch, &too_long);
    value_order_key(&canonical, &order);
    value_scratch_free(&scratch);
    batch->order.size = order.size;
    batch->order.data = arena_take(arena, &order);
    return batch;
}

static void take_sent_row(struct matcher *matcher, const struct value *label, const struct value *cells)
{
    struct sent_batch *batch = batch_named(matcher, label);
    struct sent_rows *sent = sent_under(matcher, cells);
    batch->rows++;
    matcher->batches->rows++;
    if (!sent)
        return;
    matcher->held++;
    LIST_ADD(
        &matcher->arena, sent,
        (struct sent_row){cells_keep(&matcher->arena, cells, matcher->wrong->result->column_count), batch});
}

static bool is_carried(struct matcher *matcher, size_t column)
{
    LIST_EACH (key, &matcher->wrong->keys) {
        LIST_EACH (row, &(*key)->rows[REBUILD]) {
            const struct sent_rows *sent = sent_under(matcher, row->cells);
            bool agrees = !sent->count;
            LIST_EACH (each, sent)
                agrees |= value_equal(&each->cells[column], &row->cells[column]);
            if (!agrees)
                return false;
        }
    }
    return true;
}

static bool is_same_row(const struct matcher *matcher, const struct value *a, const struct value *b)
{
    LIST_EACH (column, &matcher->carried)
        if (!value_equal(&a[*column], &b[*column]))
            return false;
    return true;
}

static bool was_sent(const struct matcher *matcher, const struct sent_rows *sent, const struct value *cells)
{
    LIST_EACH (each, sent)
        if (is_same_row(matcher, each->cells, cells))
            return true;
    return false;
}

static void add_once(struct arena *arena, struct key_list *keys, struct wrong_key *key)
{
    if (!keys->count || keys->items[keys->count - 1] != key)
        LIST_ADD(arena, keys, key);
}

/* A changed row lacks a batch only if the table's own is an earlier one that was sent. */
static void note_key(struct matcher *matcher, struct wrong_key *key)
{
    const struct wrong_keys *wrong = matcher->wrong;
    if (key->explained || !key->counts[REBUILD])
        return;
    const struct value *right = wrong_key_row(key);
    const struct sent_rows *sent = sent_under(matcher, right);
    const struct value *own = wrong_key_is_pair(key) ? key->rows[INCREMENTAL].items[0].cells : NULL;
    bool is_changed = own && !is_same_row(matcher, own, right);
    bool lacks = key->kind == KIND_MISSING || (is_changed && was_sent(matcher, sent, own));
    bool repeats = repeats_rows(wrong, key);
    LIST_EACH (each, sent) {
        if (!is_same_row(matcher, each->cells, right))
            continue;
        if (lacks)
            add_once(wrong->arena, &each->batch->lacked, key);
        else if (repeats)
            add_once(wrong->arena, &each->batch->doubled, key);
    }
    if (is_changed && matcher->source.spec->delivery == DELIVERY_IN_PLACE && sent->count == 1 &&
        was_sent(matcher, sent, right))
        LIST_ADD(wrong->arena, &matcher->batches->updated, key);
}

static int compare_order(const struct sent_batch *a, const struct sent_batch *b)
{
    return bytes_compare(a->order.data, a->order.size, b->order.data, b->order.size);
}

static void count_rows_since_updates(struct matcher *matcher)
{
    const struct sent_batch *oldest = NULL;
    LIST_EACH (key, &matcher->batches->updated)
        LIST_EACH (row, sent_under(matcher, wrong_key_row(*key)))
            if (!oldest || compare_order(row->batch, oldest) < 0)
                oldest = row->batch;
    LIST_EACH (entry, &matcher->batches->by_label) {
        const struct sent_batch *batch = entry->value;
        if (oldest && compare_order(batch, oldest) >= 0)
            matcher->batches->rows_since += batch->rows;
    }
}

static bool is_suspect(const struct sent_batch *batch)
{
    return batch && (batch->doubled.count || batch->lacked.count);
}

static void take_other_row(struct matcher *matcher, const struct value *label, const struct value *cells)
{
    struct sent_batch *batch = map_find(&matcher->batches->by_label, label->data, label->size);
    if (!is_suspect(batch) || sent_under(matcher, cells))
        return;
    const struct buffer *row = spell(matcher, &matcher->carried, cells);
    struct sent_rows *sent =
        map_enter(&matcher->arena, &matcher->elsewhere, row->data, row->size, sizeof *sent);
    LIST_ADD(&matcher->arena, sent, (struct sent_row){.batch = batch});
    matcher->held++;
}

static void count_as_right(struct sent_rows *sent)
{
    LIST_EACH (each, sent)
        each->batch->right_rows++;
    sent->count = 0;
}

static void take_rebuilt_row(struct matcher *matcher, const struct value *label, const struct value *cells)
{
    const struct buffer *row = spell(matcher, &matcher->carried, cells);
    struct sent_rows *sent = map_find(&matcher->elsewhere, row->data, row->size);
    (void)label;
    if (sent)
        count_as_right(sent);
}

/* A row that the rebuild filters out, or that a later one replaced, does not speak for its batch. */
static int count_right_rows(struct matcher *matcher, struct error *err)
{
    const struct rebuilds *rebuilds = matcher->rebuilds;
    struct strings names = {0};
    bool any = false;
    LIST_EACH (entry, &matcher->batches->by_label)
        any |= is_suspect(entry->value);
    if (any && scan_source(matcher, take_other_row, err) != 0)
        return -1;
    if (!rebuilds->compared || !matcher->elsewhere.count) {
        LIST_EACH (entry, &matcher->elsewhere)
            count_as_right(entry->value);
        return 0;
    }
    LIST_EACH (column, &matcher->shared)
        LIST_ADD(&matcher->arena, &names,
                 sql_quote_name(&matcher->arena, rebuilds->connection->dialect, rebuilds->names[*column]));
    return scan(matcher, rebuilds->connection,
                arena_printf(&matcher->arena, "SELECT 1, %s FROM (%s\n) rebuilt",
                             strings_join(&matcher->arena, &names, ", "), rebuilds->compared),
                take_rebuilt_row, err);
}

static int match(struct matcher *matcher, struct error *err)
{
    LIST_EACH (key, &matcher->wrong->keys) {
        LIST_EACH (row, &(*key)->rows[REBUILD]) {
            const struct buffer *identity = spell(matcher, &matcher->identity, row->cells);
            map_enter(&matcher->arena, &matcher->sent, identity->data, identity->size,
                      sizeof(struct sent_rows));
        }
    }
    if (scan_source(matcher, take_sent_row, err) != 0)
        return -1;
    LIST_EACH (column, &matcher->shared)
        if (is_carried(matcher, *column))
            LIST_ADD(&matcher->arena, &matcher->carried, *column);
    if (matcher->is_renamed && (!matcher->held || matcher->carried.count == matcher->identity.count))
        return 0;
    LIST_EACH (key, &matcher->wrong->keys)
        note_key(matcher, *key);
    count_rows_since_updates(matcher);
    return count_right_rows(matcher, err) == 0 ? 1 : -1;
}

int source_rows_match(const struct rebuilds *rebuilds, const struct source_spec *spec,
                      struct sent_batches *out, struct error *err)
{
    struct matcher matcher = {rebuilds, &rebuilds->explanation->wrong, .batches = out};
    *out = (struct sent_batches){spec->name};
    int status = live_source_open(rebuilds->project, spec, REBUILD, &matcher.arena, &matcher.source, err);
    if (status == 0 && pair_columns(&matcher))
        status = match(&matcher, err);
    live_source_close(&matcher.source);
    buffer_free(&matcher.spelled);
    arena_free(&matcher.arena);
    return status;
}
