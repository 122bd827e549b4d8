#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>

typedef struct { int64_t whole; double fraction; } Mixed;
typedef struct { float x, y, z, w; } Quad;
typedef struct { int64_t a, b, c, d; } Large;

#define CROWD(X) \
    X(int8_t, a), X(double, b), X(int16_t, c), X(float, d), X(int32_t, e), X(double, f), X(int64_t, g), X(float, h), \
    X(int8_t, i), X(double, j), X(uint16_t, k), X(float, l), X(int32_t, m), X(double, n), X(int64_t, o), X(float, p), \
    X(int8_t, q), X(float, r), X(int16_t, s), X(double, t), X(int64_t, u)
#define DECLARE(type, name) type name
#define PASS(type, name) name
#define WIDEN(type, name) (double) name

double crowd(CROWD(DECLARE)) {
    double values[] = {CROWD(WIDEN)}, sum = 0;
    for (int index = 0; index < 21; index++) sum += values[index] * (index + 1);
    return sum;
}

double relay_crowd(double (*callback)(CROWD(DECLARE)), CROWD(DECLARE)) { return callback(CROWD(PASS)) + a + b + u; }

Mixed mixed(Mixed value) { return (Mixed){value.whole * 2, value.fraction / 2}; }
Quad quad(Quad value) { return (Quad){value.w, value.z, value.y, value.x}; }
Large large(Large value) { return (Large){value.d, value.c, value.b, value.a}; }
Mixed relay_mixed(Mixed (*callback)(Mixed), Mixed value) { return mixed(callback(value)); }
Quad relay_quad(Quad (*callback)(Quad), Quad value) { return quad(callback(value)); }
Large relay_large(Large (*callback)(Large), Large value) { return large(callback(value)); }

double sum_pairs(int pairs, ...) {
    va_list rest;
    double sum = 0;
    va_start(rest, pairs);
    while (pairs-- > 0) {
        int64_t weight = va_arg(rest, int64_t);
        sum += weight * va_arg(rest, double);
    }
    va_end(rest);
    return sum;
}

float fail_with(int code) {
    errno = code;
    return code / 2.0f;
}

void square_all(int32_t *values, int count) {
    while (count-- > 0) values[count] *= values[count];
}

int relay(int (*callback)(int), int value) { return callback(value) + value; }

static void *call_twice(void *callback) {
    return (void *) (intptr_t) (relay(callback, 1) + relay(callback, 2));
}

int on_new_thread(int (*callback)(int)) {
    pthread_t thread;
    void *result;
    if (pthread_create(&thread, 0, call_twice, callback) != 0 || pthread_join(thread, &result) != 0) return -1;
    return (int) (intptr_t) result;
}
