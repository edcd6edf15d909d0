#include "verifier/test/history/rules.h"

static bool is_in_seed(const struct link *link, const struct value *child)
{
    LIST_EACH (parent, &link->parent->seed)
        if (link_joins(link, child, *parent))
            return true;
    return false;
}

/* The link by which the step makes a row refer to one that is not there, or NULL. */
static const struct link *dangling_link(const struct world *world, const struct step *step)
{
    const struct source *source = step->source;
    for (size_t i = 0; step->after && i < source->links.count; i++) {
        const struct link *link = &source->links.items[i];
        bool unchanged = step->before && rows_agree(source, &link->fields, step->before, step->after);
        if (!link->parent || unchanged || link_is_null(link, step->after))
            continue;
        bool to_itself = link->parent == source && link_joins(link, step->after, step->after);
        if (to_itself || world_has_parent(world, source, link, step->after))
            continue;
        /* What the seed does is the user's own doing, until shrinking takes a parent away. */
        if (!step->in_seed || (link->parent != source && is_in_seed(link, step->after)))
            return link;
    }
    return NULL;
}

/* The source in which a row that is joined to this one has changed since the job completed, or NULL. */
static const struct source *partner_of_row(const struct world *world, const struct source *source,
                                           const struct value *row)
{
    EACH_SOURCE (child, world->model) {
        for (size_t i = 0; row && i < child->links.count; i++) {
            const struct link *link = &child->links.items[i];
            const struct link_ends *changed = &world_state(world, child)->links[i].changed;
            if (child == source && !link_is_null(link, row) &&
                tally_count(&changed->parents, link_hash(&link->fields, row)))
                return link->parent;
            if (link->parent == source &&
                tally_count(&changed->children, link_hash(&link->parent_fields, row)))
                return child;
        }
    }
    return NULL;
}

static const struct source *partner_of(const struct world *world, const struct step *step)
{
    const struct source *partner = partner_of_row(world, step->source, step->before);
    return partner ? partner : partner_of_row(world, step->source, step->after);
}

/* True if another live row equals the new one in all but its keys. */
static bool has_twin(const struct world *world, const struct step *step)
{
    const struct source_state *state = world_state(world, step->source);
    const struct indexes *fields = &state->plain_fields;
    bool counts_itself = step->before && rows_agree(step->source, fields, step->before, step->after);
    return fields->count &&
           tally_count(&state->twins, row_hash(step->source, fields, step->after)) > counts_itself;
}

/* Before the newest event, or before the day that the clock has moved to. */
static bool is_late(const struct world *world, const struct source *source, int64_t time)
{
    if (time < world_state(world, source)->newest)
        return true;
    return world->passed && source->on_calendar &&
           time_local_day(world->model, source_time_style(source), time) < world_calendar(world).today;
}

static void measure_lag(const struct world *world, struct step *step, const struct value *row)
{
    int64_t front = world_front(world, step->source), time;
    if (row_event_time(step->source, row, &time) && time < front)
        step->lag = MAX_OF(step->lag, front - time);
}

static const char *assess_insert(const struct world *world, struct step *step)
{
    const struct source *source = step->source;
    const struct source_state *state = world_state(world, source);
    int64_t time;
    if (!source->keyless && live_rows_find(&state->live, source, step->after))
        return "a live row has that key already";
    const struct live_row *gone = source->keyless ? NULL : live_rows_find(&state->gone, source, step->after);
    step->hazards = gone ? ONLY(RESURRECT) : ONLY(INSERT);
    step->undeletes = gone && gone->was_deleted;
    for (size_t i = 0; i < source->width; i++)
        if (cell_is_null(&step->after[i]))
            step->hazards |= ONLY(NULL);
    bool dated = row_event_time(source, step->after, &time);
    if (dated && is_late(world, source, time))
        step->hazards |= ONLY(LATE);
    if ((dated && time == state->newest) || has_twin(world, step))
        step->hazards |= ONLY(TIE);
    return NULL;
}

static enum hazard hazard_of_edit(const struct field *field)
{
    if (field->is_key)
        return HAZARD_REKEY;
    return field->grouping ? HAZARD_MOVE : HAZARD_CORRECT;
}

static const char *assess_update(const struct world *world, struct step *step)
{
    const struct source *source = step->source;
    const struct source_state *state = world_state(world, source);
    step->after = row_with(world->arena, source, step->before, step->set);
    for (size_t i = 0; i < source->width; i++) {
        if (cells_same(&source->fields[i], &step->before[i], &step->after[i]))
            continue;
        step->hazards |= HAZARD_BIT(hazard_of_edit(&source->fields[i]));
        if (cell_is_null(&step->before[i]) || cell_is_null(&step->after[i]))
            step->hazards |= ONLY(NULL);
    }
    if (!step->hazards)
        return "the row has those values already";
    if ((step->hazards & ONLY(REKEY)) && (live_rows_find(&state->live, source, step->after) ||
                                          live_rows_find(&state->gone, source, step->after)))
        return "the new key has been used";
    return NULL;
}

static const char *assess_edit(const struct world *world, struct step *step)
{
    const struct source *source = step->source, *child_source;
    const struct live_row *row = live_rows_find(&world_state(world, source)->live, source, step->key);
    if (!row)
        return "no live row has that key";
    step->before = row->cells;
    step->hazards = step->kind == STEP_DELETE ? ONLY(DELETE) : 0;
    const char *obstacle = step->kind == STEP_UPDATE ? assess_update(world, step) : NULL;
    if (obstacle)
        return obstacle;
    bool only_marked = step->kind == STEP_DELETE && source_has(source, ROLE_DELETED);
    bool key_leaves_table = (step->hazards & (ONLY(DELETE) | ONLY(REKEY))) &&
                            source->spec->delivery == DELIVERY_IN_PLACE && !only_marked;
    /* The engine would refuse it, or cascade it behind the sender's back. */
    if (key_leaves_table && world_child(world, source, row->cells, &child_source))
        return "another row refers to it by a foreign key";
    return NULL;
}

/* True if the step gives a row an event time that it did not have. */
static bool dates_anew(const struct step *step, int64_t *time)
{
    int64_t old;
    return row_event_time(step->source, step->after, time) &&
           !(row_event_time(step->source, step->before, &old) && old == *time);
}

static hazard_set hazards_of_any_change(const struct world *world, const struct step *step)
{
    hazard_set hazards = step->declared;
    int64_t time;
    if (dates_anew(step, &time) && time > world_present(world, step->source))
        hazards |= ONLY(FUTURE);
    if (dangling_link(world, step))
        hazards |= ONLY(LATE);
    if (partner_of(world, step))
        hazards |= ONLY(TOGETHER);
    hazards |= hazards_of_hold(step->hold);
    return hazards;
}

/* A sender that is never late, or never ties, does not get there by way of a correction either. */
static hazard_set implied_hazards(const struct world *world, const struct step *step)
{
    const struct source_state *state = world_state(world, step->source);
    hazard_set hazards = step->kind == STEP_UPDATE && has_twin(world, step) ? ONLY(TIE) : 0;
    int64_t time;
    if (!dates_anew(step, &time))
        return hazards;
    if (time == state->newest || tally_count(&state->event_times, (uint64_t)time))
        hazards |= ONLY(TIE);
    if (is_late(world, step->source, time))
        hazards |= ONLY(LATE);
    return hazards;
}

int64_t rules_bound_of(const struct step *step)
{
    const int64_t *within = step->source->spec->within;
    hazard_set hazards = step->kind == STEP_INSERT ? ONLY(LATE) : step->hazards & ~ONLY(LATE);
    int64_t least = UNBOUNDED;
    if (step->hazards & ONLY(REKEY))
        hazards |= ONLY(CORRECT) | ONLY(DELETE);
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
        if (hazard_in(hazard, hazards) && within[hazard] != UNBOUNDED &&
            (least == UNBOUNDED || within[hazard] < least))
            least = within[hazard];
    return least;
}

static bool keeps_bounds(const struct world *world, const struct step *step)
{
    const struct source *source = step->source;
    int64_t bound = rules_bound_of(step), time, old;
    if (bound != UNBOUNDED && step->lag > bound)
        return false;
    if (!row_event_time(source, step->after, &time))
        return true;
    /* A row that moves ahead of all others leaves its old time that much further behind. */
    if (bound != UNBOUNDED && row_event_time(source, step->before, &old) && time - old > bound)
        return false;
    return time <= world_state(world, source)->furthest;
}

bool rules_forbid_repeats(const struct world *world, const struct source *source)
{
    return source->keyless && source->spec->delivery == DELIVERY_APPEND &&
           !source_has(source, ROLE_CHANGE_ID) && !(world_allowed(world, source) & ONLY(REPLAY));
}

static bool is_forbidden_repeat(const struct world *world, const struct step *step)
{
    const struct source *source = step->source;
    return step->kind == STEP_INSERT && rules_forbid_repeats(world, source) &&
           live_rows_find(&world_state(world, source)->live, source, step->after);
}

bool rules_batch_is_full(const struct world *world, const struct source *source)
{
    size_t largest = source->spec->largest_batch;
    return largest && world_state(world, source)->in_batch >= largest;
}

static bool sender_would_make(const struct world *world, const struct step *step)
{
    hazard_set allowed = world_allowed(world, step->source);
    if ((step->hazards & ~allowed) || rules_batch_is_full(world, step->source))
        return false;
    if (is_forbidden_repeat(world, step))
        return false;
    const struct link *dangling = dangling_link(world, step);
    if (dangling && (dangling->parent->spec->never & ONLY(LATE)))
        return false;
    const struct source *partner = partner_of(world, step);
    if (partner && (partner->spec->never & ONLY(TOGETHER)))
        return false;
    return !(implied_hazards(world, step) & step->source->spec->never) && keeps_bounds(world, step);
}

/* Shrinking may have taken away its parent, or the wait that brought its day. */
static bool fits_in_seed(const struct world *world, const struct step *step)
{
    int64_t time;
    if (dates_anew(step, &time) && time > world_present(world, step->source))
        return false;
    return (step->source->allowed & ONLY(LATE)) || !dangling_link(world, step);
}

const char *rules_assess_change(const struct world *world, struct step *step)
{
    const struct source *source = step->source;
    step->before = NULL;
    step->after = step->kind == STEP_INSERT ? step->set : NULL;
    step->hazards = 0;
    step->undeletes = false;
    step->lag = 0;
    if (step->in_seed)
        return step->allowed || fits_in_seed(world, step) ? NULL : RULED_OUT;
    const char *obstacle = step->kind == STEP_INSERT ? assess_insert(world, step) : assess_edit(world, step);
    if (obstacle)
        return obstacle;
    measure_lag(world, step, step->before);
    measure_lag(world, step, step->after);
    step->hazards |= hazards_of_any_change(world, step);
    if (step->hazards & ~source->delivered)
        return "the source's delivery cannot express it";
    if (step->allowed)
        return step->hazards & ~(step->allowed | world_allowed(world, source)) ? RULED_OUT : NULL;
    return sender_would_make(world, step) ? NULL : RULED_OUT;
}

bool rules_permit_replay(const struct world *world, const struct source *source, size_t batch)
{
    const struct batch *sent = &world->batches.items[batch - 1];
    int64_t bound = source->spec->within[HAZARD_REPLAY], front = world_front(world, source), time;
    if (bound == UNBOUNDED)
        return true;
    LIST_EACH (write, &sent->writes)
        if (write->source == source && row_event_time(source, write->key, &time) && time + bound < front)
            return false;
    return world->passed - sent->sent_at <= bound;
}

bool rules_permit_delay(const struct world *world, int64_t span)
{
    struct world later = *world;
    later.passed += span;
    EACH_SOURCE (source, world->model)
        if (source->on_calendar && world_front(&later, source) > world_state(world, source)->furthest)
            return false;
    return true;
}

static bool is_before_all_else(const struct world *world)
{
    /* A setup that stores the time has started the job's schedule already. */
    return world->job == JOB_NEVER_RUN && !world->batches.count && !world->model->hints.setup_stores_clock;
}

bool rules_wait_only_sets_day(const struct world *world)
{
    const struct job_spec *jobs = world->model->project->jobs;
    bool reads_clock = world->model->hints.reads_clock || jobs[INCREMENTAL].command || jobs[REBUILD].command;
    return is_before_all_else(world) && !reads_clock && !world->passed;
}

hazard_set rules_hazards_of_wait(const struct world *world, int64_t span)
{
    const struct job_spec *job = &world->model->project->jobs[INCREMENTAL];
    if (is_before_all_else(world))
        return 0;
    if (!job_exists(job))
        return ONLY(TIME);
    bool misses_a_run = world->since_run + span > job->every || world->job == JOB_CUT_OFF;
    return misses_a_run || !rules_permit_delay(world, span) ? ONLY(OUTAGE) : ONLY(TIME);
}
