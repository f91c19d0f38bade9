/* Loads of known size: work LOAD AMOUNT. With -DKERNEL it times the load itself, as a kernel. */
#ifdef KERNEL
#include "../../kernels/c/benchdrive.h"
#endif
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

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
    srand48(amount);
    for (amount = 10000;;) {
        for (double until = now() + 0.1 + 0.9 * drand48(); now() < until;) memory();
        nanosleep(&(struct timespec){0, 1e8 + 8.99e8 * drand48()}, NULL);
    }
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
    const char *names[] = {"compute", "memory", "sort", "threads", "neighbour"};
    uint64_t (*loads[])(void) = {compute, memory, sort, threads, neighbour};
    for (int i = 0; i < 5 && argc == 3; i++)
        if (!strcmp(argv[1], names[i])) load = loads[i];
    if (!load) return 2;
    amount = atol(argv[2]);
#ifdef KERNEL
    bd_add("load", measure);
    return bd_run();
#else
    volatile uint64_t sink = load();
    (void)sink;
#endif
}
