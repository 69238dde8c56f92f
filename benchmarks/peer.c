/* The lemmas' SGD workloads in plain C, with the kernels' generator, algorithm and interleaving.
 * T is a multiple of BUFFER, n of 4, the trials of LANES and the copies of TILE. */
#include <stdint.h>
#include <stdlib.h>

enum { BUFFER = 1024, LANES = 4, TILE = 8 };

/* `first` and `count` are multiples of 4. */
static void fill(uint32_t *restrict out, uint64_t key, uint64_t lane, int64_t first,
                 int64_t count, uint32_t bound) {
    for (int64_t i = 0; i < count / 4; i++) {
        uint64_t number = first / 4 + i;
        uint32_t c0 = number, c1 = number >> 32, c2 = lane, c3 = lane >> 32;
        uint32_t k0 = key, k1 = key >> 32;
        for (int round = 0; round < 10; round++) {
            uint64_t p0 = (uint64_t)0xD2511F53u * c0, p1 = (uint64_t)0xCD9E8D57u * c2;
            c0 = (p1 >> 32) ^ c1 ^ k0, c1 = p1, c2 = (p0 >> 32) ^ c3 ^ k1, c3 = p0;
            k0 += 0x9E3779B9u, k1 += 0xBB67AE85u;
        }
        out[4 * i] = (uint64_t)c0 * bound >> 32;
        out[4 * i + 1] = (uint64_t)c1 * bound >> 32;
        out[4 * i + 2] = (uint64_t)c2 * bound >> 32;
        out[4 * i + 3] = (uint64_t)c3 * bound >> 32;
    }
}

typedef struct { double now, total; } Held;

/* `size` is d for lemma19 and the number of copies for lemma14. */
#define WORKLOAD(name)                                                                  \
    void name(const uint64_t *data_keys, const uint64_t *pick_keys, int64_t trials,     \
              double eta, int64_t steps, int64_t n, int64_t size, double *risks)

WORKLOAD(lemma12) {
    uint32_t picks[LANES][BUFFER], *data = malloc(n * sizeof *data);
    double *pushes = malloc(LANES * n * sizeof *pushes), keep = 1 - 1.0 / steps;
    for (int64_t first = 0; first < trials; first += LANES) {
        double w[LANES] = {0}, total[LANES] = {0};
        for (int lane = 0; lane < LANES; lane++) {
            fill(data, data_keys[first + lane], 0, 0, n, 2);
            for (int64_t i = 0; i < n; i++) pushes[lane * n + i] = data[i] ? -eta : eta;
        }
        for (int64_t done = 0; done < steps; done += BUFFER) {
            for (int lane = 0; lane < LANES; lane++)
                fill(picks[lane], pick_keys[first + lane], 0, done, BUFFER, n);
            for (int t = 0; t < BUFFER; t++)
                for (int lane = 0; lane < LANES; lane++) {
                    total[lane] += w[lane];
                    w[lane] = keep * w[lane] + pushes[lane * n + picks[lane][t]];
                }
        }
        for (int lane = 0; lane < LANES; lane++) {
            double output = total[lane] / steps;
            risks[first + lane] = output * output / (2 * eta * steps);
        }
    }
    free(data), free(pushes);
}

WORKLOAD(lemma19) {
    uint32_t picks[BUFFER], *data = malloc(n * sizeof *data);
    Held *w = malloc(size * sizeof *w);
    for (int64_t trial = 0; trial < trials; trial++) {
        fill(data, data_keys[trial], 0, 0, n, size);
        for (int64_t i = 0; i < size; i++) w[i] = (Held){1, steps};
        for (int64_t done = 0; done < steps; done += BUFFER) {
            fill(picks, pick_keys[trial], 0, done, BUFFER, n);
            for (int t = 0; t < BUFFER; t++) {
                Held *held = &w[data[picks[t]]];
                double move = eta * 1e-200 - eta * held->now;
                held->now += move;
                held->total += (steps - done - t - 1) * move;
            }
        }
        double squares = 0;
        for (int64_t i = 0; i < size; i++) squares += w[i].total * w[i].total;
        risks[trial] = squares / (2.0 * size * size * steps * steps);
    }
    free(data), free(w);
}

WORKLOAD(lemma14) {
    uint32_t picks[BUFFER], *data = malloc(n * sizeof *data);
    uint32_t *places = malloc(TILE * n * sizeof *places);
    Held *y = malloc(TILE * n * sizeof *y);
    double alpha = 1 / (eta * steps);
    for (int64_t trial = 0; trial < trials; trial++) {
        double squares = 0;
        for (int64_t first = 0; first < size; first += TILE) {
            double target[TILE];
            for (int copy = 0; copy < TILE; copy++) {
                target[copy] = 1;
                fill(data, data_keys[trial], first + copy, 0, n, n);
                for (int64_t i = 0; i < n; i++) {
                    places[i * TILE + copy] = copy * n + data[i];
                    y[copy * n + i] = (Held){0, 0};
                }
            }
            for (int64_t done = 0; done < steps; done += BUFFER) {
                fill(picks, pick_keys[trial], 0, done, BUFFER, n);
                for (int t = 0; t < BUFFER; t++) {
                    double weight = eta * (steps - done - t - 1);
                    for (int copy = 0; copy < TILE; copy++) {
                        Held *held = &y[places[picks[t] * TILE + copy]];
                        double residual = target[copy] - held->now;
                        held->now += eta * residual;
                        held->total += weight * residual;
                        target[copy] -= eta * alpha * residual;
                    }
                }
            }
            for (int copy = 0; copy < TILE; copy++) {
                double output = 1;
                for (int64_t i = 0; i < n; i++) output -= alpha / steps * y[copy * n + i].total;
                for (int64_t i = 0; i < n; i++) {
                    double residual = output - y[copy * n + i].total / steps;
                    squares += residual * residual;
                }
            }
        }
        risks[trial] = alpha * squares / (2 * n * size);
    }
    free(data), free(places), free(y);
}
