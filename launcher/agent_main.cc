// ovcollect-agent COMMAND...: what Open MPI runs in place of each rank. See collect/forwarding.h.
#include "launcher/collect/child.h"
#include "launcher/collect/forwarding.h"
#include "launcher/collect/messages.h"

int main(int argc, char** argv) {
  using namespace ov::launcher;
  try {
    if (argc < 2) throw Refusal("ovcollect-agent is for Open MPI to run. Use: ovcollect -- mpirun ...");
    become(receive_at_rank({argv + 1, argv + argc}));
  } catch (const Refusal& refusal) {
    say_once(refusal);
    return refusal.status;
  }
}
