#include "verifier/explain/upstream_rows.h"

#include "verifier/diff/agreed_rows.h"
#include "verifier/live/watching.h"
#include "verifier/sql/words.h"

#define CELLS_OF_A_SMALL_TABLE 100000

struct named_row {
    const struct value *cells[SIDES]; /* NULL where that side lacks it */
    bool is_wrong;
};

/* How a result's rows name a dimension's: by a column under `through`, or by the columns of its key. */
struct join {
    const struct held_result *dimension;
    struct indexes columns;
    bool is_through;
    size_t first_cell; /* of an upstream row: its key as one text, and then its columns */
};

struct joins {
    LIST_FIELDS(struct join);
};

static const struct strings *key_of(const struct held_result *held)
{
    return &held->explanation->project->rules.key;
}

static void add_joins(const struct held_result *base, const struct held_result *dimension,
                      struct arena *arena, struct joins *out)
{
    const struct diff_result *result = &base->explanation->diff;
    struct join by_key = {dimension};
    LIST_EACH (link, &base->explanation->project->result.through) {
        struct join through = {dimension, .is_through = true};
        size_t column = diff_find_column(result, link->column);
        if (column == NOT_FOUND || !text_same(link->value, dimension->explanation->project->result.name))
            continue;
        LIST_ADD(arena, &through.columns, column);
        LIST_ADD(arena, out, through);
    }
    LIST_EACH (name, key_of(dimension))
        LIST_ADD(arena, &by_key.columns, diff_find_column(result, *name));
    if (by_key.columns.count && !indexes_contain(&by_key.columns, NOT_FOUND))
        LIST_ADD(arena, out, by_key);
}

/* Leaves the name in `text`. */
static const struct named_row *row_named(const struct join *join, const struct value *cells,
                                         struct buffer *text)
{
    text->size = 0;
    if (join->is_through) {
        buffer_add(text, cells[join->columns.items[0]].data, cells[join->columns.items[0]].size);
    } else {
        for (size_t i = 0; i < join->columns.count; i++) {
            const struct strings name = {.items = &key_of(join->dimension)->items[i], .count = 1};
            buffer_add_text(text, i ? ", " : "");
            surrogates_spell_key(text, &name, &cells[join->columns.items[i]]);
        }
    }
    return map_find(&join->dimension->by_key, text->data, text->size);
}

static const struct join *join_to_wrong_row(const struct joins *joins, const struct value *cells,
                                            struct buffer *scratch)
{
    LIST_EACH (join, joins) {
        const struct named_row *row = row_named(join, cells, scratch);
        if (row && row->is_wrong)
            return join;
    }
    return NULL;
}

static const struct held_result *wrong_dimension(const struct joins *joins, const struct value *cells,
                                                 struct buffer *scratch)
{
    const struct join *join = join_to_wrong_row(joins, cells, scratch);
    return join ? join->dimension : NULL;
}

struct holder {
    struct held_result *held;
    struct joins joins;
    const struct join *asked; /* the one whose rows the engine is sending; or NULL */
    bool holds_all, is_full;
    pthread_mutex_t lock;
    struct scratches scratches;
};

/* The engine may send a row for several joins, and it is held for the first. */
static bool is_to_be_held(const struct holder *holder, const struct value *cells, struct buffer *scratch)
{
    const struct join *join = join_to_wrong_row(&holder->joins, cells, scratch);
    return join && (!holder->asked || join == holder->asked);
}

static int hold_row(void *context, struct row_view *view, struct error *err)
{
    struct holder *holder = context;
    struct held_result *held = holder->held;
    const struct wrong_keys *wrong = &held->explanation->wrong;
    struct buffer *scratch = scratch_of(&holder->scratches, view->worker);
    const struct value *cells = row_view_cells(view, err);
    size_t width = wrong->result->column_count;
    if (!cells)
        return -1;
    if (wrong_keys_find(wrong, cells, scratch))
        return 0;
    if (!holder->holds_all && !is_to_be_held(holder, cells, scratch))
        return 0;
    pthread_mutex_lock(&holder->lock);
    bool is_full = holder->is_full = held->all->cells_left < width;
    if (!is_full) {
        held->all->cells_left -= width;
        LIST_ADD(wrong->arena, &held->right_rows, cells_keep(wrong->arena, cells, width));
    }
    pthread_mutex_unlock(&holder->lock);
    return is_full ? REVISIT_ENOUGH : 0;
}

static struct wanted_rows rows_naming_wrong_keys(const struct join *join, struct arena *arena)
{
    struct wanted_rows wanted = {join->columns};
    struct indexes key = {0};
    for (size_t i = 0; i < join->columns.count; i++)
        LIST_ADD(arena, &key, i);
    if (key.count > join->dimension->explanation->diff.key_count)
        return wanted;
    LIST_EACH (wrong, &join->dimension->explanation->wrong.keys)
        wanted_rows_add(arena, &wanted, wrong_key_row(*wrong), &key);
    return wanted;
}

static int hold_rows(struct holder *holder, struct engine *engine, struct error *err)
{
    if (revisit_rows(engine, REBUILD, hold_row, holder, err) != 0)
        return -1;
    if (holder->holds_all || !agreed_rows_are_remote(engine))
        return agreed_rows_visit(engine, hold_row, holder, err);
    LIST_EACH (join, &holder->joins) {
        const struct wanted_rows wanted =
            rows_naming_wrong_keys(join, holder->held->explanation->wrong.arena);
        holder->asked = join;
        if (!holder->is_full && agreed_rows_find(engine, &wanted, hold_row, holder, err) != 0)
            return -1;
    }
    return 0;
}

static struct named_row *enter_row(struct held_result *held, const struct value *cells, struct buffer *text)
{
    text->size = 0;
    surrogates_spell_key(text, key_of(held), cells);
    return map_enter(held->explanation->wrong.arena, &held->by_key, text->data, text->size,
                     sizeof(struct named_row));
}

static void index_rows(struct held_result *held)
{
    struct buffer text = {0};
    if (!key_of(held)->count || key_of(held)->count != held->explanation->diff.key_count)
        return;
    LIST_EACH (cells, &held->right_rows)
        *enter_row(held, *cells, &text) = (struct named_row){{*cells, *cells}};
    LIST_EACH (key, &held->explanation->wrong.keys) {
        struct named_row *row = enter_row(held, wrong_key_row(*key), &text);
        row->is_wrong = true;
        for (enum side side = 0; side < SIDES; side++)
            row->cells[side] = (*key)->counts[side] ? (*key)->rows[side].items[0].cells : NULL;
    }
    buffer_free(&text);
}

int held_result_fill(struct held_result *held, struct engine *engine, struct error *err)
{
    const struct wrong_keys *wrong = &held->explanation->wrong;
    struct holder *holder = ARENA_NEW(wrong->arena, struct holder);
    uint64_t cells = wrong->result->rows[REBUILD] * wrong->result->column_count;
    if (wrong->sampled)
        return 0;
    *holder = (struct holder){held, .lock = PTHREAD_MUTEX_INITIALIZER};
    holder->holds_all =
        cells <= held->all->cells_left && (held->is_dimension || cells <= CELLS_OF_A_SMALL_TABLE);
    LIST_EACH (earlier, held->all)
        if ((*earlier)->explanation->wrong.keys.count)
            add_joins(held, *earlier, wrong->arena, &holder->joins);
    int status = holder->holds_all || holder->joins.count ? hold_rows(holder, engine, err) : 0;
    scratches_free(&holder->scratches);
    if (holder->is_full) /* which of them fitted is up to the threads */
        held->right_rows.count = 0;
    index_rows(held);
    LIST_ADD(wrong->arena, held->all, held);
    return status;
}

bool held_result_lacks(const struct held_result *held, enum side side, const struct value *translation)
{
    const struct named_row *row = map_find(&held->by_key, translation->data, translation->size);
    return row && !row->cells[side];
}

bool is_upstream_of(const struct held_result *held, const struct project *below)
{
    return names_find(&below->result.upstream, held->explanation->project->result.name) != NOT_FOUND;
}

struct joiner {
    const struct held_result *base;
    struct arena *arena;
    struct joins joins;
    struct upstream_rows rows;
    struct buffer text;
};

static void add_names(struct joiner *joiner, const struct held_result *held)
{
    const struct diff_result *result = &held->explanation->diff;
    for (size_t i = 0; i < result->column_count; i++)
        LIST_ADD(joiner->arena, &joiner->rows.names, result->columns[i].name);
}

static void add_row(struct joiner *joiner, enum side side, const struct wrong_row *own,
                    const struct held_result *blamed)
{
    const struct value **cells = ARENA_ARRAY(joiner->arena, const struct value *, joiner->rows.names.count);
    for (size_t i = 0; i < joiner->base->explanation->diff.column_count; i++)
        cells[i] = &own->cells[i];
    LIST_EACH (join, &joiner->joins) {
        const struct named_row *named = row_named(join, own->cells, &joiner->text);
        if (named && !named->cells[side])
            continue;
        cells[join->first_cell] =
            cells_keep(joiner->arena, &(struct value){joiner->text.data, joiner->text.size, VALUE_TEXT}, 1);
        for (size_t i = 0; named && i < join->dimension->explanation->diff.column_count; i++)
            cells[join->first_cell + 1 + i] = &named->cells[side][i];
    }
    LIST_ADD(joiner->arena, &joiner->rows, (struct upstream_row){side, (double)own->copies, cells, blamed});
}

struct upstream_rows upstream_rows_of(const struct held_result *base, const struct project *below,
                                      struct arena *arena)
{
    struct joiner joiner = {base, arena};
    add_names(&joiner, base);
    LIST_EACH (other, base->all)
        if (*other != base && is_upstream_of(*other, below))
            add_joins(base, *other, arena, &joiner.joins);
    LIST_EACH (join, &joiner.joins) {
        const char *surrogate = join->dimension->explanation->project->result.surrogate;
        join->first_cell = joiner.rows.names.count;
        LIST_ADD(arena, &joiner.rows.names, surrogate ? surrogate : "");
        add_names(&joiner, join->dimension);
    }
    LIST_EACH (key, &base->explanation->wrong.keys)
        for (enum side side = 0; side < SIDES; side++)
            LIST_EACH (row, &(*key)->rows[side])
                add_row(&joiner, side, row, base);
    LIST_EACH (cells, &base->right_rows) {
        const struct held_result *blamed = wrong_dimension(&joiner.joins, *cells, &joiner.text);
        for (enum side side = 0; blamed && side < SIDES; side++)
            add_row(&joiner, side, &(struct wrong_row){*cells, 1}, blamed);
    }
    buffer_free(&joiner.text);
    return joiner.rows;
}
