#pragma once

#include <atomic>
#include <future>
#include <vector>

namespace ov {

// Calls `work(worker, job)` once for each job, on at most `workers` threads. The caller is worker 0.
template <class Work>
void share_jobs(std::size_t jobs, std::size_t workers, Work work) {
  std::atomic<std::size_t> next = 0;
  const auto take_jobs = [&](std::size_t worker) {
    for (std::size_t job = 0; (job = next++) < jobs;) work(worker, job);
  };
  // The default policy does without a thread where none can be made.
  std::vector<std::future<void>> helpers;
  for (std::size_t worker = 1; worker < workers; ++worker) helpers.push_back(std::async(take_jobs, worker));
  take_jobs(0);
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace ov
