/* Shows how a download from debuginfod is going. */
#pragma once

#include "xperf/binary/debuginfod.h"

/* NULL unless stderr is a terminal. */
fetch_progress *fetch_progress_on_terminal(void);
