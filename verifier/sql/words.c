#include "verifier/sql/words.h"

bool word_among(const char *word, const char *words)
{
    for (size_t size; (size = strcspn(words, " ")); words += size + (words[size] == ' '))
        if (text_is_word(words, size, word))
            return true;
    return false;
}

bool mentions_any(const char *text, const char *parts)
{
    for (size_t size; (size = strcspn(parts, " ")); parts += size + (parts[size] == ' '))
        for (const char *at = text; *at; at++)
            if (strncasecmp(at, parts, size) == 0)
                return true;
    return false;
}

size_t names_find(const struct strings *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (strcasecmp(names->items[i], name) == 0)
            return i;
    return NOT_FOUND;
}

bool names_overlap(const struct strings *names, const struct strings *others)
{
    LIST_EACH (name, names)
        if (names_find(others, *name) != NOT_FOUND)
            return true;
    return false;
}
