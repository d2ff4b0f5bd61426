/* Converts between long double and the IEEE binary128 of external32. See representation.rs. */

#include "long_double.h"

ACCESSORS(long_double, long double, LONG_DOUBLE_BYTES)
ACCESSORS(quad, quad, 16)

void muster_long_double_to_quad(char *value) { store_quad(value, load_long_double(value)); }

void muster_quad_to_long_double(char *value) { store_long_double(value, load_quad(value)); }
