/* The one way in which text gets into XML. */
#pragma once

#include <stdio.h>

/* Prints ` name="text"`, well formed whatever the text. */
void xml_print_attribute(FILE *out, const char *name, const char *text);
