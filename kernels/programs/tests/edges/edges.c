#include "benchdrive.h"

#include <sys/wait.h>
#include <unistd.h>

#define ALONE "test -z \"$BENCHDRIVE_FD$BENCHDRIVE_ORDERS_FD\" -a ! -e /dev/fd/8 -a ! -e /dev/fd/9"

static void close_to(bd_case *c) {
    double value = c->name[0] == 'n' ? NAN : 1.003;
    double wanted = c->name[0] == 'n' ? NAN : c->name[0] == 'i' ? INFINITY : 1;
    BD_VERIFY_CLOSE(c, &value, &wanted, 1, 1e-3, 1e-3);
    BD_MEASURE(c, c, 0);
}

static void idle(bd_case *c) { (void)c; }

static void late(bd_case *c) {
    BD_MEASURE(c, c, 0);
    bd_check(c, false, "too late");
}

static int fork_and_exit(void) {
    if (fork() == 0) exit(0);
    return wait(NULL);
}

static void parent(bd_case *c) {
    bd_check(c, system(ALONE) == 0, "a child sees the pipe");
    BD_MEASURE(c, c, fork_and_exit());
}

static void sum(bd_case *c) {
    uint64_t total = 0;
    for (int i = 0; i < 100; i++) total += bd_random(c) % 1000;
    BD_DIGEST(c, &total, 1);
    BD_MEASURE(c, c, 0);
}

int main(void) {
    bd_add("far", close_to);
    bd_add("nan", close_to);
    bd_add("infinite", close_to);
    bd_add("unchosen", NULL);
    bd_add("idle", idle);
    bd_add("late", late);
    bd_add("parent", parent);
    bd_add("sum", sum);
    return bd_run();
}
