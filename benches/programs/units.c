/* A program that does one unit of work UNITS times, so that two builds have a known ratio.
 *
 * Build it with -static -nostartfiles -DUNITS=20 -DLOAD=compute -DSIZE=100000. The C library's
 * start-up is left out, because a fixed cost would dilute the ratio. The unit of the load `launch`
 * is a whole run of the program in -DCOMMAND='"/bin/gzip","-c","file"'. */
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef COMMAND
#define COMMAND "/bin/true"
#endif

/* These are data, so that every build of a load has the same code at the same addresses. */
static volatile long units = UNITS + 1, size = SIZE;
static volatile uint64_t state = 1;

static uint64_t step(uint64_t bits) { return (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9; }

void compute(void) {
    uint64_t bits = state;
    for (long i = size; i > 0; i--) bits = step(bits);
    state = bits;
}

/* Shellsort, on new keys each time, so that the branch predictor cannot learn them. */
void sort(void) {
    enum { KEYS = 250 };
    uint64_t keys[KEYS];
    for (long i = size; i > 0; i--) {
        for (int at = 0; at < KEYS; at++) keys[at] = state = step(state);
        for (int gap = 121; gap > 0; gap /= 3)
            for (int at = gap; at < KEYS; at++) {
                uint64_t key = keys[at];
                int to = at;
                for (; to >= gap && keys[to - gap] > key; to -= gap) keys[to] = keys[to - gap];
                keys[to] = key;
            }
        state ^= keys[KEYS / 2] >> 8;
    }
}

void launch(void) {
    static char *words[] = {COMMAND, 0}, *environment[] = {0};
    int status;
    if (vfork() == 0) {
        execve(words[0], words, environment);
        _exit(127);
    }
    /* The wrapper of wait4 needs the C library to have started. */
    if (syscall(SYS_wait4, -1, &status, 0, 0) < 0 || status != 0) _exit(1);
}

#ifdef __x86_64__
__attribute__((force_align_arg_pointer))
#endif
void _start(void) {
    while (--units > 0) LOAD();
    _exit(0);
}
