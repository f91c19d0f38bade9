/* Runs a command with some of its system calls intercepted.
 *
 *   intercept personality COMMAND...   personality(2) fails, as under Docker's default profile
 *   intercept flock COMMAND...         flock(2) fails, as on Lustre mounted without locks
 *   intercept N COMMAND...             the guardian and COMMAND are killed just before the guardian's
 *                                      Nth call that can change anything; the exit status is then 137
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The newer architectures have only the calls that take a folder. */
#ifndef SYS_mkdir
#define SYS_mkdir SYS_mkdirat
#define SYS_rmdir SYS_unlinkat
#define SYS_unlink SYS_unlinkat
#endif

#define ON(call, action) BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##call, 0, 1), BPF_STMT(BPF_RET, action)
#define STEP(call) ON(call, SECCOMP_RET_USER_NOTIF)
#define FILTER(...)                                                                                \
    {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)), __VA_ARGS__,           \
     BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)}

static struct sock_filter denial[] = FILTER(ON(personality, SECCOMP_RET_ERRNO | EPERM));
static struct sock_filter lockless[] = FILTER(ON(flock, SECCOMP_RET_ERRNO | ENOSYS));
static struct sock_filter steps[] =
    FILTER(STEP(write), STEP(mkdir), STEP(rmdir), STEP(unlink), STEP(sched_setaffinity),
           STEP(setpriority), STEP(kill), STEP(swapon), STEP(swapoff));

static sem_t started;
static int listener, steps_left;
static pid_t command;

static int install(struct sock_filter *filter, size_t bytes, int flags) {
    struct sock_fprog program = {bytes / sizeof *filter, filter};
    int result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
    if (result < 0) err(99, "seccomp");
    return result;
}

static int is_guardian(pid_t process) {
    char path[32], name[32] = "";
    sprintf(path, "/proc/%d/comm", process);
    FILE *file = fopen(path, "r");
    if (!file) return 0;
    int found = fgets(name, sizeof name, file) && !strcmp(name, "bench-guardian\n");
    fclose(file);
    return found;
}

/* It starts before the filter, which binds one thread and what that starts. */
static void *supervise(void *unused) {
    sem_wait(&started);
    for (;;) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call)) continue;
        struct seccomp_notif_resp proceed = {.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
        if (is_guardian(call.pid) && --steps_left == 0) {
            kill(command, SIGKILL);
            kill(call.pid, SIGKILL);
        } else {
            ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &proceed);
        }
    }
    return unused;
}

int main(int count, char **words) {
    if (count < 3) errx(99, "usage: intercept personality|flock|N COMMAND...");
    pthread_t supervisor;
    steps_left = atoi(words[1]);
    if (steps_left) {
        sem_init(&started, 0, 0);
        pthread_create(&supervisor, NULL, supervise, NULL);
        listener = install(steps, sizeof steps, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    } else {
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        install(strcmp(words[1], "flock") ? denial : lockless, sizeof denial, 0);
    }
    command = fork();
    if (command == 0) {
        execvp(words[2], words + 2);
        err(99, "%s", words[2]);
    }
    if (steps_left) sem_post(&started);
    int status;
    waitpid(command, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
