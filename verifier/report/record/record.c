#include "verifier/report/record/record.h"

#include "common/base/memory.h"

#define RECORD_PARTITIONS ((size_t)1000)
#define LONGEST_RECORDED_VALUE ((size_t)200)

static void put_hashes(json_t *object, const char *whole, const char *parts, const struct part_hashes *hashes)
{
    json_put(object, whole, json_of_text(hashes->whole));
    json_t *list = json_put(object, parts, json_object());
    for (enum project_part part = 0; part < PARTS; part++)
        json_put(list, project_part_names[part], json_of_text(hashes->parts[part]));
}

void report_stamp(struct report *report, const struct run_stamp *stamp)
{
    json_t *object = report->json;
    int64_t milliseconds = (clock_elapsed() - stamp->started) / MILLISECOND;
    json_put(object, "id", json_of_text(stamp->id));
    json_put(object, "kind", json_of_text(stamp->kind));
    json_put(object, "project", json_of_text(stamp->project));
    if (stamp->databases.count)
        json_put(object, "databases", json_of_strings(&stamp->databases));
    json_put(object, "at", json_of_text(instant_text(report->arena, stamp->at)));
    json_put(object, "injected_clock", json_boolean(stamp->injected_clock));
    json_put(object, "duration_s", json_real((double)milliseconds / 1000));
    put_hashes(object, "fingerprint", "fingerprint_parts", &stamp->fingerprint.exact);
    put_hashes(object, "code_fingerprint", "code_fingerprint_parts", &stamp->fingerprint.code);
    if (stamp->fingerprint.graph)
        json_put(object, "graph_fingerprint", json_of_text(stamp->fingerprint.graph));
}

static void shorten_values(json_t *object)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        json_t *value = json_object_iter_value(at);
        if (json_string_length(value) <= LONGEST_RECORDED_VALUE)
            continue;
        struct buffer cut = {0};
        buffer_add(&cut, json_string_value(value),
                   utf8_valid_prefix(json_string_value(value), LONGEST_RECORDED_VALUE));
        buffer_add_text(&cut, "…");
        json_string_setn(value, cut.data, cut.size);
        buffer_free(&cut);
    }
}

static bool differs(const json_t *partition)
{
    return json_integer_value(json_object_get(partition, "keys")) > 0;
}

/* Keeps those that differ before those that agree, and later ones before earlier. */
static void bound_partitions(json_t *record)
{
    json_t *all = json_incref(json_object_get(record, "partitions"));
    size_t count = json_array_size(all), differing = 0;
    for (size_t i = 0; i < count; i++)
        differing += differs(json_array_get(all, i));
    size_t surplus = count - MIN_OF(count, RECORD_PARTITIONS);
    size_t agreeing_to_drop = MIN_OF(surplus, count - differing),
           differing_to_drop = surplus - agreeing_to_drop;
    json_t *kept = count ? json_put(record, "partitions", json_array()) : NULL;
    for (size_t i = 0; i < count; i++) {
        json_t *partition = json_array_get(all, i);
        size_t *left = differs(partition) ? &differing_to_drop : &agreeing_to_drop;
        if (*left)
            --*left;
        else
            shorten_values(json_push(kept, json_incref(partition)));
    }
    json_decref(all);
}

static void bound_record(json_t *record)
{
    json_t *differences = json_object_get(record, "differences"),
           *findings = json_object_get(record, "findings");
    while (json_array_size(differences) > RECORD_KEYS)
        json_array_remove(differences, json_array_size(differences) - 1);
    for (size_t i = 0; i < json_array_size(differences); i++) {
        json_t *difference = json_array_get(differences, i);
        for (enum side side = 0; side < SIDES; side++)
            json_object_del(difference, side_names[side]);
        shorten_values(json_object_get(difference, "key"));
    }
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_object_del(json_array_get(findings, i), "diff");
        json_object_del(json_array_get(findings, i), "output");
    }
    for (size_t i = 0; i < json_array_size(json_object_get(record, "checks")); i++)
        json_object_del(json_array_get(json_object_get(record, "checks"), i), "examples");
    bound_partitions(record);
}

json_t *record_of_report(const struct report *report)
{
    json_t *record = json_deep_copy(report->json);
    if (!record)
        memory_exhausted();
    bound_record(record);
    for (size_t i = 0; i < json_array_size(json_object_get(record, "results")); i++)
        bound_record(json_array_get(json_object_get(record, "results"), i));
    return record;
}
