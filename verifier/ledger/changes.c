#include "verifier/ledger/changes.h"

#define MOST_OBJECTS_NAMED ((size_t)5)

static const char *digest_of(const struct deployment *deployment, const char *name)
{
    LIST_EACH (object, deployment)
        if (text_same(object->name, name))
            return object->digest;
    return NULL;
}

/* Adds those of `own` that are not the same in `other`. */
static void add_objects(struct arena *arena, const struct deployment *own, const struct deployment *other,
                        struct changes *out)
{
    LIST_EACH (object, own) {
        const char *digest = digest_of(other, object->name);
        /* An edited project may depend on other objects, though none was made or dropped. */
        if (!digest && out->parts.count)
            continue;
        if (!text_same(digest, object->digest))
            strings_add_once(arena, &out->objects, arena_text(arena, object->name));
    }
}

struct changes changes_since(struct arena *arena, const struct run_record *record,
                             const struct project_fingerprint *fingerprint,
                             const struct deployment *deployment)
{
    bool has_digests = deployment && deployment->digest && record->deployment.digest;
    struct changes changes = {.knows_deployment =
                                  has_digests && !deployment->unseen && !record->deployment.unseen};
    for (enum project_part part = 0; part < PARTS; part++)
        if (!fingerprints_share_part(&record->fingerprint, fingerprint, part))
            LIST_ADD(arena, &changes.parts, project_part_names[part]);
    if (!changes.parts.count && record->fingerprint.graph &&
        !fingerprints_match(&record->fingerprint, fingerprint))
        LIST_ADD(arena, &changes.parts, project_part_names[PART_JOB]);
    if (has_digests) {
        add_objects(arena, &record->deployment, deployment, &changes);
        add_objects(arena, deployment, &record->deployment, &changes);
    }
    return changes;
}

const char *changes_words(struct arena *arena, const struct changes *changes)
{
    struct strings names = {0};
    size_t named = MIN_OF(changes->objects.count, MOST_OBJECTS_NAMED);
    if (!changes_any(changes) && changes->knows_deployment)
        return "the project's files and its live views, triggers and routines stayed the same";
    if (!changes_any(changes))
        return "the project's files stayed the same";
    LIST_EACH (part, &changes->parts)
        LIST_ADD(arena, &names, arena_printf(arena, "the %s", *part));
    for (size_t i = 0; i < named; i++)
        LIST_ADD(arena, &names, arena_printf(arena, "the live %s", changes->objects.items[i]));
    if (named < changes->objects.count)
        LIST_ADD(arena, &names, arena_printf(arena, "%zu more", changes->objects.count - named));
    return arena_printf(arena, "%s changed", strings_join(arena, &names, " and "));
}

const char *changes_sentence(struct arena *arena, const struct changes *changes, const char *when)
{
    return arena_printf(arena, "The%s %s.", changes_words(arena, changes) + strlen("the"), when);
}
