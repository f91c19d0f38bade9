/* Loads of known size: work LOAD AMOUNT. With -DKERNEL it times the load itself, as a kernel. */
#ifdef KERNEL
#include "../../kernels/c/benchdrive.h"
#endif
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

enum { TABLE = 1 << 21, KEYS = 500 };
static uint64_t table[TABLE], state = 1;
static long amount;

static uint64_t step(uint64_t bits) { return (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9; }

static uint64_t compute(void) {
    uint64_t bits = state;
    for (long i = 0; i < amount; i++) bits = step(bits);
    return bits;
}

/* Random updates of a 16 MiB table. */
static uint64_t memory(void) {
    for (long i = 0; i < amount; i++) table[(state = step(state)) >> 43]++;
    return table[0];
}

/* Dependent reads in as much memory as the second-level cache holds. How many of them miss depends
 * on which physical pages the launch was given. */
static uint64_t pages(void) {
    long bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
    uint64_t words = (bytes > 0 && bytes < (long)sizeof table ? bytes : 1 << 19) / sizeof *table, bits = 1;
    memset(table, 1, words * sizeof *table);
    for (long i = 0; i < amount; i++) bits = step(bits + table[(bits >> 32) * words >> 32]);
    return bits;
}

static uint64_t repeated(int times) {
    while (times--) state = compute();
    return state;
}

static uint64_t steady(void) { return repeated(1); }

/* One launch in 25, at random, does 100 times the work of `steady`. */
static uint64_t stall(void) {
    uint32_t draw;
    if (getrandom(&draw, sizeof draw, 0) != sizeof draw) exit(1);
    return repeated(draw % 25 ? 1 : 100);
}

/* Every 3,000th call does 3,000 times the work of `steady`, which doubles the mean cost. */
static uint64_t spike(void) {
    static long calls;
    return repeated(++calls % 3000 ? 1 : 3000);
}

static int order(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static uint64_t sort(void) {
    for (long i = 0; i < amount; i++) {
        for (int key = 0; key < KEYS; key++) table[key] = state = step(state);
        qsort(table, KEYS, sizeof *table, order);
    }
    return table[0];
}

static void *thread(void *unused) { return (char *)unused + compute(); }

static uint64_t threads(void) {
    pthread_t other;
    pthread_create(&other, NULL, thread, NULL);
    uint64_t bits = compute();
    pthread_join(other, NULL);
    return bits;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

/* Uses a CPU and the cache for 0.1 to 1 s, rests as long, and so on. AMOUNT is the seed. */
static uint64_t neighbour(void) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    srand48(amount);
    for (amount = 10000;;) {
        for (double until = now() + 0.1 + 0.9 * drand48(); now() < until;) memory();
        nanosleep(&(struct timespec){0, 1e8 + 8.99e8 * drand48()}, NULL);
    }
    return 0;
}

/* Uses a CPU until it is ended. */
static uint64_t busy(void) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;) now();
    return 0;
}

static uint64_t (*load)(void);

#ifdef KERNEL
static void measure(bd_case *c) {
    if (load == memory) memset(table, 1, sizeof table);
    BD_MEASURE(c, &state, load());
}
#endif

int main(int argc, char **argv) {
    struct {
        const char *name;
        uint64_t (*load)(void);
    } loads[] = {{"compute", compute}, {"memory", memory},       {"pages", pages}, {"sort", sort},
                 {"threads", threads}, {"steady", steady},       {"stall", stall}, {"spike", spike},
                 {"busy", busy},       {"neighbour", neighbour}};
    for (size_t i = 0; i < sizeof loads / sizeof *loads && argc == 3; i++)
        if (!strcmp(argv[1], loads[i].name)) load = loads[i].load;
    if (!load) return 2;
    amount = atol(argv[2]);
    /* Each process has keys of its own. Two that took turns on the same keys would train the branch
     * predictor for each other, and their ratio would no longer be that of their work. */
    state = getpid();
#ifdef KERNEL
    bd_add("load", measure);
    return bd_run();
#else
    volatile uint64_t sink = load();
    (void)sink;
#endif
}
