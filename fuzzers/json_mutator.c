/* For targets that read JSON. Changing bytes mostly makes text that no parser takes, so three times in four
 * this changes one value instead: it goes, takes another type, or becomes a copy of another. */
#include "common/base/random.h"
#include "fuzzers/fuzzer.h"

#include <jansson.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

struct place {
    json_t *parent, *value;
    const char *key; /* NULL in an array */
    size_t index;
};

struct places {
    LIST_FIELDS(struct place);
};

static void add_places(json_t *parent, struct arena *arena, struct places *out)
{
    size_t first = out->count;
    for (size_t i = 0; i < json_array_size(parent); i++)
        LIST_ADD(arena, out, (struct place){parent, json_array_get(parent, i), .index = i});
    for (void *at = json_object_iter(parent); at; at = json_object_iter_next(parent, at))
        LIST_ADD(arena, out, (struct place){parent, json_object_iter_value(at), json_object_iter_key(at)});
    for (size_t end = out->count; first < end; first++)
        add_places(out->items[first].value, arena, out);
}

static json_t *with_other_bytes(const json_t *text)
{
    uint8_t bytes[256];
    size_t size = MIN_OF(json_string_length(text), sizeof bytes);
    memcpy(bytes, json_string_value(text), size);
    return json_stringn((const char *)bytes, LLVMFuzzerMutate(bytes, size, sizeof bytes));
}

/* NULL takes the value away. */
static json_t *replacement(const json_t *value, const struct places *places, struct random *random)
{
    static const char *const edges[] = {
        "null",  "true", "false", "0",  "1",      "-1",  "9223372036854775807", "-9223372036854775808", "0.5",
        "1e308", "\"\"", "[]",    "{}", "[null]", "[{}]"};
    if (json_is_string(value) && random_percent(random, 30))
        return with_other_bytes(value);
    if (random_percent(random, 25))
        return NULL;
    if (random_percent(random, 40))
        return json_deep_copy(places->items[random_below(random, places->count)].value);
    return json_loads(RANDOM_OF(random, edges), JSON_DECODE_ANY, NULL);
}

static void change_one_value(const struct places *places, struct random *random)
{
    struct place place = places->items[random_below(random, places->count)];
    json_t *value = replacement(place.value, places, random);
    if (place.key && value)
        json_object_set_new(place.parent, place.key, value);
    else if (place.key)
        json_object_del(place.parent, place.key);
    else if (value)
        json_array_set_new(place.parent, place.index, value);
    else
        json_array_remove(place.parent, place.index);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    struct random random = {seed};
    struct arena arena = {0};
    struct places places = {0};
    json_t *root = json_loadb((const char *)data, size, JSON_ALLOW_NUL, NULL);
    char *changed = NULL;
    add_places(root, &arena, &places);
    if (places.count && random_percent(&random, 75)) {
        change_one_value(&places, &random);
        changed = json_dumps(root, JSON_COMPACT);
    }
    if (changed && strlen(changed) <= room) {
        size = strlen(changed);
        memcpy(data, changed, size);
    } else {
        size = LLVMFuzzerMutate(data, size, room);
    }
    free(changed);
    json_decref(root);
    arena_free(&arena);
    return size;
}
