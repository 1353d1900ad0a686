#include "student.h"

#include <math.h>

#define NEARLY_NORMAL_FREEDOM 1000

/* The finite series for whole degrees of freedom: Abramowitz and Stegun, 26.7.3 and 26.7.4. */
static double two_tails(double t, double freedom)
{
	if (freedom > NEARLY_NORMAL_FREEDOM)
		return erfc(t / M_SQRT2);

	unsigned whole = (unsigned)freedom;
	double angle = atan(t / sqrt(whole));
	double cosine = cos(angle);
	double term = whole % 2 ? cosine : 1;
	double sum = 0;

	for (unsigned power = whole % 2; power + 2 <= whole; power += 2) {
		sum += term;
		term *= cosine * cosine * (power + 1) / (power + 2);
	}
	sum *= sin(angle);
	return 1 - (whole % 2 ? (angle + sum) * M_2_PI : sum);
}

double student_critical(double probability, double freedom)
{
	double low = 0;
	double high = 4;

	/* Smaller tails are lost to rounding. */
	probability = fmax(probability, 1e-12);
	while (two_tails(high, freedom) > probability)
		high *= 2;
	while (high - low > high * 1e-5) {
		double middle = (low + high) / 2;

		*(two_tails(middle, freedom) > probability ? &low : &high) = middle;
	}
	return high;
}
