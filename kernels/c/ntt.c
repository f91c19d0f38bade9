/* The NTT of kernels/programs in C: the same command line, algorithm, check and digest.
 * src/ntt.rs and src/transform.rs there derive the check and the algorithm.
 *
 *     cc -O3 kernels/c/ntt.c -o ntt-c */
#include "benchdrive.h"

#include <getopt.h>

#define P UINT32_C(0x78000001)         /* BabyBear: 2^31 - 2^27 + 1. */
#define P_INVERSE UINT32_C(0x88000001) /* Modulo 2^32. */
#define USAGE "Usage: ntt [--inverse] [--backend plain|montgomery] SIZE\n"
/* The backend and the short block lengths must reach the inner loop as constants. */
#define SPECIALISED static inline __attribute__((always_inline))

enum { GENERATOR = 31, LARGEST_BITS = 27, CACHED = 1 << 12, TILE_BITS = 4 };

static struct {
    unsigned bits;
    size_t size;
    bool inverse, montgomery;
} job = {0, 0, false, true};

typedef struct {
    uint32_t *values, *twiddles, scale;
} transform;

static inline uint32_t correct(uint32_t difference) { return difference + (P & -(difference >> 31)); }

static inline uint32_t multiply_add(uint32_t a, uint32_t b, uint64_t c) {
    return (uint32_t)(((uint64_t)a * b + c) % P);
}

static uint32_t power(uint32_t base, uint32_t exponent) {
    uint32_t result = 1;
    for (; exponent; exponent >>= 1, base = multiply_add(base, base, 0))
        if (exponent & 1) result = multiply_add(result, base, 0);
    return result;
}

static uint32_t root_of_unity(size_t order) { return power(GENERATOR, (P - 1) / (uint32_t)order); }

static uint32_t prepare(uint32_t constant) {
    return job.montgomery ? (uint32_t)(((uint64_t)constant << 32) % P) : constant;
}

SPECIALISED uint32_t multiply(bool montgomery, uint32_t value, uint32_t prepared) {
    if (!montgomery) return multiply_add(value, prepared, 0);
    uint64_t product = (uint64_t)value * prepared;
    return correct((uint32_t)((product - (uint64_t)((uint32_t)product * P_INVERSE) * P) >> 32));
}

SPECIALISED void layer(bool montgomery, uint32_t *restrict values, size_t blocks, size_t half,
                       const uint32_t *restrict twiddles) {
    for (size_t block = 0; block < blocks; block++, values += 2 * half)
        for (size_t i = 0; i < half; i++) {
            uint32_t low = values[i], product = multiply(montgomery, values[half + i], twiddles[block]);
            values[i] = correct(low + product - P);
            values[half + i] = correct(low - product);
        }
}

SPECIALISED void any_layer(bool montgomery, uint32_t *values, size_t blocks, size_t half,
                           const uint32_t *twiddles) {
    if (half == 1) layer(montgomery, values, blocks, 1, twiddles);
    else if (half == 2) layer(montgomery, values, blocks, 2, twiddles);
    else if (half == 4) layer(montgomery, values, blocks, 4, twiddles);
    else layer(montgomery, values, blocks, half, twiddles);
}

/* Depth first, so that a block is finished while it is in cache. */
static void split(uint32_t *values, size_t length, size_t block, const uint32_t *twiddles) {
    for (size_t blocks = 1; blocks < (length > CACHED ? 2 : length); blocks *= 2) {
        if (job.montgomery) any_layer(true, values, blocks, length / blocks / 2, twiddles + block * blocks);
        else any_layer(false, values, blocks, length / blocks / 2, twiddles + block * blocks);
    }
    if (length <= CACHED) return;
    split(values, length / 2, 2 * block, twiddles);
    split(values + length / 2, length / 2, 2 * block + 1, twiddles);
}

static size_t reverse(size_t index, unsigned bits) {
    size_t reversed = 0;
    for (; bits; bits--, index >>= 1) reversed = reversed << 1 | (index & 1);
    return reversed;
}

static void reverse_bits(uint32_t *values, unsigned bits) {
    unsigned edge_bits = bits / 2 < TILE_BITS ? bits / 2 : TILE_BITS;
    unsigned tile_bits = bits - 2 * edge_bits, row_shift = bits - edge_bits;
    size_t edge = (size_t)1 << edge_bits, reversed[1 << TILE_BITS];
    for (size_t i = 0; i < edge; i++) reversed[i] = reverse(i, edge_bits);
    for (size_t tile = 0; tile < (size_t)1 << tile_bits; tile++) {
        size_t partner = reverse(tile, tile_bits);
        for (size_t row = 0; tile <= partner && row < edge; row++)
            for (size_t column = 0; column < edge; column++) {
                size_t from = row << row_shift | tile << edge_bits | column;
                size_t to = reversed[column] << row_shift | partner << edge_bits | reversed[row];
                if (tile == partner && from >= to) continue;
                uint32_t held = values[from];
                values[from] = values[to];
                values[to] = held;
            }
    }
}

SPECIALISED void scale(bool montgomery, uint32_t *to, const uint32_t *from, size_t length,
                       uint32_t prepared) {
    for (size_t i = 0; i < length; i++) to[i] = multiply(montgomery, from[i], prepared);
}

static uint32_t *apply(const transform *t) {
    split(t->values, job.size, 0, t->twiddles);
    reverse_bits(t->values, job.bits);
    if (job.inverse && job.montgomery) scale(true, t->values, t->values, job.size, t->scale);
    else if (job.inverse) scale(false, t->values, t->values, job.size, t->scale);
    return t->values;
}

static bool is_transform(const uint32_t *coefficients, const uint32_t *values) {
    uint32_t root = root_of_unity(job.size), horner = 0, numerator = 0, denominator = 1, point = GENERATOR;
    for (size_t i = 0; i < job.size; i++) {
        horner = multiply_add(horner, GENERATOR, values[job.size - 1 - i]);
        numerator = multiply_add(numerator, point - 1, (uint64_t)coefficients[i] * denominator);
        denominator = multiply_add(denominator, point - 1, 0);
        point = multiply_add(point, root, 0);
    }
    return multiply_add(horner, denominator, 0) ==
           multiply_add(power(GENERATOR, (uint32_t)job.size) - 1, numerator, 0);
}

static uint32_t *allocate(size_t length) {
    uint32_t *values = calloc(length, sizeof *values);
    if (values) return values;
    fprintf(stderr, "error: cannot allocate %zu values: choose a smaller size\n", length);
    exit(2);
}

static void validate(bd_case *c, const transform *t) {
    uint32_t *input = allocate(job.size);
    for (size_t i = 0; i < job.size; i++) t->values[i] = input[i] = (uint32_t)(bd_random(c) % P);
    const uint32_t *output = apply(t);
    bool reduced = true;
    for (size_t i = 0; i < job.size; i++) reduced &= output[i] < P;
    bd_check(c, reduced, "the result is not reduced");
    bd_check(c, job.inverse ? is_transform(output, input) : is_transform(input, output),
             "the result is not the transform of the input");
    BD_DIGEST(c, output, job.size);
    free(input);
}

static void measure(bd_case *c) {
    transform t = {allocate(job.size), allocate(job.size / 2), prepare(power((uint32_t)job.size, P - 2))};
    t.twiddles[0] = prepare(1);
    for (size_t known = 1; known < job.size / 2; known *= 2) {
        uint32_t step = prepare(power(root_of_unity(4 * known), job.inverse ? P - 2 : 1));
        scale(job.montgomery, t.twiddles + known, t.twiddles, known, step);
    }
    validate(c, &t);
    char size[24];
    snprintf(size, sizeof size, "%zu", job.size);
    bd_work(c, (uint64_t)job.size / 2 * job.bits, "butterfly");
    bd_parameter(c, "field", "babybear");
    bd_parameter(c, "size", size);
    bd_parameter(c, "backend", job.montgomery ? "montgomery" : "plain");
    BD_MEASURE(c, &t, apply(&t));
    free(t.values);
    free(t.twiddles);
}

/* The size's logarithm, or 0 if the text spells no size that the field allows. */
static unsigned parse_size(const char *text) {
    for (unsigned bits = 1; bits <= LARGEST_BITS; bits++) {
        char as_power[24], as_number[24];
        snprintf(as_power, sizeof as_power, "2^%u", bits);
        snprintf(as_number, sizeof as_number, "%lu", 1ul << bits);
        if (!strcmp(text, as_power) || !strcmp(text, as_number)) return bits;
    }
    return 0;
}

static int refuse(const char *value, const char *expected) {
    fprintf(stderr, "error: invalid value '%s': %s\n", value, expected);
    return 2;
}

int main(int count, char **arguments) {
    static const struct option options[] = {{"inverse", no_argument, NULL, 'i'},
                                            {"backend", required_argument, NULL, 'b'},
                                            {"help", no_argument, NULL, 'h'},
                                            {NULL, 0, NULL, 0}};
    for (int option; (option = getopt_long(count, arguments, "h", options, NULL)) != -1;) {
        if (option == 'h') return fputs(USAGE, stdout), 0;
        if (option == '?') return fputs(USAGE, stderr), 2;
        if (option == 'i') job.inverse = true;
        if (option != 'b') continue;
        job.montgomery = !strcmp(optarg, "montgomery");
        if (!job.montgomery && strcmp(optarg, "plain"))
            return refuse(optarg, "the backend is plain or montgomery");
    }
    if (optind != count - 1) return fputs("error: expected one size\n" USAGE, stderr), 2;
    job.bits = parse_size(arguments[optind]);
    if (!job.bits)
        return refuse(arguments[optind],
                      "the size is a power of two from 2 to 2^27, such as 1048576 or 2^20");
    job.size = (size_t)1 << job.bits;
    bd_add(job.inverse ? "inverse" : "forward", measure);
    return bd_run();
}
