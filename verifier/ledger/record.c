#include "verifier/ledger/record.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* Declares `at` as each member of an object in turn. */
#define EACH_MEMBER(at, object)                                                                              \
    for (void *at = json_object_iter(object); (at); (at) = json_object_iter_next(object, at))

/* A null is as good as absent. */
static json_t *member(const json_t *object, const char *name)
{
    json_t *value = json_object_get(object, name);
    return json_is_null(value) ? NULL : value;
}

static const char *text_in(const json_t *object, const char *name)
{
    return json_string_value(member(object, name));
}

static int64_t count_in(const json_t *object, const char *name)
{
    const json_t *value = member(object, name);
    return json_is_integer(value) && json_integer_value(value) >= 0 ? json_integer_value(value) : NOT_KNOWN;
}

static double figure_in(const json_t *object, const char *name)
{
    const json_t *value = member(object, name);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static size_t index_among(const char *const *names, const char *name)
{
    return name ? text_index(names, name) : NOT_FOUND;
}

static enum hazard_outcome outcome_of_hazard(const json_t *entry)
{
    static const char *const statuses[] = {"pass", "fail", "ruled_out", "not_covered", NULL};
    if (!entry)
        return RECORDED_ABSENT;
    size_t index = index_among(statuses, text_in(entry, "status"));
    return index == NOT_FOUND ? RECORDED_OTHER : (enum hazard_outcome)(RECORDED_PASS + index);
}

static struct strings decode_texts(struct arena *arena, const json_t *array)
{
    struct strings texts = {0};
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            LIST_ADD(arena, &texts, json_string_value(json_array_get(array, i)));
    return texts;
}

static struct recorded_symptom decode_symptom(struct arena *arena, const json_t *entry)
{
    struct recorded_symptom symptom = {.cause = text_in(entry, "cause"),
                                       .broad_cause = text_in(entry, "broad_cause"),
                                       .histories = decode_texts(arena, member(entry, "histories"))};
    struct strings names = decode_texts(arena, member(entry, "hazards"));
    LIST_EACH (name, &names) {
        size_t hazard = index_among(hazard_names, *name);
        if (hazard != NOT_FOUND)
            symptom.hazards |= HAZARD_BIT(hazard);
    }
    return symptom;
}

static struct recorded_finding decode_finding(struct arena *arena, const json_t *entry)
{
    struct recorded_finding finding = {decode_symptom(arena, entry), text_in(entry, "scenario"),
                                       text_in(entry, "result"), json_is_true(member(entry, "accepted"))};
    const json_t *symptoms = member(entry, "symptoms");
    for (size_t i = 0; i < json_array_size(symptoms); i++)
        LIST_ADD(arena, &finding, decode_symptom(arena, json_array_get(symptoms, i)));
    if (!finding.count)
        LIST_ADD(arena, &finding, finding.whole);
    return finding;
}

static struct recorded_goal decode_goal(const json_t *entry)
{
    return (struct recorded_goal){text_in(entry, "file"), text_in(entry, "text"), text_in(entry, "needs"),
                                  count_in(entry, "line")};
}

static struct recorded_reach decode_reach(struct arena *arena, const json_t *entry)
{
    struct recorded_reach reach = {count_in(entry, "goals"), .gap = text_in(entry, "gap")};
    const json_t *unreached = member(entry, "unreached"), *unwatched = member(entry, "unwatched");
    for (size_t i = 0; i < json_array_size(unreached); i++)
        LIST_ADD(arena, &reach.unreached, decode_goal(json_array_get(unreached, i)));
    for (size_t i = 0; i < json_array_size(unwatched); i++)
        LIST_ADD(arena, &reach.unwatched, decode_goal(json_array_get(unwatched, i)));
    return reach;
}

static void decode_test(struct arena *arena, const json_t *stored, struct recorded_test *out)
{
    const json_t *findings = member(stored, "findings");
    out->comparisons = count_in(stored, "comparisons");
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++) {
        const json_t *entry = member(member(stored, "hazards"), hazard_names[hazard]);
        out->hazards[hazard] =
            (struct recorded_hazard){outcome_of_hazard(entry), text_in(entry, "reason"),
                                     count_in(entry, "runs"), json_is_true(member(entry, "accepted"))};
    }
    for (size_t i = 0; i < json_array_size(findings); i++)
        LIST_ADD(arena, &out->findings, decode_finding(arena, json_array_get(findings, i)));
    out->unverified = decode_texts(arena, member(stored, "unverified"));
    out->unchanged = decode_texts(arena, member(stored, "unchanged"));
    out->names_histories = json_is_array(member(stored, "passed"));
    out->passed = decode_texts(arena, member(stored, "passed"));
    out->partial = text_in(stored, "partial");
    out->reach = decode_reach(arena, member(stored, "reach"));
}

static struct named_counts decode_counts(struct arena *arena, json_t *object)
{
    struct named_counts counts = {0};
    EACH_MEMBER(at, object)
    LIST_ADD(arena, &counts,
             (struct named_count){json_object_iter_key(at), json_integer_value(json_object_iter_value(at))});
    return counts;
}

static struct value decode_value(const json_t *cell)
{
    return (struct value){json_string_value(cell), json_string_length(cell),
                          json_is_string(cell) ? VALUE_TEXT : VALUE_NULL};
}

static struct recorded_difference decode_difference(struct arena *arena, const json_t *entry)
{
    struct recorded_difference difference = {.kind = text_in(entry, "kind")};
    json_t *key = member(entry, "key");
    EACH_MEMBER(at, key)
    {
        LIST_ADD(arena, &difference,
                 (struct recorded_cell){json_object_iter_key(at), decode_value(json_object_iter_value(at))});
    }
    return difference;
}

static struct recorded_keys decode_keys(struct arena *arena, const json_t *entries)
{
    struct recorded_keys keys = {0};
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *cells = json_array_get(entries, i);
        struct recorded_key key = {0};
        for (size_t column = 0; column < json_array_size(cells); column++)
            LIST_ADD(arena, &key, decode_value(json_array_get(cells, column)));
        LIST_ADD(arena, &keys, key);
    }
    return keys;
}

static struct recorded_debt decode_debt(struct arena *arena, const json_t *entry)
{
    return (struct recorded_debt){.keys = count_in(entry, "keys"),
                                  .digest = text_in(entry, "digest"),
                                  .key_digests = text_in(entry, "key_digests"),
                                  .since = text_in(entry, "since"),
                                  .oldest_key = text_in(entry, "oldest_key"),
                                  .after = text_in(entry, "after"),
                                  .paid = count_in(entry, "paid"),
                                  .sample = decode_keys(arena, member(entry, "sample"))};
}

static enum rebuild_standing decode_standing(const json_t *behind)
{
    if (!json_is_boolean(behind))
        return STANDING_UNKNOWN;
    return json_is_true(behind) ? STANDING_BEHIND : STANDING_CURRENT;
}

static struct recorded_rotation decode_rotation(const json_t *entry)
{
    return (struct recorded_rotation){.is_rotated = entry != NULL,
                                      .column = text_in(entry, "column"),
                                      .compared = text_in(entry, "digests"),
                                      .pulse = text_in(entry, "pulse"),
                                      .oldest = text_in(entry, "oldest_comparison"),
                                      .unresolved = MAX_OF(count_in(entry, "unresolved"), 0)};
}

static const char *digest_kind_in(const json_t *stored)
{
    const char *kind = text_in(stored, "digest_kind");
    return kind ? kind : DIGEST_OF_STREAMED_ROWS;
}

static int64_t agreed_rows_in(const json_t *stored)
{
    return MAX_OF(count_in(member(stored, "agreed"), "rows"), 0);
}

static int64_t wrong_keys_in(const json_t *stored)
{
    int64_t sum = 0;
    for (enum diff_kind kind = 0; kind < KIND_TOLERATED; kind++) {
        int64_t keys = count_in(member(stored, "keys"), diff_kind_names[kind]);
        sum += MIN_OF(MAX_OF(keys, 0), INT64_MAX / KINDS);
    }
    return sum;
}

static void decode_comparison(struct arena *arena, const json_t *stored, struct recorded_comparison *out)
{
    json_t *left_out = member(stored, "left_out"), *columns = member(stored, "columns");
    const json_t *partitions = member(stored, "partitions"), *differences = member(stored, "differences");
    *out = (struct recorded_comparison){
        .agreed_rows = agreed_rows_in(stored),
        .wrong_keys = wrong_keys_in(stored),
        .agreed_digest = text_in(member(stored, "agreed"), "digest"),
        .digest_kind = digest_kind_in(stored),
        .corrections = count_in(member(stored, "corrections"), "since_last"),
        .corrections_total = count_in(member(stored, "corrections"), "total"),
        .fed_by = decode_texts(arena, member(stored, "fed_by")),
        .rotation = decode_rotation(member(stored, "rotation")),
        .keys = decode_counts(arena, member(stored, "keys")),
        .rows = decode_counts(arena, member(stored, "rows")),
        .left_out = decode_counts(arena, left_out),
        .lagging = count_in(member(stored, "lag"), "keys"),
        .unsettled = count_in(left_out, "unsettled"),
        .changed_since_rebuild = count_in(left_out, "changed_since_rebuild"),
        .partition = text_in(stored, "partition"),
        .rebuild_as_of = text_in(member(stored, "rebuild"), "as_of"),
        .rebuild_built_at = text_in(member(stored, "rebuild"), "built_at"),
        .rebuild_standing = decode_standing(member(member(stored, "rebuild"), "behind")),
        .rebuild_reads_sources = json_is_true(member(member(stored, "rebuild"), "reads_sources")),
        .owed = decode_debt(arena, member(stored, "owed")),
        .agreed_corrections = count_in(member(stored, "corrections"), "agreed"),
    };
    for (enum side side = 0; side < SIDES; side++)
        out->digests[side] = text_in(member(stored, "digests"), side_names[side]);
    EACH_MEMBER(at, columns)
    {
        const json_t *entry = json_object_iter_value(at);
        LIST_ADD(arena, &out->columns,
                 (struct recorded_column){json_object_iter_key(at), text_in(entry, "net"),
                                          count_in(entry, "changed")});
    }
    for (size_t i = 0; i < json_array_size(partitions); i++) {
        const json_t *entry = json_array_get(partitions, i);
        LIST_ADD(arena, &out->partitions,
                 (struct named_count){text_in(entry, "value"), count_in(entry, "keys")});
    }
    for (size_t i = 0; i < json_array_size(differences); i++)
        LIST_ADD(arena, &out->differences, decode_difference(arena, json_array_get(differences, i)));
}

static struct source_counts decode_source(const char *name, const json_t *entry)
{
    struct source_counts source = {name, text_in(entry, "newest_stamp"), text_in(entry, "state"),
                                   text_in(entry, "counted_to")};
    for (enum total total = 0; total < TOTALS; total++)
        source.totals[total] = count_in(member(entry, "totals"), total_names[total]);
    for (enum event event = 0; event < EVENTS; event++)
        source.events[event] = count_in(entry, event_names[event]);
    return source;
}

static struct contradictions decode_contradictions(struct arena *arena, const json_t *array)
{
    struct contradictions found = {0};
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *entry = json_array_get(array, i);
        size_t hazard = index_among(hazard_names, text_in(entry, "hazard"));
        if (hazard != NOT_FOUND && text_in(entry, "source"))
            LIST_ADD(arena, &found,
                     (struct contradiction){text_in(entry, "source"), (enum hazard)hazard,
                                            count_in(entry, "count"), json_is_true(member(entry, "proved"))});
    }
    return found;
}

static struct part_hashes decode_hashes(const json_t *stored, const char *whole, const char *parts)
{
    struct part_hashes hashes = {text_in(stored, whole)};
    for (enum project_part part = 0; part < PARTS; part++)
        hashes.parts[part] = text_in(member(stored, parts), project_part_names[part]);
    return hashes;
}

static struct deployment decode_deployment(struct arena *arena, const json_t *entry)
{
    struct deployment deployment = {text_in(entry, "digest"), text_in(entry, "unseen")};
    json_t *objects = member(entry, "objects");
    EACH_MEMBER(at, objects)
    LIST_ADD(
        arena, &deployment,
        (struct deployed_object){json_object_iter_key(at), json_string_value(json_object_iter_value(at))});
    return deployment;
}

static struct recorded_check decode_check(const json_t *entry)
{
    return (struct recorded_check){text_in(entry, "name"), text_same(text_in(entry, "status"), "pass"),
                                   member(entry, "profile")};
}

/* What a run and each of its results have alike. */
static void decode_outcome(struct arena *arena, json_t *stored, struct run_record *out)
{
    const json_t *error = member(stored, "error"), *checks = member(stored, "checks");
    out->verdict = text_in(stored, "verdict");
    out->trouble = error ? text_in(error, "message") : text_in(stored, "doubt");
    decode_comparison(arena, stored, &out->comparison);
    for (size_t i = 0; i < json_array_size(checks); i++)
        LIST_ADD(arena, &out->checks, decode_check(json_array_get(checks, i)));
}

/* A test's `results` are only names. */
static void decode_results(struct arena *arena, const json_t *array, struct run_record *whole)
{
    const struct run_record shared = *whole;
    for (size_t i = 0; i < json_array_size(array); i++) {
        json_t *entry = json_array_get(array, i);
        if (!text_in(entry, "name"))
            continue;
        struct run_record *one = arena_copy(arena, &shared, sizeof shared);
        one->result = text_in(entry, "name");
        decode_outcome(arena, entry, one);
        LIST_ADD(arena, &whole->results, one);
    }
}

const struct run_record *record_decode(struct arena *arena, json_t *stored)
{
    struct run_record *record = ARENA_NEW(arena, struct run_record);
    json_t *sources = member(stored, "sources");
    *record = (struct run_record){
        .stored = stored,
        .id = text_in(stored, "id"),
        .project = text_in(stored, "project"),
        .kind = text_in(stored, "kind"),
        .first_wrong = text_in(stored, "first_wrong"),
        .at = text_in(stored, "at"),
        .databases = decode_texts(arena, member(stored, "databases")),
        .seconds = figure_in(stored, "duration_s"),
        .injected_clock = json_is_true(member(stored, "injected_clock")),
        .fingerprint = {decode_hashes(stored, "fingerprint", "fingerprint_parts"),
                        decode_hashes(stored, "code_fingerprint", "code_fingerprint_parts"),
                        text_in(stored, "graph_fingerprint")},
        .deployment = decode_deployment(arena, member(stored, "deployed")),
        .contradictions = decode_contradictions(arena, member(stored, "contradictions")),
        .cost = {text_in(stored, "table"), figure_in(stored, "written"), figure_in(stored, "changed"),
                 figure_in(stored, "gap"), figure_in(stored, "wal_bytes"), figure_in(stored, "rows"),
                 figure_in(stored, "rebuild_s"), figure_in(stored, "incremental_s")},
    };
    decode_test(arena, stored, &record->test);
    EACH_MEMBER(at, sources)
    LIST_ADD(arena, &record->sources, decode_source(json_object_iter_key(at), json_object_iter_value(at)));
    decode_results(arena, member(stored, "results"), record);
    decode_outcome(arena, stored, record);
    return record;
}

static bool copy_hex(char *to, size_t size, const char *text)
{
    if (!text || strlen(text) != size || strspn(text, "0123456789abcdef") != size)
        return false;
    memcpy(to, text, size + 1);
    return true;
}

/* The listing has no column for the kind, so an engine's digest starts with its initial and a colon. */
static void list_digest(struct run *run, const char *digest, const char *kind)
{
    if (!copy_hex(run->digest, RUN_HASH_SIZE, digest) || !kind || text_same(kind, DIGEST_OF_STREAMED_ROWS))
        return;
    run->digest[0] = (char)(is_letter(*kind) ? *kind : '?');
    run->digest[1] = ':';
}

static enum run_verdict outcome_of(const char *verdict)
{
    /* Those of a comparison, and then those of a test. */
    static const char *const verdicts[] = {"equal", "different", "error", "inconclusive",
                                           "pass",  "fail",      NULL};
    size_t index = index_among(verdicts, verdict);
    return index == NOT_FOUND ? VERDICTS : (enum run_verdict)(index % VERDICTS);
}

/* Returns the first of the fields that every record needs which is not valid, or NULL. */
static const char *read_essentials(const json_t *stored, struct run *out)
{
    if (count_in(stored, "format") != 1)
        return "format";
    if (!copy_hex(out->id, RUN_ID_SIZE, text_in(stored, "id")))
        return "id";
    if (!text_in(stored, "kind"))
        return "kind";
    if (!text_in(stored, "project"))
        return "project";
    if (!instant_parse(text_in(stored, "at"), &out->at))
        return "at";
    out->outcome = outcome_of(text_in(stored, "verdict"));
    if (out->outcome == VERDICTS)
        return "verdict";
    if (!copy_hex(out->fingerprint, RUN_HASH_SIZE, text_in(stored, "fingerprint")))
        return "fingerprint";
    return NULL;
}

int run_of_record(const json_t *stored, struct run *out, struct error *err)
{
    if (count_in(stored, "format") > 1)
        return FAIL(err, "Use a newer lockstep.",
                    "it is a record of format %" PRId64 ", and this lockstep reads 1",
                    count_in(stored, "format"));
    const json_t *agreed = member(stored, "agreed"), *corrections = member(stored, "corrections");
    *out = (struct run){.agreed_rows = agreed_rows_in(stored),
                        .wrong_keys = wrong_keys_in(stored),
                        .corrections = count_in(corrections, "since_last"),
                        .corrections_total = count_in(corrections, "total")};
    list_digest(out, text_in(agreed, "digest"), digest_kind_in(stored));
    for (size_t i = 0; i < json_array_size(member(stored, "results")); i++)
        if (!agreed_rows_in(json_array_get(member(stored, "results"), i)))
            out->agreed_rows = 0;
    const struct recorded_rotation rotation = decode_rotation(member(stored, "rotation"));
    out->is_rotated = rotation.is_rotated;
    out->leaves_difference = rotation.unresolved;
    if (out->is_rotated)
        snprintf(out->digest, sizeof out->digest, "%s",
                 rotation.unresolved ? DIGEST_UNRESOLVED : DIGEST_ROTATED);
    const char *invalid = read_essentials(stored, out);
    if (invalid)
        return FAIL(err, "Give a file that --record wrote.",
                    "it is not a record of a run: it has no valid %s", invalid);
    return 0;
}

const char *record_contradiction(const json_t *stored, const json_t *other)
{
    static const char *const fields[] = {"project", "kind", "at", "verdict", "fingerprint", "keys"};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const json_t *first = member(stored, fields[i]), *second = member(other, fields[i]);
        if (first != second && !json_equal(first, second))
            return fields[i];
    }
    return NULL;
}

const struct run_record *record_result(const struct run_record *record, const char *name)
{
    if (!record || !name)
        return record;
    LIST_EACH (one, &record->results)
        if (text_same((*one)->result, name))
            return *one;
    return NULL;
}

void run_narrow(struct run *run, const struct run_record *result)
{
    const struct recorded_comparison *comparison = &result->comparison;
    run->outcome = run->comparison = outcome_of(result->verdict);
    if (run->outcome == VERDICTS)
        run->outcome = run->comparison = VERDICT_ERROR;
    if (text_same(result->kind, RUN_SHADOW) && text_same(result->verdict, "fail"))
        run->comparison = result->trouble ? VERDICT_INCONCLUSIVE : VERDICT_CLEAN;
    run->agreed_rows = comparison->agreed_rows;
    run->wrong_keys = comparison->wrong_keys;
    run->corrections = comparison->corrections;
    run->corrections_total = comparison->corrections_total;
    run->leaves_difference = comparison->rotation.unresolved;
    list_digest(run, comparison->agreed_digest, comparison->digest_kind);
}

const struct source_counts *record_source(const struct run_record *record, const char *name)
{
    if (!record)
        return NULL;
    LIST_EACH (source, &record->sources)
        if (text_same(source->name, name))
            return source;
    return NULL;
}

const json_t *records_in(const json_t *document)
{
    const json_t *list = json_is_array(document) ? document : member(document, "projects");
    return json_is_array(list) ? list : NULL;
}

bool record_is_intended(const json_t *document)
{
    return member(document, "fingerprint") || member(document, "projects");
}
