#include "interposer/io/counted_calls.h"

#include "interposer/io/streams.h"

namespace ov::interposer::io {

using sampler::io::Descriptors;

namespace {

std::uint32_t failed_paths(const FileCall& call) {
  return sampler::io::Table(call.process()).file_labelled("[failed calls]", ov::io::FileKind::failed);
}

}  // namespace

void start_counting(sampler::Process& process, std::string_view executable) {
  sampler::io::Table(process).start(executable.starts_with("/usr/bin/") || executable.starts_with("/bin/"));
  if (!wrap_streams()) process.segment.count(Loss::streams_uncounted);
  sampler::io::counted_process = &process;
}

std::uint32_t file_at(const FileCall& call, Operation operation, bool has_failed, long folder, long path) {
  if (has_failed) return failed_paths(call);
  return Descriptors(call.process())
      .file_at(static_cast<int>(folder), reinterpret_cast<const char*>(path), operation == Operation::change);
}

std::uint32_t opened_file(const FileCall& call, int descriptor, const char* path) {
  return descriptor < 0 ? failed_paths(call)
                        : Descriptors(call.process()).identify_opened(descriptor, path, call.was_quick());
}

void note_temporary(long path, long suffix_length) {
  if (sampler::Process* const process = FileCall::process_of(nullptr))
    process->io.temporary_names.add(base_name(reinterpret_cast<const char*>(path)),
                                    static_cast<int>(suffix_length));
}

void forget_all() {
  if (sampler::Process* const process = FileCall::process_of(nullptr))
    sampler::io::Descriptors(*process).forget_all();
}

std::uint32_t forget(int descriptor) {
  sampler::Process* const process = FileCall::process_of(nullptr);
  if (process == nullptr || descriptor < 0) return sampler::io::no_entry;
  const Descriptors descriptors(*process);
  const std::uint32_t file = descriptors.known_file(descriptor);
  descriptors.forget(descriptor);
  return file;
}

}  // namespace ov::interposer::io
