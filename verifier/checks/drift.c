/* A column's profile, and how far it has moved since the last one.
 *
 * All of it comes from aggregates that need nothing known beforehand. Numbers give their mean and spread.
 * Other values are hashed, and give the share of rows in which each bit is set: rows that move from one value
 * to another move that share for about half of the bits. */
#include "verifier/checks/compile.h"
#include "verifier/ledger/ledger.h"

#include <math.h>
#include <stdlib.h>

#define HASH_BITS 16
#define RUNS_SEARCHED 50
#define LEAST_SPREAD 1e-6 /* of the mean: a smaller one is lost in the sum of squares */

/* The aggregates, in their order. One for each bit of the hash follows. */
enum { ROWS, PRESENT, DISTINCT, MEAN, MEAN_SQUARE, FIRST_BIT };

/* What has no declared type may hold either. */
static bool has_moments(const struct subject *subject, const struct column *column)
{
    return column->type == TYPE_NUMBER ||
           (column->type == TYPE_AUTO && subject->connection->dialect->checks &&
            subject->connection->dialect->checks->is_number);
}

static bool has_bits(const struct subject *subject, const struct column *column)
{
    const struct check_dialect *dialect = subject->connection->dialect->checks;
    return column->type != TYPE_NUMBER && dialect && dialect->hash;
}

void drift_add_aggregates(const struct subject *subject, const struct column *column, const char *name,
                          struct strings *out)
{
    struct arena *arena = subject->arena;
    const struct check_dialect *dialect = subject->connection->dialect->checks;
    const char *text = dialect ? text_fill(arena, dialect->as_text, name) : name;
    const char *real = text_fill(arena, dialect ? dialect->as_double : "CAST(@ AS FLOAT)", name);
    const char *is_number = NULL;
    if (column->type == TYPE_AUTO && dialect && dialect->is_number) {
        is_number = text_fill(arena, dialect->is_number, name);
        real = arena_printf(arena, "CASE WHEN %s THEN %s END", is_number, real);
    }
    LIST_ADD(arena, out, "count(*)");
    LIST_ADD(arena, out, arena_printf(arena, "count(%s)", name));
    LIST_ADD(arena, out,
             arena_printf(arena, "count(DISTINCT %s)",
                          column->type == TYPE_TEXT || column->type == TYPE_JSON ? text : name));
    LIST_ADD(arena, out, has_moments(subject, column) ? arena_printf(arena, "avg(%s)", real) : "0");
    LIST_ADD(arena, out,
             has_moments(subject, column) ? arena_printf(arena, "avg(%s * %s)", real, real) : "0");
    text = is_number ? arena_printf(arena, "CASE WHEN NOT %s THEN %s END", is_number, text) : text;
    for (unsigned bit = 0; has_bits(subject, column) && bit < HASH_BITS; bit++)
        LIST_ADD(arena, out,
                 arena_printf(arena, "count(CASE WHEN %s THEN 1 END)",
                              arena_printf(arena, "%s %% %u >= %u", text_fill(arena, dialect->hash, text),
                                           2U << bit, 1U << bit)));
}

static double number_of(const struct value *cell)
{
    return cell->kind == VALUE_NULL ? 0 : strtod(cell->data, NULL);
}

/* What is not finite becomes null. */
static json_t *profile_of(const struct compiled *check, const char *label)
{
    const struct value *values = check->values;
    double mean = number_of(&values[MEAN]),
           spread = sqrt(fabs(number_of(&values[MEAN_SQUARE]) - mean * mean));
    json_t *bits = json_array();
    for (size_t i = FIRST_BIT; i < check->aggregates.count; i++)
        json_array_append_new(bits, json_integer((json_int_t)number_of(&values[i])));
    return json_pack("{s:o?, s:o?, s:I, s:I, s:I, s:o?, s:o?, s:o?}", "of", json_string(label), "column",
                     json_string(check->result->spec->columns.items[0]), "rows",
                     (json_int_t)number_of(&values[ROWS]), "present", (json_int_t)number_of(&values[PRESENT]),
                     "distinct", (json_int_t)number_of(&values[DISTINCT]), "mean", json_real(mean), "spread",
                     json_real(isfinite(spread) ? fmax(spread, LEAST_SPREAD * fabs(mean)) : spread), "bits",
                     bits);
}

static bool same_member(const json_t *first, const json_t *second, const char *name)
{
    return json_equal(json_object_get(first, name), json_object_get(second, name));
}

static const json_t *profile_in(const struct run_record *record, const json_t *like)
{
    LIST_EACH (check, &record->checks)
        if (same_member(check->profile, like, "of") && same_member(check->profile, like, "column"))
            return check->profile;
    return NULL;
}

static int find_earlier(const struct subject *subject, const json_t *like, const json_t **out,
                        struct error *err)
{
    static const char *const kinds[] = {RUN_CHECK, RUN_SHADOW};
    struct ledger *ledger = subject->options->ledger;
    const struct run *newest = NULL;
    *out = NULL;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        struct runs runs = {0};
        if (ledger_list(ledger,
                        (struct run_filter){subject->options->project->name, kinds[kind],
                                            .limit = RUNS_SEARCHED,
                                            .result = subject->options->project->result.name},
                        subject->arena, &runs, err) != 0)
            return -1;
        LIST_EACH (run, &runs) {
            const struct run_record *record;
            if (newest &&
                (run->at < newest->at || (run->at == newest->at && strcmp(run->id, newest->id) < 0)))
                break;
            if (ledger_record(ledger, run, &record, err) != 0)
                return -1;
            if (profile_in(record, like)) {
                *out = profile_in(record, like);
                newest = run;
            }
        }
    }
    return 0;
}

static double field(const json_t *profile, const char *name)
{
    return json_number_value(json_object_get(profile, name));
}

/* From nothing to something counts as a whole. */
static double relative(double change, double base)
{
    if (change == 0)
        return 0;
    return base == 0 ? 1 : fabs(change) / base;
}

static void note_move(const struct subject *subject, struct check_result *result, double size,
                      const char *what, const char *values, struct strings *moves)
{
    result->drift = fmax(result->drift, size);
    if (size > result->spec->most_drift)
        LIST_ADD(subject->arena, moves,
                 arena_printf(subject->arena, "%s moved by %.2g%s", what, size,
                              subject->options->no_values ? "" : values));
}

static double share_of_bit(const json_t *profile, size_t bit)
{
    return json_number_value(json_array_get(json_object_get(profile, "bits"), bit)) /
           field(profile, "present");
}

static void compare(const struct subject *subject, struct check_result *result, const json_t *before,
                    struct strings *moves)
{
    static const struct {
        const char *name, *base, *words;
    } measures[] = {{"rows", "rows", "the number of rows"},
                    {"distinct", "distinct", "the number of distinct values"},
                    {"mean", "spread", "the mean, in standard deviations,"},
                    {"spread", "spread", "the standard deviation"}};
    const json_t *now = result->profile;
    bool both_have_values = field(before, "present") > 0 && field(now, "present") > 0;
    for (size_t i = 0; i < (both_have_values ? COUNT_OF(measures) : 2); i++) {
        double was = field(before, measures[i].name), is = field(now, measures[i].name);
        note_move(subject, result, relative(is - was, field(before, measures[i].base)), measures[i].words,
                  arena_printf(subject->arena, " (from %.10g to %.10g)", was, is), moves);
    }
    if (field(before, "rows") > 0 && field(now, "rows") > 0)
        note_move(subject, result,
                  fabs(field(now, "present") / field(now, "rows") -
                       field(before, "present") / field(before, "rows")),
                  "the share of NULLs", "", moves);
    double most = 0;
    size_t bits = MIN_OF(json_array_size(json_object_get(now, "bits")),
                         json_array_size(json_object_get(before, "bits")));
    for (size_t bit = 0; both_have_values && bit < bits; bit++)
        most = fmax(most, fabs(share_of_bit(now, bit) - share_of_bit(before, bit)));
    note_move(subject, result, most, "the mix of values", "", moves);
}

int drift_judge(const struct subject *subject, const struct compiled *check, const char *label,
                struct error *err)
{
    struct check_result *result = check->result;
    struct strings moves = {0};
    const json_t *before;
    result->profile = profile_of(check, label);
    if (find_earlier(subject, result->profile, &before, err) != 0)
        return -1;
    if (!before) {
        result->violations = 0;
        result->message = "no earlier run to hold it against";
        return 0;
    }
    compare(subject, result, before, &moves);
    result->violations = moves.count;
    result->message = moves.count ? strings_join(subject->arena, &moves, "; ") : NULL;
    return 0;
}
