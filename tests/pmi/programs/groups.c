/* The group barrier in all its forms, on 4 ranks. Prints whether the launcher has it. */
#include "expect.h"
#include <pthread.h>

static void *pair_with(void *partner)
{
    int other = *(int *)partner, pair[] = {rank, other};
    char tag[32];
    for (int round = 0; round < 20; round++) {
        snprintf(tag, sizeof tag, "pair%d.%d", 1 << rank | 1 << other, round);
        greet(tag);
        OK(PMI_Barrier_group(pair, 2, tag));
        expect_greeting(tag, other);
    }
    return NULL;
}

static void use_groups(void)
{
    greet("world");
    OK(PMI_Barrier_group(PMI_GROUP_WORLD, 0, "world"));
    expect_greeting("world", (rank + 1) % size);
    greet("node");
    OK(PMI_Barrier_group(PMI_GROUP_NODE, 0, NULL));
    expect_greeting("node", (rank + 1) % size);

    int stranger[] = {rank, size}, negative[] = {rank, -1};
    EXPECT(PMI_Barrier_group(stranger, 2, NULL), PMI_ERR_INVALID_ARG);
    EXPECT(PMI_Barrier_group(negative, 2, NULL), PMI_ERR_INVALID_ARG);
    EXPECT(PMI_Barrier_group(negative, -1, NULL), PMI_ERR_INVALID_ARG);

    pthread_t threads[3];
    int partners[3];
    for (int i = 0; i < 3; i++) {
        partners[i] = (rank + 1 + i) % size;
        EXPECT(pthread_create(&threads[i], NULL, pair_with, &partners[i]), 0);
    }
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

int main(void)
{
    start();
    EXPECT(size, 4);
    int has_groups = PMI_Barrier_group(PMI_GROUP_SELF, 0, NULL) == PMI_SUCCESS;
    if (has_groups)
        use_groups();
    else
        EXPECT(PMI_Barrier_group(PMI_GROUP_WORLD, 0, NULL), PMI_FAIL);
    OK(PMI_Barrier());
    if (rank == 0)
        puts(has_groups ? "groups" : "no groups");
    OK(PMI_Finalize());
    return 0;
}
