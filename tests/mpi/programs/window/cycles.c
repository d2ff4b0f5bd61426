/* Windows and special memory come and go, and leave no memory, mapping or descriptor behind. */
#include "windows.h"
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define KIB(key) (long)number_in("/proc/self/status", key, 10)

static void cycle(int count)
{
    for (int i = 0; i < count; i++)
        use_window_once(i, 1 << 16, next);
}

static void use_special_memory(void)
{
    enum { BLOCKS = 10000, LARGE = 80 << 20 };
    static char *blocks[BLOCKS], *large;
    int descriptors = entries_of("/proc/self/fd");
    for (int i = 0; i < BLOCKS; i++)
        CHECK_OK(MPI_Alloc_mem(30000, MPI_INFO_NULL, &blocks[i]));
    CHECK(entries_of("/proc/self/fd") <= descriptors + 3);
    for (int i = 0; i < BLOCKS; i++)
        CHECK_OK(MPI_Free_mem(blocks[i]));
    long shared = KIB("RssShmem:");
    CHECK_OK(MPI_Alloc_mem(LARGE, MPI_INFO_NULL, &large));
    memset(large, 1, LARGE / 8);
    CHECK(KIB("RssShmem:") > shared + 8000);
    /* What a forked child frees or allocates takes nothing from its parent. */
    int status, child = fork();
    if (child == 0) {
        CHECK_OK(MPI_Free_mem(large));
        CHECK_OK(MPI_Alloc_mem(LARGE, MPI_INFO_NULL, &large));
        memset(large, 2, 1 << 16);
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(large[0] == 1 && large[1 << 20] == 1);
    CHECK_OK(MPI_Free_mem(large));
    CHECK(KIB("RssShmem:") < shared + 2000);
}

/* Where no segment of that size can be made, the window is private memory behind messages. */
static void exceed_file_size_limit(void)
{
    CHECK_EQ(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 16, 1 << 16}), 0);
    cycle(KINDS);
}

int main(int argc, char **argv)
{
    begin(argc, argv);
    cycle(20);
    int descriptors = entries_of("/proc/self/fd");
    long mapped = KIB("VmSize:"), heap = mallinfo2().uordblks;
    cycle(100);
    CHECK_EQ(entries_of("/proc/self/fd"), descriptors);
    CHECK(KIB("VmSize:") < mapped + 1000);
    CHECK((long)mallinfo2().uordblks < heap + 8000);
    if (rank == 0)
        use_special_memory();
    exceed_file_size_limit();
    return end();
}
