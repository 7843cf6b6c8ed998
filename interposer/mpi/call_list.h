// Every MPI function that is wrapped. call.h explains the signatures.
#pragma once

#include <algorithm>
#include <array>

#include "interposer/mpi/call.h"

namespace ov::interposer::mpi {

class CallList {
 public:
  // The other forms of a function, which are named and called by rule.
  enum : unsigned {
    large = 1,       // MPI_Send_c
    immediate = 2,   // MPI_Isend, MPI_File_iread
    requested = 4,   // MPI_Rput
    persistent = 8,  // MPI_Send_init, MPI_Bcast_init
    all = large | immediate | persistent
  };

  // `names` are separated by spaces.
  constexpr void add(Operation operation, std::string_view names, std::string_view signature,
                     unsigned forms = 0, Form form = Form::blocking) {
    const std::string_view without_status = signature.substr(0, signature.size() - signature.ends_with('S'));
    for (std::size_t end = 0; !names.empty(); names.remove_prefix(std::min(end + 1, names.size()))) {
      const std::string_view name = names.substr(0, end = std::min(names.find(' '), names.size()));
      const std::string_view family = name.substr(0, name.starts_with("File_") ? 5 : 0);
      const char first[] = {static_cast<char>(name[family.size()] | ('a' - 'A')), '\0'};
      const std::string_view mark = forms & requested ? "R" : family.empty() ? "I" : "i";
      for (const std::string_view size : {"", "_c"}) {
        if (!size.empty() && (forms & large) == 0) continue;
        const Call call{.operation = operation,
                        .has_large_counts = !size.empty() || signature.starts_with(".p")};
        add_one(call, form, {name, size}, {signature});
        if (forms & (immediate | requested)) {
          add_one(call, Form::nonblocking, {family, mark, first, name.substr(family.size() + 1), size},
                  {without_status, "q"});
        }
        if (forms & persistent) {
          add_one(call, Form::persistent, {name, "_init", size},
                  {without_status, operation >= Operation::barrier ? ".q" : "q"});
        }
      }
    }
  }

  std::size_t size = 0;
  std::array<Call, 340> calls{};

 private:
  using Pieces = std::initializer_list<std::string_view>;

  constexpr void add_one(Call call, Form form, Pieces name, Pieces signature) {
    call.form = form;
    for (const char letter : std::string_view("PMPI_")) call.name_text[call.name_length++] = letter;
    for (const std::string_view piece : name) {
      for (const char letter : piece) call.name_text[call.name_length++] = letter;
    }
    for (std::int8_t& position : call.positions) position = -1;
    for (const std::string_view piece : signature) {
      for (const char letter : piece) {
        if (letter != '.')
          call.positions[Call::letters.find(letter)] = static_cast<std::int8_t>(call.argument_count);
        ++call.argument_count;
      }
    }
    calls[size++] = call;
  }
};

constexpr void add_point_to_point(CallList& list) {
  using enum Operation;
  list.add(point_to_point, "Send Bsend Rsend Ssend", ".ctdgm", CallList::all);
  list.add(point_to_point, "Recv", ".CTsGmS", CallList::all);
  list.add(point_to_point, "Sendrecv", ".ctdg.CTsGmS", CallList::large | CallList::immediate);
  list.add(point_to_point, "Sendrecv_replace", ".ctdgsGmS", CallList::large | CallList::immediate);
  list.add(point_to_point, "Mrecv", ".CT.S", CallList::large | CallList::immediate);
  list.add(point_to_point, "Psend_init", ".pctdgm.q", 0, Form::persistent);
  list.add(point_to_point, "Precv_init", ".pCTsGm.q", 0, Form::persistent);
  list.add(point_to_point, "Probe", "sGm.");
  list.add(point_to_point, "Mprobe", "sGm..");
  list.add(point_to_point, "Iprobe", "sGmf.");
  list.add(point_to_point, "Improbe", "sGmf..");
  list.add(complete, "Wait", "R.");
  list.add(complete, "Waitall", "iR.");
  list.add(complete, "Waitany", "iR..");
  list.add(complete, "Waitsome", "iR...");
  list.add(complete, "Test", "Rf.");
  list.add(complete, "Testall", "iRf.");
  list.add(complete, "Testany", "iR.f.");
  list.add(complete, "Testsome", "iRf..");
  list.add(complete, "Request_get_status", ".f.");
  list.add(complete, "Parrived", "..f");
  list.add(start, "Start", "R");
  list.add(start, "Startall", "iR");
  list.add(free_request, "Request_free", "F");
  list.add(local, "Cancel", ".");
  list.add(local, "Pready", "..");
  list.add(local, "Pready_range Pready_list", "...");
}

constexpr void add_collectives(CallList& list) {
  using enum Operation;
  list.add(barrier, "Barrier", "m", CallList::immediate | CallList::persistent);
  list.add(broadcast, "Bcast", ".ctrm", CallList::all);
  list.add(reduce, "Reduce", "..ct.rm", CallList::all);
  list.add(reduce, "Allreduce Scan Exscan", "..ct.m", CallList::all);
  list.add(reduce_scatter, "Reduce_scatter", "..vt.m", CallList::all);
  list.add(reduce_scatter, "Reduce_scatter_block", "..ct.m", CallList::all);
  list.add(gather, "Gather", "bct.CTrm", CallList::all);
  list.add(gather, "Gatherv", "bct.V.Trm", CallList::all);
  list.add(all_gather, "Allgather", "bct.CTm", CallList::all);
  list.add(all_gather, "Allgatherv", "bct.V.Tm", CallList::all);
  list.add(scatter, "Scatter", ".ct.CTrm", CallList::all);
  list.add(scatter, "Scatterv", ".v.t.CTrm", CallList::all);
  list.add(all_to_all, "Alltoall", "bct.CTm", CallList::all);
  list.add(all_to_all, "Alltoallv", "bv.t.V.Tm", CallList::all);
  list.add(all_to_all, "Alltoallw", "bv.w.V.Wm", CallList::all);
  list.add(neighbour_gather, "Neighbor_allgather", ".ct...m", CallList::all);
  list.add(neighbour_gather, "Neighbor_allgatherv", ".ct....m", CallList::all);
  list.add(neighbour_all_to_all, "Neighbor_alltoall", ".ct...m", CallList::all);
  list.add(neighbour_all_to_all, "Neighbor_alltoallv", ".v.t....m", CallList::all);
  list.add(neighbour_all_to_all, "Neighbor_alltoallw", ".v.w....m", CallList::all);
}

// Making a communicator is a collective with no message of the program's.
constexpr void add_communicators(CallList& list) {
  using enum Operation;
  list.add(barrier, "Comm_dup", "mN");
  list.add(barrier, "Comm_idup", "m.q", 0, Form::nonblocking);
  list.add(barrier, "Comm_idup_with_info", "m..q", 0, Form::nonblocking);
  list.add(barrier, "Comm_dup_with_info Comm_create Cart_sub Intercomm_merge", "m.N");
  list.add(barrier, "Comm_split Comm_create_group", "m..N");
  list.add(barrier, "Comm_split_type", "m...N");
  list.add(barrier, "Cart_create Graph_create Intercomm_create", "m....N");
  list.add(barrier, "Dist_graph_create", "m.......N");
  list.add(barrier, "Dist_graph_create_adjacent", "m........N");
  list.add(barrier, "Comm_create_from_group", "....N");
  list.add(barrier, "Comm_spawn", ".....m..");
  list.add(barrier, "Comm_spawn_multiple", "......m..");
  list.add(barrier, "Comm_accept Comm_connect", "...m.");
  list.add(free_handle, "Comm_free Comm_disconnect Type_free", "F");
}

constexpr void add_one_sided(CallList& list) {
  using enum Operation;
  constexpr unsigned forms = CallList::large | CallList::requested;
  list.add(one_sided, "Put", ".ctx....", forms);
  list.add(one_sided, "Get", ".CTx....", forms);
  list.add(one_sided, "Accumulate", ".ctx.....", forms);
  list.add(one_sided, "Get_accumulate", ".ct.CTx...o.", forms);
  list.add(one_sided, "Fetch_and_op", "..tx.o.");
  list.add(one_sided, "Compare_and_swap", "...tx..");
  list.add(window_sync, "Win_complete Win_wait Win_unlock_all Win_flush_all Win_flush_local_all Win_free",
           ".");
  list.add(window_sync, "Win_fence Win_unlock Win_lock_all Win_flush Win_flush_local", "..");
  list.add(window_sync, "Win_start", "...");
  list.add(window_sync, "Win_lock", "....");
  list.add(window_sync, "Win_test", ".f");
  list.add(local, "Win_post", "...");
  list.add(local, "Win_sync", ".");
  list.add(barrier, "Win_create", "....m.", CallList::large);
  list.add(barrier, "Win_allocate Win_allocate_shared", "...m..", CallList::large);
  list.add(barrier, "Win_create_dynamic", ".m.");
}

constexpr void add_files(CallList& list) {
  using enum Operation;
  constexpr unsigned forms = CallList::large | CallList::immediate;
  list.add(file_access, "File_read File_read_all File_read_shared", "..CTS", forms);
  list.add(file_access, "File_read_at File_read_at_all", "...CTS", forms);
  list.add(file_access, "File_read_ordered", "..CTS", CallList::large);
  list.add(file_access, "File_read_all_begin File_read_ordered_begin", "..CT", CallList::large);
  list.add(file_access, "File_read_at_all_begin", "...CT", CallList::large);
  list.add(file_access, "File_write File_write_all File_write_shared", "..ctS", forms);
  list.add(file_access, "File_write_at File_write_at_all", "...ctS", forms);
  list.add(file_access, "File_write_ordered", "..ctS", CallList::large);
  list.add(file_access, "File_write_all_begin File_write_ordered_begin", "..ct", CallList::large);
  list.add(file_access, "File_write_at_all_begin", "...ct", CallList::large);
  list.add(local, "File_read_all_end File_read_at_all_end File_read_ordered_end", "...");
  list.add(local, "File_write_all_end File_write_at_all_end File_write_ordered_end", "...");
  list.add(local, "File_close File_sync", ".");
  list.add(local, "File_delete File_set_size File_get_size File_preallocate File_set_info", "..");
  list.add(local, "File_set_atomicity File_get_position_shared", "..");
  list.add(local, "File_seek File_seek_shared", "...");
  list.add(local, "File_open File_get_view", ".....");
  list.add(local, "File_set_view", "......");
}

inline constexpr CallList call_list = [] {
  CallList list;
  list.add(Operation::init, "Init", "..");
  list.add(Operation::init, "Init_thread", "....");
  list.add(Operation::session_init, "Session_init", "..q");
  list.add(Operation::finalize, "Finalize", "");
  list.add(Operation::session_finalize, "Session_finalize", "F");
  list.add(Operation::pcontrol, "Pcontrol", "i...");
  add_point_to_point(list);
  add_collectives(list);
  add_communicators(list);
  add_one_sided(list);
  add_files(list);
  return list;
}();

}  // namespace ov::interposer::mpi
