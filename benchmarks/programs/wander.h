// Work whose stack keeps changing, as a real program's does.
#pragma once

#include "timing.h"

typedef uint64_t Wander(uint64_t state, int depth, uint64_t route);
static Wander turn_left, turn_right;

// The low bits of `route` choose the last few calls.
static inline __attribute__((always_inline)) uint64_t go_on(uint64_t state, int depth, uint64_t route) {
  if (depth > 0) return (depth < 8 && (route >> depth & 1) ? turn_left : turn_right)(state, depth - 1, route);
  for (int i = 0; i < 5000; ++i) state = state * 6364136223846793005 + (state >> 33) + 1;
  return state;
}

__attribute__((noinline)) static uint64_t turn_left(uint64_t state, int depth, uint64_t route) {
  volatile uint64_t result = go_on(state + 1, depth, route);
  return result;
}

__attribute__((noinline)) static uint64_t turn_right(uint64_t state, int depth, uint64_t route) {
  volatile uint64_t result = go_on(state + 2, depth, route);
  return result;
}

static inline void wander(int depth, clockid_t clock, uint64_t length) {
  uint64_t state = 1;
  for (const uint64_t start = nanoseconds(clock); nanoseconds(clock) - start < length;) {
    for (int i = 0; i < 8; ++i) state = turn_right(state, depth, state >> 40);
  }
}
