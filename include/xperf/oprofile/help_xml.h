/* ophelp's XML. The caller checks the stream for errors. */
#pragma once

#include <stdio.h>

#include "xperf/present/help.h"

void render_help_xml(FILE *out, const struct help_page *page);
