/* Batches, groups and logs that grow past each count in the job's SQL. */
#include "verifier/test/generate/acts.h"
#include "verifier/test/history/bulk.h"

/* Where the SQL names no count. A program's cannot be seen, and rows cost little beside its runs. */
#define USUAL_ROWS 40
#define USUAL_ROWS_OF_A_PROGRAM 1200
#define AMOUNTS_IN_A_ROW 100
#define BEYOND 2
#define MOST_LIMITS 3
/* The shapes that take a statement, a run or a level of recursion for each row stop at these. */
#define MOST_CHANGES_TO_ONE_ROW 2000
#define MOST_RUNS 120
#define LONGEST_CHAIN 110
#define LARGEST_PAGE_DOUBLED 1000

enum shape {
    ONE_GROUP,
    MANY_GROUPS,
    ONE_ROW_OFTEN,
    MANY_RUNS,
    CHAIN,
    WHOLE_PAGES,
    IDLE_PAGES,
    EACH_GROUP,
    MANY_AMOUNTS,
    SHAPES
};

struct load {
    enum shape shape;
    size_t count;
};

size_t volume_beyond_counts(const struct model *model, enum run_cost cost)
{
    size_t usual = cost == RUNS_A_PROGRAM ? USUAL_ROWS_OF_A_PROGRAM : USUAL_ROWS;
    return MAX_OF(usual, model->counts.count ? model->counts.items[0] + BEYOND : 0);
}

/* Just past the largest count that is no more than `most`; or 0. */
static size_t beyond_counts_up_to(const struct model *model, size_t most)
{
    LIST_EACH (count, &model->counts)
        if (*count <= most)
            return *count + BEYOND;
    return 0;
}

static const struct link *link_to_itself(const struct source *source)
{
    LIST_EACH (link, &source->links)
        if (link->parent == source)
            return link;
    return NULL;
}

static uint64_t spread_over_amounts(const struct source *source)
{
    uint64_t spread = 0;
    for (size_t i = 0; i < source->width; i++)
        if (field_is_amount(&source->fields[i]) && !source->fields[i].grouping)
            spread |= spread_bit(i);
    return spread;
}

/* The least LIMIT that only the job has; or 0. */
static size_t page_limit(const struct model *model)
{
    size_t least = 0;
    LIST_EACH (limit, &model->clues.counts)
        if (limit->is_limit && limit->in_job && !limit->in_rebuild && (!least || limit->size < least))
            least = limit->size;
    return least <= LARGEST_PAGE_DOUBLED ? least : 0;
}

/* The largest count that the rebuild has too, and so is a rule of the business; or 0. */
static size_t shared_count(const struct model *model)
{
    size_t largest = 0;
    LIST_EACH (count, &model->clues.counts)
        if (count->in_rebuild && !count->is_limit && indexes_contain(&model->counts, count->size))
            largest = MAX_OF(largest, count->size);
    return largest;
}

/* The nth of the source's loads. Returns how many there are. */
static size_t find_load(const struct model *model, const struct source *source, enum run_cost cost,
                        size_t nth, struct load *out)
{
    enum { USUAL_CHAIN = 12 };
    struct load loads[SHAPES + MOST_LIMITS];
    size_t count = 0, limits = 0, rows = volume_beyond_counts(model, cost);
    bool waits_for_stamps = model->beyond_rig[HAZARD_TIME] && source_has(source, ROLE_LOADED_AT);
    size_t changes = beyond_counts_up_to(model, MOST_CHANGES_TO_ONE_ROW),
           runs = beyond_counts_up_to(model, MOST_RUNS);
    loads[count++] = (struct load){ONE_GROUP, rows};
    loads[count++] = (struct load){MANY_GROUPS, rows};
    if (changes && !waits_for_stamps && (source->allowed & UPDATE_HAZARDS))
        loads[count++] = (struct load){ONE_ROW_OFTEN, changes};
    if (runs && !waits_for_stamps && cost != RUNS_A_PROGRAM)
        loads[count++] = (struct load){MANY_RUNS, runs};
    if (link_to_itself(source))
        loads[count++] = (struct load){CHAIN, MAX_OF(beyond_counts_up_to(model, LONGEST_CHAIN), USUAL_CHAIN)};
    if (spread_over_amounts(source) && cost != RUNS_A_PROGRAM)
        loads[count++] = (struct load){MANY_AMOUNTS, AMOUNTS_IN_A_ROW};
    LIST_EACH (limit, &model->clues.counts) {
        bool is_page = limit->in_job && !limit->in_rebuild && limit->size <= LARGEST_PAGE_DOUBLED;
        if (is_page && (limit->is_limit || limit->size == model->counts.items[0]) && limits++ < MOST_LIMITS)
            loads[count++] = (struct load){WHOLE_PAGES, limit->size};
    }
    if (page_limit(model) && cost != RUNS_A_PROGRAM)
        loads[count++] = (struct load){IDLE_PAGES, page_limit(model)};
    if (shared_count(model) && cost != RUNS_A_PROGRAM)
        loads[count++] = (struct load){EACH_GROUP, shared_count(model) + BEYOND};
    *out = loads[MIN_OF(nth, count - 1)];
    return count;
}

size_t count_volume_parts(const struct model *model, const struct source *source, enum run_cost cost)
{
    struct load ignored;
    return source->allowed & ONLY(VOLUME) ? find_load(model, source, cost, 0, &ignored) : 0;
}

uint64_t volume_least_spread(struct generator *generator, const struct source *source)
{
    size_t event = source->roles[ROLE_EVENT_TIME], measure = pick_measure(generator, source);
    bool may_tie = may_send(generator, source, HAZARD_TIE) && !source->keyless;
    if (may_tie)
        return 0;
    if (event != NOT_FOUND &&
        (source_time_style(source)->unit < DAY || !may_send(generator, source, HAZARD_TIE)))
        return spread_bit(event);
    /* Any other field may have too few values to tell many rows apart. */
    for (size_t i = 0; measure == NOT_FOUND && i < source->width; i++)
        if (source_field_is_in(source, i, FIELDS_ANY) && field_is_free_text(&source->fields[i]))
            return spread_bit(i);
    return spread_bit(measure == NOT_FOUND ? pick_field(generator, source, FIELDS_ANY) : measure);
}

static void replay_first_and_last(struct generator *generator, const struct source *source)
{
    act_scripted(generator, source,
                 (struct script_step){.hazard = HAZARD_REPLAY, .which = BATCH_OF_SOURCE, .batch = 1});
    act_scripted(generator, source,
                 (struct script_step){.hazard = HAZARD_REPLAY, .which = BATCH_OF_SOURCE, .batch = 2});
}

/* What the job may have forgotten since. */
static void touch_the_old(struct generator *generator, struct actor old, struct actor first)
{
    struct actor parent = actor_parent(generator, first);
    replay_first_and_last(generator, old.source);
    act_run(generator);
    act_edit(generator, &old, NOT_FOUND);
    act_edit(generator, &parent, NOT_FOUND);
    act_run(generator);
    act_edit(generator, &old, pick_field(generator, old.source, FIELDS_GROUPING));
    act_delete(generator, &first);
    act_run(generator);
}

/* At either end of a batch, they make every other order of it differ from that of arrival. */
static void add_odd_rows(struct generator *generator, const struct source *source)
{
    enum { ODD_ROWS = 3 };
    for (int i = 0; i < ODD_ROWS; i++)
        act_insert(generator, actor_any(generator, source), LATER_IF_NEED_BE);
    act_scripted(generator, source, (struct script_step){.hazard = HAZARD_LATE});
}

/* So that a threshold on the number of rows is reached before one on their sum. */
static struct actor with_least_amounts(struct generator *generator, struct actor like)
{
    struct value *cells = row_copy(generator->arena, like.source, like.cells);
    for (size_t i = 0; i < like.source->width; i++) {
        const struct field *field = &like.source->fields[i];
        if (field_is_amount(field) && !field->grouping && field->least > 0)
            cells[i] = values_number(generator->arena, field, field->least);
    }
    return (struct actor){like.source, cells};
}

static void grow_one_group(struct generator *generator, struct actor old, size_t count)
{
    add_odd_rows(generator, old.source);
    struct actor first =
        act_insert_many(generator, with_least_amounts(generator, actor_latest(generator, old.source)),
                        (struct bulk){.count = count});
    add_odd_rows(generator, old.source);
    /* The lowest key then has the latest stamp. */
    act_edit(generator, &first, NOT_FOUND);
    act_run(generator);
    touch_the_old(generator, old, first);
}

/* A rule may hold for only some kinds of row. */
static void grow_several_groups(struct generator *generator, struct actor old, size_t count)
{
    enum { GROUPS = 5 };
    const struct row_list *seed = &old.source->seed;
    size_t groups = MIN_OF(seed->count, GROUPS);
    for (size_t i = 0; i < groups; i++) {
        struct actor like = {old.source, seed->items[i * seed->count / groups]};
        act_insert_many(generator, with_least_amounts(generator, like), (struct bulk){.count = count});
        act_run(generator);
    }
}

static uint64_t spread_over_groups(const struct source *source)
{
    uint64_t spread = 0;
    for (size_t i = 0; i < source->width; i++) {
        const struct field *field = &source->fields[i];
        bool is_open = field->is_link || field_is_free_text(field) || field_is_number(field) ||
                       field->time.unit == SECOND;
        if (field->grouping && is_open)
            spread |= spread_bit(i);
    }
    const struct link *own = link_to_itself(source);
    return own ? spread & ~spread_bit(own->fields.items[0]) : spread;
}

/* Gives the rows that arrived last a value that the newest of them lacks. */
static void change_many(struct generator *generator, const struct source *source, enum hazard hazard,
                        size_t count)
{
    act_scripted(
        generator, source,
        (struct script_step){
            .hazard = hazard, .sets_one_column = true, .row = ROW_LATEST, .bulk = {BULK_ROWS, count}});
}

static void grow_many_groups(struct generator *generator, struct actor old, size_t count)
{
    const struct source *source = old.source;
    LIST_EACH (link, &source->links)
        if (link->parent && link->parent != source)
            act_insert_many(generator, actor_latest(generator, link->parent), (struct bulk){.count = count});
    act_run(generator);
    act_insert_many(generator, actor_latest(generator, source),
                    (struct bulk){.count = count, .spread = spread_over_groups(source)});
    act_run(generator);
    /* One more puts the two halves of a later change on either side of a page's end. */
    act_insert(generator, old, LATER_IF_NEED_BE);
    change_many(generator, source, source_count_fields(source, FIELDS_VALUE) ? HAZARD_CORRECT : HAZARD_MOVE,
                count);
    act_run(generator);
    change_many(generator, source, HAZARD_DELETE, count);
    act_run(generator);
}

static void change_one_row_often(struct generator *generator, struct actor old, size_t count)
{
    const struct source *source = old.source;
    struct actor busy = act_insert(generator, actor_latest(generator, source), LATER_IF_NEED_BE);
    const struct value *before = busy.cells;
    if (!act_edit(generator, &busy, NOT_FOUND))
        return;
    struct value *back = row_blank(generator->arena, source);
    for (size_t i = 0; i < source->width; i++)
        if (!generator->last.step.set[i].unset)
            back[i] = before[i];
    offer_step(generator,
               &(struct step){STEP_UPDATE, source, busy.cells, back, .bulk = {BULK_TIMES, count | 1}});
    act_run(generator);
    touch_the_old(generator, old, busy);
}

static void grow_over_many_runs(struct generator *generator, struct actor old, size_t count)
{
    const struct source *source = old.source;
    uint64_t spread = source_has(source, ROLE_EVENT_TIME) ? spread_bit(source->roles[ROLE_EVENT_TIME]) : 0;
    struct actor first = act_insert_many(generator, actor_latest(generator, source),
                                         (struct bulk){.count = count, .spread = spread, .per_run = 1});
    act_run(generator);
    touch_the_old(generator, old, first);
}

static void grow_chain(struct generator *generator, struct actor old, size_t count)
{
    const struct link *link = link_to_itself(old.source);
    struct actor first = act_insert_many(
        generator, old, (struct bulk){.count = count, .spread = spread_bit(link->fields.items[0])});
    act_run(generator);
    for (size_t i = 0; i < old.source->width; i++)
        if (source_field_is_in(old.source, i, FIELDS_ANY) && act_edit(generator, &first, i))
            act_run(generator);
    act_delete(generator, &first);
    act_run(generator);
}

/* A run that dies at once leaves two batches for one page. The earlier has the highest key, in a row that is
 * marked as deleted, and the later has edits to lower ones. */
static void spread_page_over_batches(struct generator *generator, struct actor old, size_t page)
{
    struct actor highest = act_insert(generator, old, LATER_IF_NEED_BE);
    if (!act_delete(generator, &highest))
        return;
    act_crash(generator, (struct job_point){MOMENT_AFTER, 1});
    change_many(generator, old.source,
                source_count_fields(old.source, FIELDS_VALUE) ? HAZARD_CORRECT : HAZARD_MOVE, page + 1);
    act_run(generator);
}

/* A job may commit each page. */
static void fill_whole_pages(struct generator *generator, struct actor old, size_t page)
{
    const struct source *source = old.source;
    struct job_point point = first_point(generator->world->model, HAZARD_CRASH);
    act_insert_many(generator, actor_latest(generator, source), (struct bulk){.count = page});
    act_run(generator);
    act_insert_many(generator, actor_latest(generator, source),
                    (struct bulk){.count = 2 * page + 1, .spread = spread_over_groups(source)});
    for (size_t i = 0; point.moment == MOMENT_AFTER && i < generator->world->model->job.statement_count; i++)
        if (generator->world->model->job.may_commit_inside[i])
            point = (struct job_point){MOMENT_DURING, i + 1, 1};
    act_crash(generator, point.moment == MOMENT_DURING ? point : (struct job_point){0});
    act_run(generator);
    act_edit(generator, &old, NOT_FOUND);
    act_insert_many(generator, actor_latest(generator, source), (struct bulk){.count = page - 1});
    act_edit(generator, &old, NOT_FOUND);
    act_run(generator);
    spread_page_over_batches(generator, old, page);
}

static void add_one_and_run(struct generator *generator, struct actor old)
{
    act_insert(generator, old, LATER_IF_NEED_BE);
    act_run(generator);
}

static void fill_page_with(struct generator *generator, struct actor old, size_t field, struct value label)
{
    struct value *cells = row_copy(generator->arena, old.source, actor_latest(generator, old.source).cells);
    cells[field] = label;
    act_insert_many(generator, (struct actor){old.source, cells},
                    (struct bulk){.count = page_limit(generator->world->model) + 1});
    add_one_and_run(generator, old);
}

/* The rows that a filter drops are those with a label that the SQL names, or else those without it. */
static void fill_pages_with_labels(struct generator *generator, struct actor old)
{
    enum { MOST_LABELS = 2 };
    const struct source *source = old.source;
    size_t labels = 0;
    LIST_EACH (literal, &generator->world->model->hints.literals) {
        size_t index = literal->column ? source_find_field(source, literal->column) : NOT_FOUND;
        bool is_label = literal->origin == IN_JOB && literal->use == LITERAL_COMPARED && index != NOT_FOUND &&
                        source_field_is_in(source, index, FIELDS_CHOICE);
        if (!is_label || labels >= MOST_LABELS)
            continue;
        const struct field *field = &source->fields[index];
        struct value label = field_read(generator->arena, field, literal->value);
        fill_page_with(generator, old, index, label);
        fill_page_with(generator, old, index,
                       field->pool.items[value_equal(&label, field->pool.items) ? field->pool.count - 1 : 0]);
        labels++;
    }
}

/* A whole page may hold nothing for the job to do, and a row that matters comes behind it. */
static void fill_idle_pages(struct generator *generator, struct actor old, size_t page)
{
    const struct source *source = old.source;
    act_insert_many(generator, actor_latest(generator, source), (struct bulk){.count = page + 1});
    size_t batch = generator->world->batches.count;
    act_run(generator);
    act_replay(generator, source, batch);
    add_one_and_run(generator, old);
    change_many(generator, source, HAZARD_DELETE, page + 1);
    add_one_and_run(generator, old);
    fill_pages_with_labels(generator, old);
}

static void round_fractions(struct generator *generator, struct actor actor)
{
    enum { A_QUARTER = 2 };
    int64_t amount;
    for (size_t i = 0; actor.cells && i < actor.source->width; i++) {
        const struct field *field = &actor.source->fields[i];
        if (field_is_amount(field) && field->scale && values_scaled(field, &actor.cells[i], &amount) &&
            amount > 0)
            act_set(generator, &actor, i,
                    values_number(generator->arena, field, values_rounded(amount, A_QUARTER)));
    }
}

/* Rounding goes wrong for only some endings, and mostly where rates are round. */
static void count_through_amounts(struct generator *generator, struct actor old, size_t count)
{
    const struct source *source = old.source;
    uint64_t amounts = spread_over_amounts(source);
    EACH_SOURCE (other, generator->world->model)
        for (size_t i = 0, rows = state_of(generator, other)->live.count; other != source && i < 2 * rows;
             i++)
            round_fractions(generator, actor_any(generator, other));
    act_run(generator);
    for (size_t i = 0; i < source->width; i++) {
        if (!(amounts & spread_bit(i)))
            continue;
        act_insert_many(generator, actor_any(generator, source),
                        (struct bulk){.count = count, .spread = spread_bit(i)});
        act_run(generator);
        if (state_of(generator, source)->live.count > 2 * count)
            break;
    }
}

void make_volume(struct generator *generator)
{
    static void (*const makers[SHAPES])(struct generator *, struct actor, size_t) = {
        grow_one_group,   grow_many_groups, change_one_row_often, grow_over_many_runs,  grow_chain,
        fill_whole_pages, fill_idle_pages,  grow_several_groups,  count_through_amounts};
    const struct source *source = generator->at.source;
    struct load load;
    find_load(generator->world->model, source, generator->cost, generator->part, &load);
    send_small_seed(generator);
    act_run(generator);
    struct actor old = actor_any(generator, source);
    if (old.cells && is_going(generator))
        makers[load.shape](generator, old, load.count);
}
