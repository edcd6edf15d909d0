#include "connectors/files/csv/survey.h"

#include "common/base/memory.h"
#include "common/values/short_cells.h"

#define GROUPED SPELLING_BIT(SPELLING_GROUPED)
#define DECIMAL_COMMA SPELLING_BIT(SPELLING_DECIMAL_COMMA)
#define DAY_OR_MONTH_FIRST (SPELLING_BIT(SPELLING_DAY_FIRST) | SPELLING_BIT(SPELLING_MONTH_FIRST))
#define ALL_DETECTED (SPELLING_BIT(SPELLING_PATTERN) - SPELLING_BIT(SPELLING_GROUPED))

enum sign {
    SEEN_TEXT = 1 << 0,  /* any that is not empty */
    SEEN_LOCAL = 1 << 1, /* a cell that is no plain number or ISO date */
    SEEN_NUMBER = 1 << 2,
    SEEN_WHOLE_NUMBER = 1 << 3,
    SEEN_DATE = 1 << 4,
    SEEN_POINT = 1 << 5,
    SEEN_COMMA = 1 << 6,
    SEEN_SLASH_OR_DASH = 1 << 7,
};

struct example {
    char text[64];
    size_t size;
    bool local;
};

/* A cell only ever takes spellings away and adds signs. Once no spelling is left, the rest is not looked at,
 * so then only SEEN_TEXT may be relied on. */
struct evidence {
    unsigned fitting; /* the spellings that every cell so far fits */
    unsigned seen;
    struct example example;
};

struct survey {
    struct cursor *cursor;
    struct buffer scratch, unescaped;
    struct evidence columns[];
};

struct survey *survey_new(struct cursor *cursor)
{
    struct survey *survey = memory_zeroed(1, sizeof *survey + cursor->column_count * sizeof(struct evidence));
    survey->cursor = cursor;
    for (size_t i = 0; i < cursor->column_count; i++)
        survey->columns[i] = cursor->sampled ? cursor->sampled[i] : (struct evidence){ALL_DETECTED};
    return survey;
}

void survey_free(struct survey *survey)
{
    if (!survey)
        return;
    buffer_free(&survey->scratch);
    buffer_free(&survey->unescaped);
    free(survey);
}

/* A local cell beats a plain one, and the greatest text beats the others, whichever came first. */
static void offer_example(struct example *example, const char *text, size_t size, bool local)
{
    if (size > sizeof example->text)
        size = utf8_valid_prefix(text, sizeof example->text);
    if (local < example->local ||
        (local == example->local && bytes_compare(text, size, example->text, example->size) <= 0))
        return;
    memcpy(example->text, text, size);
    example->size = size;
    example->local = local;
}

static bool fits(struct survey *survey, enum spelling_kind kind, const struct value *cell)
{
    survey->scratch.size = 0;
    return spelling_read(&(struct spelling){.kind = kind}, cell->data, cell->size, &survey->scratch);
}

ALWAYS_INLINE void weigh_plain_number(struct survey *survey, struct evidence *evidence,
                                      const struct value *cell)
{
    bool has_point = short_has_point(cell->data, cell->size);
    evidence->fitting &= SPELLINGS_OF_NUMBERS;
    evidence->seen |= SEEN_NUMBER | (has_point ? SEEN_POINT : SEEN_WHOLE_NUMBER);
    if (!has_point || !(evidence->fitting & DECIMAL_COMMA))
        return;
    if (fits(survey, SPELLING_DECIMAL_COMMA, cell))
        offer_example(&evidence->example, cell->data, cell->size, false);
    else
        evidence->fitting &= ~DECIMAL_COMMA;
}

static void weigh_local(struct survey *survey, struct evidence *evidence, const struct value *cell)
{
    for (enum spelling_kind kind = SPELLING_GROUPED; kind < SPELLING_PATTERN; kind++)
        if ((evidence->fitting & SPELLING_BIT(kind)) && !fits(survey, kind, cell))
            evidence->fitting &= ~SPELLING_BIT(kind);
    evidence->seen |= SEEN_LOCAL;
    if (memchr(cell->data, '.', cell->size))
        evidence->seen |= SEEN_POINT;
    if (memchr(cell->data, ',', cell->size))
        evidence->seen |= SEEN_COMMA;
    if (cell->size > 2 && (memchr(cell->data, '/', 3) || memchr(cell->data, '-', 3)))
        evidence->seen |= SEEN_SLASH_OR_DASH;
    offer_example(&evidence->example, cell->data, cell->size, true);
}

static bool has_digit(const struct value *cell)
{
    for (size_t i = 0; i < cell->size; i++)
        if (is_digit(cell->data[i]))
            return true;
    return false;
}

static void weigh_date(struct evidence *evidence)
{
    evidence->seen |= SEEN_DATE;
    evidence->fitting &= ~SPELLINGS_OF_NUMBERS;
}

static void weigh_unusual(struct survey *survey, struct evidence *evidence, struct value cell)
{
    struct timestamp timestamp;
    if (!has_digit(&cell)) /* a word such as n/a says nothing either way */
        return;
    if (!is_digit(cell.data[0]) || !is_digit(cell.data[cell.size - 1]))
        text_trim(&cell.data, &cell.size);
    survey->scratch.size = 0;
    if (cell.size >= 10 && timestamp_parse(cell.data, cell.size, &timestamp))
        weigh_date(evidence);
    else if (number_canonical(cell.data, cell.size, NUMBER_PLAIN, &survey->scratch))
        weigh_plain_number(survey, evidence, &cell);
    else
        weigh_local(survey, evidence, &cell);
}

ALWAYS_INLINE void weigh(struct survey *survey, struct evidence *evidence, struct value cell)
{
    if (!cell.size)
        return;
    evidence->seen |= SEEN_TEXT;
    if (is_short_word(cell.data, cell.size))
        return;
    bool like_date = cell.size >= 10 && cell.data[4] == '-';
    if (like_date && short_timestamp_prefix(cell.data, cell.size))
        weigh_date(evidence);
    else if (short_number_prefix(cell.data, cell.size))
        weigh_plain_number(survey, evidence, &cell);
    else
        weigh_unusual(survey, evidence, cell);
}

/* The kind of plain cell that a column has shown already, so that one more would tell nothing. */
enum known_cell { KNOWN_NONE, KNOWN_WORD, KNOWN_WHOLE_NUMBER, KNOWN_DATE };

static enum known_cell known_cell_of(const struct evidence *evidence)
{
    if (evidence->seen & SEEN_DATE)
        return KNOWN_DATE;
    if (evidence->seen & SEEN_NUMBER)
        return (evidence->seen & SEEN_WHOLE_NUMBER) && !(evidence->seen & SEEN_POINT) ? KNOWN_WHOLE_NUMBER
                                                                                      : KNOWN_NONE;
    return evidence->seen & SEEN_TEXT ? KNOWN_WORD : KNOWN_NONE;
}

/* Of a cell as it stands in the record. */
ALWAYS_INLINE bool tells_nothing(enum known_cell known, const char *data, size_t size)
{
    if (known == KNOWN_WORD)
        return is_short_word(data, size);
    if (known == KNOWN_WHOLE_NUMBER)
        return is_short_whole_number(data, size);
    return known == KNOWN_DATE && size >= 10 && short_timestamp_prefix(data, size);
}

void survey_add(struct survey *survey, const struct record_block *block)
{
    const struct record_format format = survey->cursor->format;
    char *room = buffer_room(&survey->unescaped, record_room(block));
    for (size_t column = 0; column < survey->cursor->column_count; column++) {
        struct evidence *evidence = &survey->columns[column];
        const enum known_cell known = format.packed ? KNOWN_NONE : known_cell_of(evidence);
        for (size_t row = 0; row < block->count && evidence->fitting; row++) {
            const uint32_t *bounds = block->bounds + row * format.width + column;
            char *unescaped = room;
            if (!tells_nothing(known, block->data + (uint32_t)(bounds[0] + 1), bounds[1] - bounds[0] - 1))
                weigh(survey, evidence, record_cell(&format, block, row, column, &unescaped));
        }
    }
}

void survey_merge(struct survey *into, const struct survey *from)
{
    for (size_t i = 0; i < into->cursor->column_count; i++) {
        const struct example *example = &from->columns[i].example;
        into->columns[i].fitting &= from->columns[i].fitting;
        into->columns[i].seen |= from->columns[i].seen;
        offer_example(&into->columns[i].example, example->text, example->size, example->local);
    }
}

static unsigned local_spellings(const struct evidence *column)
{
    return column->seen & SEEN_LOCAL ? column->fitting : 0;
}

static bool takes_either_mark(const struct evidence *column)
{
    return column->fitting == SPELLINGS_OF_NUMBERS && (column->seen & (SEEN_POINT | SEEN_COMMA));
}

bool survey_is_open(const struct survey *survey)
{
    for (size_t i = 0; i < survey->cursor->column_count; i++)
        if (__builtin_popcount(local_spellings(&survey->columns[i])) > 1)
            return true;
    return false;
}

bool survey_needs_the_rest(const struct survey *survey)
{
    for (size_t i = 0; i < survey->cursor->column_count; i++) {
        const struct evidence *column = &survey->columns[i];
        /* Cells that all look like 12.345 are equal to one another, or not, whatever the point means. */
        bool all_alike =
            !(column->seen & SEEN_WHOLE_NUMBER) && (survey->cursor->sampled[i].seen & SEEN_POINT);
        if (local_spellings(column) || (takes_either_mark(column) && !all_alike))
            return true;
    }
    return false;
}

/* The spellings of numbers that some column's own cells prove. */
static unsigned proven_marks(const struct survey *survey)
{
    unsigned proven = 0;
    for (size_t i = 0; i < survey->cursor->column_count; i++) {
        const struct evidence *column = &survey->columns[i];
        if ((column->fitting == GROUPED && (column->seen & SEEN_POINT)) ||
            (column->fitting == DECIMAL_COMMA && (column->seen & SEEN_COMMA)))
            proven |= column->fitting;
    }
    return proven;
}

/* A file keeps to one decimal mark, so a column that proves it speaks for the others. */
static void choose_mark(unsigned proven, struct column_survey *found)
{
    if (proven == DECIMAL_COMMA || proven == GROUPED) {
        found->mark = MARK_OF_OTHER_COLUMNS;
        if (proven == DECIMAL_COMMA || found->spellings)
            found->spellings = proven;
        return;
    }
    found->mark = MARK_OPEN;
    if (!found->has_comma)
        found->spellings &= GROUPED;
    else if (found->delimiter == ';' && !proven)
        found->spellings = DECIMAL_COMMA;
    found->by_custom = found->delimiter != ',' || found->spellings;
}

static struct column_survey conclude(const struct evidence *column, char delimiter, unsigned proven)
{
    unsigned seen = column->fitting ? column->seen : SEEN_TEXT;
    struct column_survey found = {.spellings = local_spellings(column),
                                  .delimiter = delimiter,
                                  .is_filled = seen & SEEN_TEXT,
                                  .is_mixed = !column->fitting,
                                  .has_numbers = seen & SEEN_NUMBER,
                                  .has_dates = seen & SEEN_DATE,
                                  .has_point = seen & SEEN_POINT,
                                  .has_comma = seen & SEEN_COMMA};
    if (takes_either_mark(column))
        choose_mark(proven, &found);
    else if (found.spellings == SPELLINGS_OF_NUMBERS) /* such as (7) or 1 234, which both read alike */
        found.spellings = GROUPED;
    /* Nobody writes the month first with points. */
    if (found.spellings == DAY_OR_MONTH_FIRST && !(seen & SEEN_SLASH_OR_DASH))
        found.spellings = SPELLING_BIT(SPELLING_DAY_FIRST);
    found.expected = found.spellings != DECIMAL_COMMA || (delimiter == ';' && found.has_comma);
    return found;
}

void survey_conclude(const struct survey *survey, enum survey_extent extent)
{
    struct cursor *cursor = survey->cursor;
    struct evidence *kept = ARENA_ARRAY(&cursor->arena, struct evidence, cursor->column_count);
    unsigned proven = proven_marks(survey);
    for (size_t i = 0; i < cursor->column_count; i++) {
        const struct evidence *column = &survey->columns[i];
        struct column_survey *found = &cursor->columns[i].survey;
        *found = conclude(column, cursor->format.delimiter, proven);
        found->example = arena_copy(&cursor->arena, column->example.text, column->example.size);
        kept[i] = *column;
    }
    cursor->sampled = extent == SURVEYED_IN_PART ? kept : NULL;
}
