/* Data to compress, the codecs with their bounds, and the library's count of compressed bytes. */
#ifndef FIELDS_H
#define FIELDS_H

#include "../check.h"
#include <math.h>

/* So many floats are just long enough to be compressed. */
#define LONG 16387

typedef struct {
    const char *name;
    /* What it promises, or else what it reaches on a smooth field. */
    double bound;
    int promises;
} Codec;

static const Codec CODECS[] = {
    {"sz:accuracy=0.001", 1e-3, 1}, {"zfp:accuracy=0.001", 1e-3, 1}, {"lz4", 0, 1},
    {"zfp:rate=16", 0.05, 0},       {"zfp:precision=20", 0.05, 0},
};

static inline int set_codec(MPI_Comm comm, const char *name)
{
    MPI_Info info;
    CHECK_OK(MPI_Info_create(&info));
    CHECK_OK(MPI_Info_set(info, "muster_compress", name));
    int code = MPI_Comm_set_info(comm, info);
    CHECK_OK(MPI_Info_free(&info));
    return code;
}

static inline MPI_Comm world_with(const char *name)
{
    MPI_Comm comm;
    MPI_Info info;
    CHECK_OK(MPI_Info_create(&info));
    CHECK_OK(MPI_Info_set(info, "muster_compress", name));
    CHECK_OK(MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm));
    CHECK_OK(MPI_Info_free(&info));
    CHECK_OK(MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN));
    return comm;
}

static inline double smooth(int seed, int index)
{
    return sin(index / 500.0 + seed) + 0.25 * cos(index / 170.0);
}

/* Stretches of a smooth field, with and without special values, of noise, and of tiny numbers. */
static inline double awkward(int seed, int index)
{
    static const double special[] = {NAN, INFINITY, -INFINITY, 1e30, -0.0, 1e-42, 1e-310};
    unsigned noise = (index + seed) * 2654435761u;
    noise = (noise ^ noise >> 15) * 2246822519u;
    switch (index / 3000 % 4) {
    case 0: return index % 97 ? smooth(seed, index) : special[index / 97 % LENGTH(special)];
    case 1: return ldexp(noise, (int)(noise >> 7) % 160 - 90);
    case 2: return noise * 1e-45;
    default: return smooth(seed, index);
    }
}

/* An array of floats or doubles, by the size of one. */
static inline double get(const void *values, int size, size_t index)
{
    return size == 4 ? ((const float *)values)[index] : ((const double *)values)[index];
}

static inline void put(void *values, int size, size_t index, double value)
{
    if (size == 4)
        ((float *)values)[index] = value;
    else
        ((double *)values)[index] = value;
}

typedef double Field(int seed, int index);

static inline void fill(void *values, int size, int count, Field *field, int seed)
{
    for (int index = 0; index < count; index++)
        put(values, size, index, field(seed, index));
}

static inline int is_near(double got, double expected, double bound)
{
    return isnan(expected) ? isnan(got) : got == expected || fabs(got - expected) <= bound;
}

#define CHECK_FIELD(values, size, count, field, seed, bound)                                   \
    for (int at_ = 0; at_ < (count); at_++) {                                                  \
        double got_ = get(values, size, at_), sent_ = field(seed, at_);                        \
        if (!is_near(got_, (size) == 4 ? (float)sent_ : sent_, bound))                         \
            FAIL("value %d is %.17g, not within %g of %.17g", at_, got_, (double)(bound), sent_); \
    }

/* The growth of an aggregate, such as "muster_compression_input_bytes", since the first call. */
static inline long long meter(const char *name)
{
    static MPI_T_pvar_session session;
    static MPI_T_pvar_handle handles[64];
    static int is_open, is_started[64];
    int index, count;
    unsigned long long value;
    if (!is_open++) {
        CHECK_OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &count));
        CHECK_OK(MPI_T_pvar_session_create(&session));
    }
    CHECK_OK(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_AGGREGATE, &index));
    CHECK(index < LENGTH(handles));
    if (!is_started[index]++) {
        CHECK_OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handles[index], &count));
        CHECK_OK(MPI_T_pvar_start(session, handles[index]));
    }
    CHECK_OK(MPI_T_pvar_read(session, handles[index], &value));
    return value;
}

/* How many bytes this rank has compressed since the last call. */
static inline long long newly_compressed(void)
{
    static long long last;
    long long before = last;
    last = meter("muster_compression_input_bytes");
    return last - before;
}

#endif
