/* Calls that do not have to wait, for Callgrind to count. Only rank 0 enters `counted_...`.
 *
 * The figure is the number of counted rounds. */

#include "harness.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>

enum { WARM_UP = 32, ROUNDS = 128 };

static uint64_t out, in;
/* How many calls each rank has come to, in memory that both see. */
static atomic_long *arrivals;

static bool is_counting;

/* A library may do chores whenever the coarse clock has ticked. That is once in thousands of calls
 * at full speed, but every few calls under Callgrind, so that clock stands still here. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    if (clock != CLOCK_MONOTONIC_COARSE)
        return syscall(SYS_clock_gettime, clock, time);
    static struct timespec coarse;
    if (!is_counting)
        syscall(SYS_clock_gettime, clock, &coarse);
    *time = coarse;
    return 0;
}

static void send_word(void)
{
    MPI_Send(&out, 1, MPI_UINT64_T, 1 - rank, 0, WORLD);
}

static void receive_word(void)
{
    MPI_Recv(&in, 1, MPI_UINT64_T, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

static void post_send(void)
{
    MPI_Request request;
    MPI_Status status;
    MPI_Isend(&out, 1, MPI_UINT64_T, 1 - rank, 0, WORLD, &request);
    MPI_Waitall(1, &request, &status);
}

static void post_receive(void)
{
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(&in, 1, MPI_UINT64_T, 1 - rank, 0, WORLD, &request);
    MPI_Waitall(1, &request, &status);
}

static void sum_words(void)
{
    MPI_Allreduce(&out, &in, 1, MPI_UINT64_T, MPI_SUM, WORLD);
}

__attribute__((noipa)) void counted_call(void (*call)(void))
{
    call();
}

/* Rank 1 goes first by long enough to have done its part, but not to have fallen asleep. */
static void take_turn(long round)
{
    arrivals[rank] = round + 1;
    while (arrivals[1 - rank] <= round)
        sched_yield();
    for (double end = seconds(CLOCK_MONOTONIC) + 300e-6; rank == 0 && seconds(CLOCK_MONOTONIC) < end;)
        sched_yield();
}

static double count(void (*call_of_0)(void), void (*call_of_1)(void))
{
    MPI_Win window;
    MPI_Aint length;
    int unit;
    if (size != 2)
        fail("this program needs exactly 2 ranks");
    PMPI_Win_allocate_shared(sizeof *arrivals, 1, MPI_INFO_NULL, WORLD, &arrivals, &window);
    *arrivals = 0;
    PMPI_Win_shared_query(window, 0, &length, &unit, &arrivals);
    PMPI_Barrier(WORLD);
    void (*call)(void) = rank == 0 ? call_of_0 : call_of_1;
    for (long round = 0; round < WARM_UP + ROUNDS; round++) {
        in = out = seed(round, rank, 0);
        is_counting = rank == 0 && round >= WARM_UP;
        take_turn(round);
        if (is_counting)
            counted_call(call);
        else
            call();
        uint64_t theirs = seed(round, 1 - rank, 0);
        if (call != send_word && call != post_send && in != theirs + (call == sum_words ? out : 0))
            fail("wrong data");
    }
    is_counting = false;
    PMPI_Win_free(&window);
    return ROUNDS;
}

static double of_send(void) { return count(send_word, receive_word); }
static double of_recv(void) { return count(receive_word, send_word); }
static double of_isend(void) { return count(post_send, receive_word); }
static double of_irecv(void) { return count(post_receive, send_word); }
static double of_allreduce(void) { return count(sum_words, sum_words); }

int main(int argc, char **argv)
{
    Mode modes[] = {{"counted-send", of_send},           {"counted-recv", of_recv},
                    {"counted-isend", of_isend},         {"counted-irecv", of_irecv},
                    {"counted-allreduce", of_allreduce}, {NULL, NULL}};
    return run_mode(argc, argv, modes);
}
