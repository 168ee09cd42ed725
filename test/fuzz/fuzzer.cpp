// Runs libFuzzer inside a backend, because rule text and JSON are parsed by the server's parsers.
// scripts/fuzz links this file into the library. Each input runs in a subtransaction that is rolled
// back. An internal error aborts the process, so libFuzzer saves the input as it does for a crash.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <format>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "discovery/pruning/correlation_model.h"
#include "postgres/discovery/discovery_request.h"
#include "postgres/runtime/query.h"
#include "postgres/runtime/spi.h"
#include "postgres/types/sql_text.h"
#include "ree/discovery/distributed/prminer.h"
#include "ree/matching/model.h"
#include "ree/matching/text.h"
#include "ree/monitoring/watch_state.h"

extern "C" {
#include <access/xact.h>
#include <executor/spi.h>
#include <mb/pg_wchar.h>
#include <utils/resowner.h>

// NOLINTNEXTLINE(readability-identifier-naming)
int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*callback)(const std::uint8_t*, size_t));
}

namespace ree::pg {
namespace {

using FuzzTarget = std::function<void(const std::string&)>;

// Global, because libFuzzer's callback takes no context argument.
FuzzTarget current_target;

void write_seed(const std::string& corpus_directory, const std::string& bytes) {
  std::ofstream(std::format("{}/seed{}", corpus_directory, match::hash_text(bytes))) << bytes;
}

// Passes each input that is valid in the server encoding to the SQL function `function_name`.
FuzzTarget make_sql_target(const std::string& function_name) {
  return [sql = "SELECT " + function_name + "($1)"](const std::string& input) {
    if (!guarded([&] { return pg_verifymbstr(input.data(), int(input.size()), true); })) return;
    SqlValue argument(input);
    with_spi([&] {
      guarded([&] {
        SPI_execute_with_args(sql.c_str(), 1, &argument.type, &argument.datum, nullptr, false, 0);
      });
    });
  };
}

// Appends a valid checksum to `input`, so that load_model goes on to parse it.
void fuzz_match_model(const std::string& input) {
  const std::uint64_t checksum = match::hash_text(input);
  Job job;
  const auto model = match::load_model(
      input + std::string(reinterpret_cast<const char*>(&checksum), sizeof(checksum)), job);
  const auto make_inputs = [](std::size_t width) {
    const std::size_t field_count = std::max<std::size_t>(width, 1);
    return match::Inputs::from_tuples(
        {match::Tuple(field_count, "town 1"), match::Tuple(field_count, "1")});
  };
  const match::Inputs left = make_inputs(model->widths().left);
  const match::Inputs right = make_inputs(model->widths().right);
  const double score = model->score(left.tuple(0), right.tuple(0), 0, job);
  if (std::isnan(score) || score < 0 || score > 1) {
    throw std::logic_error(std::format("score {} is outside [0, 1]", score));
  }
  std::ignore = model->join(left, right, 0.5, job);
}

void fuzz_watch_state(const std::string& input) {
  constexpr std::size_t kColumnCount = 2;  // of the table zips, whose state is the seed
  if (input.starts_with('h')) {
    std::ignore = monitoring::deserialize_hashes(input.substr(1));
  } else {
    std::ignore = monitoring::serialize_state(monitoring::deserialize_state(input, kColumnCount));
  }
}

FuzzTarget make_pruning_target(const std::string& corpus_directory) {
  const TrainingContext context{1, {1, 2, 3}};
  RandomGenerator random(0);
  write_seed(corpus_directory, CorrelationModel(random).serialize(context));
  return [context](const std::string& input) {
    if (const auto model = CorrelationModel::deserialize(input, context)) {
      std::ignore = model->predict_pruned(std::vector<ModelInput>(3));
    }
  };
}

// A PRMiner worker in this process. The constructor runs a discovery through it, and writes each
// request to `corpus_directory` as a seed.
class InProcessWorker final : public Workers {
 public:
  InProcessWorker(const Arguments& arguments, std::string corpus_directory)
      : corpus_directory_(std::move(corpus_directory)), request_(arguments) {
    discover(dataset_.db(), options_, job_, this);
  }

  [[nodiscard]] std::size_t size() const override { return 1; }

  std::vector<std::optional<std::string>> exchange(
      const std::vector<std::string>& requests) override {
    write_seed(corpus_directory_, requests[0]);
    return {handle_request(requests[0])};
  }

  // Discards the Worker after an exception or a timeout, which leave it unusable.
  std::string handle_request(const std::string& request) {
    std::unique_ptr<Worker> worker = std::move(worker_);
    job_.set_deadline(std::nullopt);
    if (!worker) worker = std::make_unique<Worker>(dataset_.db(), options_, job_);
    std::string response = worker->answer(request).value_or("");
    if (!response.empty()) worker_ = std::move(worker);
    return response;
  }

 private:
  std::string corpus_directory_;
  DiscoveryRequest request_;
  Job job_;
  Dataset dataset_{request_.plan(), job_};
  DiscoverOptions options_ = request_.bind(dataset_);
  std::unique_ptr<Worker> worker_;
};

FuzzTarget make_worker_target(const std::string& corpus_directory) {
  Arguments arguments;
  arguments.set("source", {"homes"});
  arguments.set("related", {"zips"});
  arguments.set("columns", {"zip", "town", "rent"});
  arguments.set("predicates", {"equal", "constant", "join", "unequal", "null", "one_sided"});
  arguments.set("max_predicates", {"2"});
  const auto worker = std::make_shared<InProcessWorker>(arguments, corpus_directory);
  return [worker](const std::string& input) { worker->handle_request(input); };
}

FuzzTarget make_target(const std::string& name, const std::string& corpus_directory) {
  if (name == "model") return fuzz_match_model;
  if (name == "watch") return fuzz_watch_state;
  if (name == "pruning") return make_pruning_target(corpus_directory);
  if (name == "work") return make_worker_target(corpus_directory);
  return make_sql_target("fuzz_" + name);
}

[[noreturn]] void abort_with_error(const char* message) {
  std::cerr << "internal error: " << message << "\n";
  std::abort();
}

int test_input(const std::uint8_t* data, size_t size) {
  const ScratchMemory scratch;
  MemoryContext context = CurrentMemoryContext;
  ResourceOwner owner = CurrentResourceOwner;
  BeginInternalSubTransaction(nullptr);
  MemoryContextSwitchTo(context);
  try {
    current_target({reinterpret_cast<const char*>(data), size});
  } catch (const ServerError& error) {
    if (error.data()->sqlerrcode == ERRCODE_INTERNAL_ERROR) abort_with_error(error.what());
    FreeErrorData(error.data());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The input was rejected with a user-facing error.
  } catch (const std::exception& error) {
    abort_with_error(error.what());
  }
  RollbackAndReleaseCurrentSubTransaction();
  CurrentResourceOwner = owner;
  return 0;
}

// Implements ree_fuzz(target, corpus_directory, options). libFuzzer exits the process at the end.
Datum run_fuzzer(FunctionCallInfo call) {
  const Arguments arguments(call);
  const std::string target = arguments.get_required("target");
  const std::string corpus_directory = arguments.get_required("corpus_directory");
  for_each_row("SELECT bytes FROM public.seeds WHERE target = " + quote_sql_literal(target),
               [&](const QueriedRow& row) {
                 write_seed(corpus_directory, get_text(row.datums[0]));
                 return true;
               });
  current_target = make_target(target, corpus_directory);

  std::vector<std::string> command_line = arguments.get_list("options");
  command_line.insert(command_line.begin(), {"ree_fuzz", corpus_directory});
  std::vector<char*> pointers(command_line.size());
  std::ranges::transform(command_line, pointers.begin(),
                         [](std::string& argument) { return argument.data(); });
  int argc = static_cast<int>(pointers.size());
  char** argv = pointers.data();
  return LLVMFuzzerRunDriver(&argc, &argv, test_input);
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_fuzz, ree::pg::run_fuzzer)
