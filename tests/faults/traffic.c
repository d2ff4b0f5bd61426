/* traffic SEED ROUNDS SECONDS [DAWDLE_MICROSECONDS LEDGER]
 *
 * Rounds of random, checked traffic: at least that many, and for at least that long. For the fault
 * campaign, each rank dawdles for up to the given time between the stages of its life, which makes
 * them long enough to hit, and writes in the ledger where it is. WORKLOAD may add "files" to the
 * rounds, or have them "spawn" more ranks. Those get a seed and the number of their first round. */
#include "traffic.h"
#include <fcntl.h>
#include <unistd.h>

/* As in xtask/src/faults/ledger.rs. */
enum Stage { UNBORN, STARTING, IN_TRAFFIC, ENDING, DONE, GOT_WRONG_DATA };

enum { ROUNDS_BETWEEN_LOOKS_AT_THE_CLOCK = 64 };

/* Children are spawned for some rounds in the middle of each period. */
enum { PERIOD = 10, ROUND_OF_SPAWN = 2, ROUNDS_WITH_CHILDREN = 7, CHILDREN = 2 };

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

static int has_workload(const char *name)
{
    const char *workload = getenv("WORKLOAD");
    return workload && strcmp(workload, name) == 0;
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

/* Most rounds are among all. The others are in parts, with the ranks shuffled. */
static void run_round(MPI_Comm all)
{
    static void (*const kinds[])(Round *) = {exchange_messages, exchange_messages, call_collective,
                                             call_collective, access_window};
    Round round = {.comm = all, .state = mix(mix(seed) + rounds_begun)};
    if (below(&round, 4) == 0) {
        uint64_t own = mix(draw(&round) + rank_in(all));
        MPI_Comm_split(all, own % (1 + below(&round, 2)), own >> 40, &round.comm);
    }
    round.rank = rank_in(round.comm), round.size = size_of(round.comm);
    if (has_workload("files") && below(&round, 2))
        access_file(&round);
    else
        kinds[below(&round, LENGTH(kinds))](&round);
    if (round.comm != all && has_workload("spawn"))
        MPI_Comm_disconnect(&round.comm);
    else if (round.comm != all)
        MPI_Comm_free(&round.comm);
}

/* Runs this round and the next ones in both jobs together. Only parents count in the ledger. */
static void run_rounds_with(MPI_Comm other, int is_child)
{
    MPI_Comm both;
    MPI_Intercomm_merge(other, is_child, &both);
    run_round(both);
    for (int round = 1; round < ROUNDS_WITH_CHILDREN; round++) {
        rounds_begun++;
        if (!is_child)
            note(IN_TRAFFIC);
        run_round(both);
    }
    MPI_Comm_disconnect(&both);
    MPI_Comm_disconnect(&other);
}

static void run_with_children(char **argv)
{
    char round[24];
    snprintf(round, sizeof round, "%llu", (unsigned long long)rounds_begun);
    char *arguments[] = {argv[1], round, argv[3], argv[4], argv[5], NULL};
    MPI_Comm children;
    MPI_Comm_spawn(argv[0], arguments, CHILDREN, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                   MPI_ERRCODES_IGNORE);
    run_rounds_with(children, 0);
}

static int run_as_child(uint64_t first_round)
{
    MPI_Comm parent;
    dawdle();
    MPI_Init(NULL, NULL);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Comm_get_parent(&parent);
    rounds_begun = first_round;
    run_rounds_with(parent, 1);
    dawdle();
    return MPI_Finalize();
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
    if (getenv("PMI_SPAWNED"))
        return run_as_child(rounds);
    note(STARTING);
    dawdle();
    MPI_Init(NULL, NULL);
    CHECK(size_of(MPI_COMM_WORLD) <= MOST_RANKS);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);

    double deadline = MPI_Wtime() + atof(argv[3]);
    while (rounds_begun < rounds) {
        rounds_begun++;
        note(IN_TRAFFIC);
        if (argc == 6 && has_workload("spawn") && rounds_begun % PERIOD == ROUND_OF_SPAWN)
            run_with_children(argv);
        else
            run_round(MPI_COMM_WORLD);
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
