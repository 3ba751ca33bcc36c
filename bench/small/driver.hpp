// What driver.cpp asks of a contender. The compiler's command defines REAL and ORDER.
#pragma once

#include <string>

using Real = REAL;
constexpr int N = ORDER, M = ORDER / 2;

// Row-major, with the names and shapes of programs/small_steps.fab. The state is p and x.
struct Operands {
    alignas(64) Real p[N * N];
    alignas(64) Real x[N];
    alignas(64) Real u[N * N];
    alignas(64) Real a[N * N];
    alignas(64) Real q[N * N];
    alignas(64) Real b[N * M];
    alignas(64) Real h[M * N];
    alignas(64) Real r[M * M];
    alignas(64) Real c[N];
    alignas(64) Real z[M];
};

// Takes a step `count` times, in the way that `variant` names. False if that fails.
bool advance(const std::string &step, const std::string &variant, Operands &operands, long count);
