/* Makes a C or C++ program a benchdrive kernel. Named cases go in; timed samples come out.
 *
 * Under benchdrive the program obeys the driver's orders, which decide how often each body runs.
 * On its own it prints a short summary of each case. Needs C99 or C++11, POSIX, and GCC or Clang.
 * Names that end in an underscore are private. SPDX-License-Identifier: MIT */
#ifndef BENCHDRIVE_H
#define BENCHDRIVE_H

#if defined(__STRICT_ANSI__) && !defined(_POSIX_C_SOURCE) && !defined(_XOPEN_SOURCE)
#define _POSIX_C_SOURCE 200809L
#endif

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef CLOCK_MONOTONIC
#error "benchdrive.h needs POSIX: include it first, or compile with -D_POSIX_C_SOURCE=200809L"
#endif

enum { BD_MOST_CASES_ = 1000, BD_MOST_FACTS_ = 100, BD_MOST_SAMPLES_ = 31 };
typedef enum { BD_LOWER, BD_HIGHER } bd_better;
typedef enum { BD_UNTIMED_, BD_RUN_, BD_FLOOR_, BD_CANARY_ } bd_batch_;

/* The chosen case. Only `name` is public. */
typedef struct {
    const char *name;
    FILE *answers, *orders; /* Null without a driver. */
    uint64_t random, digest, work;
    bool checked, digested, measured;
    char *reason, *work_unit;
    int parameter_count, metric_count;
    char *parameters[BD_MOST_FACTS_][2];
    struct {
        char *name, *unit;
        bd_better better;
        double total;
    } metrics[BD_MOST_FACTS_];
    bd_batch_ batch;
    uint64_t iterations, nanoseconds;
    int sample_count, samples_wanted; /* The summary's own; none are wanted during its ramp. */
    uint64_t samples[BD_MOST_SAMPLES_];
} bd_case;

/* Ends a kernel that is misused or has lost its driver. No caller could recover from either. */
#define BD_FAIL_(...) (fprintf(stderr, "error: " __VA_ARGS__), fputc('\n', stderr), exit(2))

static inline char *bd_copy_(const char *text) {
    char *copy = strdup(text);
    if (!copy) BD_FAIL_("cannot copy \"%s\": out of memory", text);
    return copy;
}

/* Numbers and digests. The other libraries compute the same values, so these may not change. */

#define BD_GAMMA_ UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t bd_mix_(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

static inline void bd_absorb_(uint64_t *digest, uint64_t value) {
    *digest = bd_mix_((*digest + BD_GAMMA_) ^ value);
}

/* The next number of the case's own stream, which depends on its name alone. */
static inline uint64_t bd_random(bd_case *c) { return bd_mix_(c->random += BD_GAMMA_); }

/* Describing and validating a case. */

/* The driver has the description once measuring starts, so a later check would be lost. */
static inline bd_case *bd_describe_(bd_case *c) {
    if (c->measured) BD_FAIL_("the case \"%s\" goes on after measuring: measure once, last", c->name);
    return c;
}

/* What one iteration does, such as 1024 of "byte". */
static inline void bd_work(bd_case *c, uint64_t amount, const char *unit) {
    free(bd_describe_(c)->work_unit);
    c->work = amount;
    c->work_unit = bd_copy_(unit);
}

/* A fact about the case, kept with its results. A later value replaces an earlier one. */
static inline void bd_parameter(bd_case *c, const char *name, const char *value) {
    int at = 0;
    while (at < bd_describe_(c)->parameter_count && strcmp(c->parameters[at][0], name)) at++;
    if (at == BD_MOST_FACTS_) BD_FAIL_("cannot add the parameter \"%s\": the limit is %d", name, at);
    if (at == c->parameter_count) c->parameters[c->parameter_count++][0] = bd_copy_(name);
    free(c->parameters[at][1]);
    c->parameters[at][1] = bd_copy_(value);
}

/* Returns a total for the body to add to. Each sample reports its mean per timed iteration. */
static inline double *bd_metric(bd_case *c, const char *name, const char *unit, bd_better better) {
    int at = 0;
    for (; at < bd_describe_(c)->metric_count; at++)
        if (!strcmp(c->metrics[at].name, name))
            BD_FAIL_("cannot add the metric \"%s\" twice: give each metric its own name", name);
    if (at == BD_MOST_FACTS_) BD_FAIL_("cannot add the metric \"%s\": the limit is %d", name, at);
    c->metrics[at].name = bd_copy_(name);
    c->metrics[at].unit = bd_copy_(unit);
    c->metrics[at].better = better;
    return &c->metrics[c->metric_count++].total;
}

/* Fails the case with `reason` unless `passed`. The first failure stays. */
static inline void bd_check(bd_case *c, bool passed, const char *reason) {
    bd_describe_(c)->checked = true;
    if (!passed && !c->reason) c->reason = bd_copy_(reason);
}

static inline void bd_mismatch_(bd_case *c, size_t at, long double value, long double wanted) {
    char reason[128];
    snprintf(reason, sizeof reason, "value %zu is %.20Lg, not %.20Lg", at, value, wanted);
    bd_check(c, false, reason);
}

static inline bool bd_close_(double value, double wanted, double relative, double absolute) {
    double error = fabs(value - wanted);
    return value == wanted || (isfinite(error) && error <= absolute + relative * fabs(wanted));
}

#define BD_EACH_(count) for (size_t bd_at_ = 0, bd_end_ = (count); bd_at_ < bd_end_; bd_at_++)

#define BD_COMPARE_(c, result, reference, count, agree) \
    do { \
        bd_check(c, true, ""); \
        BD_EACH_(count) \
            if (!(c)->reason && !(agree)) bd_mismatch_(c, bd_at_, (result)[bd_at_], (reference)[bd_at_]); \
    } while (0)

/* Fails the case unless two arrays of numbers are equal. */
#define BD_VERIFY(c, result, reference, count) \
    BD_COMPARE_(c, result, reference, count, (result)[bd_at_] == (reference)[bd_at_])

/* Fails the case unless each value is within `absolute + relative * |reference|` of its reference. */
#define BD_VERIFY_CLOSE(c, result, reference, count, relative, absolute) \
    BD_COMPARE_(c, result, reference, count, \
                bd_close_((result)[bd_at_], (reference)[bd_at_], relative, absolute))

/* Adds an array of integers to the digest. The `| 0` makes floating point a compile error. */
#define BD_DIGEST(c, values, count) \
    do { \
        bd_describe_(c)->digested = true; \
        BD_EACH_(count) bd_absorb_(&(c)->digest, (uint64_t)((values)[bd_at_] | 0)); \
    } while (0)

/* The pipe. Each line is flushed before any body runs, so a forked child has nothing to flush. */

/* A program that the kernel starts sees neither the descriptor nor the variable. */
static inline FILE *bd_claim_(const char *variable, const char *mode) {
    const char *number = getenv(variable);
    int descriptor = -1;
    FILE *file = NULL;
    if (number && sscanf(number, "%9d", &descriptor) == 1 && fcntl(descriptor, F_SETFD, FD_CLOEXEC) == 0)
        file = fdopen(descriptor, mode);
    if (!file)
        BD_FAIL_("%s names no open descriptor: run under benchdrive, or unset BENCHDRIVE_FD", variable);
    unsetenv(variable);
    return file;
}

static inline void bd_put_string_(FILE *out, const char *before, const char *text) {
    fprintf(out, "%s\"", before);
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        fprintf(out, byte < ' ' ? "\\u%04x" : byte == '"' || byte == '\\' ? "\\%c" : "%c", byte);
    }
    fputc('"', out);
}

/* JSON has no infinity or NaN, and no decimal comma, whatever locale the program has chosen. */
static inline void bd_put_number_(FILE *out, double value) {
    char text[40] = "null";
    if (isfinite(value)) snprintf(text, sizeof text, "%.17g", value);
    for (const char *at = text; *at; at++) fputc(*at == ',' ? '.' : *at, out);
}

static inline void bd_send_(FILE *out, const char *last) {
    if (fprintf(out, "%s\n", last) < 0 || fflush(out))
        BD_FAIL_("cannot answer the driver: %s", strerror(errno));
}

/* Null at the order to end. The caller frees any other. */
static inline char *bd_order_(FILE *orders) {
    char *line = NULL;
    size_t capacity = 0, length = 0;
    /* The program's own signal handlers may interrupt the wait. */
    for (int byte; (byte = fgetc(orders)) != '\n';) {
        if (byte == EOF && ferror(orders) && errno == EINTR) {
            clearerr(orders);
            continue;
        }
        if (byte == EOF) BD_FAIL_("the driver's orders stopped before \"end\"");
        if (length + 1 >= capacity && !(line = (char *)realloc(line, capacity = 2 * capacity + 64)))
            BD_FAIL_("cannot read the driver's orders: out of memory");
        line[length++] = (char)byte;
        line[length] = '\0';
    }
    if (!line) BD_FAIL_("cannot obey \"\": unknown order");
    if (strcmp(line, "end")) return line;
    free(line);
    return NULL;
}

static inline void bd_send_description_(const bd_case *c) {
    FILE *out = c->answers;
    bd_put_string_(out, "{\"case\":", c->name);
    if (c->checked) fprintf(out, ",\"verified\":%s", c->reason ? "false" : "true");
    if (c->reason) bd_put_string_(out, ",\"reason\":", c->reason);
    if (c->digested) fprintf(out, ",\"digest\":\"%016" PRIx64 "\"", c->digest);
    if (c->work_unit) {
        fprintf(out, ",\"work\":{\"amount\":%" PRIu64, c->work);
        bd_put_string_(out, ",\"unit\":", c->work_unit);
        fputc('}', out);
    }
    for (int at = 0; at < c->parameter_count; at++) {
        bd_put_string_(out, at ? "," : ",\"parameters\":{", c->parameters[at][0]);
        bd_put_string_(out, ":", c->parameters[at][1]);
    }
    bd_send_(out, c->parameter_count ? "}}" : "}");
}

static inline double bd_mean_(const bd_case *c, double total) {
    return total / (double)(c->iterations ? c->iterations : 1);
}

static inline void bd_send_time_(const bd_case *c) {
    FILE *out = c->answers;
    int metrics = c->batch == BD_RUN_ ? c->metric_count : 0;
    fprintf(out, "{\"iterations\":%" PRIu64 ",\"nanoseconds\":%" PRIu64, c->iterations, c->nanoseconds);
    for (int at = 0; at < metrics; at++) {
        bd_put_string_(out, at ? "," : ",\"metrics\":{", c->metrics[at].name);
        bd_put_string_(out, ":{\"unit\":", c->metrics[at].unit);
        fprintf(out, ",\"better\":\"%s\",\"samples\":[",
                c->metrics[at].better == BD_LOWER ? "lower" : "higher");
        bd_put_number_(out, bd_mean_(c, c->metrics[at].total));
        fputs("]}", out);
    }
    bd_send_(out, metrics ? "}}" : "}");
}

/* Whether the driver has ordered another batch. */
static inline bool bd_obey_(bd_case *c) {
    static const struct {
        const char *before, *after;
        bd_batch_ batch;
    } forms[] = {{"run ", " 1", BD_UNTIMED_},
                 {"run ", " 0", BD_RUN_},
                 {"floor ", "", BD_FLOOR_},
                 {"canary ", "", BD_CANARY_}};
    char *order = bd_order_(c->orders), *rest;
    if (!order) return false;
    BD_EACH_(sizeof forms / sizeof *forms) {
        size_t skip = strlen(forms[bd_at_].before);
        if (strncmp(order, forms[bd_at_].before, skip) || !strspn(order + skip, "0123456789")) continue;
        errno = 0;
        c->iterations = strtoull(order + skip, &rest, 10);
        if (errno || strcmp(rest, forms[bd_at_].after)) continue;
        c->batch = forms[bd_at_].batch;
        free(order);
        return true;
    }
    BD_FAIL_("cannot obey \"%s\": unknown order", order);
}

/* The summary, for when there is no driver to size the samples and judge them. */

static inline void bd_print_duration_(const char *before, double nanoseconds, const char *per) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    int unit = 0;
    for (; unit < 3 && nanoseconds >= 1000; unit++) nanoseconds /= 1000;
    printf("%s %.2f %s per %s", before, nanoseconds, units[unit], per);
}

/* Takes in the last batch's time. Returns whether it wants another, and prints the result if not. */
static inline bool bd_summarise_(bd_case *c) {
    if (!c->samples_wanted) {
        uint64_t fit = 200000000 / (c->nanoseconds + 1);
        if (c->nanoseconds < 1000000 && c->iterations < UINT64_C(1) << 32) c->iterations *= 2;
        else c->samples_wanted = fit < BD_MOST_SAMPLES_ ? (int)fit | 1 : BD_MOST_SAMPLES_;
        return true;
    }
    int at = c->sample_count++;
    for (; at && c->samples[at - 1] > c->nanoseconds; at--) c->samples[at] = c->samples[at - 1];
    c->samples[at] = c->nanoseconds;
    if (c->sample_count < c->samples_wanted) return true;

    double median = bd_mean_(c, (double)c->samples[c->sample_count / 2]);
    fputs(c->name, stdout);
    bd_print_duration_(":", median, "iteration");
    if (c->work_unit) bd_print_duration_(",", median / (double)c->work, c->work_unit);
    puts(c->checked ? ", verified" : "");
    for (at = 0; at < c->metric_count; at++)
        printf("  %s: %.2f %s\n", c->metrics[at].name, bd_mean_(c, c->metrics[at].total),
               c->metrics[at].unit);
    if (c->digested) printf("  digest: %016" PRIx64 "\n", c->digest);
    fflush(stdout);
    return false;
}

/* Timing. The loop is a macro, so that the body is compiled into it. */

/* The sink. The optimiser must assume that from here on, each use of it reads and changes whatever
 * can be reached through `pointer`. It emits no instruction. */
#define BD_KEEP(pointer) __asm__ __volatile__("" : : "r"(pointer) : "memory")

static inline uint64_t bd_clock_(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* The shifts keep the multiplications from being folded into one. */
static inline uint64_t bd_chain_(uint64_t bits) {
    for (int step = 0; step < 64; step++) bits = (bits ^ (bits >> 29)) * UINT64_C(0xbf58476d1ce4e5b9);
    return bits;
}

/* Each returns whether there is a batch to time. The untimed call is a batch with no answer. */
static inline bool bd_first_(bd_case *c) {
    bd_describe_(c)->measured = true;
    c->batch = BD_RUN_;
    c->iterations = 1;
    if (c->answers) return bd_send_description_(c), bd_obey_(c);
    if (c->reason) printf("%s: FAILED: %s\n", c->name, c->reason);
    return !c->reason;
}

static inline bool bd_next_(bd_case *c) {
    if (!c->answers) return bd_summarise_(c);
    if (c->batch != BD_UNTIMED_) return bd_send_time_(c), bd_obey_(c);
    c->batch = BD_RUN_;
    return true;
}

/* Two calls per taken branch halve the floor. More would crowd a large body out of the cache. */
#define BD_UNROLL_ _Pragma("GCC unroll 2")

#define BD_LOOP_(c, ...) \
    do { \
        uint64_t bd_left_ = (c)->batch == BD_UNTIMED_ ? 1 : (c)->iterations; \
        BD_EACH_((size_t)(c)->metric_count) (c)->metrics[bd_at_].total = 0; \
        uint64_t bd_start_ = bd_clock_(); \
        BD_UNROLL_ for (; bd_left_; bd_left_--) { \
            __VA_ARGS__; \
            BD_KEEP(&bd_output_); \
        } \
        (c)->nanoseconds = bd_clock_() - bd_start_; \
    } while (0)

/* The floor feeds the sink as many bytes as the body does. The canary adds a pure function of an
 * input that never changes: only the loop and the sink stand between it and the optimiser. */
#define BD_SERVE_(c, input, set_up, body) \
    for (bool bd_more_ = bd_first_(c); bd_more_; bd_more_ = bd_next_(c)) { \
        typedef __typeof__(((void)0, body)) bd_type_; \
        typedef struct { \
            unsigned char bytes[sizeof(bd_type_)]; \
        } bd_blank_; \
        if ((c)->batch == BD_FLOOR_) { \
            BD_LOOP_(c, bd_blank_ bd_output_ = {{0}}); \
        } else if ((c)->batch == BD_CANARY_) { \
            uint64_t bd_seed_ = 1; \
            BD_KEEP(&bd_seed_); \
            BD_LOOP_( \
                c, struct { \
                    bd_blank_ blank; \
                    uint64_t bits; \
                } bd_output_ = {{{0}}, bd_chain_(bd_seed_)}); \
        } else { \
            set_up; \
            BD_KEEP(input); \
            BD_LOOP_(c, bd_type_ bd_output_ = body); \
        } \
    }

/* Times an expression, after the statement `set_up` has run before each sample, outside the timing.
 * `input` points at what the expression reads. Call it once, last. */
#ifdef __cplusplus
/* Before C++20 an expression that holds a lambda cannot be asked for its type. */
#define BD_MEASURE_WITH(c, input, set_up, ...) \
    do { \
        auto bd_body_ = [&] { return (__VA_ARGS__); }; \
        BD_SERVE_(c, input, set_up, bd_body_()) \
    } while (0)
#else
#define BD_MEASURE_WITH(c, input, set_up, ...) \
    do { \
        BD_SERVE_(c, input, set_up, (__VA_ARGS__)) \
    } while (0)
#endif

#define BD_MEASURE(c, input, ...) BD_MEASURE_WITH(c, input, (void)0, __VA_ARGS__)

/* The program's cases. They belong to one source file, which both adds and runs them. */

static struct {
    int count;
    char *names[BD_MOST_CASES_];
    void (*builds[BD_MOST_CASES_])(bd_case *);
} bd_cases_;

/* Adds a case. `build` runs only if it is chosen: it makes the input, validates and measures. */
static inline void bd_add(const char *name, void (*build)(bd_case *)) {
    const char *end = name;
    while ((unsigned char)*end >= ' ' && *end != 127) end++;
    if (*end || !*name)
        BD_FAIL_("cannot add the case \"%s\": a name is not empty and has no control characters", name);
    for (int at = 0; at < bd_cases_.count; at++)
        if (!strcmp(bd_cases_.names[at], name))
            BD_FAIL_("cannot add the case \"%s\" twice: give each case its own name", name);
    if (bd_cases_.count == BD_MOST_CASES_)
        BD_FAIL_("cannot add the case \"%s\": the limit is %d", name, BD_MOST_CASES_);
    bd_cases_.names[bd_cases_.count] = bd_copy_(name);
    bd_cases_.builds[bd_cases_.count++] = build;
}

/* Whether the case passed its checks. */
static inline bool bd_run_case_(const char *name, FILE *answers, FILE *orders) {
    int at = 0;
    while (at < bd_cases_.count && strcmp(bd_cases_.names[at], name)) at++;
    if (at == bd_cases_.count) {
        fprintf(stderr, "error: no case is named \"%s\": choose from ", name);
        for (at = 0; at < bd_cases_.count; at++)
            fprintf(stderr, "%s%s", bd_cases_.names[at], at + 1 < bd_cases_.count ? ", " : "\n");
        exit(2);
    }
    bd_case c;
    memset(&c, 0, sizeof c);
    c.name = bd_cases_.names[at];
    c.answers = answers;
    c.orders = orders;
    for (; *name; name++) bd_absorb_(&c.random, (unsigned char)*name);
    bd_cases_.builds[at](&c);
    if (!c.measured) BD_FAIL_("the case \"%s\" measured nothing: end it with BD_MEASURE", c.name);
    bool passed = !c.reason;
    BD_EACH_(BD_MOST_FACTS_) {
        free(c.parameters[bd_at_][0]), free(c.parameters[bd_at_][1]);
        free(c.metrics[bd_at_].name), free(c.metrics[bd_at_].unit);
    }
    free(c.reason), free(c.work_unit);
    return passed;
}

/* Obeys the driver, or prints a summary if there is none. Returns the status for `main` to return. */
static inline int bd_run(void) {
    if (!bd_cases_.count) BD_FAIL_("this kernel has no cases: add one before running it");
    if (!getenv("BENCHDRIVE_FD")) {
        const char *chosen = getenv("BENCHDRIVE_CASE");
        bool passed = true;
        for (int at = 0; at < (chosen ? 1 : bd_cases_.count); at++)
            passed = bd_run_case_(chosen ? chosen : bd_cases_.names[at], NULL, NULL) && passed;
        puts("Medians from one unreplicated process. Run it under benchdrive for intervals.");
        return !passed;
    }
    FILE *answers = bd_claim_("BENCHDRIVE_FD", "w"), *orders = bd_claim_("BENCHDRIVE_ORDERS_FD", "r");
    for (int at = 0; at < bd_cases_.count; at++)
        bd_put_string_(answers, at ? "," : "{\"hello\":1,\"cases\":[", bd_cases_.names[at]);
    bd_send_(answers, "],\"orders\":true}");
    char *order = bd_order_(orders);
    if (order && strncmp(order, "case ", 5)) BD_FAIL_("cannot obey \"%s\": a case is chosen first", order);
    if (order) bd_run_case_(order + 5, answers, orders);
    free(order);
    bd_send_(answers, "{\"end\":true}");
    return 0;
}

#endif
