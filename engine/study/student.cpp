#include "engine/study/student.h"

#include <unsupported/Eigen/SpecialFunctions>

namespace residua::study {

double student_p(double t, double freedom) {
  return Eigen::numext::betainc(freedom / 2, 0.5, freedom / (freedom + t * t));
}

double student_95(double freedom) {
  double low = 1;
  double high = 13;
  while (high - low > 1e-12) {
    const double middle = (low + high) / 2;
    (student_p(middle, freedom) > 0.05 ? low : high) = middle;
  }
  return high;
}

}  // namespace residua::study
