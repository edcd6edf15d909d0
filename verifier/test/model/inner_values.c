#include "verifier/test/model/inner_values.h"

#include "verifier/test/model/json_parts.h"
#include "verifier/test/model/values.h"

#include <stdlib.h>

#define MOST_FROM_OTHER_ROWS 2
#define MOST_FROM_SQL 4
#define MOST_PARTS 24

struct editing {
    const struct model *model;
    const struct field *field;
    const struct value *value;
    struct arena *arena;
    struct values edits;
};

static void add_edit(struct editing *editing, const char *text)
{
    struct value edited = {text, strlen(text), editing->value->kind};
    size_t length = editing->field->column->length;
    LIST_EACH (known, &editing->edits)
        if (value_equal(known, &edited))
            return;
    if (!value_equal(editing->value, &edited) && (!length || utf8_length(text, edited.size) <= length))
        LIST_ADD(editing->arena, &editing->edits, edited);
}

static void replace_span(struct editing *editing, size_t start, size_t end, const char *text)
{
    const struct value *value = editing->value;
    add_edit(editing, arena_printf(editing->arena, "%.*s%s%.*s", (int)start, value->data, text,
                                   (int)(value->size - end), value->data + end));
}

/* With the comma after it, or else the one before. */
static void remove_part(struct editing *editing, const struct json_part *part)
{
    const char *text = editing->value->data;
    size_t start = part->start, end = part->end;
    while (is_space(text[end]))
        end++;
    if (text[end] == ',')
        end++;
    else
        while (is_space(text[start - 1]) || text[start - 1] == ',')
            start--;
    replace_span(editing, start, end, "");
}

static bool mentions_name(const struct strings *neighbours, const char *name)
{
    LIST_EACH (neighbour, neighbours)
        if (text_ends(*neighbour, name))
            return true;
    return false;
}

static bool is_plain_word(const char *text)
{
    for (const char *c = text; *c; c++)
        if (!is_letter(*c) && !is_digit(*c) && !strchr("_-. ", *c))
            return false;
    return is_letter(*text);
}

static bool names_a_part(const struct json_parts *parts, const char *text)
{
    LIST_EACH (part, parts)
        if (text_same(part->name, text))
            return true;
    return false;
}

static void change_text(struct editing *editing, const struct json_parts *parts, const struct json_part *part)
{
    size_t left = MOST_FROM_SQL;
    LIST_EACH (named, &editing->model->clues.texts) {
        if (!left || !is_plain_word(named->text) || names_a_part(parts, named->text) ||
            !mentions_name(&named->neighbours, part->name))
            continue;
        size_t before = editing->edits.count;
        replace_span(editing, part->value + 1, part->end - 1, named->text);
        left -= editing->edits.count - before;
    }
    /* One that starts with a digit may be a date or a number. */
    if (is_letter(editing->value->data[part->value + 1]))
        replace_span(editing, part->end - 1, part->end - 1, "_1");
}

static void change_number(struct editing *editing, const struct json_part *part)
{
    const char *text = editing->value->data + part->value;
    size_t left = MOST_FROM_SQL, whole = strspn(text, "-0123456789");
    long long number = strtoll(text, NULL, 10);
    if (number < INT64_MAX)
        replace_span(editing, part->value, part->value + whole,
                     arena_printf(editing->arena, "%lld", number + 1));
    LIST_EACH (named, &editing->model->clues.numbers) {
        const char *digits = named->text;
        bool is_json = !text_ends(digits, ".") && !(digits[0] == '0' && is_digit(digits[1]));
        bool keeps_whole = text[whole] == '.' || !strchr(digits, '.');
        if (!left || !is_json || !keeps_whole || !mentions_name(&named->neighbours, part->name))
            continue;
        replace_span(editing, part->value, part->end, digits);
        left--;
    }
}

/* What other documents hold in the same place. */
static void borrow_values(struct editing *editing, const struct json_part *part)
{
    size_t most = editing->edits.count + MOST_FROM_OTHER_ROWS;
    LIST_EACH (other, &editing->field->pool) {
        struct json_parts parts = json_parts_of(editing->arena, other);
        LIST_EACH (theirs, &parts)
            if (editing->edits.count < most && text_same(theirs->path, part->path))
                replace_span(
                    editing, part->value, part->end,
                    arena_copy(editing->arena, other->data + theirs->value, theirs->end - theirs->value));
    }
}

static void edit_part(struct editing *editing, const struct json_parts *parts, const struct json_part *part)
{
    char first = editing->value->data[part->value];
    remove_part(editing, part);
    if (first == '{' || first == '[')
        return;
    if (first == '"')
        change_text(editing, parts, part);
    else if (first == 't' || first == 'f')
        replace_span(editing, part->value, part->end, first == 't' ? "false" : "true");
    else if (first != 'n')
        change_number(editing, part);
    if (!part->is_element) {
        borrow_values(editing, part);
        replace_span(editing, part->value, part->end, "null");
    }
}

/* An array's braces are no part of its items. */
static struct strings items_of(struct arena *arena, char delimiter, const struct value *value)
{
    struct strings items = {0};
    size_t braces = value->size >= 2 && *value->data == '{';
    const char *text = arena_copy(arena, value->data + braces, value->size - 2 * braces);
    while (*text) {
        size_t size = strcspn(text, (char[]){delimiter, '\0'});
        LIST_ADD(arena, &items, arena_copy(arena, text, size));
        text += size + (text[size] != '\0');
    }
    return items;
}

static void add_list(struct editing *editing, const struct strings *items)
{
    const char *joined = strings_join(editing->arena, items, (char[]){editing->field->delimiter, '\0'});
    bool has_braces = editing->value->size && *editing->value->data == '{';
    add_edit(editing, has_braces ? arena_printf(editing->arena, "{%s}", joined) : joined);
}

/* With `item` in that place, which may be one past the end; or with nothing there, if it is NULL. */
static void put_item(struct editing *editing, const struct strings *items, size_t place, const char *item)
{
    struct strings changed = {0};
    if (item && strings_find(items, item) != NOT_FOUND)
        return;
    for (size_t i = 0; i <= items->count; i++) {
        if (i == place && item)
            LIST_ADD(editing->arena, &changed, item);
        else if (i != place && i < items->count)
            LIST_ADD(editing->arena, &changed, items->items[i]);
    }
    add_list(editing, &changed);
}

static void edit_list(struct editing *editing)
{
    struct arena *arena = editing->arena;
    struct strings items = items_of(arena, editing->field->delimiter, editing->value), known = {0},
                   reversed = {0};
    LIST_EACH (other, &editing->field->pool) {
        struct strings theirs = items_of(arena, editing->field->delimiter, other);
        LIST_EACH (item, &theirs)
            if (strings_find(&items, *item) == NOT_FOUND && known.count < MOST_FROM_SQL)
                strings_add_once(arena, &known, *item);
    }
    for (size_t place = 0; place < MIN_OF(items.count, MOST_PARTS); place++) {
        const char *item = items.items[place];
        put_item(editing, &items, place, NULL);
        if (known.count)
            put_item(editing, &items, place, known.items[place % known.count]);
        /* One that holds another, for a job that looks for items with LIKE. */
        put_item(editing, &items, place, arena_printf(arena, "%s1", item));
        LIST_ADD(arena, &reversed, items.items[items.count - 1 - place]);
    }
    LIST_EACH (item, &known)
        put_item(editing, &items, items.count, *item);
    add_list(editing, &reversed);
}

struct values inner_edits(const struct model *model, const struct field *field, const struct value *value,
                          struct arena *arena)
{
    struct editing editing = {model, field, value, arena};
    if (value->kind == VALUE_NULL || field->is_key || field->is_unique || field->is_link)
        return editing.edits;
    struct json_parts parts = json_parts_of(arena, value);
    if (field->delimiter)
        edit_list(&editing);
    for (size_t i = 0; !field->delimiter && i < MIN_OF(parts.count, MOST_PARTS); i++)
        edit_part(&editing, &parts, &parts.items[i]);
    return editing.edits;
}

static bool is_named_in_sql(const struct sql_clues *clues, const struct field *field, char delimiter)
{
    LIST_EACH (named, &clues->texts)
        if (strchr(named->text, delimiter) && strlen(named->text) <= 3 &&
            mentions_name(&named->neighbours, field->name))
            return true;
    return false;
}

char inner_find_delimiter(const struct sql_clues *clues, const struct field *field)
{
    bool is_array = text_ends(field->column->type_name, "[]");
    if (!is_array && !field_is_free_text(field))
        return 0;
    for (const char *delimiter = is_array ? "," : ",;|/ "; *delimiter; delimiter++) {
        size_t lists = 0;
        for (size_t i = 0; i < field->seen; i++) {
            const struct value *value = &field->pool.items[i];
            /* Quoted items and nested arrays would take a parser. */
            if (is_array && (!value->size || strpbrk(value->data + 1, "\"{")))
                return 0;
            lists += memchr(value->data, *delimiter, value->size) != NULL;
        }
        bool is_usual = strchr(",;|", *delimiter) && 3 * lists >= field->seen;
        if (is_array || (lists && (is_usual || is_named_in_sql(clues, field, *delimiter))))
            return *delimiter;
    }
    return 0;
}
