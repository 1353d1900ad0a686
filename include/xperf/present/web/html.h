/* A profile as one self-contained web page. */
#pragma once

#include <stdio.h>

#include "xperf/analyze/listing/cube.h"
#include "xperf/present/info.h"

struct html_side {
	const struct cube *cube;
	struct session_info info;
};

/* `baseline` is NULL unless the page is to show a difference. */
void render_html(FILE *out, const struct html_side *profile, const struct html_side *baseline,
		 const struct string_list *notes);
