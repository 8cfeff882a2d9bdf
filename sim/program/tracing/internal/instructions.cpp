#include <derail/sim/program/tracing/internal/instructions.hpp>

#include <Zydis/Zydis.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <tuple>

namespace derail::kernel {
namespace {

struct Instruction {
  ZydisDecodedInstruction summary;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

  [[nodiscard]] bool is_any(auto... mnemonics) const {
    return ((summary.mnemonic == mnemonics) || ...);
  }
  [[nodiscard]] bool is_random() const {
    return is_any(ZYDIS_MNEMONIC_RDRAND, ZYDIS_MNEMONIC_RDSEED, ZYDIS_MNEMONIC_RDPID);
  }
};

std::optional<Instruction> decode(std::string_view code) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  Instruction found;
  const ZyanStatus status = ZydisDecoderDecodeFull(&decoder, code.data(), code.size(),
                                                   &found.summary, found.operands.data());
  return ZYAN_SUCCESS(status) ? std::optional(found) : std::nullopt;
}

std::string next_code(const Tracee& thread) {
  std::string code(ZYDIS_MAX_INSTRUCTION_LENGTH, '\0');
  code.resize(
      thread.process().memory.read_some({thread.registers().rip}, code.data(), code.size()));
  return code;
}

// Gives null for anything but a general register of 16 bits or more.
unsigned long long user_regs_struct::* field_of(ZydisRegister name) {
  using All = user_regs_struct;
  static constexpr std::array fields{
      &All::rax, &All::rcx, &All::rdx, &All::rbx, &All::rsp, &All::rbp, &All::rsi, &All::rdi,
      &All::r8,  &All::r9,  &All::r10, &All::r11, &All::r12, &All::r13, &All::r14, &All::r15};
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  const auto place = static_cast<std::size_t>(whole) - ZYDIS_REGISTER_RAX;
  return place < fields.size() ? fields[place] : nullptr;
}

// The same bytes also occur inside other instructions and in data. Each row of the unwinding table
// begins at an instruction, so decoding from there tells which it is.
bool is_random_opcode(Dwarf_CFI* table, std::string_view segment, std::uint64_t segment_address,
                      std::size_t place) {
  Dwarf_Frame* row = nullptr;
  if (table == nullptr || dwarf_cfi_addrframe(table, segment_address + place, &row) != 0) {
    return false;
  }
  Dwarf_Addr start = 0;
  dwarf_frame_info(row, &start, nullptr, nullptr);
  std::free(row);
  for (std::size_t next = start - segment_address; next <= place;) {
    const std::optional<Instruction> found = decode(segment.substr(next));
    if (!found) return false;
    next += found->summary.length;
    if (next == place + 3) return found->is_random();
  }
  return false;
}

std::vector<std::uint64_t> search_random_instructions(int file) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_begin(file, ELF_C_READ_MMAP, nullptr),
                                                     elf_end);
  std::size_t size = 0;
  std::size_t segments = 0;
  const char* const bytes = elf_rawfile(elf.get(), &size);
  if (bytes == nullptr || elf_getphdrnum(elf.get(), &segments) != 0) return {};
  const std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> table(dwarf_getcfi_elf(elf.get()),
                                                                   dwarf_cfi_end);
  std::vector<std::uint64_t> offsets;
  for (std::size_t index = 0; index < segments; ++index) {
    GElf_Phdr header{};
    gelf_getphdr(elf.get(), static_cast<int>(index), &header);
    if (header.p_type != PT_LOAD || (header.p_flags & PF_X) == 0 || header.p_offset > size)
      continue;
    const auto segment = std::string_view(bytes, size).substr(header.p_offset, header.p_filesz);
    // All three are 0f c7, and then a byte from f0 up that names the register.
    for (std::size_t second = segment.find('\xc7', 1); second < segment.size() - 1;
         second = segment.find('\xc7', second + 1)) {
      if (segment[second - 1] == '\x0f' && static_cast<std::uint8_t>(segment[second + 1]) >= 0xf0 &&
          is_random_opcode(table.get(), segment, header.p_vaddr, second - 1)) {
        offsets.push_back(header.p_offset + second - 1);
      }
    }
  }
  return offsets;
}

std::optional<Store> store_of(const Instruction& instruction, const ZydisDecodedOperand& operand,
                              const user_regs_struct& registers) {
  if (operand.mem.type != ZYDIS_MEMOP_TYPE_MEM || instruction.summary.address_width != 64) {
    return std::nullopt;
  }
  const auto value_of = [&](ZydisRegister name) -> std::uint64_t {
    if (name == ZYDIS_REGISTER_RIP) return registers.rip + instruction.summary.length;
    return field_of(name) != nullptr ? registers.*field_of(name) : 0;
  };
  Store store{{value_of(operand.mem.base) + value_of(operand.mem.index) * operand.mem.scale +
               static_cast<std::uint64_t>(operand.mem.disp.value)},
              operand.size / 8U};
  if (operand.mem.segment == ZYDIS_REGISTER_FS) store.start.address += registers.fs_base;
  if (operand.mem.segment == ZYDIS_REGISTER_GS) store.start.address += registers.gs_base;
  // A push or a call moves the stack pointer first.
  if (operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
      operand.mem.base == ZYDIS_REGISTER_RSP) {
    store.start.address -= store.size;
  }
  return store;
}

}  // namespace

// What a file holds is a fact of the host, so it may be remembered from run to run.
std::vector<std::uint64_t> random_instructions_in(int file) {
  using Version = std::tuple<dev_t, ino_t, off_t, time_t, long>;
  static thread_local std::map<Version, std::vector<std::uint64_t>> known;
  struct stat status{};
  if (fstat(file, &status) != 0 || status.st_nlink == 0) return search_random_instructions(file);
  const auto [entry, is_new] = known.try_emplace(
      {status.st_dev, status.st_ino, status.st_size, status.st_ctime, status.st_ctim.tv_nsec});
  if (is_new) entry->second = search_random_instructions(file);
  return entry->second;
}

bool emulate_trapped(Tracee& thread, std::uint64_t time_stamp,
                     const std::function<std::uint64_t()>& random_bits) {
  std::string code = next_code(thread);
  std::optional<Instruction> found = decode(code);
  if (found && found->is_any(ZYDIS_MNEMONIC_HLT)) {
    code[found->summary.length - 1] = '\x0f';
    found = decode(code);
    if (!found || !found->is_random()) return false;
  } else if (!found || !found->is_any(ZYDIS_MNEMONIC_RDTSC, ZYDIS_MNEMONIC_RDTSCP)) {
    return false;
  }

  user_regs_struct& registers = thread.change_registers();
  registers.rip += found->summary.length;
  if (!found->is_random()) {
    registers.rax = time_stamp & 0xffffffff;
    registers.rdx = time_stamp >> 32;
    if (found->is_any(ZYDIS_MNEMONIC_RDTSCP)) registers.rcx = 0;
    return true;
  }
  auto& target = registers.*field_of(found->operands[0].reg.value);
  const unsigned width = found->operands[0].size;
  target = width == 16 ? target & ~0xffffULL : 0;
  if (found->is_any(ZYDIS_MNEMONIC_RDPID)) return true;
  target |= random_bits() >> (64 - width);
  registers.eflags = (registers.eflags & ~arithmetic_flags) | ZYDIS_CPUFLAG_CF;
  return true;
}

std::optional<std::vector<Store>> stores_of_next_instruction(const Tracee& thread) {
  const std::optional<Instruction> found = decode(next_code(thread));
  // A pushf would save the flag that makes the thread step.
  if (!found ||
      found->is_any(ZYDIS_MNEMONIC_SYSCALL, ZYDIS_MNEMONIC_SYSENTER, ZYDIS_MNEMONIC_PUSHFQ) ||
      found->summary.meta.category == ZYDIS_CATEGORY_INTERRUPT) {
    return std::nullopt;
  }
  std::vector<Store> stores;
  for (const auto& operand : std::span(found->operands).first(found->summary.operand_count)) {
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
    const std::optional<Store> store = store_of(*found, operand, thread.registers());
    if (!store) return std::nullopt;
    stores.push_back(*store);
  }
  return stores;
}

}  // namespace derail::kernel
