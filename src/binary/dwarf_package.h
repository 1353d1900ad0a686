/* A .dwp file: the .dwo files of a program in one, with an index of each unit's parts. */
#pragma once

#include "elf_private.h"

bool dwarf_package_is_one(const struct elf_file *file);
bool dwarf_package_has_unit(struct elf_file *package, uint64_t id);
/* Writes the unit as a .dwo of its own, since libdw reads packages only from version 0.191 on. */
bool dwarf_package_extract(struct elf_file *package, uint64_t id, int fd);
