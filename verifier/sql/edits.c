#include "verifier/sql/edits.h"

#include <stdlib.h>

/* One end of an edit. */
struct edge {
    const struct text_edit *edit;
    bool opens;
};

static const char *place_of(const struct edge *edge)
{
    return edge->opens ? edge->edit->start : edge->edit->end;
}

static bool is_outside(const struct text_edit *a, const struct text_edit *b)
{
    ptrdiff_t longer_by = (a->end - a->start) - (b->end - b->start);
    return longer_by ? longer_by > 0 : a > b;
}

static int compare_edges(const void *first, const void *second)
{
    const struct edge *a = first, *b = second;
    if (place_of(a) != place_of(b))
        return place_of(a) < place_of(b) ? -1 : 1;
    if (a->opens != b->opens)
        return a->opens ? 1 : -1;
    if (a->edit == b->edit)
        return 0;
    return is_outside(a->edit, b->edit) == a->opens ? -1 : 1;
}

const char *edits_apply(struct arena *arena, const char *text, const struct text_edits *edits)
{
    size_t count = 2 * edits->count;
    struct edge *edges = ARENA_ARRAY(arena, struct edge, count);
    struct buffer out = {0};
    for (size_t i = 0; i < count; i++)
        edges[i] = (struct edge){&edits->items[i / 2], i % 2 == 0};
    qsort(edges, count, sizeof *edges, compare_edges);
    for (const struct edge *edge = edges; edge < edges + count; edge++) {
        if (edge->opens || !edge->edit->removes)
            buffer_add(&out, text, (size_t)(place_of(edge) - text));
        text = place_of(edge);
        buffer_add_text(&out, edge->opens ? edge->edit->before : edge->edit->after);
    }
    buffer_add_text(&out, text);
    return arena_take(arena, &out);
}
