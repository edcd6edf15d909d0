/* Looking for a word among others, without regard to ASCII letter case. */
#ifndef LOCKSTEP_SQL_WORDS_H
#define LOCKSTEP_SQL_WORDS_H

#include "common/base/text.h"

/* The words and the parts have a space between. */
bool word_among(const char *word, const char *words);
bool mentions_any(const char *text, const char *parts);

/* NOT_FOUND if it is not there. */
size_t names_find(const struct strings *names, const char *name);
bool names_overlap(const struct strings *names, const struct strings *others);

#endif
