#include "verifier/test/campaign/wire.h"

/* One walk over the outcome serves both ways, so the two cannot fall out of step. */
struct wire {
    bool packing;
    struct buffer *bytes;
    size_t read;
    struct arena *arena;
};

static void pass_bytes(struct wire *wire, void *data, size_t size)
{
    if (wire->packing) {
        buffer_add(wire->bytes, data, size);
    } else {
        memcpy(data, wire->bytes->data + wire->read, size);
        wire->read += size;
    }
}

#define PASS(wire, place) pass_bytes(wire, &(place), sizeof(place))

/* What a pointer leads to, which may be nothing. Returns the pointer, or when unpacking a copy. */
static const void *pass_block(struct wire *wire, const void *data, size_t size)
{
    size_t stated = data ? size : NOT_FOUND;
    PASS(wire, stated);
    if (stated == NOT_FOUND)
        return NULL;
    if (wire->packing) {
        buffer_add(wire->bytes, data, size);
        return data;
    }
    const void *copy = arena_copy(wire->arena, wire->bytes->data + wire->read, stated);
    wire->read += stated;
    return copy;
}

static const char *pass_text(struct wire *wire, const char *text)
{
    return pass_block(wire, text, wire->packing && text ? strlen(text) : 0);
}

/* A struct that has just been unpacked holds the worker's pointers: only whether they are NULL counts. */
static const struct value *pass_row(struct wire *wire, const struct source *source, const struct value *row)
{
    if (!row)
        return NULL;
    struct value *cells = wire->packing ? row_copy(wire->arena, source, row) : row_blank(wire->arena, source);
    for (size_t i = 0; i < source->width; i++) {
        PASS(wire, cells[i]);
        cells[i].data = pass_block(wire, cells[i].data, cells[i].size);
    }
    return cells;
}

static void pass_history(struct wire *wire, struct history *history)
{
    struct step *steps = ARENA_ARRAY(wire->arena, struct step, history->count);
    for (size_t i = 0; i < history->count; i++) {
        struct step *step = &steps[i];
        if (wire->packing)
            *step = history->items[i];
        PASS(wire, *step);
        step->key = pass_row(wire, step->source, step->key);
        step->set = pass_row(wire, step->source, step->set);
        step->before = pass_row(wire, step->source, step->before);
        if (step->kind == STEP_INSERT && !step->bulk.kind)
            step->after = step->set;
        else
            step->after = pass_row(wire, step->source, step->after);
        step->text = pass_text(wire, step->text);
        step->dates = pass_text(wire, step->dates);
        step->where_cut = pass_text(wire, step->where_cut);
        step->last_statement = pass_text(wire, step->last_statement);
    }
    history->items = steps;
    history->capacity = history->count;
}

static void pass_strings(struct wire *wire, struct strings *strings)
{
    struct strings passed = {0};
    for (size_t i = 0; i < strings->count; i++) {
        const char *text = pass_text(wire, wire->packing ? strings->items[i] : NULL);
        LIST_ADD(wire->arena, &passed, text);
    }
    *strings = passed;
}

static void pass_sightings(struct wire *wire, struct sightings *sightings)
{
    struct sighting *items =
        wire->packing ? sightings->items : ARENA_ARRAY(wire->arena, struct sighting, sightings->count);
    pass_bytes(wire, items, sightings->count * sizeof *items);
    *sightings = (struct sightings){items, sightings->count, sightings->count};
}

static void pass_signals(struct wire *wire, struct signals *signals)
{
    size_t size = signals->count * sizeof *signals->items;
    const void *items = pass_block(wire, signals->items, size);
    signals->items = items ? arena_copy(wire->arena, items, size) : NULL;
    signals->capacity = signals->count;
}

static void pass_outcome(struct wire *wire, struct outcome *outcome)
{
    PASS(wire, *outcome);
    const struct error *error = pass_block(wire, outcome->verdict.error, sizeof *error);
    outcome->verdict.error = error ? arena_copy(wire->arena, error, sizeof *error) : NULL;
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
        outcome->obstacles[hazard] = pass_text(wire, outcome->obstacles[hazard]);
    outcome->hidden_commits = pass_text(wire, outcome->hidden_commits);
    pass_strings(wire, &outcome->changed_files);
    pass_history(wire, &outcome->played);
    pass_signals(wire, &outcome->signals);
    pass_sightings(wire, &outcome->sightings);
    pass_sightings(wire, &outcome->of_overlaps);
}

void wire_pack(const struct outcome *outcome, const struct error *failure, struct buffer *out)
{
    struct arena scratch = {0};
    struct wire wire = {.packing = true, .bytes = out, .arena = &scratch};
    struct error difference;
    struct outcome sent = *outcome;
    pass_block(&wire, failure, sizeof *failure);
    if (failure)
        return;
    sent.dependence = (struct dependence){0};
    sent.shapes = NULL;

    if (sent.verdict.diff) {
        error_set(&difference, NULL, "the results differ in %s",
                  text_counted(&scratch, diff_wrong_keys(sent.verdict.diff), "key"));
        sent.verdict.error = &difference;
        sent.verdict.diff = NULL;
    }
    pass_outcome(&wire, &sent);
    arena_free(&scratch);
}

int wire_unpack(const struct buffer *bytes, struct outcome *out, struct error *err)
{
    struct arena arena = {0};
    struct buffer view = *bytes;
    struct wire wire = {.bytes = &view, .arena = &arena};
    const struct error *failure = pass_block(&wire, NULL, 0);
    *out = (struct outcome){0};
    if (failure)
        *err = *failure;
    else
        pass_outcome(&wire, out);
    out->arena = arena;
    return failure ? -1 : 0;
}

void wire_pack_history(const struct history *history, struct buffer *out)
{
    struct arena scratch = {0};
    struct wire wire = {.packing = true, .bytes = out, .arena = &scratch};
    struct history sent = *history;
    PASS(&wire, sent);
    pass_history(&wire, &sent);
    arena_free(&scratch);
}

struct history wire_unpack_history(const struct buffer *bytes, struct arena *arena)
{
    struct buffer view = *bytes;
    struct wire wire = {.bytes = &view, .arena = arena};
    struct history history;
    PASS(&wire, history);
    pass_history(&wire, &history);
    return history;
}
