/* Uses each part of the library once, as C or as C++. The transcripts describe it. */
#include "benchdrive.h"

static uint64_t total(const uint64_t *values, size_t length) {
    uint64_t sum = 0;
    for (size_t i = 0; i < length; i++) sum += values[i];
    return sum;
}

static void sum(bd_case *c) {
    uint64_t values[100];
    for (size_t i = 0; i < 100; i++) values[i] = bd_random(c) % 1000;
    uint64_t result = total(values, 100), halves = total(values, 50) + total(values + 50, 50);
    BD_VERIFY(c, &result, &halves, 1);
    BD_DIGEST(c, &result, 1);
    bd_work(c, 100, "value");
    bd_parameter(c, "length", "100");
    BD_MEASURE(c, values, total(values, 100));
}

/* Its metrics show how often the library has set up and called the body. */
static void count(bd_case *c) {
    double *depth = bd_metric(c, "depth", "count", BD_LOWER);
    double *set_ups = bd_metric(c, "set_ups", "count", BD_HIGHER);
    struct {
        double made, calls;
    } state = {0, 0};
    BD_MEASURE_WITH(c, &state, (state.made++, state.calls = 0), *depth += ++state.calls,
                    *set_ups += state.made);
}

static void close_to(bd_case *c) {
    double terms[] = {0.1, 0.2}, result = terms[0] + terms[1], reference = 0.3;
    int signs[] = {-1, 0, 1};
    BD_VERIFY_CLOSE(c, &result, &reference, 1, 1e-12, 0);
    bd_parameter(c, "note", "\"π\"\t\\");
    BD_DIGEST(c, signs, 3);
    BD_DIGEST(c, (const unsigned char *)"π", strlen("π"));
    BD_MEASURE(c, terms, terms[0] + terms[1]);
}

static void broken(bd_case *c) {
    uint64_t values[] = {1, 2, 3}, result = total(values + 1, 2), reference = 6;
    BD_VERIFY(c, &result, &reference, 1);
    bd_check(c, true, "a later success hides nothing");
    BD_MEASURE(c, values, total(values + 1, 2));
}

int main(void) {
    bd_add("sum", sum);
    bd_add("count", count);
    bd_add("close", close_to);
    bd_add("broken", broken);
    return bd_run();
}
