// A library that the tests load into a backend, to make a chosen allocation fail or raise a signal.
// It redirects the calls of malloc in the server or in the extension, by rewriting their entries in
// the global offset table. So the build under test is the one that ships.
#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string_view>
#include <utility>

#include "faults/fault.h"
#include "postgres/runtime/server.h"

extern "C" {
#include <access/xact.h>
}

namespace ree::test {
namespace {

std::atomic<Fault> armed = Fault::kNone;
std::atomic<std::int64_t> allocations = 0;
std::atomic<std::int64_t> fault_at = 0;
std::atomic<bool> in_server = false;

bool allocation_fails(bool by_server) {
  const std::int64_t number = by_server == in_server ? ++allocations : allocations.load();
  const bool is_chosen = by_server == in_server && number == fault_at;
  const Fault fault = armed;
  if (is_chosen && fault == Fault::kCancel) kill(getpid(), SIGINT);
  if (is_chosen && fault == Fault::kTerminate) kill(getpid(), SIGTERM);
  return fault == Fault::kFailAll ? number >= fault_at : is_chosen && fault == Fault::kFailOne;
}

template <bool by_server>
void* faulty_malloc(std::size_t size) {
  return allocation_fails(by_server) ? nullptr : std::malloc(size);
}

void redirect_malloc(const dl_phdr_info& object, void* (*replacement)(std::size_t)) {
  const ElfW(Dyn)* dynamic = nullptr;
  // NOLINTBEGIN(performance-no-int-to-ptr)
  for (const ElfW(Phdr) & header : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (header.p_type != PT_DYNAMIC) continue;
    dynamic = reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + header.p_vaddr);
  }
  const auto entry = [&](ElfW(Sxword) tag) -> ElfW(Addr) {
    for (const ElfW(Dyn)* at = dynamic; at != nullptr && at->d_tag != DT_NULL; ++at) {
      if (at->d_tag == tag) return at->d_un.d_ptr;
    }
    return 0;
  };
  const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(entry(DT_SYMTAB));
  const auto* names = reinterpret_cast<const char*>(entry(DT_STRTAB));
  for (const auto& [table, size] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
    const auto* first = reinterpret_cast<const ElfW(Rela)*>(entry(table));
    for (const ElfW(Rela) & relocation : std::span(first, entry(size) / sizeof(*first))) {
      const std::string_view name = names + symbols[ELF64_R_SYM(relocation.r_info)].st_name;
      if (name != "malloc") continue;
      const ElfW(Addr) slot = object.dlpi_addr + relocation.r_offset;
      mprotect(reinterpret_cast<void*>(slot - slot % getpagesize()), 1, PROT_READ | PROT_WRITE);
      *reinterpret_cast<decltype(replacement)*>(slot) = replacement;
    }
  }
  // NOLINTEND(performance-no-int-to-ptr)
}

int redirect_in(dl_phdr_info* object, std::size_t /*size*/, void* /*unused*/) {
  const std::string_view name = object->dlpi_name;
  if (name.empty()) redirect_malloc(*object, faulty_malloc<true>);
  if (name.ends_with("/ree.so")) redirect_malloc(*object, faulty_malloc<false>);
  return 0;
}

// A lack of memory ends when the transaction or savepoint has been rolled back.
void install_injector() {
  static bool installed = false;
  if (std::exchange(installed, true)) return;
  dl_iterate_phdr(redirect_in, nullptr);
  RegisterXactCallback([](XactEvent, void*) { armed = Fault::kNone; }, nullptr);
  RegisterSubXactCallback(
      [](SubXactEvent event, SubTransactionId, SubTransactionId, void*) {
        if (event == SUBXACT_EVENT_ABORT_SUB && allocations >= fault_at) armed = Fault::kNone;
      },
      nullptr);
}

}  // namespace
}  // namespace ree::test

extern "C" {
PG_MODULE_MAGIC;

// inject(fault int, in_server boolean, at bigint) returns the allocations since the last call.
PG_FUNCTION_INFO_V1(inject);
Datum inject(PG_FUNCTION_ARGS) {
  ree::test::install_injector();
  const std::int64_t counted = ree::test::allocations.exchange(0);
  ree::test::in_server = PG_GETARG_BOOL(1);
  ree::test::fault_at = PG_GETARG_INT64(2);
  ree::test::armed = static_cast<ree::test::Fault>(PG_GETARG_INT32(0));
  PG_RETURN_INT64(counted);
}

// The bytes that the process has allocated and not released.
PG_FUNCTION_INFO_V1(held_bytes);
Datum held_bytes(FunctionCallInfo /*call*/) {
  const struct mallinfo2 heap = mallinfo2();
  PG_RETURN_INT64(static_cast<std::int64_t>(heap.uordblks + heap.hblkhd));
}

// Lets this backend start threads only while its user has fewer than so many.
PG_FUNCTION_INFO_V1(limit_threads);
Datum limit_threads(PG_FUNCTION_ARGS) {
  rlimit limit{};
  getrlimit(RLIMIT_NPROC, &limit);
  limit.rlim_cur = PG_GETARG_INT32(0);
  PG_RETURN_BOOL(setrlimit(RLIMIT_NPROC, &limit) == 0);
}
}
