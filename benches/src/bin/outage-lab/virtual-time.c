// Preloaded by virtual-time.sh. The clock stands still, and a sleep moves it and returns at once.
// Two of the peers read `std::time::Instant` directly, so only libc can give them another clock.

#include <time.h>

static const long BILLION = 1000000000;
static struct timespec now = {.tv_sec = 1000};

int clock_gettime(clockid_t clock, struct timespec *time) {
    *time = now;
    return 0;
}

int nanosleep(const struct timespec *length, struct timespec *left) {
    long nanos = now.tv_nsec + length->tv_nsec;
    now.tv_sec += length->tv_sec + nanos / BILLION;
    now.tv_nsec = nanos % BILLION;
    return 0;
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left) {
    if (flags & TIMER_ABSTIME) {
        now = *time;
        return 0;
    }
    return nanosleep(time, left);
}
