#pragma once

#include <derail/model/broker/error.hpp>
#include <derail/model/broker/files.hpp>
#include <derail/model/broker/internal/journal_index.hpp>
#include <derail/model/broker/settings.hpp>
#include <derail/model/broker/witness.hpp>

#include <string_view>
#include <system_error>

namespace derail::broker::internal {

/// Indexes the segments in `files`, clears away what a crash left half done, and makes the rest
/// durable. It changes nothing unless every record before an unreadable end is sound, and the
/// records cover `promised`. If that is all zeros, nothing was promised.
Outcome<JournalIndex> recover(const JournalConfig& config, Files& files, Extent promised);

/// Makes an error that reads "cannot ACTION FILE: CAUSE".
Error file_error(ErrorKind kind, std::string_view action, std::string_view file,
                 std::error_code cause);

/// Cuts the file to `size` or, if that is 0, deletes it. Either lasts through a crash.
FileResult<void> cut_durably(Files& files, std::string_view name, std::uint64_t size);

}  // namespace derail::broker::internal
