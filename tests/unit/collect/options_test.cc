#include "launcher/collect/options.h"

#include <gtest/gtest.h>

#include <random>

#include "launcher/collect/messages.h"
#include "launcher/collect/program.h"

namespace ov::launcher {
namespace {

using Variables = std::map<std::string, std::string>;

TEST(CommandLine, EverySpellingOfAValueIsTheSame) {
  for (Words words : {Words{"-o", "a=b"}, Words{"-oa=b"}, Words{"-o=a=b"}, Words{"--xp", "a=b"},
                      Words{"--xp=a=b"}, Words{"-xp=a=b"}, Words{"xp=a=b"}}) {
    words.emplace_back("./app");
    EXPECT_EQ(parse_command_line(words).variables, (Variables{{"OVCOLLECT_XP", "a=b"}})) << words[0];
  }
}

TEST(CommandLine, TakesWhatOneViewGivesLprof) {
  const CommandLine line = parse_command_line(
      {"_caller=oneview", "--xp=run", "--mpi-command=mpirun -n 8", "--collect-CPU-time-intervals",
       "-p=NEON_SVE_FLOP", "--collect-topology", "tpp=24", "-ldi=libm.so", "--", "./app", "-q"});
  EXPECT_EQ(line.variables, (Variables{{"OVCOLLECT_XP", "run"},
                                       {"OVCOLLECT_MPI_COMMAND", "mpirun -n 8"},
                                       {"OVCOLLECT_PROFILE", "NEON_SVE_FLOP"}}));
  EXPECT_EQ(line.command, (Words{"./app", "-q"}));
}

TEST(CommandLine, TheFirstOtherWordStartsTheCommand) {
  const CommandLine line = parse_command_line({"-q", "profile", "--help", "--", "-o"});
  EXPECT_FALSE(line.help);
  EXPECT_EQ(line.command, (Words{"profile", "--help", "--", "-o"}));
}

TEST(CommandLine, RefusesWhatItCannotUse) {
  for (const Words& words :
       {Words{"-o"}, Words{"--xp=", "a"}, Words{"-", "a"}, Words{"-qq", "a"}, Words{"-q"}}) {
    EXPECT_THROW(parse_command_line(words), Refusal) << words[0];
  }
}

TEST(MpiCommand, RunsNothing) {
  EXPECT_THROW(split_mpi_command("mpirun -n $(nproc)"), Refusal);
  EXPECT_THROW(split_mpi_command("module load mpi; mpirun"), Refusal);
}

TEST(MpiCommand, SplitsAnyQuotedWordsBack) {
  constexpr std::string_view letters = "ab \t'\"\\$`*;~#(=";
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    Words words(1 + random() % 4, "w");
    std::string text;
    for (std::string& word : words) {
      for (auto length = 1 + random() % 6; length > 0; --length) word += letters[random() % letters.size()];
      text += shell_quoted(word) + " ";
    }
    ASSERT_EQ(split_mpi_command(text), words) << text;
  }
}

TEST(GuessProgram, PassesOverTheLaunchersOptions) {
  EXPECT_EQ(guess_program({"mpirun", "-n", "4", "sh", "/bin/true"}), 3U);
  EXPECT_EQ(guess_program({"mpirun", "-x", "env", "--oversubscribe", "/bin/sh"}), 4U);
  EXPECT_EQ(guess_program({"mpirun", "--mca", "plm_rsh_agent", "/bin/sh", "--oversubscribe", "true"}), 5U);
  EXPECT_EQ(guess_program({"mpirun", "-n", "4", "./absent"}), std::nullopt);
}

}  // namespace
}  // namespace ov::launcher
