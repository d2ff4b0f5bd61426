/* Rank 0 cannot copy its part aside in a relayed MPI_Alltoallv in place. Its peer must not take
 * what its own buffer still holds for that part. */
#include "modes.h"
#include <sys/resource.h>
#include <unistd.h>

/* Longer than any heap that malloc may have reserved. */
enum { LONG_PART = 65 << 20 };

static void limit_address_space(rlim_t growth)
{
    unsigned long pages;
    struct rlimit limit;
    FILE *sizes = fopen("/proc/self/statm", "r");
    CHECK(sizes && fscanf(sizes, "%lu", &pages) == 1);
    fclose(sizes);
    CHECK_EQ(getrlimit(RLIMIT_AS, &limit), 0);
    limit.rlim_cur = pages * (rlim_t)sysconf(_SC_PAGESIZE) + growth;
    CHECK_EQ(setrlimit(RLIMIT_AS, &limit), 0);
}

/* Only rank 0 and `peer` have parts, for each other. */
static int swap(char *buffer, int length, int peer)
{
    int counts[MOST_RANKS] = {0}, places[MOST_RANKS] = {0}, rank = rank_in(MPI_COMM_WORLD);
    if (rank == 0 || rank == peer)
        counts[peer - rank] = length;
    return MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_BYTE, buffer, counts, places, MPI_BYTE,
                         MPI_COMM_WORLD);
}

int main(void)
{
    CHECK_OK(MPI_Init(NULL, NULL));
    CHECK_OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    int rank = rank_in(MPI_COMM_WORLD), near = 1, far = size_of(MPI_COMM_WORLD) - 1;
    char *buffer = calloc(LONG_PART, 1);
    CHECK(buffer);
    CHECK_OK(swap(buffer, 1, near));
    if (rank == 0)
        limit_address_space(LONG_PART / 2);
    for (int round = 0; round < 2; round++) {
        int peer = round == 0 ? near : far;
        int expected = rank == 0 ? MPI_ERR_NO_MEM : rank == peer ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
        CHECK_CLASS(swap(buffer, LONG_PART, peer), expected);
    }
    free(buffer);
    return MPI_Finalize();
}
