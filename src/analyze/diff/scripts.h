/* Names for the functions of scripts that outlast an edit, or a move to another directory. */
#pragma once

#include "side.h"

struct scripts;

/* Borrows the sides. */
NEVER_NULL struct scripts *scripts_new(struct diff_side *const sides[SIDES]);
void scripts_free(struct scripts *scripts); /* accepts NULL */

/* The same on both sides for one function, and for no other. Namesakes within a file, as anonymous
 * functions are, share a name that says so: nothing shows which became which. NULL if the symbol is
 * not a script's. The caller frees it. */
char *scripts_lasting_name(struct scripts *scripts, int side, const struct symbol *symbol);
