/* One script for several tables. Parents are written before the tables that refer to them, and planned after,
 * since a parent's row may go once the same script has taken away all that refers to it. */
#include "verifier/explain/repair/plan.h"

static bool refers_to(const struct repair *child, const struct repair *parent)
{
    LIST_EACH (link, &child->table.parents)
        if (text_same(link->other, parent->table.full_name))
            return true;
    LIST_EACH (column, &child->columns)
        if (column->through && text_same(column->through->result.name, parent->request.result->result.name))
            return true;
    return false;
}

static bool waits_for_another(const struct repair_parts *parts, size_t first, size_t index)
{
    for (size_t i = first; i < parts->count; i++)
        if (i != index && refers_to(parts->items[index].repair, parts->items[i].repair))
            return true;
    return false;
}

/* Tables that refer to each other stay as they are listed. */
static void put_parents_first(struct repair_parts *parts)
{
    for (size_t first = 0; first < parts->count; first++) {
        size_t ready = first;
        while (ready < parts->count && waits_for_another(parts, first, ready))
            ready++;
        if (ready == parts->count)
            continue;
        struct repair_part part = parts->items[ready];
        memmove(&parts->items[first + 1], &parts->items[first], (ready - first) * sizeof part);
        parts->items[first] = part;
    }
}

static int refuse_shared_table(const struct repair_parts *parts, const struct repair_part *part,
                               struct error *err)
{
    for (const struct repair_part *other = parts->items; other < part; other++)
        if (text_same(other->repair->table.full_name, part->repair->table.full_name))
            return FAIL(err, "Repair them one at a time, with --result.", "%s is the table of %s too",
                        part->repair->table.full_name, other->repair->request.result->result.name);
    return 0;
}

static int blame(const struct repair *repair, struct error *err)
{
    return FAIL_IN(err, "no repair is written: %s", repair->request.result->result.name);
}

int repair_write_together(struct repair_parts *parts, struct arena *arena, struct written_repair *out,
                          struct error *err)
{
    put_parents_first(parts);
    for (size_t i = parts->count; i--;) {
        struct repair *repair = parts->items[i].repair;
        repair->together = parts;
        repair->left_out = parts->items[i].left_out;
        if (refuse_shared_table(parts, &parts->items[i], err) != 0 ||
            repair_add_implied_children(repair, err) != 0 || repair_restore_surrogates(repair, err) != 0 ||
            repair_plan_safely(repair, err) != 0)
            return blame(repair, err);
    }
    LIST_EACH (part, parts) {
        if (repair_check_lookups(part->repair, err) != 0)
            return blame(part->repair, err);
        *part->written = part->repair->written;
        out->inserted += part->written->inserted;
        out->updated += part->written->updated;
        out->deleted += part->written->deleted;
    }
    out->script = repair_script(parts, arena);
    LIST_EACH (part, parts)
        part->written->script = out->script;
    return 0;
}
