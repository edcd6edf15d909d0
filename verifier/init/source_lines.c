/* The `sources` of a project file. */
#include "common/base/text.h"
#include "verifier/init/lines.h"
#include "verifier/init/names.h"
#include "verifier/init/plan.h"
#include "verifier/init/sample.h"

static void add_operation(const struct source_guess *guess, struct buffer *out)
{
    static const char *const keys[OPERATIONS] = {"insert", "update", "delete", "snapshot"};
    static const char *const debezium[OPERATIONS] = {"c", "u", "d", "r"};
    bool was_seen = guess->operation_labels[OPERATION_INSERT] &&
                    !text_same(guess->operation_labels[OPERATION_INSERT], "c");
    const char *const *labels = was_seen ? guess->operation_labels : debezium;
    buffer_add_text(out, "    op: {column: ");
    add_value(out, guess->roles[ROLE_OP]);
    for (enum operation operation = 0; operation < OPERATIONS; operation++) {
        if (!labels[operation])
            continue;
        buffer_printf(out, ", %s: ", keys[operation]);
        add_value(out, labels[operation]);
    }
    buffer_add_char(out, '}');
    if (!labels[OPERATION_DELETE])
        add_comment(out, "guess: no delete was seen, so NONE IS TESTED; add delete: and its label");
    else
        add_comment(out, was_seen ? "guess: the labels seen" : "guess: Debezium's letters");
}

/* What was only seen is no promise, so none of this takes effect until a person says so. */
static void add_suggestions(struct plan *plan, const struct planned_source *source, struct buffer *out)
{
    const struct source_guess *guess = &source->guess;
    const char *stamp = guess->roles[ROLE_LOADED_AT];
    bool can_delete = guess->delivery == DELIVERY_VERSIONS
                          ? guess->roles[ROLE_DELETED] || guess->roles[ROLE_OP]
                          : guess->delivery != DELIVERY_APPEND;
    bool records_updates = guess->roles[ROLE_CHANGE_ID] || (stamp && !name_has(stamp, "received"));
    if (guess->delivery == DELIVERY_IN_PLACE && !records_updates) {
        buffer_add_text(out, "    # never: [correct, move, delete]");
        add_comment(out, "no column records a change; switch this on if rows are only ever added");
    } else if (can_delete) {
        buffer_add_text(out, "    # never: [delete]");
        add_comment(out, "switch this on if the sender never deletes a row");
    }
    if (source->lookback) {
        int64_t hours = source->lookback / HOUR;
        const char *span = hours % 24 ? arena_printf(plan->arena, "%lldh", (long long)hours)
                                      : arena_printf(plan->arena, "%lldd", (long long)hours / 24);
        buffer_printf(out, "    # within: {late: %s, correct: %s, move: %s, delete: %s, replay: %s}", span,
                      span, span, span, span);
        add_comment(out, "dbt looks back that far; switch this on if the sender promises it");
        return;
    }
    if (guess->lateness == UNBOUNDED)
        return;
    buffer_printf(out, "    # within: {late: %lldd}",
                  (long long)MAX_OF((guess->lateness + DAY - 1) / DAY, 1));
    add_comment(out,
                arena_printf(plan->arena, "none of %s came later; switch this on if the sender promises it",
                             text_counted(plan->arena, source->table->sample->rows.count, "sampled row")));
}

static int add_seed(struct plan *plan, const struct planned_source *source, struct buffer *out,
                    struct error *err)
{
    struct buffer csv = {0};
    if (source->seed) {
        add_line(out, "    seed", source->seed, "the first batch");
        if (source->lookback)
            add_line(out, "    seed_dates", "relative", "a microbatch model looks back from today");
        return 0;
    }
    if (!plan->options->seed_rows || !plan->inventory.connection) {
        buffer_add_text(out, "    # seed: rows.csv");
        add_comment(out, "a few real-looking rows; without it they are made up");
        return 0;
    }
    char *name = arena_printf(plan->arena, "%s.csv", source->table->name);
    for (char *c = name; *c; c++)
        *c = (char)(is_letter(*c) || is_digit(*c) || (*c == '.' && c > name) ? *c : '_');
    add_line(out, "    seed", name, "real rows: look before you commit them");
    int status = plan_copy_seed(plan, source, &csv, err);
    plan_file(plan, name, arena_take(plan->arena, &csv));
    return status;
}

static int add_source(struct plan *plan, const struct planned_source *source, struct buffer *out,
                      struct error *err)
{
    static const char *const meanings[ROLES] = {
        "guess: when the thing happened",        "guess: when the row arrived",
        "guess: rises with each row sent",       "guess: rises with each batch",
        "guess: 1 adds a row, -1 takes it back", "guess: true marks a deleted row"};
    const struct source_guess *guess = &source->guess;
    add_heading(out, source->table->name, source->why);
    add_line(out, "    delivery", delivery_names[guess->delivery],
             arena_printf(plan->arena, "guess: %s; or in_place, versions, signed, append", guess->why));
    if (add_seed(plan, source, out, err) != 0)
        return -1;
    if (guess->key.count)
        add_list(out, "    key", &guess->key, "guess: what identifies a row to its sender");
    for (enum role role = 0; role < ROLE_OP; role++)
        if (guess->roles[role])
            add_line(out, arena_printf(plan->arena, "    %s", role_names[role]), guess->roles[role],
                     meanings[role]);
    if (guess->roles[ROLE_OP])
        add_operation(guess, out);
    add_map(out, "    references", &source->references, "guess: made-up rows name rows of that table");
    add_suggestions(plan, source, out);
    return 0;
}

int plan_add_source_lines(struct plan *plan, struct buffer *out, struct error *err)
{
    if (!plan->sources.count)
        buffer_add_text(
            out, "\n# No table could be guessed to feed the result: name them with --source, or here.");
    buffer_add_text(out, "\nsources:\n");
    LIST_EACH (source, &plan->sources)
        if (add_source(plan, source, out, err) != 0)
            return -1;
    return 0;
}
