#include <stdio.h>

void kokkosp_push_profile_region(const char* name) {
  printf("other %s\n", name);
}
