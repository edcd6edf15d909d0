/* Writing a history as a scenario file. */
#include "verifier/test/history/bulk.h"
#include "verifier/test/history/script.h"

static void add_name(struct buffer *out, const char *name)
{
    yaml_add_text(out, name, strlen(name));
}

/* `only` limits it to those fields. */
static void add_cells(struct buffer *out, const struct source *source, const struct value *row,
                      const struct indexes *only)
{
    const char *between = "";
    buffer_add_char(out, '{');
    for (size_t i = 0; i < source->width; i++) {
        if (row[i].unset || (only && !indexes_contain(only, i)))
            continue;
        buffer_add_text(out, between);
        add_name(out, source->fields[i].name);
        buffer_add_text(out, row[i].kind == VALUE_NULL ? ": null" : ": ");
        if (row[i].kind != VALUE_NULL)
            yaml_add_text(out, row[i].data, row[i].size);
        between = ", ";
    }
    buffer_add_char(out, '}');
}

static bool has_source(const struct step *first, const struct step *end, const struct source *source)
{
    while (first < end && first->source != source)
        first++;
    return first < end;
}

/* Returns the step after the rows written. A map names a source once, so one that returns needs another. */
static const struct step *add_seed(struct buffer *out, const struct step *step, const struct step *end)
{
    buffer_add_text(out, "  - seed:\n");
    for (const struct step *first = step; step < end && step->in_seed; step++) {
        if (step == first || step->source != step[-1].source) {
            if (has_source(first, step, step->source))
                break;
            buffer_add_text(out, "      ");
            add_name(out, step->source->spec->name);
            buffer_add_text(out, ":\n");
        }
        buffer_add_text(out, "        - ");
        add_cells(out, step->source, step->set, NULL);
        buffer_add_char(out, '\n');
    }
    return step;
}

static const char *word_for_change(const struct step *step)
{
    if (step->declared)
        return hazard_names[hazard_to_blame(step->declared)];
    if (step->kind == STEP_INSERT)
        return "insert";
    if (step->kind == STEP_DELETE)
        return "delete";
    if (step->hazards & ONLY(REKEY))
        return "rekey";
    return step->hazards & ONLY(MOVE) ? "move" : "correct";
}

/* In the largest unit that holds it whole. */
static void add_span(struct buffer *out, int64_t span)
{
    static const struct {
        int64_t micros;
        const char *symbol;
    } units[] = {{DAY, "d"}, {HOUR, "h"}, {MINUTE, "m"}, {SECOND, "s"}, {1, "us"}};
    size_t i = 0;
    while (span % units[i].micros)
        i++;
    buffer_printf(out, "%lld%s", (long long)(span / units[i].micros), units[i].symbol);
}

static void add_bulk(struct buffer *out, const struct step *step)
{
    const struct bulk *bulk = &step->bulk;
    const char *between = ", spread: [";
    buffer_printf(out, ", %s: %zu", bulk->kind == BULK_ROWS ? "rows" : "times", bulk->count);
    if (bulk->apart) {
        buffer_add_text(out, ", apart: ");
        add_span(out, bulk->apart);
    }
    if (bulk->per_run)
        buffer_printf(out, ", per_run: %zu", bulk->per_run);
    for (size_t i = 0; i < step->source->width; i++) {
        if (!(bulk->spread & spread_bit(i)))
            continue;
        buffer_add_text(out, between);
        add_name(out, step->source->fields[i].name);
        between = ", ";
    }
    if (bulk->spread)
        buffer_add_char(out, ']');
}

static void add_change(struct buffer *out, const struct step *step)
{
    buffer_printf(out, "%s: {source: ", word_for_change(step));
    add_name(out, step->source->spec->name);
    if (step->bulk.kind)
        add_bulk(out, step);
    if (step->kind != STEP_INSERT && step->bulk.kind != BULK_ROWS) {
        buffer_add_text(out, ", key: ");
        add_cells(out, step->source, step->key, &step->source->key);
    }
    if (step->kind != STEP_DELETE) {
        buffer_add_text(out, ", set: ");
        add_cells(out, step->source, step->set, NULL);
    }
    if (step->hold != HOLD_NONE)
        buffer_printf(out, ", hold: %s", hold_names[step->hold]);
    buffer_add_char(out, '}');
}

static void add_run(struct buffer *out, const struct step *step)
{
    const struct job_point *point = &step->point;
    if (step->kind == STEP_RUN) {
        buffer_add_text(out, "run");
        if (step->text)
            buffer_printf(out, ": {ds: %s}", step->text);
        return;
    }
    buffer_add_text(out, step->kind == STEP_CRASH ? "crash" : "overlap");
    buffer_printf(out, ": {%s: %zu", point->moment == MOMENT_DURING ? "during" : "after", point->statement);
    if (point->commit)
        buffer_printf(out, ", commit: %zu", point->commit);
    if (step->text)
        buffer_printf(out, ", ds: %s", step->text);
    buffer_add_char(out, '}');
}

static void add_step(struct buffer *out, const struct step *step)
{
    buffer_add_text(out, "  - ");
    if (step_is_change(step)) {
        add_change(out, step);
    } else if (step->kind == STEP_REPLAY || step->kind == STEP_RESNAPSHOT) {
        buffer_printf(out, "%s: {source: ", step->kind == STEP_REPLAY ? "replay" : "resnapshot");
        add_name(out, step->source->spec->name);
        if (step->kind == STEP_REPLAY)
            buffer_printf(out, ", batch: %zu", step->batch);
        buffer_add_char(out, '}');
    } else if (step->kind == STEP_SQL) {
        buffer_add_text(out, "sql: ");
        add_name(out, step->text);
    } else if (step->kind == STEP_WAIT) {
        buffer_add_text(out, "wait: ");
        add_span(out, step->span);
    } else if (step->kind == STEP_TIME) {
        buffer_add_text(out, "time: {for: ");
        add_span(out, step->span);
        buffer_add_char(out, '}');
    } else {
        add_run(out, step);
    }
    buffer_add_char(out, '\n');
}

void script_write(const struct model *model, const struct history *history, const char *name,
                  struct buffer *out)
{
    struct arena arena = {0};
    bool depends_on_day = model->may_read_clock, seeded = false;
    EACH_SOURCE (source, model)
        depends_on_day |= source->spec->relative_dates;
    LIST_EACH (step, history) {
        seeded |= step->in_seed;
        depends_on_day |= step_moves_clock(step);
    }
    buffer_add_text(out, "version: 1\nname: ");
    add_name(out, name);
    if (depends_on_day)
        buffer_printf(out, "\nrecorded: %s  # the day on which the clock starts",
                      date_text(&arena, model->today));
    if (history->sending == SEND_STATEMENTS)
        buffer_add_text(out, "\nsend: statements");
    buffer_add_text(out, seeded ? "\nsteps:\n" : "\nsteps:\n  - seed: {}\n");
    for (const struct step *step = history->items, *end = step + history->count; step < end;) {
        if (step->in_seed)
            step = add_seed(out, step, end);
        else
            add_step(out, step++);
    }
    arena_free(&arena);
}
