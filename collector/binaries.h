// The binaries that this host's processes were sampled in. Each is opened when first seen and held, so that
// it can be read for names after its container is gone, or after it was deleted or rebuilt.
#pragma once

#include <map>

#include "base/descriptor.h"
#include "collector/loops/register_store.h"
#include "collector/names/early_names.h"
#include "collector/offered_files.h"
#include "collector/procfs.h"
#include "profile/host.h"
#include "profile/named_frame.h"

namespace ov::collector {

class Binaries {
 public:
  // Fills in the size and time of a module that has no build id, and corrects a path that leads elsewhere.
  void hold(profile::Module& module, const ProcessFolder& process, std::uint64_t mapped_at);

  // Takes a file that a process is loading.
  void offer(Descriptor file);

  // Notes the addresses that need names.
  void add_addresses(const profile::Process& process);
  // The same, for the contexts or regions of a process that has these modules.
  template <class Row>
  void add_addresses(const std::vector<profile::Module>& modules, const profile::Table<Row>& rows);
  // The samples that the binaries' hot loops are measured from.
  RegisterStore& registers() { return registers_; }

  // Whether any has so much debug information that it is worth naming while the job runs.
  bool can_name_early() const { return has_large_one_ && !early_names_.has_failed(); }
  EarlyNames& early_names() { return early_names_; }
  void start_early_names();

  // Fills in the names and the hot loops.
  void resolve(profile::Collection& collection) const;

 private:
  struct Binary {
    profile::Module module;
    Descriptor file;
    std::vector<std::uint64_t> addresses;  // Ordered, and each once.
    bool is_large = false;
  };

  static symbols::Request request_for(const Binary& binary);

  OfferedFiles offered_;
  std::map<std::string, Binary> binaries_;
  RegisterStore registers_;
  EarlyNames early_names_;
  bool has_large_one_ = false;
  std::map<std::pair<NamedFrameKind, std::uint64_t>, profile::NamedLine> named_lines_;
};

}  // namespace ov::collector
