// `paddlify docs`: the mapping site, a flat folder of pages that need no server and no network.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "docs/catalog.h"

namespace paddlify {

// From a file's name to its content.
using Site = std::map<std::string, std::string>;

Site render_site(const Catalog& catalog);

// Each file starts with a comment that holds this. It names the file, so a copy is not taken for one of ours.
std::string site_marker(std::string_view file);

// Also removes the pages that an earlier run wrote and this one lacks.
// Throws UserError, with nothing written, if someone else's file is in the way.
void write_site(const std::string& folder, const Site& site);

// A line for each stale, missing or extra page.
std::vector<std::string> check_site(const std::string& folder, const Site& site);

}  // namespace paddlify
