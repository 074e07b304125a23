// `paddlify explain`: one entry, or one diagnostic code, for a terminal.
#pragma once

#include "docs/entry.h"

namespace paddlify {

// Takes short spellings too, such as F.relu or Linear. Throws UserError, with near names, if nothing matches.
std::string explain(const Catalog& catalog, std::string_view query, Language language);

}  // namespace paddlify
