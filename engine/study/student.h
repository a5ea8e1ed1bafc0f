#pragma once

// Student's t distribution. The degrees of freedom need not be whole.

namespace residua::study {

/// The two-sided p-value of a t statistic.
double student_p(double t, double freedom);
/// The value that |t| exceeds 5% of the time.
double student_95(double freedom);

}  // namespace residua::study
