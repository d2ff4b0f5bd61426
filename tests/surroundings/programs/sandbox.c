/* sandbox ERRNO PROGRAM...: runs it where other processes' memory is out of reach, as in Docker. */
#include "transport/transport.h"

int main(int argc, char **argv)
{
    CHECK(argc > 2);
    deny(SYS_process_vm_readv, atoi(argv[1]));
    deny(SYS_process_vm_writev, atoi(argv[1]));
    execvp(argv[2], argv + 2);
    FAIL("cannot run %s: %s", argv[2], strerror(errno));
}
