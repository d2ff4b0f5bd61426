/* Every rank sends to every rank, itself included, in every mode and at sizes around each limit
 * of the protocols. All ranks compute the same plan, so each knows what must arrive. */
#include "transport.h"

enum { ROUNDS = 40, PER_PAIR = 6 };

static uint64_t mix(uint64_t x)
{
    x = (x ^ x >> 31) * 0x9e3779b97f4a7c15u;
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9u;
    return x ^ x >> 32;
}

static uint64_t seed_of(int round, int from, int to, int number)
{
    return mix(((round * 1000ull + from) * 1000 + to) * 1000 + number + 1);
}

static int bytes_of(uint64_t seed)
{
    static const int edges[] = {1, 8, 40, 64, 1000, 8192, 16384, 32768, 65536, 300000};
    return edges[seed % LENGTH(edges)] - 1 + (seed >> 8) % 3;
}

int main(int argc, char **argv)
{
    sandbox_if_asked(argc, argv);
    MPI_Init(&argc, &argv);
    int me = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD), count = size * PER_PAIR;
    MPI_Request *requests = malloc(2 * count * sizeof *requests);
    MPI_Status *statuses = malloc(2 * count * sizeof *statuses);
    unsigned char **buffers = malloc(2 * count * sizeof *buffers);

    for (int round = 0; round < ROUNDS; round++) {
        int receives_first = mix(round * 77 + me) % 2;
        for (int half = 0; half < 2; half++) {
            for (int i = 0; i < count; i++) {
                int peer = i % size, number = i / size;
                if (half == receives_first) {
                    uint64_t seed = seed_of(round, me, peer, number);
                    buffers[i] = patterned(seed, bytes_of(seed));
                    (seed >> 20 & 3 ? MPI_Isend : MPI_Issend)(buffers[i], bytes_of(seed), MPI_BYTE,
                                                              peer, number, MPI_COMM_WORLD,
                                                              &requests[i]);
                } else {
                    uint64_t seed = seed_of(round, peer, me, number);
                    buffers[count + i] = malloc(bytes_of(seed) + 9);
                    MPI_Irecv(buffers[count + i], bytes_of(seed) + 9, MPI_BYTE, peer,
                              seed >> 30 & 1 ? MPI_ANY_TAG : number, MPI_COMM_WORLD,
                              &requests[count + i]);
                }
            }
            /* Long enough for the others to fall asleep, or to fetch. */
            if (mix(round * 1000 + me * 2 + half) % 16 == 0)
                usleep(5000);
        }
        MPI_Waitall(2 * count, requests, statuses);
        for (int i = 0; i < count; i++) {
            uint64_t seed = seed_of(round, i % size, me, i / size);
            int bytes;
            MPI_Get_count(&statuses[count + i], MPI_BYTE, &bytes);
            CHECK_EQ(bytes, bytes_of(seed));
            CHECK_EQ(statuses[count + i].MPI_TAG, i / size);
            check_pattern(buffers[count + i], seed, bytes);
            free(buffers[i]);
            free(buffers[count + i]);
        }
    }
    return MPI_Finalize();
}
