// Loops whose nesting and lines are known. A comment that starts with @ names its line for the tests.
void abort(void);
void note(int value);
__attribute__((cold)) void rare(int value);

void triple(int n, double* restrict c, const double* restrict a, const double* restrict b) {  // @triple
  for (int i = 0; i < n; ++i) {                                                               // @triple_i
    note(i);
    for (int k = 0; k < n; ++k) {  // @triple_k
      note(k);
      for (int j = 0; j < n; ++j) {                   // @triple_j
        c[i * n + j] += a[i * n + k] * b[k * n + j];  // @triple_body
      }
    }
  }
}

double recurrence(int n, double x) {
  for (int i = 0; i < n; ++i) {  // @recurrence_i
    x = x * x + 0.25;            // @recurrence_body
  }
  return x;
}

static inline __attribute__((always_inline)) double twice(double x) {
  note(2);  // @twice_body
  return x + x;
}

static inline __attribute__((always_inline)) double sweep(int n, double x) {
  for (int j = 0; j < n; ++j) {  // @sweep_j
    x = twice(x);                // @sweep_body
  }
  return x;
}

double inlining(int n, double x) {
  for (int i = 0; i < n; ++i) {  // @inlining_i
    note(i);
    x = sweep(i, x);  // @inlining_body
  }
  return x;
}

int more(void);

void tested_at_bottom(void) {
  do {
    note(1);  // @bottom_first
    note(2);
  } while (more());  // @bottom_last
}

#define CASE(n) \
  case n:       \
    note(n);    \
    note(i);    \
    break
#define CASES(n) \
  CASE(n##0);    \
  CASE(n##1);    \
  CASE(n##2);    \
  CASE(n##3);    \
  CASE(n##4);    \
  CASE(n##5)

void two_switches(int n, const int* codes) {
  for (int i = 0; i < n; ++i) {      // @first_switch_i
    switch (codes[i]) { CASES(1); }  // @first_switch_body
  }
  for (int i = 0; i < n; ++i) {      // @second_switch_i
    switch (codes[i]) { CASES(2); }  // @second_switch_body
  }
}

void two_entries(int n) {
  if (n & 1) goto second;
first:
  note(1);  // @entries_first
  if (!more()) return;
second:
  note(n);  // @entries_second
  note(3);
  if (more()) goto first;
}

void with_cold_part(int n, const int* values) {
  for (int i = 0; i < n; ++i) {  // @cold_i
    if (values[i] < 0) {
      rare(i);  // @cold_call
      rare(n);
    }
    note(i);  // @cold_last
  }
}

void threaded(const unsigned char* code) {
  static const void* const steps[] = {&&one, &&two, &&three, &&stop};
  goto* steps[*code++];
one:
  note(1);  // @threaded_one
  goto* steps[*code++];
two:
  note(2);  // @threaded_two
  goto* steps[*code++];
three:
  note(3);
  goto* steps[*code++];
stop:
  note(4);  // @threaded_stop
}

void parallel_scale(int n, double* values) {
#pragma omp parallel for  // @parallel_pragma
  for (int i = 0; i < n; ++i) {
    values[i] *= 3;  // @parallel_body
  }
}

static __attribute__((noinline)) int file_local_(int n) {
  note(n);  // @local_body
  return more();
}

int calls_local(int n) {
  return file_local_(n) + 1;
}
