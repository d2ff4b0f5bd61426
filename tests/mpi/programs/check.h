/* Checks for the C test programs. One that fails says where and why, and exits with 1, which
 * ends the job. They need no communicator, so they work before MPI_Init and in a session. */
#ifndef CHECK_H
#define CHECK_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FAIL(...)                                                                              \
    do {                                                                                       \
        const char *rank_ = getenv("PMI_RANK");                                                \
        fprintf(stderr, "%s:%d: rank %s: ", __FILE__, __LINE__, rank_ ? rank_ : "0");          \
        fprintf(stderr, __VA_ARGS__);                                                          \
        fputc('\n', stderr);                                                                   \
        exit(1);                                                                               \
    } while (0)

#define CHECK(condition)                                                                       \
    do {                                                                                       \
        if (!(condition))                                                                      \
            FAIL("%s is false", #condition);                                                   \
    } while (0)

/* For integers of any type. */
#define CHECK_EQ(actual, expected)                                                             \
    do {                                                                                       \
        long long actual_ = (actual), expected_ = (expected);                                  \
        if (actual_ != expected_)                                                              \
            FAIL("%s is %lld, not %lld", #actual, actual_, expected_);                         \
    } while (0)

#define CHECK_STR(actual, expected)                                                            \
    do {                                                                                       \
        const char *actual_ = (actual), *expected_ = (expected);                               \
        if (strcmp(actual_, expected_) != 0)                                                   \
            FAIL("%s is \"%s\", not \"%s\"", #actual, actual_, expected_);                     \
    } while (0)

/* The call returns an error of this class; its error handler must be MPI_ERRORS_RETURN. */
#define CHECK_CLASS(call, expected)                                                            \
    do {                                                                                       \
        int code_ = (call), class_ = code_;                                                    \
        if (code_ != MPI_SUCCESS)                                                              \
            MPI_Error_class(code_, &class_);                                                   \
        if (class_ != (expected)) {                                                            \
            char text_[MPI_MAX_ERROR_STRING];                                                  \
            MPI_Error_string(code_, text_, &code_);                                            \
            FAIL("%s gave error class %d, not %s: %s", #call, class_, #expected, text_);       \
        }                                                                                      \
    } while (0)

#define CHECK_OK(call) CHECK_CLASS(call, MPI_SUCCESS)

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline int rank_in(MPI_Comm comm)
{
    int rank;
    CHECK_OK(MPI_Comm_rank(comm, &rank));
    return rank;
}

static inline int size_of(MPI_Comm comm)
{
    int size;
    CHECK_OK(MPI_Comm_size(comm, &size));
    return size;
}

#endif
