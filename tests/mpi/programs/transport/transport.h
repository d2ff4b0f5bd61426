/* What the transport tests share: recognisable data, a denying sandbox, and waiting outside MPI. */
#ifndef TRANSPORT_H
#define TRANSPORT_H

#include "check.h"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline unsigned char pattern(uint64_t seed, size_t at)
{
    return (unsigned char)(seed * 31 + at + (at >> 8) * 7 + (at >> 16) * 13);
}

static inline unsigned char *patterned(uint64_t seed, size_t bytes)
{
    unsigned char *data = malloc(bytes + 1);
    CHECK(data);
    for (size_t at = 0; at < bytes; at++)
        data[at] = pattern(seed, at);
    return data;
}

static inline void check_pattern(const unsigned char *data, uint64_t seed, size_t bytes)
{
    for (size_t at = 0; at < bytes; at++)
        if (data[at] != pattern(seed, at))
            FAIL("byte %zu of %zu is wrong", at, bytes);
}

static inline void deny(int call, int error)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {LENGTH(filter), filter};
    CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    CHECK_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

/* With the argument "sandboxed", denies what containers deny: other processes' memory and
 * descriptors, and membarrier. */
static inline int sandbox_if_asked(int argc, char **argv)
{
    if (argc < 2 || strcmp(argv[1], "sandboxed") != 0)
        return 0;
    deny(SYS_process_vm_readv, EPERM);
    deny(SYS_membarrier, EPERM);
    deny(SYS_readlinkat, EACCES);
#ifdef SYS_readlink
    deny(SYS_readlink, EACCES);
#endif
    return 1;
}

/* A communicator of all ranks with no barrier at its end, and errors returned. */
static inline MPI_Comm start_session(MPI_Session *session)
{
    MPI_Group world;
    MPI_Comm comm;
    CHECK_OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, session));
    CHECK_OK(MPI_Group_from_session_pset(*session, "mpi://WORLD", &world));
    CHECK_OK(MPI_Comm_create_from_group(world, "test", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    CHECK_OK(MPI_Group_free(&world));
    return comm;
}

#endif
