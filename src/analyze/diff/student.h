/* Student's t distribution. */
#pragma once

/* The t that is exceeded, in either direction, with this probability. `freedom` is at least 1, and
 * may be INFINITY for the normal distribution. */
double student_critical(double probability, double freedom);
