#include "cli/paragraph.h"

#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"

void
paragraph_print(int indent, const char *text)
{
	autofree char *copy = strdup(text);
	char *rest = copy;
	int column = indent;

	if (copy)
		text_make_printable(copy);
	for (const char *word; (word = strsep(&rest, " "));) {
		if (column > indent && column + 1 + (int)strlen(word) > PARAGRAPH_COLUMNS)
			column = printf("\n%*s", indent, "") - 1;
		column += printf("%s%s", column > indent ? " " : "", word);
	}
	putchar('\n');
}
