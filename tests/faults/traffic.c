/* traffic SEED ROUNDS SECONDS [DAWDLE_MICROSECONDS LEDGER]
 *
 * Rounds of random, checked traffic: at least that many, and for at least that long. For the fault
 * campaign, each rank dawdles for up to the given time between the stages of its life, which makes
 * them long enough to hit, and writes in the ledger where it is. */
#include "traffic.h"
#include <fcntl.h>
#include <unistd.h>

/* As in xtask/src/faults/ledger.rs. */
enum Stage { UNBORN, STARTING, IN_TRAFFIC, ENDING, DONE, GOT_WRONG_DATA };

enum { ROUNDS_BETWEEN_LOOKS_AT_THE_CLOCK = 64 };

static uint64_t seed, rounds_begun;
static int me, ledger = -1, most_dawdle;

static void note(enum Stage stage)
{
    unsigned char entry[2] = {stage, rounds_begun};
    if (ledger >= 0)
        CHECK_EQ(pwrite(ledger, entry, sizeof entry, me * sizeof entry), sizeof entry);
}

void note_wrong_data(void)
{
    note(GOT_WRONG_DATA);
    fprintf(stderr, "in round %llu of seed %llu:\n", (unsigned long long)rounds_begun,
            (unsigned long long)seed);
}

static void dawdle(void)
{
    static uint64_t times;
    if (most_dawdle)
        usleep(mix(seed + me * 16 + times++) % most_dawdle);
}

static int has_time_left(double deadline)
{
    int has_time = MPI_Wtime() < deadline;
    MPI_Bcast(&has_time, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return has_time;
}

/* Most rounds are in the world. The others are in parts of it, with the ranks shuffled. */
static void run_round(void)
{
    static void (*const kinds[])(Round *) = {exchange_messages, exchange_messages, call_collective,
                                             call_collective, access_window};
    Round round = {.comm = MPI_COMM_WORLD, .state = mix(mix(seed) + rounds_begun)};
    if (below(&round, 4) == 0) {
        uint64_t own = mix(draw(&round) + me);
        MPI_Comm_split(MPI_COMM_WORLD, own % (1 + below(&round, 2)), own >> 40, &round.comm);
    }
    round.rank = rank_in(round.comm), round.size = size_of(round.comm);
    kinds[below(&round, LENGTH(kinds))](&round);
    if (round.comm != MPI_COMM_WORLD)
        MPI_Comm_free(&round.comm);
}

int main(int argc, char **argv)
{
    CHECK((argc == 4 || argc == 6) && getenv("PMI_RANK"));
    me = atoi(getenv("PMI_RANK"));
    seed = strtoull(argv[1], NULL, 10);
    uint64_t rounds = strtoull(argv[2], NULL, 10);
    if (argc == 6) {
        most_dawdle = atoi(argv[4]);
        CHECK((ledger = open(argv[5], O_WRONLY)) >= 0);
    }
    note(STARTING);
    dawdle();
    MPI_Init(NULL, NULL);
    CHECK(size_of(MPI_COMM_WORLD) <= MOST_RANKS);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);

    double deadline = MPI_Wtime() + atof(argv[3]);
    while (rounds_begun < rounds) {
        rounds_begun++;
        note(IN_TRAFFIC);
        run_round();
        if (rounds_begun == rounds && has_time_left(deadline))
            rounds += ROUNDS_BETWEEN_LOOKS_AT_THE_CLOCK;
    }

    note(ENDING);
    dawdle();
    MPI_Finalize();
    dawdle();
    printf("rank %d has checked %llu rounds\n", me, (unsigned long long)rounds_begun);
    fflush(stdout);
    note(DONE);
    return 0;
}
