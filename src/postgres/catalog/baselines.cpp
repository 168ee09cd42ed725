#include "postgres/catalog/baselines.h"

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <ranges>

#include "postgres/catalog/catalog_query.h"
#include "ree/common/assert.h"

namespace ree::pg {
namespace {

// A baseline is split into rows of this many fingerprints, which bounds the size of a dump's rows.
constexpr std::size_t kFingerprintsPerPart = 8192;
constexpr std::size_t kFingerprintBytes = sizeof(std::uint64_t);

constexpr const char* kSelectBaselines = R"(
  SELECT b.rule_id, b.table_rows, b.covered_rows, b.fingerprints,
         coalesce((SELECT coalesce(c.total_covered_rows, c.covered_rows) FROM ree_store.checks c
                   WHERE c.rule_id = b.rule_id AND c.checked_at > b.taken_at
                     AND NOT c.failed AND (NOT c.recent OR $3 AND c.total_covered_rows IS NOT NULL)
                   ORDER BY c.checked_at DESC LIMIT 1), b.covered_rows),
         coalesce(b.fingerprint_version, 1)
  FROM ree_store.baselines b JOIN ree_store.rules r USING (rule_id, meaning)
  WHERE b.rule_id = ANY ($2) AND ree_store.may_read($1, r.owner, r.reads)
  ORDER BY b.rule_id, b.part)";

constexpr const char* kInsertBaseline = R"(
  INSERT INTO ree_store.baselines
  VALUES ($1, $2, $3::uuid, clock_timestamp(), $4, $5, $6, $7))";

constexpr const char* kSelectHistories = R"(
  SELECT r.rule_id, coalesce(r.has_tolerance, false), e.usual_rate, e.dispersion, e.acknowledged_rate,
         passed.exceptions::float8, passed.covered_rows::float8,
         latest.exceptions::float8, latest.covered_rows::float8, latest.recent
  FROM ree_store.rules r LEFT JOIN ree_store.expectations e USING (rule_id)
  LEFT JOIN ree_store.baselines b ON (b.rule_id, b.part, b.meaning) = (r.rule_id, 0, r.meaning)
  LEFT JOIN LATERAL (
    SELECT exceptions, covered_rows FROM ree_store.checks
    WHERE rule_id = r.rule_id AND checked_at > coalesce(b.taken_at, '-infinity') AND NOT failed AND NOT recent
    ORDER BY checked_at DESC LIMIT 1) AS passed ON true
  LEFT JOIN LATERAL (
    SELECT exceptions, covered_rows, recent, status FROM ree_store.checks
    WHERE rule_id = r.rule_id AND checked_at > coalesce(b.taken_at, '-infinity')
    ORDER BY checked_at DESC LIMIT 1) AS latest ON latest.status = 'new'
  WHERE r.rule_id = ANY ($1))";

constexpr const char* kSaveBacktest = R"(
  WITH counts AS (
    UPDATE ree_store.rules SET (support, violations, exceptions, confidence) = ($4, $5, $6, $7),
                               score = CASE score WHEN 0 THEN coalesce($7, 0) ELSE score END
    WHERE rule_id = $1 AND status = 'discovered'),
  pattern AS (
    UPDATE ree_store.tableaux SET (support, violations, exceptions, confidence) = ($4, $5, $6, $7)
    WHERE rule_id = $1 AND support = 0)
  INSERT INTO ree_store.expectations VALUES ($1, $2, $3, 0)
  ON CONFLICT (rule_id) DO UPDATE SET (usual_rate, dispersion, acknowledged_rate) = ($2, $3, 0))";

constexpr const char* kSaveAcknowledgedRate = R"(
  INSERT INTO ree_store.expectations (rule_id, acknowledged_rate) VALUES ($1, $2)
  ON CONFLICT (rule_id) DO UPDATE SET acknowledged_rate = $2)";

}  // namespace

std::map<std::int64_t, Baseline> load_baselines(std::span<StoredRule> rules,
                                                bool use_recent_checks) {
  const ScratchMemory scratch;
  std::map<std::int64_t, StoredRule*> rules_by_id;
  for (StoredRule& rule : rules) rules_by_id[rule.id] = &rule;
  const auto ids = rules_by_id | std::views::keys | std::ranges::to<std::vector>();
  std::map<std::int64_t, Baseline> baselines;
  for (const QueryRow& row :
       run_catalog_query(kSelectBaselines, {get_caller_key(), ids, use_recent_checks})) {
    const std::int64_t id = DatumGetInt64(row[0].datum);
    rules_by_id.at(id)->fingerprint_version =
        static_cast<FingerprintVersion>(DatumGetInt32(row[5].datum));
    Baseline& baseline = baselines[id];
    baseline.coverage = {DatumGetUInt64(row[1].datum), DatumGetUInt64(row[2].datum)};
    baseline.last_covered_rows = DatumGetUInt64(row[4].datum);
    const std::string bytes = get_text(row[3].datum);
    for (std::size_t offset = 0; offset + kFingerprintBytes <= bytes.size();
         offset += kFingerprintBytes) {
      baseline.blamed.push_back(
          boost::endian::load_little_u64(reinterpret_cast<const unsigned char*>(&bytes[offset])));
    }
  }
  return baselines;
}

void save_baseline(const StoredRule& rule, Coverage coverage, const Fingerprints& blamed) {
  REE_ASSERT(coverage.covered_rows <= coverage.row_count && std::ranges::is_sorted(blamed));
  ScratchMemory scratch;
  run_catalog_query("DELETE FROM ree_store.baselines WHERE rule_id = $1", {rule.id});
  for (std::size_t first = 0; first == 0 || first < blamed.size(); first += kFingerprintsPerPart) {
    std::string bytes(std::min(kFingerprintsPerPart, blamed.size() - first) * kFingerprintBytes, 0);
    for (std::size_t offset = 0; offset < bytes.size(); offset += kFingerprintBytes) {
      boost::endian::store_little_u64(reinterpret_cast<unsigned char*>(&bytes[offset]),
                                      blamed[first + offset / kFingerprintBytes]);
    }
    run_catalog_query(kInsertBaseline, {rule.id, static_cast<int>(first / kFingerprintsPerPart),
                                        rule.meaning, coverage.row_count, coverage.covered_rows,
                                        SqlValue(BYTEAOID, SqlValue(bytes).datum),
                                        static_cast<int>(rule.fingerprint_version)});
    scratch.reset();
  }
}

std::map<std::int64_t, CheckHistory> load_check_histories(std::span<const StoredRule> rules) {
  const ScratchMemory scratch;
  std::map<std::int64_t, CheckHistory> histories;
  for (const StoredRule& rule : rules) histories[rule.id] = {};
  const auto ids = histories | std::views::keys | std::ranges::to<std::vector>();
  for (const QueryRow& row : run_catalog_query(kSelectHistories, {ids})) {
    const auto get_number = [&](std::size_t index) { return DatumGetFloat8(row[index].datum); };
    CheckHistory& history = histories[DatumGetInt64(row[0].datum)];
    history.has_tolerance = DatumGetBool(row[1].datum);
    if (!row[2].is_null) history.model = {get_number(2), get_number(3)};
    if (!row[4].is_null) history.acknowledged_rate = get_number(4);
    if (!row[5].is_null) history.last_passed = {get_number(5), get_number(6)};
    if (!row[7].is_null) history.last_failed = {get_number(7), get_number(8)};
    history.was_last_check_recent = !row[9].is_null && DatumGetBool(row[9].datum);
  }
  return histories;
}

void save_backtest(const StoredRule& rule, const Counts& counts, Coverage coverage,
                   const Fingerprints& blamed, const monitoring::ViolationModel& model) {
  run_catalog_query(kSaveBacktest, {rule.id, model.rate, model.dispersion, counts.support,
                                    counts.violations, counts.exceptions, counts.confidence()});
  save_baseline(rule, coverage, blamed);
}

void save_acknowledged_rate(const StoredRule& rule, double rate) {
  run_catalog_query(kSaveAcknowledgedRate, {rule.id, rate});
}

}  // namespace ree::pg
