/* In a warehouse, each run has schemas of its own. SQL calls the first by this name, and any others by this
 * name with an underscore and more after it. The sandbox puts the real names in. */
#ifndef LOCKSTEP_SCRATCH_NAME_H
#define LOCKSTEP_SCRATCH_NAME_H

#define SCRATCH_NAME "lockstep_scratch"

#endif
