/* Many delimited files as one result. */
#ifndef LOCKSTEP_CSV_FOLDER_H
#define LOCKSTEP_CSV_FOLDER_H

#include "connectors/files/csv/csv.h"
#include "connectors/files/listing.h"

/* The listing must outlive the cursor. */
int csv_open_folder(const struct listing *listing, const struct csv_options *options, struct cursor **out,
                    struct error *err);

#endif
