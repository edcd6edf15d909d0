/* What the files of the generator share. */
#ifndef LOCKSTEP_TEST_GENERATE_GENERATOR_H
#define LOCKSTEP_TEST_GENERATE_GENERATOR_H

#include "verifier/test/generate/generate.h"

/* What the enclosing repeats are at. */
struct loop_position {
    const struct source *source; /* for steps that name none; NULL: any that fits */
    const char *column;
    const struct value *choice;
    struct job_point point;
};

/* Whether a step of a user's script has been made, in any pass of its loops. */
struct step_record {
    const struct script_step *step;
    const char *obstacle; /* NULL once it has */
};

struct generator {
    const struct receiver *receiver;
    const struct world *world;
    struct arena *arena;
    const struct script *script;
    size_t part;
    enum run_cost cost;
    struct random random;
    struct error *err;

    struct loop_position at;
    struct receipt last; /* of the last step that was offered, or that could not be drawn */
    enum step_fate fate; /* FATE_DONE until the history is over; nothing is offered after that */
    bool point_reached;  /* by the last crash or overlap */
    const struct source *focus_source;
    const struct value *focus; /* the row that the last change concerned */
    size_t *serials;           /* for each source: of its last fresh value */
    size_t measure;            /* which numeric column makes a row the highest */
    size_t changes, turns;
    int64_t latest_day; /* if not NO_TIME, no event is dated after it */
    struct {
        LIST_FIELDS(struct step_record);
    } records;
    struct strings warnings;
};

/* A change to make up: a script's step, with its names and values looked up. */
struct change_request {
    enum hazard hazard;
    const struct source *source;
    const struct script_step *step;
    const struct value *key, *set; /* what the script spelled out, or NULL */
    size_t field;                  /* or NOT_FOUND */
    hazard_set declared, allowed;  /* as in struct step */
    struct bulk bulk;
    size_t attempt, tries; /* 0 tries: as many as usual */
};

static inline const struct source_state *state_of(const struct generator *generator,
                                                  const struct source *source)
{
    return world_state(generator->world, source);
}

static inline bool is_users_script(const struct generator *generator)
{
    return generator->script->origin == SCRIPT_USER;
}

static inline enum step_fate offer_step(struct generator *generator, const struct step *step)
{
    if (generator->fate != FATE_DONE)
        return generator->fate;
    enum step_fate fate =
        generator->receiver->offer(generator->receiver->context, step, &generator->last, generator->err);
    if (fate != FATE_SKIPPED)
        generator->fate = fate;
    return fate;
}

static inline enum step_fate skip_step(struct generator *generator, const char *obstacle)
{
    generator->last = (struct receipt){.obstacle = obstacle};
    return FATE_SKIPPED;
}

/* walk.c */
struct generator generator_start(const struct generation *generation, const struct receiver *receiver,
                                 struct error *err);
const struct source *pick_source(struct generator *generator, const struct script_step *step);

/* A guess at what makes a group: some of the labels, and a day, a month or no period. */
struct grouping {
    uint64_t ignored; /* a bit for each field, by its place modulo 64 */
    enum grouping_period { BY_DAY, BY_MONTH, BY_NO_PERIOD, PERIODS } period;
};

/* pick_rows.c */
bool in_one_group(const struct source *source, struct grouping grouping, const struct value *a,
                  const struct value *b);
/* These two return NULL if there is no such row. */
const struct live_row *pick_row(struct generator *generator, const struct change_request *request);
const struct live_row *pick_any_row(struct generator *generator, const struct live_rows *rows);
/* A numeric field that is neither a key, a link nor a group, or NOT_FOUND. */
size_t pick_measure(const struct generator *generator, const struct source *source);
/* NOT_FOUND if the set is empty. */
size_t pick_field(struct generator *generator, const struct source *source, enum field_set set);

/* A row that is being made or changed. Its cells hold what the new ones are to differ from. */
struct draft_row {
    const struct change_request *request;
    const struct live_row *old; /* NULL for a new row */
    struct value *cells;
};

/* pick_values.c */
struct value pick_fresh(struct generator *generator, const struct source *source, size_t index);
void pick_value(struct generator *generator, const struct draft_row *row, size_t index, enum value_pick how);
/* The same for a copy that is to be sent as a new row, where no script has a say. */
void pick_value_of_copy(struct generator *generator, const struct source *source, struct value *cells,
                        size_t index, enum value_pick how);
void pick_link(struct generator *generator, const struct link *link, struct value *row);

/* pick_times.c. An event time for a new row, as the request's hazard has it. `like` is the row that it
 * copies, or NULL. */
struct value pick_new_event_time(struct generator *generator, const struct change_request *request,
                                 const struct value *like);
struct value pick_changed_event_time(struct generator *generator, const struct change_request *request,
                                     const struct value *old);

/* new_rows.c. These return NULL, or why there is no such change. */
const char *draw_insert(struct generator *generator, const struct change_request *request, struct step *out);
void pick_key(struct generator *generator, const struct draft_row *row);

/* changes.c. Tries a few times, since the project or the source may turn a change down. */
enum step_fate make_change(struct generator *generator, struct change_request request);
/* A foreign key lets a row go only after the rows that refer to it. */
enum step_fate delete_children(struct generator *generator, const struct source *source,
                               const struct value *row);

/* hazards.c. Makes the steps for a script's step that names a hazard of a source. `source` may be NULL. */
enum step_fate make_source_hazard(struct generator *generator, const struct script_step *step,
                                  const struct source *source);

/* runs.c: the steps that concern the job and the clock. */
enum step_fate make_run(struct generator *generator, const struct script_step *step);
enum step_fate make_time_pass(struct generator *generator, const struct script_step *step);
/* The first point at which to interrupt a run, and the one after `point`. MOMENT_NONE is the end. */
struct job_point first_point(const struct model *model, enum hazard hazard);
struct job_point next_point(const struct model *model, enum hazard hazard, struct job_point point,
                            bool reached);

/* explicit.c: what a script spells out. */
int read_source(struct generator *generator, const struct script_step *step, const struct source **out);
int read_key(struct generator *generator, const struct source *source, const struct node *node,
             const struct value **out);
int read_cells(struct generator *generator, const struct source *source, const struct node *map,
               const struct value **out);
int read_spread(struct generator *generator, const struct source *source, const struct node *list,
                uint64_t *out);
/* Dates move on by the days from the one on which the script was recorded to the one that the clock starts
 * on.
 */
const char *read_run_date(struct generator *generator, const char *date);
enum step_fate send_listed_seed(struct generator *generator, const struct node *by_source);

/* snapshots.c */
enum step_fate load_snapshot(struct generator *generator, const struct script_step *step,
                             const struct source *source);

/* seeds.c */
enum seeded_sources { ALL_SOURCES, SOURCES_WITHOUT_INSERTS };
enum step_fate send_seed(struct generator *generator, enum seeded_sources which);
/* Of a large seed only some rows, since a recipe plays many histories. */
void send_small_seed(struct generator *generator);

/* The recipes, each in a file of its name. They leave an error in generator->fate. */
void make_volume(struct generator *generator);
void make_edits(struct generator *generator);
void make_calendar(struct generator *generator);
void make_league(struct generator *generator);
void make_spans(struct generator *generator);
void make_combinations(struct generator *generator);
void make_scene(struct generator *generator);
void make_mutation(struct generator *generator, const struct history *parent, struct miss miss);
size_t count_volume_parts(const struct model *model, const struct source *source, enum run_cost cost);
size_t count_edits_parts(const struct model *model, const struct source *source, enum run_cost cost);
size_t count_spans_parts(const struct model *model, const struct source *source, enum run_cost cost);
size_t count_league_parts(const struct model *model, const struct source *source, enum run_cost cost);
size_t count_calendar_parts(const struct model *model, const struct source *source, enum run_cost cost);
size_t count_combinations_parts(const struct model *model, const struct source *source, enum run_cost cost);
/* More rows than any count in the job's SQL. */
size_t volume_beyond_counts(const struct model *model, enum run_cost cost);
/* The fields that new rows must differ in, beyond their key, for the sender to send many like this one. */
uint64_t volume_least_spread(struct generator *generator, const struct source *source);

#endif
