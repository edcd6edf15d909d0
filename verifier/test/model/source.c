#include "verifier/test/model/source.h"

size_t source_find_field(const struct source *source, const char *name)
{
    for (size_t i = 0; i < source->width; i++)
        if (text_same(source->fields[i].name, name))
            return i;
    for (size_t i = 0; i < source->width; i++)
        if (text_same_name(source->fields[i].name, name))
            return i;
    return NOT_FOUND;
}

static int no_such_field(const struct source *source, const char *name, struct arena *arena,
                         struct error *err)
{
    struct strings names = {0};
    for (size_t i = 0; i < source->width; i++)
        LIST_ADD(arena, &names, source->fields[i].name);
    const char *nearest = text_nearest(name, &names);
    const char *hint = nearest
                           ? arena_printf(arena, "Did you mean %s?", nearest)
                           : arena_printf(arena, "Its columns are %s.", strings_join(arena, &names, ", "));
    return FAIL(err, hint, "the source %s has no column named %s", source->spec->name, name);
}

int source_require_field(const struct source *source, const char *name, size_t *out, struct error *err)
{
    struct arena arena = {0};
    size_t size = strlen(name);
    bool quoted = size > 2 && *name == '"' && name[size - 1] == '"';
    *out = source_find_field(source, name);
    if (*out == NOT_FOUND && quoted)
        *out = source_find_field(source, arena_copy(&arena, name + 1, size - 2));
    int status = *out == NOT_FOUND ? no_such_field(source, name, &arena, err) : 0;
    arena_free(&arena);
    return status;
}

bool source_field_is_in(const struct source *source, size_t index, enum field_set set)
{
    const struct field *field = &source->fields[index];
    if (field->use != FIELD_DATA || field->column->identity)
        return false;
    if (field->is_key)
        return set == FIELDS_NULLABLE_KEY && field->column->nullable && source->key.count > 1;
    switch (set) {
    case FIELDS_ANY:
        return true;
    case FIELDS_VALUE:
        return !field->grouping;
    case FIELDS_GROUPING:
        return field->grouping;
    case FIELDS_NULLABLE:
        return field->column->nullable;
    case FIELDS_CHOICE:
        return field->edge_values ||
               (!field_is_number(field) && !field->time.form && !field->is_unique && !field->is_link);
    case FIELDS_DATE:
        return field->time.form && !field->is_link && index != source->roles[ROLE_EVENT_TIME];
    default:
        return false;
    }
}

size_t source_count_fields(const struct source *source, enum field_set set)
{
    size_t count = 0;
    for (size_t i = 0; i < source->width; i++)
        count += source_field_is_in(source, i, set);
    return count;
}

const struct link *source_parent_link(const struct source *source, size_t turn, enum link_kind kind)
{
    for (size_t i = 0; i < source->links.count; i++) {
        const struct link *link = &source->links.items[(turn + i) % source->links.count];
        if (link->parent && (kind == LINK_ANY || !link->enforced))
            return link;
    }
    return NULL;
}

static bool can_carry(const struct source *source, enum hazard_carrier carrier)
{
    enum delivery delivery = source->spec->delivery;
    switch (carrier) {
    case WITH_EDITS:
        return delivery != DELIVERY_APPEND;
    case WITH_DELETES:
        if (delivery == DELIVERY_VERSIONS)
            return source_has(source, ROLE_DELETED) || source->spec->operation_labels[OPERATION_DELETE];
        return delivery != DELIVERY_APPEND;
    case WITH_SNAPSHOTS:
        return delivery == DELIVERY_IN_PLACE || delivery == DELIVERY_VERSIONS;
    case WITH_ORDER:
        return delivery == DELIVERY_VERSIONS || delivery == DELIVERY_APPEND;
    default:
        return true;
    }
}

hazard_set source_delivered_hazards(const struct source *source)
{
    hazard_set delivered = 0;
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
        if (can_carry(source, hazard_traits[hazard].carrier))
            delivered |= HAZARD_BIT(hazard);
    return delivered & SOURCE_HAZARDS;
}

static const char *unless(bool met, const char *obstacle)
{
    return met ? NULL : obstacle;
}

const char *source_obstacle(const struct source *source, enum hazard hazard)
{
    switch (hazard_traits[hazard].need) {
    case NEEDS_VALUE:
        return unless(source_count_fields(source, FIELDS_VALUE),
                      "every column is in a key or decides a group");
    case NEEDS_GROUP:
        return unless(source_count_fields(source, FIELDS_GROUPING),
                      "no column outside a source's key decides a group or period");
    case NEEDS_PARENT:
        return unless(source_parent_link(source, 0, LINK_ANY), "no source references another");
    case NEEDS_ORDER:
        return unless(source_has(source, ROLE_EVENT_TIME) || source_parent_link(source, 0, LINK_UNENFORCED),
                      "no source has an event_time, or a reference that is not a foreign key");
    case NEEDS_EVENT_TIME:
        return unless(source_has(source, ROLE_EVENT_TIME), "no source has an event_time");
    case NEEDS_NULLABLE:
        return unless(source_count_fields(source, FIELDS_NULLABLE) ||
                          source_count_fields(source, FIELDS_NULLABLE_KEY),
                      "no column that the sender fills can be NULL");
    case NEEDS_KEY:
        return unless(!source->keyless, "no source has a key");
    case NEEDS_CHANGE_ID:
        return unless(source_has(source, ROLE_CHANGE_ID), "no source has a change_id");
    case NEEDS_STAMP:
        return unless(source_has(source, ROLE_LOADED_AT), "no source has a loaded_at");
    default:
        return NULL;
    }
}
