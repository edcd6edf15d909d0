/* Edits that a job may not see for what they are: within one value, from NULL to nothing, and from one column
 * to the next. */
#include "verifier/test/generate/acts.h"
#include "verifier/test/model/inner_values.h"

/* Any one row may be left out of the result. */
#define ROWS_EDITED 4
#define MOST_INNER_EDITS 60
#define MOST_INNER_EDITS_FOR_A_PROGRAM 8
#define COLUMNS_PER_PART 4
/* Of the columns after it, so many may be its neighbour in a hash. */
#define NEIGHBOURS 3

struct sample {
    struct actor actors[ROWS_EDITED];
    size_t count;
};

size_t count_edits_parts(const struct model *model, const struct source *source, enum run_cost cost)
{
    (void)model;
    (void)cost;
    return (source->width + COLUMNS_PER_PART - 1) / COLUMNS_PER_PART;
}

/* New rows, which no bound puts out of reach; or else old ones. */
static struct sample gather_sample(struct generator *generator, const struct source *source)
{
    struct sample sample = {0};
    for (size_t i = 0; i < ROWS_EDITED; i++) {
        struct actor old = actor_any(generator, source), copy = act_insert(generator, old, LATER_IF_NEED_BE);
        if (old.cells)
            sample.actors[sample.count++] = copy.cells ? copy : old;
    }
    act_run(generator);
    return sample;
}

/* Where rows are never edited, new ones take the value. */
static void give(struct generator *generator, struct actor *actor, const struct value *set)
{
    if (!act_update(generator, actor, set) && !(actor->source->allowed & UPDATE_HAZARDS))
        act_insert(
            generator,
            (struct actor){actor->source, row_with(generator->arena, actor->source, actor->cells, set)},
            LATER_IF_NEED_BE);
}

struct cell_setting {
    size_t field;
    struct value value;
};

static void give_all(struct generator *generator, struct sample *sample, struct cell_setting one,
                     struct cell_setting other)
{
    for (struct actor *actor = sample->actors; actor < sample->actors + sample->count; actor++) {
        struct value *set = row_blank(generator->arena, actor->source);
        set[one.field] = one.value;
        set[other.field] = other.value;
        give(generator, actor, set);
    }
    act_run(generator);
}

static void set_all(struct generator *generator, struct sample *sample, size_t field, struct value value)
{
    give_all(generator, sample, (struct cell_setting){field, value}, (struct cell_setting){field, value});
}

static void edit_all(struct generator *generator, struct sample *sample, size_t field)
{
    for (size_t i = 0; i < sample->count; i++)
        act_edit(generator, &sample->actors[i], field);
    act_run(generator);
}

static void edit_between_null_and_blank(struct generator *generator, struct sample *sample, size_t index)
{
    const struct source *source = generator->at.source;
    struct value blank;
    if (!values_blank(generator->arena, &source->fields[index], &blank) ||
        !may_send(generator, source, HAZARD_NULL))
        return;
    set_all(generator, sample, index, (struct value){0});
    set_all(generator, sample, index, blank);
    set_all(generator, sample, index, (struct value){0});
    set_all(generator, sample, index, source->fields[index].pool.items[0]);
}

/* Each edit starts from the row's first value, and is undone before the next. */
static void edit_within(struct generator *generator, struct sample *sample, size_t index)
{
    const struct source *source = generator->at.source;
    struct values edits[ROWS_EDITED];
    struct value first[ROWS_EDITED];
    size_t most = 0;
    for (size_t i = 0; i < sample->count; i++) {
        first[i] = sample->actors[i].cells[index];
        edits[i] = inner_edits(generator->world->model, &source->fields[index], &first[i], generator->arena);
        most = MAX_OF(most, edits[i].count);
    }
    size_t rounds =
        MIN_OF(most, generator->cost == RUNS_A_PROGRAM ? MOST_INNER_EDITS_FOR_A_PROGRAM : MOST_INNER_EDITS);
    for (size_t round = 0; round < 2 * rounds; round++) {
        for (size_t i = 0; i < sample->count; i++) {
            struct value *set = row_blank(generator->arena, source);
            size_t turn = round / 2 + (rounds < most ? i * rounds : 0);
            set[index] = round % 2 || !edits[i].count ? first[i] : edits[i].items[turn % edits[i].count];
            give(generator, &sample->actors[i], set);
        }
        act_run(generator);
    }
}

/* Text that fills its column, or passes the length at which the job cuts some text off. The end of it
 * changes, and then each other column. */
static void edit_long_text(struct generator *generator, struct sample *sample, size_t index)
{
    enum { SHORTEST_CUT = 12, LONGEST_FILLED = 300 };
    const struct source *source = generator->at.source;
    const struct field *field = &source->fields[index];
    size_t cut = generator->world->model->clues.longest_cut, room = field->column->length;
    size_t length = room && (room <= LONGEST_FILLED || room <= cut) ? room : cut + 1;
    if (!field_is_free_text(field) || field->delimiter || length <= SHORTEST_CUT)
        return;
    const struct value *start = &field->pool.items[0];
    size_t characters = utf8_length(start->data, start->size);
    if (characters >= length)
        return;
    for (const char *last = "ab"; *last; last++) {
        struct buffer text = {0};
        buffer_add(&text, start->data, start->size);
        for (size_t i = characters + 1; i < length; i++)
            buffer_add_char(&text, 'x');
        buffer_add_char(&text, *last);
        set_all(generator, sample, index, value_of_text(arena_take(generator->arena, &text)));
    }
    for (size_t i = 0; cut && i < source->width; i++)
        if (i != index && source_field_is_in(source, i, FIELDS_ANY))
            edit_all(generator, sample, i);
    set_all(generator, sample, index, *start);
}

/* Rows that are the same as old ones in all but their key and that field. Where a job must choose between the
 * two, a retry of the older must not sway it. */
static void add_near_twins(struct generator *generator, size_t index)
{
    const struct source *source = generator->at.source;
    for (size_t i = 0; i < 2 * ROWS_EDITED; i++) {
        struct actor like = actor_any(generator, source);
        if (!like.cells)
            return;
        struct value *cells = row_copy(generator->arena, source, like.cells);
        pick_value_of_copy(generator, source, cells, index, PICK_ANY);
        act_insert(generator, (struct actor){source, cells}, ONLY_AS_DATED);
    }
    act_run(generator);
    act_scripted(generator, source,
                 (struct script_step){.hazard = HAZARD_REPLAY, .which = BATCH_OF_SOURCE, .batch = 1});
    act_run(generator);
}

static bool is_whole_amount(const struct field *field)
{
    return field_is_amount(field) && !field->scale;
}

/* Joined without a separator, "ab" and "c" read as "a" and "bc" do. */
static void shift_between(struct generator *generator, struct sample *sample, size_t left, size_t right)
{
    struct arena *arena = generator->arena;
    const struct field *a = &generator->at.source->fields[left], *b = &generator->at.source->fields[right];
    bool are_numbers = is_whole_amount(a) && is_whole_amount(b);
    if (!are_numbers && !(field_is_free_text(a) && field_is_free_text(b)))
        return;
    const char *start = "1", *moving = "2", *end = "3";
    if (!are_numbers) {
        start = a->pool.items[0].data;
        moving = "s";
        end = b->pool.items[0].data;
    }
    struct cell_setting
        short_left = {left, field_read(arena, a, value_of_text(start))},
        short_right = {right, field_read(arena, b, value_of_text(end))},
        long_left = {left, field_read(arena, a, value_of_text(arena_printf(arena, "%s%s", start, moving)))},
        long_right = {right, field_read(arena, b, value_of_text(arena_printf(arena, "%s%s", moving, end)))};
    give_all(generator, sample, long_left, short_right);
    give_all(generator, sample, short_left, long_right);
    /* The two swap, which keeps their sum. */
    give_all(generator, sample, (struct cell_setting){left, long_right.value},
             (struct cell_setting){right, short_left.value});
    if (a->column->nullable && b->column->nullable) { /* some ways of joining skip NULL */
        give_all(generator, sample, short_left, (struct cell_setting){right});
        give_all(generator, sample, (struct cell_setting){left},
                 (struct cell_setting){right, short_left.value});
    }
    give_all(generator, sample, (struct cell_setting){left, a->pool.items[0]},
             (struct cell_setting){right, b->pool.items[0]});
}

void make_edits(struct generator *generator)
{
    const struct source *source = generator->at.source;
    size_t first = generator->part * COLUMNS_PER_PART;
    bool is_edited = source->allowed & UPDATE_HAZARDS;
    send_small_seed(generator);
    for (size_t i = first; i < MIN_OF(first + COLUMNS_PER_PART, source->width) && is_going(generator); i++) {
        if (!source_field_is_in(source, i, FIELDS_ANY))
            continue;
        struct sample sample = gather_sample(generator, source);
        edit_all(generator, &sample, i);
        edit_within(generator, &sample, i);
        edit_between_null_and_blank(generator, &sample, i);
        if (generator->cost != RUNS_A_PROGRAM) {
            edit_long_text(generator, &sample, i);
            add_near_twins(generator, i);
        }
        size_t neighbours = generator->cost == RUNS_A_PROGRAM ? 1 : NEIGHBOURS;
        for (size_t other = i + 1; is_edited && other <= i + neighbours && other < source->width; other++)
            shift_between(generator, &sample, i, other);
    }
}
