connector_sources += files(
    'duck_files.c',
    'files.c',
    'format.c',
    'joined.c',
    'joined_columns.c',
    'json/fields.c',
    'json/json.c',
    'listing.c',
    'parquet/parquet.c',
    'parquet/relabel.c',
    'parquet/schema.c',
    'sandbox.c',
    'sql_types.c',
    'writer.c',
)
subdir('csv')
