ov_library(job)
ov_freestanding(ov_job)
