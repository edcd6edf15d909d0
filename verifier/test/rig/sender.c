#include "verifier/test/rig/sender.h"

#include <inttypes.h>

struct sender sender_make(const struct model *model, struct rig_clock *clock, struct arena *arena)
{
    struct sender sender = {model, clock, arena,
                            .stamps = ARENA_ARRAY(arena, struct source_stamps, model->count)};
    for (size_t i = 0; i < model->count; i++)
        sender.stamps[i] = (struct source_stamps){VALUE_UNSET, VALUE_UNSET, VALUE_UNSET};
    return sender;
}

/* A value of the field's type that rises with the number. */
static struct value serial_value(struct arena *arena, const struct field *field, uint64_t number)
{
    int width = field->column->length ? (int)MIN_OF(field->column->length, 8) : 8;
    if (field->type == TYPE_TEXT)
        return value_of_text(arena_printf(arena, "%0*" PRIu64, width, number));
    if (field->type == TYPE_UUID)
        return value_of_text(arena_printf(arena, "00000000-0000-4000-8000-%012" PRIu64, number));
    if (field->type == TYPE_TIMESTAMP)
        return value_of_text(
            timestamp_text(arena, (date_to_days((struct date){2020, 1, 1}) + (int64_t)number) * DAY, ' ', 0));
    return cell_of_number(arena, (int64_t)number);
}

static struct value deleted_value(const struct sender *sender, const struct field *field, bool deleted)
{
    if (field->type == TYPE_TIMESTAMP) /* deleted_at */
        return value_of_text(deleted ? timestamp_text(sender->arena, rig_clock_now(sender->clock), ' ', 0)
                                     : NULL);
    if (field->type == TYPE_BOOLEAN)
        return field_read(sender->arena, field, value_of_text(deleted ? "true" : "false"));
    if (field->type == TYPE_TEXT)
        return value_of_text(deleted ? "1" : "0");
    return cell_of_number(sender->arena, deleted);
}

static struct value role_value(struct sender *sender, const struct step *step, enum role role,
                               enum operation operation)
{
    const struct source *source = step->source;
    const struct field *field = &source->fields[source->roles[role]];
    switch (role) {
    case ROLE_CHANGE_ID:
        return serial_value(sender->arena, field, ++sender->last_change_id);
    case ROLE_BATCH:
        return serial_value(sender->arena, field, step->batch);
    case ROLE_WEIGHT:
        return cell_of_number(sender->arena, operation == OPERATION_DELETE ? -1 : 1);
    case ROLE_DELETED:
        return deleted_value(sender, field, operation == OPERATION_DELETE);
    default:
        return field_read(sender->arena, field, value_of_text(source->spec->operation_labels[operation]));
    }
}

static void blank_all_but_key(const struct source *source, struct value *cells)
{
    for (size_t i = 0; i < source->width; i++) {
        const struct field *field = &source->fields[i];
        if ((field->use == FIELD_DATA || field->use == FIELD_DEFAULT) && !field->is_key &&
            field->column->nullable)
            cells[i] = (struct value){0};
    }
}

/* Takes a write with only its kind, its key and any cells. */
static struct write complete(struct sender *sender, const struct step *step, enum operation operation,
                             struct write write)
{
    const struct source *source = step->source;
    struct value *cells =
        write.cells ? row_copy(sender->arena, source, write.cells) : row_blank(sender->arena, source);
    if (operation == OPERATION_DELETE && source->spec->key_only_deletes)
        blank_all_but_key(source, cells);
    for (enum role role = ROLE_CHANGE_ID; write.kind != WRITE_DELETE && role < ROLES; role++)
        if (source_has(source, role))
            cells[source->roles[role]] = role_value(sender, step, role, operation);
    return (struct write){write.kind, source, write.key, cells, row_key_hash(source, write.key)};
}

static struct write new_row(struct sender *sender, const struct step *step, enum operation operation,
                            const struct value *row)
{
    return complete(sender, step, operation, (struct write){WRITE_INSERT, .key = row, .cells = row});
}

static struct write rewritten_row(struct sender *sender, const struct step *step, enum operation operation,
                                  const struct value *row)
{
    const struct value *cells = cells_without_key(sender->arena, step->source, row);
    return complete(sender, step, operation, (struct write){WRITE_UPDATE, .key = row, .cells = cells});
}

static struct write express_in_place(struct sender *sender, const struct step *step)
{
    bool marks_deletes = source_has(step->source, ROLE_DELETED);
    if (step->kind == STEP_DELETE)
        return complete(sender, step, OPERATION_DELETE,
                        (struct write){marks_deletes ? WRITE_UPDATE : WRITE_DELETE, .key = step->before});
    if (step->kind == STEP_UPDATE)
        return complete(sender, step, OPERATION_UPDATE,
                        (struct write){WRITE_UPDATE, .key = step->before, .cells = step->set});
    if (marks_deletes && step->undeletes)
        return rewritten_row(sender, step, OPERATION_INSERT, step->after);
    return new_row(sender, step, OPERATION_INSERT, step->after);
}

struct writes sender_express(struct sender *sender, const struct step *step)
{
    enum delivery delivery = step->source->spec->delivery;
    struct writes writes = {0};
    if (delivery == DELIVERY_IN_PLACE) {
        LIST_ADD(sender->arena, &writes, express_in_place(sender, step));
        return writes;
    }
    bool retracts =
        step->before && (!step->after || delivery == DELIVERY_SIGNED || (step->hazards & ONLY(REKEY)));
    enum operation operation = step->before && !retracts ? OPERATION_UPDATE : OPERATION_INSERT;
    if (retracts)
        LIST_ADD(sender->arena, &writes, new_row(sender, step, OPERATION_DELETE, step->before));
    if (step->after)
        LIST_ADD(sender->arena, &writes, new_row(sender, step, operation, step->after));
    return writes;
}

struct write sender_express_again(struct sender *sender, const struct step *step, const struct value *row)
{
    return step->source->spec->delivery == DELIVERY_IN_PLACE
               ? rewritten_row(sender, step, OPERATION_SNAPSHOT, row)
               : new_row(sender, step, OPERATION_SNAPSHOT, row);
}

static int64_t stamp_unit(const struct field *field)
{
    enum { DIGITS_OF_MILLISECONDS = 13, DIGITS_IN_FRACTION = 6 };
    const struct table_column *column = field->column;
    int64_t unit = 1;
    if (field->type == TYPE_NUMBER)
        return column->whole_digits && column->whole_digits < DIGITS_OF_MILLISECONDS ? SECOND : MILLISECOND;
    if (field->type == TYPE_TIMESTAMP && column->scale != SCALE_FREE)
        for (int digits = column->scale; digits < DIGITS_IN_FRACTION; digits++)
            unit *= 10;
    return unit;
}

static struct value next_stamp(struct sender *sender, const struct field *field)
{
    int64_t unit = stamp_unit(field), instant = rig_clock_next_stamp(sender->clock, unit);
    if (field->type == TYPE_NUMBER)
        return cell_of_number(sender->arena, instant / unit);
    if (field->type == TYPE_TIMESTAMP && sender->model->dialect->local_literals)
        instant += clock_zone_offset(sender->model->project->timezone, instant);
    struct value stamp = value_of_text(timestamp_text(sender->arena, instant, ' ', 6));
    stamp.kind = field->type == TYPE_TIMESTAMP ? VALUE_TIMESTAMP : VALUE_TEXT;
    return stamp;
}

static void put_stamp(struct sender *sender, struct write *write, struct value stamp)
{
    struct value *cells = row_copy(sender->arena, write->source, write->cells);
    cells[write->source->roles[ROLE_LOADED_AT]] = stamp;
    write->cells = cells;
}

static bool takes_stamp(const struct write *write)
{
    return source_has(write->source, ROLE_LOADED_AT) && write->kind != WRITE_DELETE;
}

static void put_current_stamp(struct sender *sender, struct write *write)
{
    const struct source *source = write->source;
    struct source_stamps *stamps = &sender->stamps[source->index];
    if (stamps->current.unset) {
        stamps->last = stamps->current = next_stamp(sender, &source->fields[source->roles[ROLE_LOADED_AT]]);
        stamps->last_read = VALUE_UNSET;
    }
    put_stamp(sender, write, stamps->current);
}

/* Rows of one batch share a stamp, as they would from one transaction, until a key comes up again. */
void sender_stamp(struct sender *sender, struct writes *writes)
{
    LIST_EACH (write, writes) {
        if (!takes_stamp(write))
            continue;
        if (tally_add(sender->arena, &sender->stamped, write_target(write), 1) > 1)
            sender->stamps[write->source->index].current = VALUE_UNSET;
        put_current_stamp(sender, write);
    }
}

void sender_stamp_alike(struct sender *sender, struct writes *writes)
{
    LIST_EACH (write, writes)
        if (takes_stamp(write))
            put_current_stamp(sender, write);
}

bool sender_stamp_as_last_read(struct sender *sender, struct writes *writes)
{
    LIST_EACH (write, writes) {
        struct value stamp = sender->stamps[write->source->index].last_read;
        if (stamp.unset)
            return false;
        put_stamp(sender, write, stamp);
    }
    return true;
}

void sender_new_stamps(struct sender *sender)
{
    sender->batches_ended++;
    sender->stamped = (struct tally){0};
    for (size_t i = 0; i < sender->model->count; i++)
        sender->stamps[i].current = VALUE_UNSET;
}

void sender_note_run(struct sender *sender)
{
    for (size_t i = 0; i < sender->model->count; i++)
        sender->stamps[i].last_read = sender->stamps[i].last;
}
