#include "job/launch.h"

#include <set>

#include "tests/unit/job/environment_fixture.h"

namespace ov::job {
namespace {

using LaunchTest = EmptyEnvironment;

TEST_F(LaunchTest, EachLauncherGivesARankAndAWorldOfItsOwn) {
  const struct {
    std::string rank, size, identity;
  } launchers[] = {
      {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE"},
      {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_MCA_orte_precondition_transports"},
      {"PMIX_RANK", "PMI_SIZE", "PMIX_NAMESPACE"},
      {"PMI_RANK", "PMI_SIZE", "I_MPI_HYDRA_UUID"},
      {"PMI_RANK", "PMI_SIZE", "PALS_APID"},
      {"PMI_RANK", "SLURM_NTASKS", "SLURM_STEP_ID"},
      {"PMI_ID", "PMI_SIZE", "PMI_JOBID"},
      {"PALS_RANKID", "PMI_SIZE", "PALS_APID"},
      {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID"},
      {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID_PATH"},
      {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_ENCLOSING_ID"},
      {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "SLURM_JOB_ID"},
      {"ALPS_APP_PE", "PMI_SIZE", "ALPS_APP_ID"},
      {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_STEP_ID"},
  };
  for (const auto& launcher : launchers) {
    SCOPED_TRACE(launcher.rank + " " + launcher.identity);
    only({launcher.rank + "=3", launcher.size + "=8", launcher.identity + "=1"});
    const Launch launch = find_launch();
    EXPECT_EQ(launch.rank, 3);
    EXPECT_EQ(launch.size, 8);
    add({launcher.rank + "=4"});
    EXPECT_EQ(find_job(find_launch()), find_job(launch));
    add({launcher.identity + "=2"});
    EXPECT_NE(find_launch().world, launch.world);
  }
}

TEST_F(LaunchTest, ABatchScriptOrAnInteractiveShellIsNoRank) {
  add({"SLURM_JOB_ID=7", "SLURM_PROCID=0", "SLURM_NTASKS=8"});
  EXPECT_EQ(find_launch().rank, -1);
  add({"SLURM_STEP_ID=4294967290"});
  EXPECT_EQ(find_launch().rank, -1);
  add({"SLURM_STEP_ID=0", "SLURM_PTY_PORT=4000", "SLURM_STEP_NUM_TASKS=1", "PMIX_RANK=0",
       "PMIX_NAMESPACE=slurm.pmix.7.0"});
  EXPECT_EQ(find_launch().rank, -1);
  add({"SLURM_STEP_ID=1", "SLURM_STEP_NUM_TASKS=8"});
  EXPECT_EQ(find_launch().rank, 0);
}

TEST_F(LaunchTest, ALaunchersOwnRankDoesNotCountBelowIt) {
  add({"SLURM_JOB_ID=7", "SLURM_STEP_ID=0", "SLURM_PROCID=1", "SLURM_NTASKS=2", "PMIX_RANK=1",
       "PMIX_NAMESPACE=slurm.pmix.7.0"});
  EXPECT_EQ(find_role("/bin/sh", find_launch()), Role::application);
  EXPECT_EQ(find_role("/opt/intel/bin/hydra_bstrap_proxy", find_launch()), Role::launcher);
  EXPECT_EQ(find_role("/bin/hostname", find_launch()), Role::helper);
  add({"PMI_RANK=5", "PMI_SIZE=6", "I_MPI_HYDRA_UUID=x"});
  EXPECT_EQ(find_launch().rank, 5);
  EXPECT_EQ(find_launch().size, 6);
  EXPECT_EQ(find_role("/home/me/mpirun/solver", find_launch()), Role::application);
}

TEST_F(LaunchTest, AShellOnACrayIsNoRank) {
  add({"SLURM_JOB_ID=7", "SLURM_STEP_ID=0", "SLURM_PROCID=0", "SLURM_STEP_NUM_TASKS=1", "PMI_RANK=0",
       "PALS_RANKID=0", "PALS_APID=7.0"});
  EXPECT_EQ(find_launch().rank, 0);
  add({"SLURM_PTY_PORT=4000"});
  EXPECT_EQ(find_launch().rank, -1);
}

TEST_F(LaunchTest, WhatOvcollectStartsIsProfiled) {
  EXPECT_EQ(find_role("/opt/bin/ovcollect", find_launch()), Role::tool);
  EXPECT_EQ(find_role("/bin/true", find_launch()), Role::application);
}

TEST_F(LaunchTest, NonsenseIsNoRank) {
  for (const std::string rank : {"-1", "x", "1x", "99999999999"}) {
    only({"PMIX_RANK=" + rank});
    EXPECT_EQ(find_launch().rank, -1) << rank;
  }
  only({"PMIX_RANK=9", "PMI_SIZE=2"});
  EXPECT_EQ(find_launch().size, -1);
}

TEST_F(LaunchTest, AJobIsNewUntilItIsExportedAndThenReachesOtherHosts) {
  std::set<std::uint64_t> jobs;
  for (int i = 0; i < 100; ++i) jobs.insert(find_job({}));
  EXPECT_EQ(jobs.size(), 100U);
  export_job(0xfedcba9876543210);
  EXPECT_EQ(find_job({.world = 5, .rank = 0, .size = 2}), 0xfedcba9876543210);
  only({std::string("OMPI_OVCOLLECT_JOB=") + variable("OMPI_OVCOLLECT_JOB")});
  EXPECT_EQ(find_job({}), 0xfedcba9876543210);
}

TEST_F(LaunchTest, TheDefaultFolderIsOnePlainWord) {
  char name[64];
  default_folder("/a b/bt-mz.C $x\n", 0x1122334455667788, name, sizeof name);
  EXPECT_STREQ(name, "ovcollect-bt-mz.C__x_-55667788");
  add({"OMPI_NUM_APP_CTX=2"});
  default_folder("ocean", 1, name, sizeof name);
  EXPECT_STREQ(name, "ovcollect-mpmd-00000001");
}

}  // namespace
}  // namespace ov::job
