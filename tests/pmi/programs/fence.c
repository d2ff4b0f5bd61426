/* The fence, on 3 ranks. With the argument "exit", rank 1 then leaves the others waiting. */
#include "expect.h"
#include <unistd.h>

/* Rank 0 gives up on a fence, and only then lets the others enter it. */
static void time_out_and_try_again(void)
{
    char port[PMI_MAX_PORT_NAME];
    if (rank == 0) {
        EXPECT(PMI_Fence(NULL, 0, 1, 50), PMI_ERR_TIMEOUT);
        OK(PMI_Publish_name("timed-out", "yes"));
    }
    while (PMI_Lookup_name("timed-out", port) != PMI_SUCCESS)
        usleep(10000);
    OK(PMI_Fence(NULL, 0, 1, PMI_NO_TIMEOUT));
}

int main(int argc, char **argv)
{
    start();
    EXPECT(size, 3);
    time_out_and_try_again();

    PMI_proc_t all = {kvs, PMI_RANK_WILDCARD}, stranger = {"another", 0};
    greet("all");
    OK(PMI_Fence(&all, 1, 1, 30000));
    expect_greeting("all", (rank + 1) % size);
    EXPECT(PMI_Fence(&stranger, 1, 0, PMI_NO_TIMEOUT), PMI_FAIL);

    if (rank != 1) {
        if (argc > 1 && strcmp(argv[1], "exit") == 0)
            EXPECT(PMI_Fence(&all, 1, 0, PMI_NO_TIMEOUT), PMI_ERR_MEMBER_LOST);
        PMI_proc_t ends[] = {{NULL, rank}, {kvs, 2 - rank}};
        int has_groups = PMI_Barrier_group(PMI_GROUP_SELF, 0, NULL) == PMI_SUCCESS;
        greet("ends");
        EXPECT(PMI_Fence(ends, 2, 0, PMI_NO_TIMEOUT), has_groups ? PMI_SUCCESS : PMI_FAIL);
        if (has_groups)
            expect_greeting("ends", 2 - rank);
    }
    OK(PMI_Finalize());
    return 0;
}
