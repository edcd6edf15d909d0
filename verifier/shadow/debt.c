#include "verifier/shadow/debt.h"

#include "verifier/diff/partitions.h"
#include "verifier/live/watching.h"

/* A record has one time for all its keys, that of the oldest. */
static void take_up_record(struct debt *debt, const struct recorded_debt *recorded)
{
    int64_t since = debt->since_if_unlisted;
    instant_parse(recorded->since, &since);
    debt->before = owed_from_text(debt->arena, recorded->key_digests);
    LIST_EACH (key, &debt->before)
        key->since = since;
    if (!debt->before.is_known)
        debt->since_if_unlisted = since;
}

int debt_start(struct debt *debt, struct ledger *ledger, const struct run_record *before, int64_t now,
               struct arena *arena, struct error *err)
{
    *debt = (struct debt){.keys.is_known = true, .paid = NOT_KNOWN, .since_if_unlisted = now, .arena = arena};
    if (!before || before->comparison.owed.keys == NOT_KNOWN)
        return 0;
    if (!before->comparison.owed.keys) {
        debt->before.is_known = true;
    } else if (ledger_read_owed(ledger, before, arena, &debt->before, err) != 0) {
        return -1;
    }
    if (debt->before.is_known)
        debt->after = before->id;
    else
        take_up_record(debt, &before->comparison.owed);
    debt->sample_before = &before->comparison.owed.sample;
    debt->seen = ARENA_ARRAY(arena, atomic_bool, debt->before.count);
    return 0;
}

static uint64_t digest_of(const struct debt *debt, const struct value *cells)
{
    uint64_t digest = 0;
    LIST_EACH (column, &debt->columns)
        digest = digest * 31 + row_digest(&cells[*column], 1);
    return digest;
}

void debt_see_row(struct debt *debt, const struct value *cells)
{
    const struct owed_key *key = debt->before.count ? owed_find(&debt->before, digest_of(debt, cells)) : NULL;
    if (key)
        debt->seen[key - debt->before.items] = true;
}

/* Those with the lowest digests, which are spread evenly and the same in every run. */
static void add_to_sample(struct debt *debt, uint64_t digest, const struct value *cells)
{
    struct sampled_key *place = debt->sample.items;
    LIST_EACH (key, &debt->sample)
        if (key->digest > place->digest)
            place = key;
    bool is_full = debt->sample.count == OWED_KEYS_SAMPLED;
    if (is_full && digest >= place->digest)
        return;
    const struct sampled_key key = {digest, cells_keep(debt->arena, cells, debt->columns.count)};
    if (is_full)
        *place = key;
    else
        LIST_ADD(debt->arena, &debt->sample, key);
}

void debt_add(struct debt *debt, const struct value *cells, size_t width)
{
    struct owed_key key = {digest_of(debt, cells), debt->since_if_unlisted};
    const struct owed_key *known = owed_find(&debt->before, key.digest);
    if (known)
        key.since = known->since;
    if (!debt->count || key.since < debt->since) {
        debt->since = key.since;
        debt->oldest = cells_keep(debt->arena, cells, width);
    }
    if (debt->is_sampled && debt->is_by_key)
        add_to_sample(debt, key.digest, cells);
    debt->count++;
    debt->digest += row_digest(&(struct value){(const char *)&key.digest, sizeof key.digest, VALUE_TEXT}, 1);
    debt->keys.is_known &= debt->keys.count < MOST_OWED_IN_LEDGER;
    if (debt->keys.is_known)
        LIST_ADD(debt->arena, &debt->keys, key);
}

void debt_finish(struct debt *debt)
{
    owed_sort(&debt->keys);
    if (!debt->keys.is_known)
        return;
    debt->count = debt->keys.count;
    if (!debt->before.is_known || !debt->is_by_key)
        return;
    debt->paid = 0;
    /* One that has gone from both sides never agreed. */
    for (size_t i = 0; i < debt->before.count; i++)
        debt->paid += debt->seen[i] && !owed_find(&debt->keys, debt->before.items[i].digest);
}
