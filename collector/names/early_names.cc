#include "collector/names/early_names.h"

#include "profile/codec.h"
#include "profile/host.h"

namespace ov::collector {
namespace {

constexpr unsigned longest_batch_s = 60;

}  // namespace

bool EarlyNames::is_busy() {
  if (batch_ && batch_->ends_within({})) take_batch();
  return batch_.has_value();
}

void EarlyNames::start(std::vector<symbols::Request> requests) {
  for (symbols::Request& request : requests) {
    std::vector<std::uint64_t> unnamed;
    std::ranges::set_difference(request.addresses, named_[request.module.key()], std::back_inserter(unnamed));
    request.addresses = std::move(unnamed);
  }
  std::erase_if(requests, [](const symbols::Request& request) { return request.addresses.empty(); });
  if (requests.empty()) return;
  const auto name_batch = [&] {
    return profile::encode(profile::Collection{.names = symbols::resolve(requests, symbols::Cores::one)});
  };
  batch_.emplace(name_batch, longest_batch_s);
}

void EarlyNames::finish(std::chrono::milliseconds patience) {
  if (batch_ && batch_->ends_within(patience)) take_batch();
  batch_.reset();
}

void EarlyNames::take_batch() {
  const std::optional<std::string> answer = batch_->answer();
  batch_.reset();
  if (!answer) has_failed_ = true;
  profile::Collection batch;
  if (answer) profile::decode(*answer, batch);
  for (profile::ModuleNames& names : batch.names) {
    if (names.state != profile::BinaryState::read) {
      has_failed_ = true;
      continue;
    }
    std::vector<std::uint64_t>& named = named_[names.module.key()];
    for (const profile::Site& site : names.sites) named.push_back(site.address);
    std::inplace_merge(named.begin(), named.end() - std::ssize(names.sites), named.end());
    names_.push_back(std::move(names));
  }
}

std::vector<std::uint64_t> EarlyNames::named_in(const profile::Module& module) const {
  const auto found = named_.find(module.key());
  return found == named_.end() ? std::vector<std::uint64_t>() : found->second;
}

}  // namespace ov::collector
