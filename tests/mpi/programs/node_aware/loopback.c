/* Brings up the loopback interface of a new network namespace, and runs a command there. */
#include "check.h"
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    CHECK(argc > 1);
    CHECK_EQ(ioctl(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), SIOCSIFFLAGS, &request), 0);
    execv(argv[1], argv + 1);
    FAIL("cannot run %s", argv[1]);
}
