/* The words in which a profile holds elapsed time. They are part of the format. */
#pragma once

#define WALL_EVENT_NAME "wall-clock"

/* The labels of that event's contexts. All have a state; the other two are there if known. */
#define LABEL_STATE "state"
#define LABEL_WAITS_ON "waits_on" /* a file, a socket, a pipe or a lock */
#define LABEL_WOKEN_BY "woken_by" /* the thread that ended the wait: "NAME (ID)" */

#define STATE_RUNNING "running"
#define STATE_RUNNABLE "runnable" /* it waits for a CPU */
#define STATE_BLOCKED "blocked: " /* the kind of wait follows */

/* The IMAGE_MARKS whose functions end the stacks of time off the CPU: a state in brackets. */
#define WAITING_IMAGE "[waiting]"
/* The one that has the function of this name, which stands in for a stack that is not known. */
#define NO_STACK "[no stack]"
