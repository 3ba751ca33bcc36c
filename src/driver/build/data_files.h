/* Reads data files for `comptime` with the runtime's own readers, so they load as they do in a running
 * program. */
#ifndef FABER_DRIVER_BUILD_DATA_FILES_H
#define FABER_DRIVER_BUILD_DATA_FILES_H

#include "check/model/data_reader.h"
#include "driver/project/inputs.h"

/* Each file that it opens becomes one of `inputs`, so that a change to it is a miss in the cache. */
DataReader data_files_reader(Inputs *inputs);

#endif
