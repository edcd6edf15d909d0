/* Walking a script, and the hazards that take more than one change. */
#include "common/interrupt.h"
#include "verifier/scenario/job.h"
#include "verifier/scenario/pick.h"

#define MOST_POINTS 400
#define MOST_CHOICES 6
#define MOST_TRIES_AT_A_POINT 3

static enum progress_kind play_steps(struct generator *generator, const struct script_steps *steps,
                                     struct error *err);

static bool any_field(const struct source *source, enum loop set)
{
    for (size_t i = 0; i < source->width; i++)
        if (field_is_in(source, i, set))
            return true;
    return false;
}

static const struct link *parent_link(const struct source *source, size_t turn, bool unenforced)
{
    for (size_t i = 0; i < source->links.count; i++) {
        const struct link *link = &source->links.items[(turn + i) % source->links.count];
        if (link->parent && !(unenforced && link->enforced))
            return link;
    }
    return NULL;
}

const char *hazard_obstacle(const struct source *source, enum hazard hazard)
{
    bool dated = source_has(source, ROLE_EVENT_TIME);
    switch (hazard) {
    case HAZARD_CORRECT:
        return any_field(source, EACH_VALUE) ? NULL : "every column is in a key or decides a group";
    case HAZARD_MOVE:
        return any_field(source, EACH_GROUPING)
                   ? NULL
                   : "no column outside a source's key decides a group or period";
    case HAZARD_TOGETHER:
        return parent_link(source, 0, false) ? NULL : "no source references another";
    case HAZARD_LATE:
        return dated || parent_link(source, 0, true)
                   ? NULL
                   : "no source has an event_time, or a reference that is not a foreign key";
    case HAZARD_FUTURE:
        return dated ? NULL : "no source has an event_time";
    case HAZARD_NULL:
        return any_field(source, EACH_NULLABLE) ? NULL : "no column that the sender fills can be NULL";
    case HAZARD_REKEY:
    case HAZARD_RESURRECT:
        return source->keyless ? "no source has a key" : NULL;
    case HAZARD_REORDER:
        return source_has(source, ROLE_CHANGE_ID) ? NULL : "no source has a change_id";
    default:
        return NULL;
    }
}

static const struct source *pick_source(struct generator *generator, const struct script_step *step)
{
    const struct model *model = generator->play->world.model;
    size_t start = random_below(&generator->random, model->count);
    if (step->row != ROW_ANY && generator->focus_source)
        return generator->focus_source;
    for (size_t i = 0; i < model->count; i++) {
        const struct source *source = &model->sources[(start + i) % model->count];
        if ((source->allowed & HAZARD_BIT(step->hazard)) && !hazard_obstacle(source, step->hazard))
            return source;
    }
    return &model->sources[start];
}

static enum progress_kind simple_change(struct generator *generator, enum hazard hazard,
                                        const struct source *source, struct script_step step,
                                        const struct value *key, const struct value *set, struct error *err)
{
    return make_change(generator, (struct wish){hazard, source, &step, key, set, .field = NOT_FOUND}, err);
}

/* Any edit that the source allows, or else a new row. */
static enum progress_kind any_edit(struct generator *generator, const struct source *source,
                                   struct script_step step, const struct value *key, struct error *err)
{
    enum hazard first = random_percent(&generator->random, 50) ? HAZARD_CORRECT : HAZARD_MOVE;
    enum progress_kind progress = simple_change(generator, first, source, step, key, NULL, err);
    return progress == PLAY_SKIPPED
               ? simple_change(generator, first == HAZARD_MOVE ? HAZARD_CORRECT : HAZARD_MOVE, source, step,
                               key, NULL, err)
               : progress;
}

static const struct value *referring_to(struct generator *generator, const struct source *source,
                                        const struct link *link, const struct value *parent)
{
    struct value *set = row_blank(&generator->play->arena, source);
    for (size_t i = 0; i < link->fields.count; i++)
        set[link->fields.items[i]] = parent[link->parent_fields.items[i]];
    return set;
}

/* Takes the ways in turn: each kind of change to a parent, with each kind to its child. */
static enum progress_kind make_together(struct generator *generator, const struct source *source,
                                        struct error *err)
{
    enum { PARENT_EDIT, PARENT_NEW, PARENT_GONE, CHILD_EDIT, CHILD_NEW, CHILD_JOINS, CHILD_GONE };
    static const int ways[][2] = {{PARENT_EDIT, CHILD_EDIT}, {PARENT_NEW, CHILD_NEW},
                                  {PARENT_EDIT, CHILD_NEW},  {PARENT_EDIT, CHILD_GONE},
                                  {PARENT_NEW, CHILD_JOINS}, {PARENT_EDIT, CHILD_JOINS},
                                  {PARENT_GONE, CHILD_EDIT}};
    size_t turn = generator->turns++;
    const int *way = ways[turn % COUNT_OF(ways)];
    const struct link *link = parent_link(source, turn / COUNT_OF(ways) + turn, false);
    const struct live_row *child = pick_any_row(generator, &state_of(generator, source)->live);
    const struct live_row *parent =
        link && child ? world_parent(&generator->play->world, link, child->cells) : NULL;
    struct script_step step = {0};
    generator->play->obstacle = "no row refers to a live row of another source";
    if (!parent)
        return PLAY_SKIPPED;
    const struct value *child_row = child->cells, *parent_row = parent->cells;
    enum progress_kind progress =
        way[0] == PARENT_EDIT
            ? any_edit(generator, link->parent, step, parent_row, err)
            : simple_change(generator, way[0] == PARENT_NEW ? HAZARD_INSERT : HAZARD_DELETE, link->parent,
                            step, way[0] == PARENT_NEW ? NULL : parent_row, NULL, err);
    if (progress != PLAY_DONE)
        return progress;
    const struct value *set = referring_to(generator, source, link, generator->focus);
    if (way[1] == CHILD_EDIT)
        return any_edit(generator, source, step, child_row, err);
    return simple_change(generator,
                         way[1] == CHILD_NEW     ? HAZARD_INSERT
                         : way[1] == CHILD_JOINS ? HAZARD_MOVE
                                                 : HAZARD_DELETE,
                         source, step, way[1] == CHILD_GONE ? child_row : NULL,
                         way[1] == CHILD_GONE ? NULL : set, err);
}

/* One change is held back, and another overtakes it. */
static enum progress_kind make_overtaking(struct generator *generator, struct wish wish, struct error *err)
{
    struct script_step held = *wish.step, plain = {.row = ROW_SAME};
    bool straggler = wish.hazard == HAZARD_STRAGGLER;
    held.hold = straggler                                ? HOLD_COMMIT
                : held.hold                              ? held.hold
                : random_percent(&generator->random, 50) ? HOLD_PAST_CHANGE
                                                         : HOLD_PAST_RUN;
    wish.step = &held;
    wish.hazard = wish.key ? HAZARD_CORRECT : HAZARD_INSERT;
    enum progress_kind progress = straggler || wish.set || random_percent(&generator->random, 25)
                                      ? PLAY_SKIPPED
                                      : any_edit(generator, wish.source, held, wish.key, err);
    if (progress == PLAY_SKIPPED)
        progress = make_change(generator, wish, err);
    if (progress != PLAY_DONE)
        return progress;
    size_t way = straggler ? 0 : generator->turns++ % 4;
    progress = way == 0   ? PLAY_SKIPPED
               : way == 3 ? simple_change(generator, HAZARD_DELETE, wish.source, plain, NULL, NULL, err)
                          : any_edit(generator, wish.source, plain, NULL, err);
    return progress == PLAY_SKIPPED ? simple_change(generator, HAZARD_INSERT, wish.source,
                                                    (struct script_step){0}, NULL, NULL, err)
                                    : progress;
}

/* NULL arrives in a new row or an old one, or leaves one. */
static enum progress_kind make_null(struct generator *generator, struct wish wish, struct error *err)
{
    const struct source *source = wish.source;
    struct script_step step = *wish.step;
    size_t start = random_below(&generator->random, source->width),
           way = wish.key ? 1 : random_below(&generator->random, 3);
    for (size_t i = 0; wish.field == NOT_FOUND && i < source->width; i++)
        wish.field = field_is_in(source, (start + i) % source->width, EACH_NULLABLE)
                         ? (start + i) % source->width
                         : NOT_FOUND;
    generator->play->obstacle = "the source has no column that can be NULL";
    if (wish.field == NOT_FOUND)
        return PLAY_SKIPPED;
    step.value = PICK_NULL;
    wish.step = &step;
    wish.hazard = HAZARD_CORRECT;
    LIST_EACH (row, &state_of(generator, source)->live) {
        if (way == 2 && row->cells[wish.field].kind == VALUE_NULL) {
            wish.key = row->cells;
            step.value = PICK_ANY;
        }
    }
    enum progress_kind progress = way ? make_change(generator, wish, err) : PLAY_SKIPPED;
    step.value = PICK_NULL;
    return progress == PLAY_SKIPPED
               ? make_change(generator, (struct wish){HAZARD_INSERT, source, &step, .field = wish.field}, err)
               : progress;
}

static enum progress_kind play_change(struct generator *generator, const struct script_step *step,
                                      const struct source *source, struct error *err)
{
    struct wish wish = {step->hazard, source, step,
                        .field =
                            generator->column ? source_find_field(source, generator->column) : NOT_FOUND};
    if (read_cells(generator, source, step->key, true, &wish.key, err) != 0 ||
        read_cells(generator, source, step->set, false, &wish.set, err) != 0)
        return PLAY_ERROR;
    if (text_same(step->column, "any") &&
        source_find_field(source, "any") == NOT_FOUND) /* not the enclosing repeat's */
        wish.field = NOT_FOUND;
    else if (step->column && source_require_field(source, step->column, &wish.field, err) != 0)
        return FAIL_IN(err, "%s, line %zu", step->node->file, step->node->line);
    if (wish.field != NOT_FOUND && source->fields[wish.field].use != FIELD_DATA)
        return FAIL_AT(step->node, err, "Name a column that the seed has, or give the value under set.",
                       "lockstep makes up no values for %s", source->fields[wish.field].name);
    wish.granted = wish.set || (wish.key && step->hazard == HAZARD_DELETE) ? ALL_HAZARDS : 0;
    switch (step->hazard) {
    case HAZARD_TOGETHER:
        return make_together(generator, source, err);
    case HAZARD_STRAGGLER:
    case HAZARD_REORDER:
        return make_overtaking(generator, wish, err);
    case HAZARD_NULL:
        wish.hazard = wish.key ? HAZARD_CORRECT : HAZARD_INSERT;
        return wish.set ? make_change(generator, wish, err) : make_null(generator, wish, err);
    case HAZARD_RESURRECT:
        if (!wish.key && !state_of(generator, source)->gone.count &&
            simple_change(generator, HAZARD_DELETE, source, (struct script_step){0}, NULL, NULL, err) ==
                PLAY_ERROR)
            return PLAY_ERROR;
        return make_change(generator, wish, err);
    default:
        return make_change(generator, wish, err);
    }
}

/* Rather than "first", "last" or none. */
static bool numbers_a_batch(const struct script_step *step)
{
    return step->batch && step->batch != BATCH_LAST && !step->first;
}

static enum progress_kind replay_source(struct generator *generator, const struct script_step *step,
                                        const struct source *source, size_t batch, struct error *err)
{
    struct play *play = generator->play;
    struct indexes batches = sender_replayable(&play->sender, source);
    bool numbered = numbers_a_batch(step);
    play->obstacle = "the project rules it out";
    if (!numbered && !(source->allowed & ~play->withheld & ONLY(REPLAY)))
        return PLAY_SKIPPED;
    if (!batch && batches.count)
        batch = batches.items[step->batch ? MIN_OF(step->batch, batches.count) - 1
                              : random_percent(&generator->random, 40)
                                  ? batches.count - 1
                                  : random_below(&generator->random, batches.count)];
    return play_step(play, &(struct step){.kind = STEP_REPLAY, .source = source, .batch = batch}, err);
}

/* With no source named, a batch that a user names is sent again whole. */
static enum progress_kind play_replay(struct generator *generator, const struct script_step *step,
                                      const struct source *source, struct error *err)
{
    const struct model *model = generator->play->world.model;
    bool numbered = numbers_a_batch(step);
    if (source || !step->batch || !generator->warnings)
        return replay_source(generator, step, source ? source : pick_source(generator, step),
                             numbered ? step->batch : 0, err);
    enum progress_kind progress = PLAY_SKIPPED;
    LIST_EACH (index, &model->parents_first) {
        enum progress_kind own = replay_source(
            generator, step, &model->sources[*index],
            step->batch == BATCH_LAST ? generator->play->sender.batches.count : step->batch, err);
        if (own == PLAY_ERROR || own == PLAY_OVER)
            return own;
        progress = own == PLAY_DONE ? own : progress;
    }
    return progress;
}

static enum progress_kind play_run(struct generator *generator, const struct script_step *step,
                                   struct error *err)
{
    struct play *play = generator->play;
    const struct job *job = &play->harness->jobs[INCREMENTAL];
    struct step run = {.kind = STEP_RUN,
                       .text = read_run_date(generator, step->text),
                       .granted = generator->warnings ? ONLY(RERUN) : 0};
    if (step->action == ACTION_RUN) /* a made-up script wastes no run where its changes were all skipped */
        return generator->warnings || play->has_news || !play->has_run ? play_step(play, &run, err)
                                                                       : PLAY_DONE;
    play->obstacle = job_exists(job->spec) ? "the project rules it out" : "there is no job to run";
    if (!(play_job_hazards(play->harness) & ~play->withheld & HAZARD_BIT(step->hazard)) && !step->point)
        return PLAY_SKIPPED;
    if (step->hazard == HAZARD_RERUN) {
        enum progress_kind progress =
            play->has_news || !play->has_run ? play_step(play, &run, err) : PLAY_DONE;
        return progress == PLAY_DONE ? play_step(play, &run, err) : progress;
    }
    size_t points = job->points[step->hazard == HAZARD_CRASH ? CRASH_POINTS : OVERLAP_POINTS];
    run.kind = step->hazard == HAZARD_CRASH ? STEP_CRASH : STEP_OVERLAP;
    run.point = step->point        ? step->point
                : generator->point ? generator->point
                                   : 1 + random_below(&generator->random, points ? points : 3);
    enum progress_kind progress = play_step(play, &run, err);
    generator->point_reached =
        progress == PLAY_DONE && play->played.items[play->played.count - 1].kind != STEP_RUN;
    return progress;
}

/* Sets *more to false once a pass has changed nothing, since the next would not either. */
static enum progress_kind repeat_once(struct generator *generator, const struct script_step *step, bool *more,
                                      struct error *err)
{
    size_t changes = generator->changes;
    enum progress_kind progress = play_steps(generator, &step->body, err);
    bool busy = generator->changes > changes || generator->warnings;
    *more = progress == PLAY_DONE && (step->each == EACH_STATEMENT ? generator->point_reached && busy
                                                                   : busy || step->each != EACH_TIME);
    return progress;
}

/* A change that the rebuild filters out gives a crash nothing to lose, so the point gets another. */
static enum progress_kind repeat_at_point(struct generator *generator, const struct script_step *step,
                                          bool *more, struct error *err)
{
    const struct judge *judge = &generator->play->judge;
    enum progress_kind progress = PLAY_DONE;
    bool felt = false;
    for (int tries = 0; *more && !felt && tries < MOST_TRIES_AT_A_POINT; tries++) {
        generator->point_reached = false;
        progress = repeat_once(generator, step, more, err);
        size_t count = judge->rebuild_digests.count;
        felt = generator->warnings || count < 2 ||
               judge->rebuild_digests.items[count - 1] != judge->rebuild_digests.items[count - 2];
    }
    return progress;
}

static enum progress_kind repeat_for_columns(struct generator *generator, const struct script_step *step,
                                             struct error *err)
{
    const struct model *model = generator->play->world.model;
    const struct source *outer = generator->source;
    enum progress_kind progress = PLAY_DONE;
    bool more = true;
    for (const struct source *source = model->sources; more && source < model->sources + model->count;
         source++) {
        generator->source = source;
        for (size_t i = 0; more && (!outer || outer == source) && i < source->width; i++) {
            const struct values *pool = &source->fields[i].pool;
            size_t turns = !field_is_in(source, i, step->each) ? 0
                           : step->each == EACH_CHOICE         ? MIN_OF(pool->count, MOST_CHOICES)
                                                               : 1;
            generator->column = source->fields[i].name;
            /* From the end, where the values that only the catalog or the SQL knows are. */
            for (size_t turn = 0; more && turn < turns; turn++) {
                generator->choice = step->each == EACH_CHOICE ? &pool->items[pool->count - 1 - turn] : NULL;
                progress = repeat_once(generator, step, &more, err);
            }
        }
    }
    generator->source = outer;
    generator->column = NULL;
    generator->choice = NULL;
    return progress;
}

static enum progress_kind play_repeat(struct generator *generator, const struct script_step *step,
                                      struct error *err)
{
    enum progress_kind progress = PLAY_DONE;
    bool more = true;
    if (step->each != EACH_TIME && step->each != EACH_STATEMENT)
        return repeat_for_columns(generator, step, err);
    for (size_t turn = 1; more && turn <= (step->times ? step->times : MOST_POINTS); turn++) {
        generator->point = step->each == EACH_STATEMENT ? turn : generator->point;
        progress =
            (step->each == EACH_STATEMENT ? repeat_at_point : repeat_once)(generator, step, &more, err);
    }
    generator->point = step->each == EACH_STATEMENT ? 0 : generator->point;
    return progress;
}

static enum progress_kind play_one(struct generator *generator, const struct script_step *step,
                                   struct error *err)
{
    struct play *play = generator->play;
    const struct source *source;
    if (step->action == ACTION_SEED || step->action == ACTION_REPEAT)
        return step->action == ACTION_SEED ? send_seed(generator, step, false, err)
                                           : play_repeat(generator, step, err);
    if (step->action == ACTION_RUN || (HAZARD_BIT(step->hazard) & JOB_HAZARDS))
        return play_run(generator, step, err);
    if (step->action == ACTION_SQL)
        return play_step(play, &(struct step){.kind = STEP_SQL, .text = step->text}, err);
    if (text_same(step->source, "parent") && !model_find_source(play->world.model, "parent")) {
        const struct link *link =
            generator->focus_source ? parent_link(generator->focus_source, 0, true) : NULL;
        play->obstacle = "the last row changed references no other source";
        return link ? play_change(generator, step, link->parent, err) : PLAY_SKIPPED;
    }
    if (read_source(generator, step, &source, err) != 0)
        return PLAY_ERROR;
    if (step->action == ACTION_LOAD)
        return load_snapshot(generator, step, source, err);
    if (step->hazard == HAZARD_REPLAY)
        return play_replay(generator, step, source, err);
    source = source ? source : pick_source(generator, step);
    if (step->hazard != HAZARD_RESNAPSHOT)
        return play_change(generator, step, source, err);
    play->obstacle = "the project rules it out";
    if (!step->source && !(source->allowed & ~play->withheld & ONLY(RESNAPSHOT)))
        return PLAY_SKIPPED;
    return play_step(play, &(struct step){.kind = STEP_RESNAPSHOT, .source = source}, err);
}

/* A step that a user spelled out and that cannot be played would make a pass mean nothing. */
static int report_skipped(struct generator *generator, const struct script_step *step, struct error *err)
{
    struct arena *arena = generator->play->harness->arena;
    const char *obstacle = generator->play->obstacle;
    bool refused = obstacle == generator->play->last_refusal;
    bool spelled_out = step->action != ACTION_HAZARD || step->key || step->set || numbers_a_batch(step);
    if (spelled_out && (!refused || step->action == ACTION_LOAD))
        return FAIL_AT(step->node, err, "Mend the step, or take it out.", "%s cannot be played: %s",
                       step->node->text, obstacle);
    strings_add_once(arena, generator->warnings,
                     arena_printf(arena, "%s, line %zu: %s was skipped: %s", step->node->file,
                                  step->node->line, step->node->text, obstacle));
    return 0;
}

static enum progress_kind play_steps(struct generator *generator, const struct script_steps *steps,
                                     struct error *err)
{
    LIST_EACH (step, steps) {
        enum progress_kind progress = interrupt_check(err) == 0 ? play_one(generator, step, err) : PLAY_ERROR;
        if (progress == PLAY_SKIPPED && generator->warnings && report_skipped(generator, step, err) != 0)
            return PLAY_ERROR;
        if (progress == PLAY_ERROR || progress == PLAY_OVER)
            return progress;
    }
    return PLAY_DONE;
}

int generate_script(struct generator *generator, struct error *err)
{
    struct play *play = generator->play;
    const struct script_step *seed = NULL;
    generator->serials = ARENA_ARRAY(&play->arena, size_t, play->world.model->count);
    generator->measure = random_below(&generator->random, 60);
    generator->turns = generator->script->path ? 0 : random_below(&generator->random, 60);
    play->played.as_statements = generator->script->as_statements;
    LIST_EACH (step, &generator->script->steps)
        seed = step->action == ACTION_SEED && !seed ? step : seed;
    /* A source that never gets new rows has its seed from the start. */
    enum progress_kind progress =
        seed && seed->set && generator->warnings ? PLAY_DONE : send_seed(generator, NULL, seed != NULL, err);
    if (progress == PLAY_DONE)
        progress = play_steps(generator, &generator->script->steps, err);
    return progress == PLAY_ERROR ? -1 : play_finish(play, err);
}
