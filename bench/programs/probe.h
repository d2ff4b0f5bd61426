/* Times a cache line's trip between two ranks, through the file that BENCH_PROBE names.
 *
 * On a virtual machine that time can change fourfold at any moment, and every figure with it. */

#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>

static atomic_long *probe;

static inline void open_probe(void)
{
    const char *path = getenv("BENCH_PROBE");
    if (!path || size != 2)
        return;
    int file = open(path, O_RDWR);
    probe = mmap(NULL, sizeof *probe, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (probe == MAP_FAILED)
        fail("cannot map BENCH_PROBE");
    close(file);
}

static inline void bounce_line(int trips)
{
    static long end;
    long turn = end + rank;
    for (end += trips; turn < end; turn += 2) {
        for (int looks = 1; atomic_load_explicit(probe, memory_order_acquire) != turn; looks++)
            if (looks > 4096)
                sched_yield();
        atomic_store_explicit(probe, turn + 1, memory_order_release);
    }
}

/* One way, in nanoseconds, or 0 without a probe. The quickest of a few tries had no interrupt. */
static inline double line_time(void)
{
    enum { TRIES = 4, TRIPS = 64 };
    double least = 0;
    for (int try = 0; probe && try <= TRIES; try++) {
        double start = seconds(CLOCK_MONOTONIC);
        bounce_line(TRIPS);
        double each = (seconds(CLOCK_MONOTONIC) - start) * 1e9 / TRIPS;
        if (try <= 1 || each < least)
            least = each;
    }
    return least;
}
