// The one criterion by which discovery returns a rule: the posterior probability that it is a law
// of the data, and neither a tendency nor an accident. docs/output.md derives it.
#pragma once

namespace ree::generators {

struct Evidence {
  // The independent cases on which the rule was tested. Rows that repeat one entity are one case.
  double observations = 0;
  double violations = 0;
  // The violations that the best explanation without the rule predicts: independent columns, a
  // simpler form of the rule, or a rule that is already selected.
  double expected_violations = 0;
};

struct Prior {
  double odds = 1;             // that a rule of this form is a law rather than a tendency
  double candidate_count = 1;  // the rules of this form that the search could have proposed
};

// The natural logarithm of the posterior odds. `max_noise_rate` is the greatest share of the
// observations on which dirty data can violate a law.
double get_log_odds(const Evidence& evidence, const Prior& prior, double max_noise_rate);

double to_probability(double log_odds);

}  // namespace ree::generators
