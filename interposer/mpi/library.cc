#include "interposer/mpi/library.h"

#include "interposer/dynamic_section.h"
#include "interposer/mpi/lifecycle.h"
#include "interposer/redirect.h"
#include "job/settings.h"

namespace ov::interposer::mpi {
namespace {

#define OV_QUERY_NAME(name) "PMPI_" #name,
constexpr const char* query_names[] = {OV_MPI_QUERIES(OV_QUERY_NAME)};

using Pcontrol = int(Word, ...);
Pcontrol* other_tools_pcontrol;

// A tool that defines MPI_Pcontrol need not pass the call on to the library.
// The tool's own arguments follow the level, so every register that can hold one is passed on, and some more
// words.
int pcontrol_of_other_tool(Word level, Word w1, Word w2, Word w3, Word w4, Word w5, Word w6, Word w7, Word w8,
                           Word w9, Word w10, Word w11, double d0, double d1, double d2, double d3, double d4,
                           double d5, double d6, double d7) {
  obey_pcontrol(static_cast<int>(level));
  return other_tools_pcontrol(level, w1, w2, w3, w4, w5, w6, w7, w8, w9, w10, w11, d0, d1, d2, d3, d4, d5, d6,
                              d7);
}

void wrap_pcontrol(const LoadedObject& object, const DynamicSection& symbols) {
  void* const function = symbols.function("MPI_Pcontrol");
  if (function == nullptr || other_tools_pcontrol != nullptr) return;
  other_tools_pcontrol = reinterpret_cast<Pcontrol*>(function);
  const Redirection redirection{"MPI_Pcontrol", function, reinterpret_cast<void*>(pcontrol_of_other_tool)};
  redirect(object, {&redirection, 1});
}

// One that was never used, or whose library has been unloaded.
Library* free_slot(const LoadedObject& object) {
  for (Library& library : libraries) {
    const std::uint64_t low = library.object.low;
    if (low == 0 || low == object.low ||
        object_at(reinterpret_cast<void*>(low)).dynamic != library.object.dynamic)
      return &library;
  }
  return nullptr;
}

void wrap_library(Library& library, const LoadedObject& object, const DynamicSection& symbols) {
  library.object = object;
  library.abi = {};
  for (std::size_t query = 0; query < std::size(query_names); ++query)
    library.queries[query] = symbols.function(query_names[query]);

  const bool counts_calls = !job::read_settings().no_mpi_counts;
  Redirection redirections[2 * call_list.size];
  std::size_t count = 0;
  for (std::size_t index = 0; index < call_list.size; ++index) {
    const Call& call = call_list.calls[index];
    if (!counts_calls && call.operation > Operation::pcontrol) continue;
    void* const function = library.functions[index] = symbols.function(call.name());
    if (function == nullptr) continue;
    void* const wrapper = wrapper_of(&library - libraries, index);
    redirections[count++] = {call.name(), function, wrapper};
    // An MPI_Send that is not an alias is a layer above PMPI_Send, and calls it.
    std::string_view alias = call.name();
    alias.remove_prefix(1);
    if (symbols.function(alias) == function) redirections[count++] = {alias, function, wrapper};
  }
  redirect(object, {redirections, count});
}

}  // namespace

constinit Library libraries[Library::max_loaded]{};

void notice_object(const LoadedObject& object) {
  const DynamicSection symbols(object);
  // Tools may define PMPI_Init too, to see the calls from Fortran. Only a library defines all three.
  const auto init = reinterpret_cast<std::uint64_t>(symbols.function("PMPI_Init"));
  if (init == 0 || !symbols.function("PMPI_Comm_rank") || !symbols.function("PMPI_Get_processor_name"))
    return wrap_pcontrol(object, symbols);
  const bool is_redirected = init < object.low || init >= object.high;
  // Calls inside an executable don't go through its dynamic symbols.
  if (is_redirected || *object.name == '\0') return;
  if (Library* const library = free_slot(object)) wrap_library(*library, object, symbols);
}

bool has_library() {
  return libraries[0].object.low != 0;
}

Word Library::world_group() const {
  Word group = 0;
  if (has_world) return ask(Query::Comm_group, abi.comm_world, &group) ? group : 0;
  for (const Word session : sessions) {
    if (session != 0) return ask(Query::Group_from_session_pset, session, "mpi://WORLD", &group) ? group : 0;
  }
  return 0;
}

}  // namespace ov::interposer::mpi
