// Converts a project where it lies. git is then the only copy of the original, so it must have every file that changes.
#pragma once

#include <string>

#include "output/tree.h"

namespace paddlify {

// Throws UserError unless `source`, a folder or a file, is in a git work tree and has nothing uncommitted.
void check_clean_work_tree(const std::string& source);

// Writes what `tree` changes or adds. If git lacks a file that would be replaced, throws UserError before changing a
// byte.
void write_in_place(const std::string& source, const Tree& tree, unsigned jobs);

}  // namespace paddlify
