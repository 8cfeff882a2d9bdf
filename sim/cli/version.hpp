#pragma once

namespace derail {

/// Such as "0.1.0".
const char* version();

/// The commit that derail was built from, with "-dirty" if files were changed, or "unknown".
const char* commit();

}  // namespace derail
