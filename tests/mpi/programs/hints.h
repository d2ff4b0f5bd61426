/* Reading info objects. A value lasts until the next call. */
#ifndef HINTS_H
#define HINTS_H

#include "check.h"

#define ABSENT "(absent)"

static inline const char *value_or_absent(MPI_Info info, const char *key)
{
    static char value[MPI_MAX_INFO_VAL + 1];
    int length = sizeof value, found;
    CHECK_OK(MPI_Info_get_string(info, key, &length, value, &found));
    return found ? value : ABSENT;
}

/* The value of a key that must be there. */
static inline const char *value_of(MPI_Info info, const char *key)
{
    const char *value = value_or_absent(info, key);
    if (strcmp(value, ABSENT) == 0)
        FAIL("the info object has no key %s", key);
    return value;
}

/* `get_info` is the call that gives the hints of such an object, as MPI_Win_get_info. */
#define CHECK_HINT(get_info, object, key, expected)                                            \
    do {                                                                                       \
        MPI_Info hints_;                                                                       \
        CHECK_OK(get_info(object, &hints_));                                                   \
        CHECK_STR(value_or_absent(hints_, key), expected);                                     \
        CHECK_OK(MPI_Info_free(&hints_));                                                      \
    } while (0)

#endif
