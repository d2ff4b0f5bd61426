/* Threads join one after another while the first is in full flow, each with traffic and
 * collectives of its own. */
#include "transport.h"
#include <pthread.h>

enum { THREADS = 4, ROUNDS = 300 };

static MPI_Comm comms[THREADS];

static void *work(void *argument)
{
    int thread = (int)(intptr_t)argument, me = rank_in(MPI_COMM_WORLD);
    for (int round = 0; round < ROUNDS; round++) {
        int bytes = round % 10 == 0 ? 200000 : round, sum;
        unsigned char *data = patterned(me + thread + round, bytes);
        MPI_Sendrecv_replace(data, bytes, MPI_BYTE, 1 - me, thread, 1 - me, thread, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
        check_pattern(data, 1 - me + thread + round, bytes);
        free(data);
        MPI_Allreduce(&round, &sum, 1, MPI_INT, MPI_SUM, comms[thread]);
        CHECK_EQ(sum, 2 * round);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    int provided;
    sandbox_if_asked(argc, argv);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
    pthread_t threads[THREADS];
    for (int thread = 0; thread < THREADS; thread++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[thread]);
    for (intptr_t thread = 1; thread < THREADS; thread++)
        CHECK_EQ(pthread_create(&threads[thread], NULL, work, (void *)thread), 0);
    work(0);
    for (int thread = 1; thread < THREADS; thread++)
        pthread_join(threads[thread], NULL);
    return MPI_Finalize();
}
