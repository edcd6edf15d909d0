#include "verifier/test/campaign/findings.h"

#include "common/os/file.h"
#include "verifier/test/campaign/identity.h"
#include "verifier/test/campaign/same_bug.h"
#include "verifier/test/history/script.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Those that fail the test stand before the accepted ones. */
static struct finding *insert_finding(struct test_result *result, struct finding fresh, struct arena *arena)
{
    LIST_ADD(arena, &result->findings, fresh);
    struct finding *place = &result->findings.items[result->findings.count - 1];
    for (; !fresh.accepted && place > result->findings.items && place[-1].accepted; place--)
        *place = place[-1];
    *place = fresh;
    return place;
}

struct finding finding_for(const struct project *project, const struct symptom *symptom, int64_t now)
{
    struct arena arena = {0};
    struct finding fresh = {0};
    const char *today = date_text(&arena, now + clock_zone_offset(project->timezone, now));
    LIST_EACH (acceptance, &project->accepted) {
        bool same_cause = acceptance->cause == CAUSES || acceptance->cause == symptom->diagnosis.cause ||
                          acceptance->cause == symptom->verdict.cause;
        if (!hazard_in(acceptance->hazard, symptom->hazards) || !same_cause)
            continue;
        if (strcmp(today, acceptance->expires) <= 0)
            fresh.accepted = acceptance;
        else
            fresh.expired = acceptance;
    }
    arena_free(&arena);
    return fresh;
}

static struct finding *finding_like(const struct test_result *result, const struct acceptance *accepted,
                                    const struct symptom *symptom)
{
    LIST_EACH (known, &result->findings)
        LIST_EACH (earlier, known)
            if (known->accepted == accepted && (accepted || same_bug(earlier, symptom)))
                return known;
    return NULL;
}

const struct finding *findings_add(struct test_result *result, struct finding fresh,
                                   const struct symptom *symptom, struct arena *arena)
{
    struct finding *finding = finding_like(result, fresh.accepted, symptom);
    if (!finding)
        finding = insert_finding(result, fresh, arena);
    LIST_ADD(arena, finding, *symptom);
    finding->hazards |= symptom->hazards;
    finding->expired = finding->expired ? finding->expired : fresh.expired;
    return finding;
}

static const char *file_name_part(struct arena *arena, const char *text)
{
    char *part = arena_copy(arena, text, MIN_OF(strlen(text), 40));
    for (char *c = part; *c; c++)
        *c = (char)(is_letter(*c) || is_digit(*c) || *c == '_' ? *c : '-');
    return part;
}

/* A finding's further symptoms are not saved. Unless each has a scenario of its own, the first speaks for
 * them. */
static void note_saved_history(const struct test_result *result, struct finding *finding, const char *text,
                               struct arena *arena)
{
    const struct node *root;
    struct error ignored; /* one that is too large to read can never be played */
    if (node_parse(arena, finding->scenario, text, &root, &ignored) != 0)
        return;
    LIST_EACH (symptom, finding)
        if (symptom == finding->items || !result->named_scenarios)
            LIST_ADD(arena, &symptom->histories, identity_of_scenario(arena, root));
}

int findings_save(struct test_result *result, const char *state, struct arena *arena, struct error *err)
{
    const char *folder = path_join(arena, state, "scenarios");
    LIST_EACH (finding, &result->findings) {
        const struct symptom *symptom = &finding->items[0];
        struct strings hazards = hazard_set_names(arena, symptom->hazards);
        struct buffer text = {0};
        script_write(symptom->model, &symptom->history,
                     arena_printf(arena, "%s after %s", cause_names[symptom->diagnosis.cause],
                                  strings_join(arena, &hazards, " and ")),
                     &text);
        /* Named by its contents, so that finding it again makes no second file. */
        finding->scenario =
            path_join(arena, folder,
                      arena_printf(arena, "%s-%s-%06x.yml", file_name_part(arena, result->project->name),
                                   hazard_names[hazard_to_blame(symptom->hazards)],
                                   (unsigned)(XXH3_64bits(text.data, text.size) & 0xffffff)));
        note_saved_history(result, finding, buffer_text(&text), arena);
        int status =
            folder_make(folder, err) == 0 ? file_write(finding->scenario, text.data, text.size, err) : -1;
        buffer_free(&text);
        if (status != 0) {
            error_hint(err, "Name a folder that you can write to with --state.");
            return -1;
        }
    }
    return 0;
}
