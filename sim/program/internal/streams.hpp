#pragma once

#include <derail/sim/program/kernel/internal/thread.hpp>

#include <functional>
#include <string>
#include <string_view>

// The files through which a program and derail talk.
namespace derail::detail {

/// A program's standard input. To the program it is a pipe.
class InputStream final : public kernel::OpenFile {
 public:
  /// If it has no writer, it is at its end.
  InputStream(std::uint64_t inode, bool has_writer)
      : OpenFile(O_RDONLY), inode_(inode), has_writer_(has_writer) {}

  void add_line(std::string_view line);

  kernel::Result read(kernel::Thread& thread, const kernel::Buffers& into,
                      std::optional<std::uint64_t> offset) override;
  [[nodiscard]] std::optional<kernel::Events> readiness(
      const kernel::Thread& thread) const override;
  kernel::Result ioctl(kernel::Thread& thread, unsigned request, kernel::Pointer argument) override;
  [[nodiscard]] struct stat status() const override;
  [[nodiscard]] std::string name() const override;

 private:
  std::uint64_t inode_;
  bool has_writer_;
  std::string unread_;
};

/// A file that hands on whatever is written to it, and is never full.
class OutputStream final : public kernel::OpenFile {
 public:
  using Reader = std::function<void(kernel::Thread&, std::string_view bytes)>;

  /// `type` is what the program takes it for, such as S_IFIFO.
  OutputStream(std::uint64_t inode, mode_t type, Reader reader)
      : OpenFile(O_WRONLY), inode_(inode), type_(type), reader_(std::move(reader)) {}

  kernel::Result write(kernel::Thread& thread, const kernel::Buffers& from,
                       std::optional<std::uint64_t> offset) override;
  [[nodiscard]] std::optional<kernel::Events> readiness(
      const kernel::Thread& thread) const override;
  [[nodiscard]] struct stat status() const override;
  [[nodiscard]] std::string name() const override;

 private:
  std::uint64_t inode_;
  mode_t type_;
  Reader reader_;
};

/// Cuts a stream of bytes into lines, which end with LF or CRLF.
class LineBuffer {
 public:
  /// A line of more than `longest` bytes comes out in pieces.
  explicit LineBuffer(std::size_t longest) : longest_(longest) {}

  void add(std::string_view bytes);
  /// Takes out a line, which is valid until the next `add`.
  std::optional<std::string_view> next();
  /// Makes a line of what has no line break yet.
  void end();

 private:
  std::size_t longest_;
  std::string bytes_;
  std::size_t taken_ = 0;
  std::size_t searched_ = 0;  ///< No line break lies between `taken_` and this.
};

}  // namespace derail::detail
