/* A message and a collective of more than 2^32 bytes. To spare memory, the middle of each buffer
 * maps one block again and again; its first and last blocks are its own, and differ. */
#define _GNU_SOURCE
#include "transport.h"
#include <sys/mman.h>

enum { BLOCK = 3 << 20, BLOCKS = 1370 };
static const MPI_Count BYTES = (MPI_Count)BLOCK * BLOCKS;

static unsigned char *folded_buffer(void)
{
    int file = memfd_create("block", 0), access = PROT_READ | PROT_WRITE;
    CHECK_EQ(ftruncate(file, BLOCK), 0);
    unsigned char *all = mmap(NULL, BYTES, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(all != MAP_FAILED);
    for (MPI_Count at = BLOCK; at < BYTES - BLOCK; at += BLOCK)
        CHECK(mmap(all + at, BLOCK, access, MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) == all + at);
    return all;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int sends = rank_in(MPI_COMM_WORLD) == 0;
    unsigned char *all = folded_buffer(), *parts[] = {all, all + BLOCK, all + BYTES - BLOCK};
    for (int pass = 0; pass < 2; pass++) {
        for (int part = 0; sends && part < 3; part++)
            memcpy(parts[part], patterned(pass * 3 + part, BLOCK), BLOCK);
        if (pass == 0) {
            MPI_Bcast_c(all, BYTES, MPI_BYTE, 0, MPI_COMM_WORLD);
        } else if (sends) {
            MPI_Send_c(all, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        } else {
            MPI_Status status;
            MPI_Count received;
            MPI_Recv_c(all, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &status);
            MPI_Get_count_c(&status, MPI_BYTE, &received);
            CHECK_EQ(received, BYTES);
        }
        for (int part = 0; part < 3; part++)
            check_pattern(parts[part], pass * 3 + part, BLOCK);
    }
    return MPI_Finalize();
}
