// Stands in for libc's clock, as most of the rivals read `std::time::Instant` directly.
//
// A thread has the real clock until it asks to sleep for STOP seconds. From then on its clock stands
// still, and a sleep moves it and returns at once.

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const time_t STOP = 1234567890;
static const long BILLION = 1000000000;

static __thread int stopped;
static __thread struct timespec now;

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (!stopped) {
        return syscall(SYS_clock_gettime, clock, time);
    }
    *time = now;
    return 0;
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *length, struct timespec *left) {
    if (length->tv_sec == STOP) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        now = (struct timespec){.tv_sec = now.tv_sec + 1};
        stopped = 1;
    } else if (stopped) {
        long nanos = now.tv_nsec + length->tv_nsec;
        now.tv_sec += length->tv_sec + nanos / BILLION;
        now.tv_nsec = nanos % BILLION;
    } else if (syscall(SYS_clock_nanosleep, clock, flags, length, left)) {
        return errno;
    }
    return 0;
}

int nanosleep(const struct timespec *length, struct timespec *left) {
    return clock_nanosleep(CLOCK_MONOTONIC, 0, length, left) ? -1 : 0;
}
