/* A message and a collective of more than 2^32 bytes. The sender repeats one block, so only the
 * receiver needs that much memory. */
#include "transport.h"

enum { BLOCK = 1 << 20, BLOCKS = 4100 };

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int me = rank_in(MPI_COMM_WORLD);
    MPI_Count bytes = (MPI_Count)BLOCK * BLOCKS, received;
    unsigned char *block = patterned(3, BLOCK);
    MPI_Datatype repeated;
    MPI_Type_create_hvector(BLOCKS, BLOCK, 0, MPI_BYTE, &repeated);
    MPI_Type_commit(&repeated);
    if (me == 0) {
        MPI_Send(block, 1, repeated, 1, 0, MPI_COMM_WORLD);
        MPI_Bcast(block, 1, repeated, 0, MPI_COMM_WORLD);
    } else {
        unsigned char *all = malloc(bytes);
        CHECK(all);
        MPI_Status status;
        MPI_Recv_c(all, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &status);
        MPI_Get_count_c(&status, MPI_BYTE, &received);
        CHECK_EQ(received, bytes);
        for (int pass = 0; pass < 2; pass++) {
            for (MPI_Count at = 0; at < bytes; at += BLOCK) {
                CHECK_EQ(memcmp(all + at, block, BLOCK), 0);
                all[at] ^= 1;
            }
            if (pass == 0)
                MPI_Bcast_c(all, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
        }
    }
    return MPI_Finalize();
}
