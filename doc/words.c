/* Lists the commonest words of its input. It has a performance bug, which tutorial.md finds. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BUCKETS 65536
#define LONGEST 255
#define SHOWN 5

struct word {
	struct word *next;
	long count;
	char text[];
};

static struct word *table[BUCKETS];

unsigned hash(const char *text)
{
	unsigned sum = 0;

	while (*text)
		sum += (unsigned char)*text++;
	return sum % BUCKETS;
}

struct word *find_or_add(const char *text)
{
	struct word **bucket = &table[hash(text)];

	for (struct word *word = *bucket; word; word = word->next)
		if (strcmp(word->text, text) == 0)
			return word;

	size_t size = strlen(text) + 1;
	struct word *word = calloc(1, sizeof(*word) + size);

	if (!word)
		abort();
	memcpy(word->text, text, size);
	word->next = *bucket;
	return *bucket = word;
}

int read_word(char *text)
{
	int length = 0;

	for (int c = getchar(); c != EOF; c = getchar()) {
		if (!isalnum(c) && c != '_' && length)
			break;
		if ((isalnum(c) || c == '_') && length < LONGEST)
			text[length++] = (char)c;
	}
	text[length] = '\0';
	return length;
}

/* Also clears its count, so that the next call finds the next word. */
void print_commonest(void)
{
	struct word *best = NULL;

	for (int i = 0; i < BUCKETS; i++)
		for (struct word *word = table[i]; word; word = word->next)
			if (!best || word->count > best->count)
				best = word;
	if (!best || !best->count)
		return;
	printf("%7ld %s\n", best->count, best->text);
	best->count = 0;
}

int main(void)
{
	char text[LONGEST + 1];

	while (read_word(text))
		find_or_add(text)->count++;
	for (int i = 0; i < SHOWN; i++)
		print_commonest();
	return 0;
}
