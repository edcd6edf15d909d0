#include "connectors/files/csv/source.h"

#include "common/base/encoding.h"
#include "common/base/memory.h"
#include "common/os/file.h"
#include "common/os/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define READ_SIZE (128 * KIB)

enum compression { UNCOMPRESSED, GZIP, ZSTANDARD };

struct source {
    struct cursor *owner;
    int fd;
    struct stat opened;
    struct source_facts facts;
    /* Bytes pass from the file to `packed`, to `encoded`, to the caller. */
    struct buffer packed, encoded;
    bool file_ended, unpacked_all;
    enum compression compression;
    bool inside_frame;
    z_stream gzip;
    ZSTD_DStream *zstd;
    const char *encoding; /* NULL: no conversion */
    iconv_t converter;
};

static int read_more(struct source *source, struct buffer *out, struct error *err)
{
    for (;;) {
        if (cursor_check_wanted(source->owner, err) != 0)
            return -1;
        if (!S_ISREG(source->opened.st_mode) &&
            poll(&(struct pollfd){.fd = source->fd, .events = POLLIN}, 1, INTERRUPT_POLL_MS) <= 0)
            continue;
        ssize_t got = read(source->fd, buffer_room(out, READ_SIZE), READ_SIZE);
        if (got >= 0) {
            out->size += (size_t)got;
            source->owner->bytes_read += (uint64_t)got;
            source->file_ended = got == 0;
            return 0;
        }
        if (errno != EINTR && errno != EAGAIN)
            return FAIL_SYSTEM(err, "Check the file and its disk.", "cannot read it");
    }
}

static const char export_hint[] = "Copy or export the file again.";

/* These two take what they can from `packed`. */
static int gunzip(struct source *source, struct buffer *out, struct error *err)
{
    z_stream *stream = &source->gzip;
    stream->next_in = (unsigned char *)source->packed.data;
    stream->avail_in = (unsigned)source->packed.size;
    stream->next_out = (unsigned char *)buffer_room(out, 8 * READ_SIZE);
    stream->avail_out = 8 * READ_SIZE;
    int outcome = inflate(stream, Z_NO_FLUSH);
    out->size += 8 * READ_SIZE - stream->avail_out;
    buffer_consume(&source->packed, source->packed.size - stream->avail_in);
    source->inside_frame = outcome != Z_STREAM_END;
    if (outcome == Z_STREAM_END) /* another member may follow */
        outcome = inflateReset(stream);
    if (outcome == Z_MEM_ERROR)
        memory_exhausted();
    if (outcome == Z_OK || outcome == Z_BUF_ERROR)
        return 0;
    return FAIL(err, export_hint, "its gzip data is damaged: %s",
                stream->msg ? stream->msg : zError(outcome));
}

static int unzstd(struct source *source, struct buffer *out, struct error *err)
{
    ZSTD_inBuffer from = {source->packed.data, source->packed.size, 0};
    ZSTD_outBuffer to = {buffer_room(out, 8 * READ_SIZE), 8 * READ_SIZE, 0};
    size_t outcome = ZSTD_decompressStream(source->zstd, &to, &from);
    out->size += to.pos;
    buffer_consume(&source->packed, from.pos);
    source->inside_frame = outcome != 0;
    switch (ZSTD_getErrorCode(outcome)) {
    case ZSTD_error_no_error:
        return 0;
    case ZSTD_error_memory_allocation:
        memory_exhausted();
    case ZSTD_error_frameParameter_windowTooLarge:
        return FAIL(err, "Read it through a pipe: <(zstd -dc --long=31 FILE).",
                    "its zstd window is larger than the limit of 128 MiB");
    default:
        return FAIL(err, export_hint, "its zstd data is damaged: %s", ZSTD_getErrorName(outcome));
    }
}

static int unpack_more(struct source *source, struct buffer *out, struct error *err)
{
    if (!source->packed.size && !source->file_ended &&
        read_more(source, source->compression == UNCOMPRESSED ? out : &source->packed, err) != 0)
        return -1;
    bool had_input = source->packed.size > 0;
    size_t before = out->size;
    if (source->compression == UNCOMPRESSED) {
        buffer_add(out, source->packed.data, source->packed.size);
        source->packed.size = 0;
    } else if (had_input || source->inside_frame) {
        bool gzip = source->compression == GZIP;
        if ((gzip ? gunzip(source, out, err) : unzstd(source, out, err)) != 0)
            return -1;
        if (source->inside_frame && !had_input && source->file_ended && out->size == before)
            return FAIL(err, export_hint, "its %s data is truncated", gzip ? "gzip" : "zstd");
    }
    source->unpacked_all = source->file_ended && !source->packed.size && !source->inside_frame;
    return 0;
}

static int convert_more(struct source *source, struct buffer *out, struct error *err)
{
    size_t used;
    if (!source->unpacked_all && unpack_more(source, &source->encoded, err) != 0)
        return -1;
    int status = encoding_feed(source->converter, source->encoded.data, source->encoded.size, &used, out);
    buffer_consume(&source->encoded, used);
    if (status != 0 || (source->unpacked_all && source->encoded.size))
        return FAIL(err, "Name its encoding with --encoding, or export it again.", "it is not valid %s",
                    source->encoding);
    if (source->unpacked_all)
        encoding_finish(source->converter, out);
    return 0;
}

int source_fill(struct source *source, struct buffer *out, size_t size, bool *ended, struct error *err)
{
    if (!source->encoding) {
        buffer_add(out, source->encoded.data, source->encoded.size);
        source->encoded.size = 0;
    }
    while (!(*ended = source->unpacked_all && !source->encoded.size) && out->size < size)
        if ((source->encoding ? convert_more(source, out, err) : unpack_more(source, out, err)) != 0)
            return -1;
    return 0;
}

static bool starts_with(const struct buffer *bytes, const char *magic)
{
    return bytes->size >= strlen(magic) && memcmp(bytes->data, magic, strlen(magic)) == 0;
}

static int refuse_other_formats(const struct buffer *start, struct error *err)
{
    static const struct {
        const char *magic, *name, *hint;
    } formats[] = {
        {"PK\3\4", "a zip archive or a spreadsheet", "Unpack it, or save it as CSV."},
        {"\xd0\xcf\x11\xe0", "a spreadsheet", "Save it as CSV."},
        {"PAR1\x15", "a Parquet file", "Save it under a name that ends in .parquet."},
        {"SQLite format 3", "a SQLite database", "Give it as sqlite:PATH, followed by a table."},
        {"\xfd"
         "7zXZ",
         "compressed with xz", "Read it through a pipe: <(xzcat FILE)."},
        {"BZh91AY", "compressed with bzip2", "Read it through a pipe: <(bzcat FILE)."},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (starts_with(start, formats[i].magic))
            return FAIL(err, formats[i].hint, "it is %s, not delimited text", formats[i].name);
    return 0;
}

static int detect_compression(struct source *source, struct error *err)
{
    while (source->packed.size < 4 && !source->file_ended)
        if (read_more(source, &source->packed, err) != 0)
            return -1;
    if (starts_with(&source->packed, "\x1f\x8b")) {
        if (inflateInit2(&source->gzip, MAX_WBITS + 16) != Z_OK)
            memory_exhausted();
        source->compression = GZIP;
    } else if (starts_with(&source->packed, "\x28\xb5\x2f\xfd") ||
               starts_with(&source->packed, "\x50\x2a\x4d\x18")) {
        if (!(source->zstd = ZSTD_createDStream()))
            memory_exhausted();
        source->compression = ZSTANDARD;
    }
    return 0;
}

static bool is_utf8(const char *encoding)
{
    return text_same_name(encoding, "UTF-8") || text_same_name(encoding, "UTF8") ||
           text_same_name(encoding, "UTF-8-SIG");
}

static int detect_encoding(struct source *source, const char *asked, struct error *err)
{
    while (source->encoded.size < 16 && !source->unpacked_all)
        if (unpack_more(source, &source->encoded, err) != 0)
            return -1;
    if (refuse_other_formats(&source->encoded, err) != 0)
        return -1;
    size_t mark_size;
    const char *shown = encoding_detect(source->encoded.data, source->encoded.size, &mark_size);
    const char *encoding = mark_size || !asked ? shown : asked;
    buffer_consume(&source->encoded, mark_size);
    source->facts.start += mark_size;
    source->facts.known_utf8 = encoding != NULL;
    if (!encoding || is_utf8(encoding))
        return 0;
    if (!encoding_open(encoding, &source->converter))
        return FAIL(err, "`iconv -l` lists the names.", "the encoding %s is not known", encoding);
    source->encoding = encoding;
    source->facts.detected = asked ? NULL : encoding;
    return 0;
}

static int start(struct source *source, const char *path, const char *encoding, struct error *err)
{
    /* Opening a named pipe would wait for its writer, past any deadline. */
    source->fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                        : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (source->fd < 0 || fstat(source->fd, &source->opened) != 0)
        return FAIL_SYSTEM(err, "Check the path.", "cannot open it");
    if (S_ISDIR(source->opened.st_mode))
        return FAIL(err, "Name a file in it.", "it is a folder");
    off_t position = S_ISREG(source->opened.st_mode) ? lseek(source->fd, 0, SEEK_CUR) : -1;
    if (position >= 0) {
        source->facts.size = (uint64_t)source->opened.st_size;
        source->facts.start = (uint64_t)position;
    }
    if (detect_compression(source, err) != 0 || detect_encoding(source, encoding, err) != 0)
        return -1;
    source->facts.direct = source->facts.size && source->compression == UNCOMPRESSED && !source->encoding;
    return 0;
}

int source_open(const char *path, const char *encoding, struct cursor *owner, struct source **out,
                struct error *err)
{
    *out = memory_zeroed(1, sizeof **out);
    (*out)->owner = owner;
    if (start(*out, path, encoding, err) == 0)
        return 0;
    source_close(*out);
    *out = NULL;
    return -1;
}

void source_close(struct source *source)
{
    if (!source)
        return;
    if (source->fd >= 0)
        close(source->fd);
    if (source->compression == GZIP)
        inflateEnd(&source->gzip);
    ZSTD_freeDStream(source->zstd);
    if (source->encoding)
        iconv_close(source->converter);
    buffer_free(&source->packed);
    buffer_free(&source->encoded);
    free(source);
}

const struct source_facts *source_facts(const struct source *source)
{
    return &source->facts;
}

static int changed(struct error *err)
{
    return FAIL(err, "Compare it once nothing is writing to it, or compare a copy.",
                "it changed while it was being read");
}

int source_read_at(struct source *source, uint64_t offset, char *data, size_t size, struct error *err)
{
    ssize_t got = file_read_at(source->fd, data, size, offset);
    if (got < 0)
        return FAIL_SYSTEM(err, "Check the file and its disk.", "cannot read it");
    return (size_t)got == size ? 0 : changed(err);
}

int source_check_unchanged(struct source *source, struct error *err)
{
    struct stat now;
    if (!source->facts.size)
        return 0;
    if (fstat(source->fd, &now) != 0)
        return FAIL_SYSTEM(err, "Check the file and its disk.", "cannot read it");
    bool same = now.st_size == source->opened.st_size &&
                now.st_mtim.tv_sec == source->opened.st_mtim.tv_sec &&
                now.st_mtim.tv_nsec == source->opened.st_mtim.tv_nsec;
    return same ? 0 : changed(err);
}
