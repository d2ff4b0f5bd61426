/* Another process on a job's machine. It is run as the job's user too, to show that it would be served.
 *
 * neighbour take NAME...       holds these abstract sockets until its input ends
 * neighbour ask NAME TEXT      puts a question to a launcher, and prints the answer
 * neighbour dial PORT          greets a port on loopback with no key, and prints the answer
 * neighbour ring NAME [early]  asks a doorbell for its inbox, and says whether that came.
 *                              With "early", it waits until its input ends, not for the inbox. */
#include "check.h"
#include <arpa/inet.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

typedef int Action(int, const struct sockaddr *, socklen_t);

static void at_name(Action *action, int socket, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path + 1, name, sizeof address.sun_path - 2);
    socklen_t length = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name);
    CHECK_EQ(action(socket, (struct sockaddr *)&address, length), 0);
}

static void say_and_wait(const char *word)
{
    puts(word);
    fflush(stdout);
    while (getchar() != EOF) {
    }
}

/* The other end may hang up at any point. */
static void converse(int socket, const void *bytes, size_t length)
{
    send(socket, bytes, length, MSG_NOSIGNAL);
    shutdown(socket, SHUT_WR);
    for (char byte; read(socket, &byte, 1) == 1;)
        putchar(byte);
}

static void ring(const char *name, int is_early)
{
    int bell = socket(AF_UNIX, SOCK_DGRAM, 0);
    uint64_t own = getpid();
    char own_name[32], datagram[9] = {1};
    snprintf(own_name, sizeof own_name, "muster.%016llx", (unsigned long long)own);
    at_name(bind, bell, own_name);
    memcpy(datagram + 1, &own, sizeof own);
    at_name(connect, bell, name);
    CHECK_EQ(send(bell, datagram, sizeof datagram, 0), sizeof datagram);
    if (is_early)
        say_and_wait("asked");
    uint64_t control[8];
    struct msghdr offer = {.msg_control = control, .msg_controllen = sizeof control};
    int has_come = recvmsg(bell, &offer, is_early ? MSG_DONTWAIT : 0) >= 0 && offer.msg_controllen;
    puts(has_come ? "inbox" : "nothing");
}

int main(int argc, char **argv)
{
    CHECK(argc > 2);
    if (strcmp(argv[1], "take") == 0) {
        for (int at = 2; at < argc; at++) {
            int holder = socket(AF_UNIX, SOCK_STREAM, 0);
            at_name(bind, holder, argv[at]);
            CHECK_EQ(listen(holder, 8), 0);
        }
        say_and_wait("taken");
    } else if (strcmp(argv[1], "ask") == 0) {
        int line = socket(AF_UNIX, SOCK_STREAM, 0);
        at_name(connect, line, argv[2]);
        converse(line, argv[3], strlen(argv[3]));
    } else if (strcmp(argv[1], "dial") == 0) {
        int line = socket(AF_INET, SOCK_STREAM, 0);
        struct sockaddr_in address = {AF_INET, htons(atoi(argv[2])), {htonl(INADDR_LOOPBACK)}};
        CHECK_EQ(connect(line, (struct sockaddr *)&address, sizeof address), 0);
        const char hello[128] = "muster\0\1";
        converse(line, hello, sizeof hello);
    } else {
        CHECK_STR(argv[1], "ring");
        ring(argv[2], argc > 3);
    }
}
