/* Some of each kind of traffic. With an argument, rank 1 writes past the end of its memory. */
#include <unistd.h>

#include "check.h"

#define WORLD MPI_COMM_WORLD

static void exchange(int peer, int bytes)
{
    char *out = malloc(bytes), *in = malloc(bytes);
    memset(out, 5, bytes);
    MPI_Sendrecv(out, bytes, MPI_BYTE, peer, 0, in, bytes, MPI_BYTE, peer, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(memcmp(in, out, bytes) == 0);
    free(out);
    free(in);
}

int main(int argc, char **argv)
{
    int me, sum, *memory = malloc(sizeof *memory);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &me);
    printf("rank %d is %d\n", me, getpid());
    fflush(stdout);
    for (int bytes = 1; bytes <= 1 << 20; bytes *= 32)
        exchange(1 - me, bytes);
    /* The other rank's wait is long enough to be told of. */
    usleep(me * 400000);
    for (int round = 0; round < 8; round++) {
        MPI_Allreduce(&me, &sum, 1, MPI_INT, MPI_SUM, WORLD);
        CHECK_EQ(sum, 1);
    }
    MPI_Win window;
    MPI_Win_create(memory, sizeof *memory, 1, MPI_INFO_NULL, WORLD, &window);
    *memory = -1;
    MPI_Win_fence(0, window);
    MPI_Put(&me, 1, MPI_INT, 1 - me, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    CHECK_EQ(*memory, 1 - me);
    MPI_Win_free(&window);
    if (me == 1 && argc > 1)
        memory[argc - 1] = 0;
    free(memory);
    return MPI_Finalize();
}
