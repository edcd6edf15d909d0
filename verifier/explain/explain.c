/* The order of the steps, for one result and for several. */
#include "common/os/interrupt.h"
#include "verifier/explain/examination.h"
#include "verifier/sql/words.h"

#define BYTES_OF_A_HELD_CELL 64

static void pass_on_warnings(struct explanation *explanation, struct arena *arena)
{
    if (explanation->no_values)
        diff_withhold_values(&explanation->diff);
    if (explanation->repair.alarm)
        LIST_ADD(arena, &explanation->diff.warnings, explanation->repair.alarm);
    strings_add_copies(arena, &explanation->diff.warnings, &explanation->repair.warnings);
}

/* What is left is to tell the user, which no deadline should stop. */
static int conclude(const struct explain_options *options, int status, struct error *err)
{
    interrupt_after(0);
    if (status != 0 && options->no_values)
        connection_withhold_values(err);
    return status;
}

int explain_run(const struct explain_options *options, struct arena *arena, struct explanation *out,
                struct error *err)
{
    struct examination *examination = ARENA_NEW(arena, struct examination);
    *examination = (struct examination){*options, out, arena};
    int status = -1;
    if (examination_read_point(options, arena, &examination->point, err) == 0 &&
        examination_compare(examination, err) == 0 &&
        (!options->repair || repair_write(examination->repair, out->left_out, &out->repair, err) == 0))
        status = examination_find_causes(examination, err);
    examination_close(examination);
    if (status == 0)
        pass_on_warnings(out, arena);
    return conclude(options, status, err);
}

struct round {
    const struct explain_options *options;
    const char *chosen;
    struct arena *arena;
    struct explanations *out;
    struct live_results live;
    struct rebuild_point point;
    struct held_results held;
    struct {
        LIST_FIELDS(struct examination *);
    } begun, reported;
};

static bool is_reported(const struct round *round, const struct project *one)
{
    return !round->chosen || text_same(one->result.name, round->chosen);
}

static bool feeds_a_reported_result(const struct round *round, const struct project *one)
{
    EACH_RESULT (other, round->live.project)
        if (is_reported(round, other) && names_find(&other->result.upstream, one->result.name) != NOT_FOUND)
            return true;
    return false;
}

static struct examination *begin(struct round *round, const struct project *one)
{
    struct examination *examination = ARENA_NEW(round->arena, struct examination);
    struct explain_options options = *round->options;
    options.project = one;
    options.live = &round->live;
    options.diff.rules = one->rules;
    options.sides.where = one->where;
    if (!is_reported(round, one)) {
        options.repair = false;
        options.diff.on_row = NULL;
        options.partition = NULL;
    }
    if (!options.partition)
        options.partition = one->partition;
    *examination = (struct examination){options, ARENA_NEW(round->arena, struct explanation), round->arena,
                                        round->point};
    LIST_EACH (earlier, &round->begun)
        examination->bytes_taken += (*earlier)->explanation->wrong.bytes;
    if (feeds_a_reported_result(round, one)) {
        examination->held = ARENA_NEW(round->arena, struct held_result);
        *examination->held =
            (struct held_result){examination->explanation, &round->held, one->result.surrogate != NULL};
    }
    LIST_ADD(round->arena, &round->begun, examination);
    return examination;
}

/* Once a difference is known, it is worth telling even if time has run out. A repair needs every result. */
static bool may_stop_here(const struct round *round)
{
    if (!interrupt_pending() || interrupt_signalled() || round->options->repair)
        return false;
    LIST_EACH (examination, &round->reported)
        if (!(*examination)->explanation->diff.equal)
            return true;
    return false;
}

static int compare_all(struct round *round, struct error *err)
{
    struct explanations *out = round->out;
    EACH_RESULT (one, round->live.project) {
        if (!is_reported(round, one) && !feeds_a_reported_result(round, one))
            continue;
        struct examination *examination = begin(round, one);
        if (out->not_compared.count || examination_compare(examination, err) != 0) {
            if (!may_stop_here(round))
                return live_results_blame(one, err);
            LIST_ADD(round->arena, &out->not_compared, one->result.name);
        } else if (is_reported(round, one)) {
            LIST_ADD(round->arena, &round->reported, examination);
            LIST_ADD(round->arena, out, examination->explanation);
        } else if (!examination->explanation->diff.equal) {
            LIST_ADD(round->arena, &out->wrong_upstream, one->result.name);
        }
    }
    return 0;
}

static const char *warning_of_upstream(const struct round *round, const struct explanation *explanation)
{
    const char *names = strings_join(round->arena, &round->out->wrong_upstream, ", ");
    bool follows = false;
    LIST_EACH (key, &explanation->wrong.keys)
        follows |= (*key)->is_inherited;
    return arena_printf(
        round->arena,
        "this repairs %s alone. The fault upstream, in %s, %s when the job next makes these rows "
        "from there; leave out --result to repair them together",
        round->chosen, names, follows ? "will bring it back" : "may spoil it again");
}

static int write_repair(struct round *round, struct error *err)
{
    struct repair_parts parts = {0};
    LIST_EACH (each, &round->reported) {
        struct explanation *explanation = (*each)->explanation;
        if (!explanation->wrong.keys.count)
            continue;
        if (round->out->wrong_upstream.count)
            repair_warn((*each)->repair, "%s", warning_of_upstream(round, explanation));
        LIST_ADD(round->arena, &parts,
                 (struct repair_part){(*each)->repair, explanation->left_out, &explanation->repair});
    }
    return repair_write_together(&parts, round->arena, &round->out->repair, err);
}

static int examine_all(struct round *round, struct error *err)
{
    const struct explain_options *options = round->options;
    if (examination_read_point(options, round->arena, &round->point, err) != 0 ||
        live_results_open(options->project, round->arena, &round->live, err) != 0)
        return -1;
    round->live.csv = options->sides.csv;
    if (compare_all(round, err) != 0)
        return -1;
    LIST_EACH (examination, &round->reported)
        find_inherited_keys((*examination)->explanation, &round->held);
    /* The search for batches may end the snapshot, so it comes last. */
    if (options->repair && write_repair(round, err) != 0)
        return -1;
    LIST_EACH (examination, &round->reported) {
        if (examination_find_causes(*examination, err) != 0)
            return -1;
        pass_on_warnings((*examination)->explanation, round->arena);
    }
    return 0;
}

int explain_results(const struct explain_options *options, const char *chosen, struct arena *arena,
                    struct explanations *out, struct error *err)
{
    struct round round = {options, chosen, arena, out};
    size_t memory = options->diff.memory ? options->diff.memory : DIFF_DEFAULT_MEMORY;
    round.held.cells_left = memory / 4 / BYTES_OF_A_HELD_CELL;
    *out = (struct explanations){0};
    int status = examine_all(&round, err);
    LIST_EACH (examination, &round.begun)
        examination_close(*examination);
    live_results_close(&round.live);
    return conclude(options, status, err);
}
