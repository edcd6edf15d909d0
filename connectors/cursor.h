/* One forward scan over rows, from a file or a query. It can be read by the row or by the block. */
#ifndef LOCKSTEP_CURSOR_H
#define LOCKSTEP_CURSOR_H

#include "common/values/records.h"

#include <pthread.h>
#include <stdatomic.h>

enum cursor_step {
    CURSOR_ERROR = -1, /* the scan is incomplete, so there is no verdict */
    CURSOR_END = 0,    /* every row was delivered */
    CURSOR_ROW = 1,
};

enum column_typing {
    TYPING_FIRM,  /* every value has the declared type */
    TYPING_LOOSE, /* each value has a type of its own; the declared one is an intention */
    TYPING_NONE,  /* a file: all is text */
};

/* What tells whether a number such as 12.000 or 1,234 has a decimal mark or a thousands separator. */
enum mark_evidence {
    MARK_SETTLED, /* the column's own cells, or it has no such number */
    MARK_OF_OTHER_COLUMNS,
    MARK_OPEN, /* nothing in the file */
};

/* What the cells of a file's column showed. */
struct column_survey {
    unsigned spellings; /* the local spellings that fit it, by SPELLING_BIT; more than one is ambiguous */
    bool expected;      /* the file's dialect leads one to expect that spelling */
    bool by_custom;     /* the cells would allow another */
    enum mark_evidence mark;
    char delimiter;
    bool is_filled;
    bool is_mixed;               /* no one spelling, plain or local, fits all of its cells */
    bool has_numbers, has_dates; /* spelled plainly, with no cell of another kind but words */
    bool has_point, has_comma;
    const char *example;
};

struct column {
    const char *name;
    enum value_type type;
    enum column_typing typing;
    unsigned char float_bytes; /* 4 or 8 for a float column */
    bool is_integer;
    bool unnamed; /* the file's header leaves it blank */
    struct column_survey survey;
};

struct cursor;

struct selected_column {
    size_t position;
    bool as_printed; /* its very text matters, and not only its value */
};

struct selection {
    LIST_FIELDS(struct selected_column);
    bool packed;
};

/* A connector fills in next_row or next_block. */
struct cursor_ops {
    enum cursor_step (*next_row)(struct cursor *cursor, struct value *cells, struct error *err);
    enum cursor_step (*next_block)(struct cursor *cursor, struct record_block *block, struct error *err);
    /* Optional, before the first block. Blocks then hold only these columns, in this order, and `format` says
     * so. */
    void (*select)(struct cursor *cursor, const struct selection *selection);
    /* These two are for a source whose blocks have a file_offset. */
    int (*reread)(struct cursor *cursor, uint64_t offset, char *data, size_t size, struct error *err);
    int (*check_unchanged)(struct cursor *cursor, struct error *err);
    void (*close)(struct cursor *cursor);
};

/* The first member of each connector's own struct. Callers may read the fields down to `notices`. */
struct cursor {
    struct column *columns;
    size_t column_count;
    struct record_format format;
    uint64_t expected_rows, expected_bytes; /* estimates; 0 if unknown */
    _Atomic uint64_t bytes_read;
    const struct evidence *sampled; /* of a file of which only the start has been surveyed; else NULL */
    bool encoding_guessed;          /* known once the scan has ended */
    struct strings notices;         /* what was skipped or assumed; complete once the scan has ended */

    const struct cursor_ops *ops;
    struct arena arena;
    bool concurrent;       /* next_block may be called from several threads at once */
    atomic_bool abandoned; /* a wait for rows should give up */
    pthread_mutex_t lock;
    enum cursor_step last_step;
    struct value *cells;
    struct record_block block;
    size_t block_row;
    struct buffer unescaped;
};

/* On CURSOR_ROW, *cells is borrowed until the next call. */
enum cursor_step cursor_next(struct cursor *cursor, const struct value **cells, struct error *err);
/* Fills the caller's block, perhaps with no rows. Threads may call it at once; blocks come in any order. */
enum cursor_step cursor_next_block(struct cursor *cursor, struct record_block *block, struct error *err);
/* Reads again part of a block that had a file_offset. */
int cursor_reread(struct cursor *cursor, uint64_t offset, char *data, size_t size, struct error *err);
/* Fails if the source is known to have changed since it was opened. */
int cursor_check_unchanged(struct cursor *cursor, struct error *err);
/* Makes a wait for rows in another thread give up. */
void cursor_abandon(struct cursor *cursor);
/* Abandons any unread rows and frees the cursor. Accepts NULL. */
void cursor_close(struct cursor *cursor);

/* For connectors: a zeroed struct of `size` bytes that starts with a cursor in the tagged format. */
NEVER_NULL void *cursor_new(size_t size, const struct cursor_ops *ops);
int cursor_set_width(struct cursor *cursor, size_t column_count, struct error *err);
/* Fails, since the rows no longer fit the columns that were described. */
int cursor_columns_changed(struct error *err);
/* Fails if the user has interrupted, or the cursor has been abandoned. */
int cursor_check_wanted(struct cursor *cursor, struct error *err);

#endif
