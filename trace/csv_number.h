/* Numbers as spreadsheets write them, with either decimal mark and with thousands separators. */
#pragma once

#include <stdbool.h>

struct csv_number {
	double value; /* may be infinite */
	char mark;    /* the decimal mark that the text implies, '.' or ',', or 0 for none */
	/* As "1,234" is, where `mark` may separate thousands. The value takes it as decimal. */
	bool is_ambiguous;
	bool is_grouped; /* it has points or commas that can only separate thousands */
	bool has_exponent;
	unsigned n_decimals;
};

/* False unless all of `text` is a decimal number; "nan", "inf" and "0x10" are not. */
bool csv_number_parse(const char *text, struct csv_number *out);

/* The other reading of an ambiguous number's value. */
double csv_number_as_thousands(double value);
