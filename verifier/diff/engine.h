/* The state of one comparison, and its stages.
 *
 * 1. first_pass.c hashes every row into one 128-bit total, adding for one side and subtracting for the
 *    other. Equal multisets leave it at zero. Unequal ones do so only by a collision, under a seed that is
 *    new for each run. 32 bits of the hash also go into a bucket chosen by the key, which is narrow so that
 *    the table stays in the processor's caches. Each row's bucket and length are noted.
 * 2. second_pass.c uses those notes to fetch only the rows of buckets that are not zero, and sorts them by
 *    key. They must add up to the total, which proves that the other rows cancel. If they do not, a bucket
 *    came to zero by chance, and every row is fetched.
 * 3. classify.c compares each key's rows value by value. Tolerances apply only there.
 *
 * Before the third, whole_files.c may find that a file's sample misled the plan, and the first two are
 * repeated. */
#ifndef LOCKSTEP_DIFF_ENGINE_H
#define LOCKSTEP_DIFF_ENGINE_H

#include "common/os/sorter.h"
#include "common/os/spool.h"
#include "verifier/diff/encode.h"
#include "verifier/diff/kept_rows.h"

/* A row's note is its bucket above its length. A length that does not fit is 0, and follows as a word. */
#define NOTE_LENGTH_BITS 8
#define MOST_BUCKET_BITS 23

struct stored_block {
    enum side side;
    bool in_file; /* rather than in the engine's spool */
    uint64_t offset, notes_offset;
    size_t size, notes;
};

struct engine {
    const struct diff_input *inputs;
    const struct diff_options *options;
    struct plan plan;
    uint64_t seed;
    size_t threads, memory;
    atomic_bool failed;

    size_t bucket_count; /* a power of two; the bucket after the last is for skipped rows */
    uint32_t *sums;
    struct fingerprint total;
    _Atomic uint64_t rows[SIDES], skipped[SIDES];
    /* For each column, a signed sum over the respelled cells of rows that were hashed in canonical form. */
    _Atomic uint64_t *respelled;

    struct spool *spool, *notes;
    pthread_mutex_t lock; /* for `total` and `blocks` */
    struct buffer blocks; /* of struct stored_block */

    struct whole_files *whole_files; /* of whole_files.c, if it had to keep rows */
    atomic_bool sample_in_doubt;     /* a row was met that the rest of its file may explain */

    struct narrowing *narrowing; /* of pushdown.c, if that ran */
    uint64_t agreed_rows;        /* that it kept from each side */
    uint64_t bytes_elsewhere;    /* that it read through other cursors */
};

/* Puts the side's name in front of the error, and returns -1. */
int engine_blame(struct engine *engine, enum side side, struct error *err);
/* Reads again part of a block. */
int engine_read_stored(const struct engine *engine, const struct stored_block *stored, uint64_t offset,
                       char *data, size_t size, struct error *err);
/* The error for rows that are not those that were read at first. */
int engine_not_reproduced(struct error *err);
/* Only worker 0 reports. */
void engine_progress(const struct engine *engine, size_t worker, const char *phase, double done);

/* Adds the encoder's last row to one worker's share of engine->respelled. A spelling cancels only in the same
 * row, or the keys 1.1 and 1.10 could swap their values unseen. */
static inline void respelled_add(uint64_t *sums, const struct encoder *encoder, struct fingerprint row,
                                 enum side side, bool undo)
{
    for (size_t i = 0; i < encoder->respelling_count; i++) {
        uint64_t term = encoder->respellings[i].text_hash * (row.high | 1);
        sums[encoder->respellings[i].column] += (side == INCREMENTAL) != undo ? term : 0 - term;
    }
}

/* Has each cursor that can send only the compared columns do so, and changes the plan to suit. */
void select_columns(struct engine *engine, struct arena *arena);
int first_pass(struct engine *engine, struct error *err);
/* Keeps the rows of differing buckets. */
int second_pass(struct engine *engine, struct kept_rows *kept, uint64_t *kept_count, struct error *err);
/* Fails if a tolerance is for a kind of value that its column turned out not to hold. */
int check_tolerances(struct engine *engine, const struct diff_result *result, struct error *err);
int compare_groups(struct engine *engine, struct kept_rows *kept, uint64_t kept_count, struct arena *arena,
                   struct diff_result *result, struct error *err);

#endif
