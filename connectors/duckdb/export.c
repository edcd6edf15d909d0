/* Writing Parquet, for the sender of files. */
#include "common/os/file.h"
#include "connectors/duckdb/internal.h"

#include <unistd.h>

static int read_back(int fd, struct buffer *out, struct error *err)
{
    off_t size = lseek(fd, 0, SEEK_END);
    if (size < 0 || file_read_at(fd, buffer_room(out, (size_t)size), (size_t)size, 0) != size)
        return FAIL_SYSTEM(err, "Check TMPDIR.", "cannot read a temporary file");
    out->size += (size_t)size;
    return 0;
}

int duck_query_as_parquet(const char *query, struct buffer *out, struct error *err)
{
    struct connection *connection;
    if (duck_connect_for_files(&connection, err) != 0)
        return -1;
    int fd = file_open_nameless();
    int status = fd < 0 ? FAIL_SYSTEM(err, "Check TMPDIR.", "cannot make a temporary file") : 0;
    const char *copy =
        arena_printf(&connection->arena,
                     "COPY (%s) TO '/proc/self/fd/%d' (FORMAT parquet, USE_TMP_FILE false)", query, fd);
    connection->purpose = PURPOSE_SEND; /* so that it tells a value that does not fit */
    if (status == 0 && statement_run((struct session *)connection, copy, err) != 0)
        status = connection->failure == FAILURE_CONSTRAINT ? 1 : -1;
    if (status == 0)
        status = read_back(fd, out, err);
    if (fd >= 0)
        close(fd);
    connection_close(connection);
    return status;
}
