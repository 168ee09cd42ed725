// The coordinator's transport to the workers of a distributed discovery, which are the partitions
// of a PL/Proxy server. Each exchange() is one parallel call of ree_work on all of them.
#pragma once

#include <string>
#include <vector>

#include "postgres/cluster/work_order.h"
#include "ree/discovery/distributed/prminer.h"

namespace ree::pg {

class Replicas final : public Workers {
 public:
  // Validates the argument `workers`. Construct it just before the tables are read, because it
  // records the WAL position that the workers wait for.
  explicit Replicas(const Arguments& arguments);

  [[nodiscard]] std::size_t size() const override { return active_partitions_.size(); }
  std::vector<std::optional<std::string>> exchange(
      const std::vector<std::string>& requests) override;
  // Tells the workers to free their copies of the tables.
  void dismiss() override;

  // Divides whole discoveries among the workers by their estimated `costs`. Returns the result of
  // discover_for_coordinator() for each, or an empty string if no worker has one.
  std::vector<std::string> run_discoveries(const std::vector<Arguments>& discoveries,
                                           const std::vector<double>& costs);

 private:
  std::vector<std::optional<std::string>> send_orders(std::vector<WorkOrder> orders);
  void exclude_workers_without_extension();
  void report_excluded_worker(int worker, const std::string& reason) const;

  std::string server_;
  Oid proxy_;
  std::vector<int> active_partitions_;
  WorkOrder order_;
};

}  // namespace ree::pg
