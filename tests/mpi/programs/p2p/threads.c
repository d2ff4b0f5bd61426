/* Threads share the tables of handles: each makes, uses and frees requests and datatypes. */
#include "messages.h"
#include <pthread.h>

enum { THREADS = 4, ROUNDS = 300 };

static void *exchange(void *argument)
{
    int tag = (int)(intptr_t)argument, peer = 1 - rank_in(WORLD);
    for (int round = 0; round < ROUNDS; round++) {
        int out[2] = {round, tag}, in[2];
        MPI_Request requests[2];
        MPI_Datatype pair;
        MPI_Type_contiguous(2, MPI_INT, &pair);
        MPI_Type_commit(&pair);
        MPI_Irecv(in, 1, pair, peer, tag, WORLD, &requests[0]);
        MPI_Isend(out, 1, pair, peer, tag, WORLD, &requests[1]);
        MPI_Type_free(&pair);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK(in[0] == round && in[1] == tag);
    }
    return NULL;
}

static int query(void *state, MPI_Status *status) { return MPI_SUCCESS; }
static int release(void *state) { return MPI_SUCCESS; }
static int cancel(void *state, int complete) { return MPI_SUCCESS; }

/* The pause lets the waiting thread fall asleep. */
static void *complete_later(void *request)
{
    nanosleep(&(struct timespec){0, 200000000}, NULL);
    MPI_Grequest_complete(request);
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    MPI_Request request;
    int provided;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
    for (intptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, exchange, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    MPI_Grequest_start(query, release, cancel, NULL, &request);
    pthread_create(&threads[0], NULL, complete_later, request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    pthread_join(threads[0], NULL);
    return MPI_Finalize();
}
