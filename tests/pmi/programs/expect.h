/* Checks for programs that use libpmi. They also run under other launchers, and never call MPI. */
#include <pmi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, size;
static char kvs[256];

#define EXPECT(actual, expected)                                                                   \
    do {                                                                                           \
        int got = (actual);                                                                        \
        if (got != (expected)) {                                                                   \
            fprintf(stderr, "rank %d, line %d: %s is %d, not %s (%s)\n", rank, __LINE__, #actual,  \
                    got, #expected, PMI_Last_error());                                             \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)
#define OK(call) EXPECT(call, PMI_SUCCESS)

static inline void start(void)
{
    int spawned = -1;
    OK(PMI_Init(&spawned));
    EXPECT(spawned, PMI_FALSE);
    OK(PMI_Get_rank(&rank));
    OK(PMI_Get_size(&size));
    OK(PMI_KVS_Get_my_name(kvs, sizeof kvs));
}

/* Stores this rank's greeting for a topic. */
static inline void greet(const char *topic)
{
    char key[64], value[64];
    snprintf(key, sizeof key, "%s-%d", topic, rank);
    snprintf(value, sizeof value, "from=%d", rank);
    OK(PMI_KVS_Put(kvs, key, value));
    OK(PMI_KVS_Commit(kvs));
}

static inline void expect_greeting(const char *topic, int sender)
{
    char key[64], value[64], expected[64];
    snprintf(key, sizeof key, "%s-%d", topic, sender);
    snprintf(expected, sizeof expected, "from=%d", sender);
    OK(PMI_KVS_Get(kvs, key, value, sizeof value));
    EXPECT(strcmp(value, expected), 0);
}
