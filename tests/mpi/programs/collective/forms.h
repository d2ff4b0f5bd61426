/* Runs one collective in each of the ways that the library can carry it out. */
#ifndef FORMS_H
#define FORMS_H

#include "check.h"
#include "large_counts.h"
#include "proc.h"

/* A blocking call uses messages on a new communicator, and the board on one that is in use. */
enum form { MESSAGES, BOARD, NONBLOCKING, PERSISTENT, FORMS };
enum form form;

/* For arguments that must be ignored. */
#define NO_BUFFER ((void *)0x10)
#define NO_COUNT (-7)
#define NO_TYPE ((MPI_Datatype)0x7654321)

static inline void open_board(MPI_Comm comm)
{
    for (int call = 0; call < 8; call++)
        CHECK_OK(MPI_Barrier(comm));
}

static inline MPI_Comm new_comm(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    return comm;
}

/* The lowest rank of the world on this node. */
static inline int node_root(void)
{
    MPI_Comm node;
    int root = rank_in(MPI_COMM_WORLD);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Bcast(&root, 1, MPI_INT, 0, node);
    MPI_Comm_free(&node);
    return root;
}

/* The arguments are those before the communicator. */
#define COLLECTIVE(Name, Iname, comm, ...)                                                     \
    do {                                                                                       \
        MPI_Comm fresh_;                                                                       \
        MPI_Request request_;                                                                  \
        if (form == MESSAGES) {                                                                \
            CHECK_OK(MPI_Comm_dup(comm, &fresh_));                                             \
            CHECK_OK(MPI_##Name(__VA_ARGS__, fresh_));                                         \
            CHECK_OK(MPI_Comm_free(&fresh_));                                                  \
        } else if (form == BOARD) {                                                            \
            CHECK_OK(MPI_##Name(__VA_ARGS__, comm));                                           \
        } else if (form == NONBLOCKING) {                                                      \
            CHECK_OK(MPI_##Iname(__VA_ARGS__, comm, &request_));                               \
            CHECK_OK(MPI_Wait(&request_, MPI_STATUS_IGNORE));                                  \
        } else {                                                                               \
            CHECK_OK(MPI_##Name##_init(__VA_ARGS__, comm, MPI_INFO_NULL, &request_));          \
            CHECK_OK(MPI_Start(&request_));                                                    \
            CHECK_OK(MPI_Wait(&request_, MPI_STATUS_IGNORE));                                  \
            CHECK_OK(MPI_Request_free(&request_));                                             \
        }                                                                                      \
    } while (0)

#endif
