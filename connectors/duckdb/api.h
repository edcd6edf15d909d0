/* The part of DuckDB's C interface that lockstep uses. The library is loaded when it is first needed, so one
 * program runs with it or without, and building needs none of its headers. */
#ifndef LOCKSTEP_DUCKDB_API_H
#define LOCKSTEP_DUCKDB_API_H

#include "common/base/error.h"

struct duck_chunk;
struct duck_config;
struct duck_call;
struct duck_connection;
struct duck_database;
struct duck_function;
struct duck_pending;
struct duck_prepared;
struct duck_statements;
struct duck_type;
struct duck_vector;

struct duck_result {
    void *opaque[6];
};

/* Up to DUCK_INLINE_TEXT bytes lie in the struct itself, from `start` on. */
struct duck_text {
    uint32_t size;
    char start[4];
    const char *pointer;
};
#define DUCK_INLINE_TEXT 12

struct duck_list {
    uint64_t offset, count;
};

struct duck_wide {
    uint64_t low, high;
};

enum duck_type_id {
    DUCK_BOOLEAN = 1,
    DUCK_INT8,
    DUCK_INT16,
    DUCK_INT32,
    DUCK_INT64,
    DUCK_UINT8,
    DUCK_UINT16,
    DUCK_UINT32,
    DUCK_UINT64,
    DUCK_FLOAT,
    DUCK_DOUBLE,
    DUCK_TIMESTAMP,
    DUCK_DATE,
    DUCK_TIME,
    DUCK_INT128 = 16,
    DUCK_TEXT,
    DUCK_BLOB,
    DUCK_DECIMAL,
    DUCK_TIMESTAMP_S,
    DUCK_TIMESTAMP_MS,
    DUCK_TIMESTAMP_NS,
    DUCK_ENUM,
    DUCK_LIST,
    DUCK_STRUCT,
    DUCK_MAP,
    DUCK_UUID,
    DUCK_TIMESTAMP_TZ = 31,
    DUCK_UINT128,
    DUCK_ARRAY,
    DUCK_ANY,
    DUCK_BIGNUM,
    DUCK_NULL,
    DUCK_TIME_NS = 39,
    DUCK_VARIANT = 41,
};

enum { DUCK_STATEMENT_SELECT = 1, DUCK_STATEMENT_TRANSACTION = 10 };
enum duck_progress { DUCK_READY, DUCK_NOT_READY, DUCK_FAILED, DUCK_NO_TASKS };

typedef void duck_scalar(struct duck_call *call, struct duck_chunk *input, struct duck_vector *output);

/* The library's name for each has duckdb_ in front. One that gives an int status gives 0 for success. */
#define DUCK_FUNCTIONS(F)                                                                                    \
    F(const char *, library_version, void)                                                                   \
    F(void, free, void *)                                                                                    \
    F(int, create_config, struct duck_config **)                                                             \
    F(int, set_config, struct duck_config *, const char *, const char *)                                     \
    F(void, destroy_config, struct duck_config **)                                                           \
    F(int, open_ext, const char *, struct duck_database **, struct duck_config *, char **)                   \
    F(void, close, struct duck_database **)                                                                  \
    F(int, connect, struct duck_database *, struct duck_connection **)                                       \
    F(void, disconnect, struct duck_connection **)                                                           \
    F(void, interrupt, struct duck_connection *)                                                             \
    F(uint64_t, extract_statements, struct duck_connection *, const char *, struct duck_statements **)       \
    F(const char *, extract_statements_error, struct duck_statements *)                                      \
    F(void, destroy_extracted, struct duck_statements **)                                                    \
    F(int, prepare_extracted_statement, struct duck_connection *, struct duck_statements *, uint64_t,        \
      struct duck_prepared **)                                                                               \
    F(const char *, prepare_error, struct duck_prepared *)                                                   \
    F(int, prepared_statement_type, struct duck_prepared *)                                                  \
    F(uint64_t, prepared_statement_column_count, struct duck_prepared *)                                     \
    F(char *, prepared_statement_column_name, struct duck_prepared *, uint64_t)                              \
    F(struct duck_type *, prepared_statement_column_logical_type, struct duck_prepared *, uint64_t)          \
    F(void, destroy_prepare, struct duck_prepared **)                                                        \
    F(int, pending_prepared, struct duck_prepared *, struct duck_pending **)                                 \
    F(int, pending_prepared_streaming, struct duck_prepared *, struct duck_pending **)                       \
    F(enum duck_progress, pending_execute_task, struct duck_pending *)                                       \
    F(const char *, pending_error, struct duck_pending *)                                                    \
    F(int, execute_pending, struct duck_pending *, struct duck_result *)                                     \
    F(void, destroy_pending, struct duck_pending **)                                                         \
    F(const char *, result_error, struct duck_result *)                                                      \
    F(uint64_t, rows_changed, struct duck_result *)                                                          \
    F(uint64_t, column_count, struct duck_result *)                                                          \
    F(struct duck_type *, column_logical_type, struct duck_result *, uint64_t)                               \
    F(struct duck_chunk *, fetch_chunk, struct duck_result)                                                  \
    F(void, destroy_result, struct duck_result *)                                                            \
    F(uint64_t, data_chunk_get_size, struct duck_chunk *)                                                    \
    F(uint64_t, data_chunk_get_column_count, struct duck_chunk *)                                            \
    F(struct duck_vector *, data_chunk_get_vector, struct duck_chunk *, uint64_t)                            \
    F(void, destroy_data_chunk, struct duck_chunk **)                                                        \
    F(struct duck_type *, vector_get_column_type, struct duck_vector *)                                      \
    F(void *, vector_get_data, struct duck_vector *)                                                         \
    F(uint64_t *, vector_get_validity, struct duck_vector *)                                                 \
    F(void, vector_ensure_validity_writable, struct duck_vector *)                                           \
    F(struct duck_vector *, list_vector_get_child, struct duck_vector *)                                     \
    F(struct duck_vector *, array_vector_get_child, struct duck_vector *)                                    \
    F(struct duck_vector *, struct_vector_get_child, struct duck_vector *, uint64_t)                         \
    F(struct duck_type *, create_logical_type, enum duck_type_id)                                            \
    F(enum duck_type_id, get_type_id, struct duck_type *)                                                    \
    F(char *, logical_type_get_alias, struct duck_type *)                                                    \
    F(uint8_t, decimal_scale, struct duck_type *)                                                            \
    F(enum duck_type_id, decimal_internal_type, struct duck_type *)                                          \
    F(enum duck_type_id, enum_internal_type, struct duck_type *)                                             \
    F(uint32_t, enum_dictionary_size, struct duck_type *)                                                    \
    F(char *, enum_dictionary_value, struct duck_type *, uint64_t)                                           \
    F(struct duck_type *, list_type_child_type, struct duck_type *)                                          \
    F(struct duck_type *, array_type_child_type, struct duck_type *)                                         \
    F(uint64_t, array_type_array_size, struct duck_type *)                                                   \
    F(uint64_t, struct_type_child_count, struct duck_type *)                                                 \
    F(char *, struct_type_child_name, struct duck_type *, uint64_t)                                          \
    F(struct duck_type *, struct_type_child_type, struct duck_type *, uint64_t)                              \
    F(void, destroy_logical_type, struct duck_type **)                                                       \
    F(struct duck_function *, create_scalar_function, void)                                                  \
    F(void, scalar_function_set_name, struct duck_function *, const char *)                                  \
    F(void, scalar_function_add_parameter, struct duck_function *, struct duck_type *)                       \
    F(void, scalar_function_set_return_type, struct duck_function *, struct duck_type *)                     \
    F(void, scalar_function_set_special_handling, struct duck_function *)                                    \
    F(void, scalar_function_set_volatile, struct duck_function *)                                            \
    F(void, scalar_function_set_extra_info, struct duck_function *, void *, void (*)(void *))                \
    F(void, scalar_function_set_function, struct duck_function *, duck_scalar *)                             \
    F(void *, scalar_function_get_extra_info, struct duck_call *)                                            \
    F(int, register_scalar_function, struct duck_connection *, struct duck_function *)                       \
    F(void, destroy_scalar_function, struct duck_function **)

#define DUCK_POINTER(gives, name, ...) gives (*name)(__VA_ARGS__);
struct duck_api {
    DUCK_FUNCTIONS(DUCK_POINTER)
};

/* Filled in once duck_load has succeeded. */
extern struct duck_api duck;

int duck_load(struct error *err);

#endif
