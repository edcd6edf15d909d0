/* One page with no scripts and no outside requests. */
#include "verifier/report/document/plot.h"
#include "verifier/report/formats/formats.h"

#include <math.h>
#include <stdlib.h>

#define DOUBT_HEIGHT 30.0
#define MOST_COLUMNS_THAT_WRAP 4

/* At the width of a phone, each row of a table that does not fit becomes a card of named cells. */
static const char head[] =
    "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n<style>\n"
    ":root{color-scheme:light dark;--ink:#1c2128;--paper:#fff;--quiet:#59636e;--line:#d5dbe1;\n"
    "--panel:#f5f7f9;--good:#16723a;--bad:#c0262d;--doubt:#8a5a00;--mark:#ffe3e0;--less:#1f66b8}\n"
    "@media(prefers-color-scheme:dark){\n"
    ":root{--ink:#e4e9ef;--paper:#12161c;--quiet:#9aa5b1;--line:#333c47;\n"
    "--panel:#1b2129;--good:#5fcf82;--bad:#ff8b85;--doubt:#e3b341;--mark:#4d2226;--less:#6cb0ff}}\n"
    "body{max-width:66rem;margin:0 auto;padding:1rem;font:16px/1.5 system-ui,sans-serif;\n"
    "color:var(--ink);background:var(--paper);overflow-wrap:anywhere}\n"
    "header{color:var(--quiet);font-size:.85rem}header strong{margin-right:.5rem}\n"
    "header span{white-space:nowrap}\n"
    "h1{font-size:1.35rem;margin:1rem 0;padding:.7rem 1rem;border-left:.4rem solid;\n"
    "background:var(--panel)}\n"
    "h2{font-size:1.1rem;margin:2rem 0 .5rem}p{margin:.5rem 0}\n"
    "section{margin-top:3rem}section h2{padding:.5rem 1rem;border-left:.4rem solid;background:var(--panel)}\n"
    "h3{font-size:1rem;margin:1.5rem 0 .5rem}\n"
    "code{font-size:.9em;padding:.1rem .25rem;background:var(--panel);border-radius:.2rem}\n"
    "article{margin:.6rem 0;padding:.5rem .9rem;border:1px solid var(--line);border-left:.4rem solid;\n"
    "display:grid;grid-template-columns:3fr 2fr;gap:0 1.5rem;break-inside:avoid}\n"
    "article>*{color:var(--ink);min-width:0}article h2{margin:0;font-size:1rem}\n"
    "article p{margin:.2rem 0 0;grid-column:1/-1;font-size:.9rem}small{color:var(--quiet)}\n"
    "article figure{margin:.2rem 0}article figure svg{height:2.8rem}article figcaption{font-size:.75rem}\n"
    "dl{display:flex;flex-wrap:wrap;gap:.2rem 1.3rem;margin:.2rem 0;font-size:.9rem}\n"
    "dt{font-size:.75rem;color:var(--quiet)}dd{margin:0}.key{font-size:.85rem}.key span{white-space:nowrap}\n"
    ".scroll,pre{overflow-x:auto;margin:1rem 0}\n"
    "pre{padding:.7rem 1rem;background:var(--panel);font-size:.85rem}\n"
    "table{border-collapse:collapse;font-size:.9rem;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:.25rem .7rem;text-align:left;vertical-align:top}\n"
    "th,td{white-space:pre-wrap;overflow-wrap:break-word}.wide td{white-space:pre}\n"
    "th{color:var(--quiet);font-weight:600}\n"
    "td{border-top:1px solid var(--line)}.continues td{border-top:0}.number{text-align:right}\n"
    ".good{color:var(--good)}.bad{color:var(--bad)}\n"
    ".doubt{color:var(--doubt)}.quiet{color:var(--quiet)}\n"
    "mark{color:inherit;background:var(--mark);font-weight:600;padding:.1rem .25rem;\n"
    "margin:0 -.25rem;border-radius:.2rem}\n"
    "ol{padding-left:2rem}li{padding:.3rem 0 .3rem .6rem;border-left:2px solid var(--line)}\n"
    "li div{font-size:.9rem;padding-left:1em;text-indent:-1em}\n"
    "svg{display:block;width:min(22vw,22rem);height:1.3rem}line{stroke:var(--quiet)}\n"
    "rect{fill:var(--bad)}rect.less{fill:var(--less)}\n"
    "figure{margin:1rem 0}figure svg{width:100%;height:4.5rem}figure rect{fill:currentColor}\n"
    "figure svg.low{height:1.35rem}\n"
    "figcaption{color:var(--quiet);font-size:.85rem}figcaption span{white-space:nowrap}\n"
    ".plot{max-width:46rem;font-size:.8rem}.plot text{fill:currentColor}.plot circle{fill:currentColor}\n"
    ".plot svg{width:calc(100% - 5.5rem);height:16rem;margin:2rem 0 3.2rem 4rem;overflow:visible}\n"
    ".plot line{stroke:currentColor;stroke-width:2.5}.plot .grid{stroke:var(--line);stroke-width:1}\n"
    ".plot .drop{stroke-width:1;stroke-dasharray:3}.first{color:var(--doubt)}.second{color:var(--less)}\n"
    ".plot line.first{stroke-dasharray:8 4}\n"
    ".plot .label{font-weight:600;paint-order:stroke;stroke:var(--paper);stroke-width:4}\n"
    "@media(max-width:40rem){\n"
    "article{display:block}\n"
    "h1{font-size:1.1rem}table{font-size:.82rem}th,td{padding:.25rem .3rem}td svg{width:12vw}\n"
    ".cards,.cards tbody{display:block}.cards tr:first-child,.cards td:empty{display:none}\n"
    ".cards tr{display:flex;flex-wrap:wrap;gap:0 .4rem;padding:.2rem 0}\n"
    ".cards tr{border-top:1px solid var(--line)}.cards .continues{border-top-style:dotted}\n"
    ".cards td{border:0;text-align:left;white-space:pre-wrap;overflow-wrap:anywhere}\n"
    ".cards td::before{content:attr(data-name);display:block;font-size:.68rem;color:var(--quiet)}}\n"
    "</style>\n<title>";

static const char *const tone_classes[] = {
    [TONE_PLAIN] = "plain", [TONE_GOOD] = "good",   [TONE_BAD] = "bad",
    [TONE_DOUBT] = "doubt", [TONE_QUIET] = "quiet", [TONE_MARKED] = "plain"};

static const char timeline_key[] =
    "<span class=\"good\">■ equal</span> <span class=\"bad\">■ different, by keys</span> "
    "<span class=\"doubt\">■ no verdict</span>";

/* Our own commands are set as code. Other backticks may be a user's, and stay. */
static void add_prose(struct buffer *out, const char *text)
{
    struct arena arena = {0};
    for (const char *start, *end; (start = strstr(text, "`lockstep ")) && (end = strchr(start + 1, '`'));
         text = end + 1) {
        add_markup_text(out, arena_copy(&arena, text, (size_t)(start - text)));
        buffer_add_text(out, "<code>");
        add_markup_text(out, arena_copy(&arena, start + 1, (size_t)(end - start - 1)));
        buffer_add_text(out, "</code>");
    }
    add_markup_text(out, text);
    arena_free(&arena);
}

static void add_element(struct buffer *out, const char *name, enum tone tone, const char *text)
{
    buffer_printf(out, "<%s class=\"%s\">", name, tone_classes[tone]);
    if (text_same(name, "pre"))
        add_markup_text(out, text);
    else
        add_prose(out, text);
    buffer_printf(out, "</%s>", name);
}

static void add_cell(struct buffer *out, const char *name, struct report_cell cell, bool numeric,
                     const char *column)
{
    buffer_printf(out, "<%s class=\"%s%s\" data-name=\"", name, tone_classes[cell.tone],
                  numeric ? " number" : "");
    add_markup_text(out, column);
    buffer_add_text(out, cell.tone == TONE_MARKED ? "\"><mark>" : "\">");
    add_markup_text(out, cell.text);
    buffer_printf(out, "%s</%s>", cell.tone == TONE_MARKED ? "</mark>" : "", name);
}

static double bar_length(const struct report_row *row)
{
    struct buffer digits = {0};
    for (const char *at = cell_at(row, 1).text; *at; at++)
        if (*at != ',')
            buffer_add_char(&digits, *at);
    double length = strtod(buffer_text(&digits), NULL);
    buffer_free(&digits);
    return isfinite(length) ? length : 0;
}

static void add_bar(const struct block *table, const struct report_row *row, struct buffer *out)
{
    double least = 0, most = 0, length = bar_length(row);
    for (size_t i = 1; i < table->count; i++) {
        least = fmin(least, bar_length(table->items[i]));
        most = fmax(most, bar_length(table->items[i]));
    }
    double scale = most > least ? 100 / (most - least) : 0, zero = -least * scale;
    buffer_printf(
        out,
        "<td><svg aria-hidden=\"true\"><rect%s x=\"%.2f%%\" y=\"15%%\" width=\"%.2f%%\" height=\"70%%\"/>"
        "<line x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/></svg></td>",
        length < 0 ? " class=\"less\"" : "", zero + fmin(length, 0) * scale, fabs(length) * scale, zero,
        zero);
}

/* In percent of the timeline's height. It grows with the keys that differ. */
static double mark_height(const struct report_row *row, double most)
{
    enum tone tone = cell_at(row, 0).tone;
    if (tone == TONE_BAD)
        return 45 + 55 * bar_length(row) / most;
    return tone == TONE_GOOD ? DOUBT_HEIGHT / 2 : DOUBT_HEIGHT;
}

static void add_timeline(const struct block *timeline, const char *key, struct buffer *out)
{
    enum { FEWEST_SLOTS = 14 };
    double most = 1, slot = 100.0 / (double)MAX_OF(timeline->count, FEWEST_SLOTS);
    bool has_difference = false;
    LIST_EACH (row, timeline) {
        most = fmax(most, bar_length(*row));
        has_difference |= cell_at(*row, 0).tone == TONE_BAD;
    }
    buffer_printf(out, "<figure><svg%s role=\"img\" aria-label=\"timeline of shadow runs\">\n",
                  has_difference ? "" : " class=\"low\"");
    for (size_t i = 0; i < timeline->count; i++) {
        const struct report_row *row = timeline->items[i];
        enum tone tone = cell_at(row, 0).tone;
        double height = mark_height(row, most) * (has_difference ? 1 : 100 / DOUBT_HEIGHT);
        buffer_printf(
            out,
            "<rect class=\"%s\" x=\"%.2f%%\" y=\"%.1f%%\" width=\"%.2f%%\" height=\"%.1f%%\" rx=\"2\">"
            "<title>%s: %s",
            tone_classes[tone], (double)i * slot, 100 - height, slot * 0.8, height, cell_at(row, 0).text,
            cell_at(row, 2).text);
        if (tone == TONE_BAD)
            buffer_printf(out, ", keys: %s", cell_at(row, 1).text);
        buffer_add_text(out, "</title></rect>\n");
    }
    buffer_add_text(out, "</svg><figcaption>");
    add_markup_text(out, timeline->caption);
    buffer_printf(out, ". %s</figcaption></figure>", key);
}

static size_t longest_word(const char *text)
{
    size_t longest = 0;
    for (size_t size; *text; text += size + (text[size] == ' ')) {
        size = strcspn(text, " ");
        longest = MAX_OF(longest, utf8_length(text, size));
    }
    return longest;
}

/* Roughly, in characters. Headers always wrap. */
static bool fits_a_phone(const struct block *table)
{
    enum { PHONE_WIDTH = 43, BAR_WIDTH = 7 };
    size_t count = table->items[0]->count, width = table->kind == BLOCK_BARS ? BAR_WIDTH : 0;
    for (size_t i = 0; i < count; i++) {
        size_t widest = 0;
        LIST_EACH (row, table) {
            const char *text = cell_at(*row, i).text;
            bool wraps = row == table->items || count <= MOST_COLUMNS_THAT_WRAP;
            size_t least = wraps ? longest_word(text) : utf8_length(text, strlen(text));
            widest = MAX_OF(widest, least);
        }
        width += widest + 1;
    }
    return width <= PHONE_WIDTH;
}

static void add_table(const struct block *table, struct buffer *out)
{
    size_t count = table->items[0]->count;
    struct arena arena = {0};
    bool *numeric = ARENA_ARRAY(&arena, bool, count);
    for (size_t i = 0; i < count; i++)
        numeric[i] = column_is_numeric(table, i);
    const char *width = count > MOST_COLUMNS_THAT_WRAP ? "wide" : "narrow";
    const char *on_a_phone = fits_a_phone(table) ? "rows" : "cards";
    buffer_printf(out, "<div class=\"scroll\"><table class=\"%s %s\">\n", width, on_a_phone);
    LIST_EACH (row, table) {
        bool header = row == table->items;
        buffer_add_text(out, (*row)->continues ? "<tr class=\"continues\">" : "<tr>");
        for (size_t i = 0; i < count; i++) {
            add_cell(out, header ? "th" : "td", cell_at(*row, i), numeric[i],
                     cell_at(table->items[0], i).text);
            if (table->kind == BLOCK_BARS && i == 1 && header)
                buffer_add_text(out, "<th></th>");
            else if (table->kind == BLOCK_BARS && i == 1)
                add_bar(table, *row, out);
        }
        buffer_add_text(out, "</tr>\n");
    }
    buffer_add_text(out, "</table></div>");
    arena_free(&arena);
}

static void add_steps(const struct block *steps, struct buffer *out)
{
    buffer_add_text(out, "<ol>\n");
    LIST_EACH (step, steps) {
        buffer_add_text(out, "<li>");
        for (size_t line = 0; line < (*step)->count; line++)
            add_element(out, line ? "div" : "span", cell_at(*step, line).tone, cell_at(*step, line).text);
        buffer_add_text(out, "</li>\n");
    }
    buffer_add_text(out, "</ol>");
}

static void add_card(const struct report_row *header, const struct report_row *row, struct buffer *out)
{
    struct report_cell verdict = cell_at(row, 1), sentence = cell_at(row, header->count - 1);
    buffer_printf(out, "<article class=\"%s\"><div><h2>", tone_classes[verdict.tone]);
    add_markup_text(out, cell_at(row, 0).text);
    buffer_add_text(out, ": ");
    add_element(out, "span", verdict.tone, verdict.text);
    buffer_add_text(out, "</h2>");
    if (row->subtitle)
        add_element(out, "small", TONE_PLAIN, row->subtitle);
    buffer_add_text(out, "<dl>");
    for (size_t i = 2; i + 1 < header->count; i++) {
        struct report_cell fact = cell_at(row, i);
        if (!*fact.text)
            continue;
        buffer_add_text(out, "<div>");
        add_element(out, "dt", TONE_PLAIN, cell_at(header, i).text);
        add_element(out, "dd", fact.tone, fact.text);
        buffer_add_text(out, "</div>");
    }
    buffer_add_text(out, "</dl></div>\n");
    if (row->timeline)
        add_timeline(row->timeline, "", out);
    add_element(out, "p", sentence.tone, sentence.text);
    buffer_add_text(out, "</article>\n");
}

static void add_board(const struct block *board, struct buffer *out)
{
    bool has_timeline = false;
    LIST_EACH (row, board)
        has_timeline |= (*row)->timeline != NULL;
    if (has_timeline)
        buffer_printf(out, "<p class=\"key quiet\">Shadow runs, the oldest first: %s</p>\n", timeline_key);
    for (size_t i = 1; i < board->count; i++)
        add_card(board->items[0], board->items[i], out);
}

static void add_databases(const struct strings *databases, struct buffer *out)
{
    enum { MOST_IN_A_LINE = 2 };
    if (databases->count > MOST_IN_A_LINE) {
        buffer_printf(out, "<details><summary>%zu databases</summary>", databases->count);
        LIST_EACH (name, databases)
            add_element(out, "div", TONE_PLAIN, *name);
        buffer_add_text(out, "</details>");
        return;
    }
    buffer_add_text(out, databases->count ? "<div>Database: " : "<div>No database");
    LIST_EACH (name, databases) {
        buffer_add_text(out, name == databases->items ? "" : " and ");
        add_markup_text(out, *name);
    }
    buffer_add_text(out, "</div>");
}

static void add_header(const struct report *report, struct buffer *out)
{
    buffer_add_text(out, "<header>");
    add_element(out, "strong", TONE_PLAIN, report->title);
    buffer_add_text(out, " version " LOCKSTEP_VERSION);
    if (report->origin.time)
        buffer_printf(out, ", <span>%s</span>", report->origin.time);
    add_databases(&report->origin.databases, out);
    buffer_add_text(out, "</header>\n");
}

static void add_block(const struct block *block, bool in_part, struct buffer *out)
{
    static const char *const elements[] = {
        [BLOCK_VERDICT] = "h1", [BLOCK_HEADING] = "h2", [BLOCK_PARAGRAPH] = "p", [BLOCK_CODE] = "pre"};
    if (block->plot)
        plot_render(block->plot, out);
    if (block->kind == BLOCK_HEADING && in_part && !block->opens_part)
        add_element(out, "h3", block->tone, block->text);
    else if (block->text)
        add_element(out, elements[block->kind], block->tone, block->text);
    else if (block->kind == BLOCK_TIMELINE)
        add_timeline(block, timeline_key, out);
    else if (block->kind == BLOCK_STEPS)
        add_steps(block, out);
    else if (block->kind == BLOCK_BOARD)
        add_board(block, out);
    else
        add_table(block, out);
    buffer_add_char(out, '\n');
}

void render_html(const struct report *report, struct buffer *out)
{
    bool in_part = false;
    buffer_add_text(out, head);
    add_markup_text(out, report->title);
    buffer_add_text(out, "</title>\n</head>\n<body>\n");
    add_header(report, out);
    buffer_add_text(out, "<main>\n");
    LIST_EACH (block, &report->blocks) {
        if ((*block)->opens_part)
            buffer_add_text(out, in_part ? "</section>\n<section>\n" : "<section>\n");
        in_part |= (*block)->opens_part;
        add_block(*block, in_part, out);
    }
    buffer_printf(out, "%s</main>\n</body>\n</html>\n", in_part ? "</section>\n" : "");
}
