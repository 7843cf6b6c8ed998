// Binaries as they are found: stripped, split, rebuilt, missing or damaged.
#include <dlfcn.h>
#include <gmock/gmock.h>

#include <fstream>
#include <random>

#include "symbols/elf_file.h"
#include "symbols/loops/hot_loops.h"
#include "tests/unit/symbols/support.h"

namespace ov::symbols {
namespace {

using profile::BinaryState;
using profile::none;
using testing::Contains;
using testing::Not;

class Files : public SymbolsTest {
 protected:
  ~Files() override { unsetenv("OVCOLLECT_DEBUG_DIRS"); }

  void build_whole(const std::string& options = "") {
    path_ = build("gcc -O2 -g " + options, "nests.c");
    whole_ = read();
  }
  void split_off(const std::string& debug_file, const std::string& options = "") {
    run("objcopy --only-keep-debug " + options + " libnests.so " + debug_file +
        " && objcopy --strip-all --add-gnu-debuglink=" + debug_file + " libnests.so");
  }
  profile::ModuleNames read() const {
    profile::ModuleNames names = resolve_one(request_everything(path_));
    names.module = {};
    return names;
  }

  std::string path_;
  profile::ModuleNames whole_;
};

TEST_F(Files, NamedAddressesAreLeftOutUnlessTheirFunctionIsHot) {
  build_whole();
  Request request = request_everything(path_);
  std::ranges::sort(request.addresses);
  const profile::Site hot = *std::ranges::find_if(whole_.sites, [](auto& site) { return site.loop != none; });
  const Address unnamed = request.addresses.back();
  request.named.assign(request.addresses.begin(), request.addresses.end() - 1);
  EXPECT_THAT(resolve_one(request).sites,
              testing::ElementsAre(testing::Field(&profile::Site::address, unnamed)));

  ModelRequest models{.shares = {{hot.address, 1.0}}, .samples = {{hot.address, 100}}};
  request.models = &models;
  EXPECT_EQ(resolve_one(request).sites.size(),
            std::ranges::count(whole_.sites, hot.function, &profile::Site::function) + 1U);
  EXPECT_EQ(models.models.size(), 1U);
}

TEST_F(Files, OnlyPlainDebugInformationHasASize) {
  EXPECT_GT(plain_debug_bytes(build("gcc -O2 -g", "nests.c")), 0U);
  EXPECT_EQ(plain_debug_bytes(build("gcc -O2 -g -gz", "nests.c")), 0U);
  EXPECT_EQ(plain_debug_bytes(in_folder("missing")), 0U);
}

TEST_F(Files, StrippedCodeIsNamedByItsStartAndKeepsItsLoops) {
  build_whole();
  run("strip libnests.so");
  const profile::ModuleNames stripped = read();
  ASSERT_EQ(stripped.sites.size(), whole_.sites.size());
  for (std::size_t i = 0; i < whole_.sites.size(); ++i) {
    EXPECT_EQ(stripped.functions.at(stripped.sites[i].function).start,
              whole_.functions.at(whole_.sites[i].function).start);
    EXPECT_EQ(stripped.sites[i].loop, whole_.sites[i].loop);
  }
  const std::uint32_t local = site_on_line(whole_, marked_line("nests.c", "local_body")).function;
  std::ostringstream name;
  name << "libnests.so+0x" << std::hex << whole_.functions.at(local).start;
  EXPECT_EQ(stripped.functions.at(local).name, name.str());
  EXPECT_EQ(stripped.functions.at(local).kind, profile::FunctionKind::unnamed);
  EXPECT_THAT(function_names(stripped), Contains("triple"));
  EXPECT_THAT(stripped.files, testing::IsEmpty());
}

TEST_F(Files, ADebugLinkIsFollowedOnlyToAFileThatMatches) {
  for (const char* options : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    build_whole(options);
    split_off("nests.debug");
    EXPECT_TRUE(read() == whole_) << options;
    run("mkdir -p .debug && mv nests.debug .debug");
    EXPECT_TRUE(read() == whole_) << options;
    build(std::string("gcc -O1 -g ") + options, "nests.c", ".debug/nests.debug");
    EXPECT_THAT(read().files, testing::IsEmpty()) << options;
  }
}

TEST_F(Files, ACompressedDebugFileIsFoundByBuildId) {
  for (const std::string method : {"zlib", "zlib-gnu", "zstd"}) {
    if (run("objcopy --help").find(method) == std::string::npos) continue;
    build_whole("-Wl,--build-id");
    const std::string id = ElfFile::open(path_)->build_id();
    const std::string folder = "symbols/.build-id/" + id.substr(0, 2);
    split_off("nests.debug", "--compress-debug-sections=" + method);
    run("mkdir -p " + folder + " && mv nests.debug " + folder + '/' + id.substr(2) + ".debug");
    setenv("OVCOLLECT_DEBUG_DIRS", ("/nonexistent::" + in_folder("symbols")).c_str(), 1);
    EXPECT_TRUE(read() == whole_) << method;
  }
}

TEST_F(Files, WhatDwzSharedIsReadOnlyFromTheRightFile) {
  SKIP_UNLESS(has_tool("dwz"), "dwz");
  build_whole();
  run("cp libnests.so twin.so && dwz -m common.debug -r libnests.so twin.so");
  EXPECT_TRUE(read() == whole_);
  build("g++ -O2 -g", "templates.cpp", "common.debug");
  const profile::ModuleNames alone = read();
  EXPECT_EQ(function_names(alone), function_names(whole_));
  for (const profile::InlinedCall& call : alone.inlined_calls) {
    EXPECT_THAT(call.name, testing::AnyOf("twice", "sweep", "[inlined]"));
  }
}

TEST_F(Files, SourcesAreFoundFromWhereEachWasCompiled) {
  run("mkdir -p src/objects && cp '" + program_path("nests.c") +
      "' src && (cd src/objects && gcc -O2 -g -flto -fPIC -c ../nests.c) && "
      "gcc -O2 -g -flto -shared -nostdlib src/objects/nests.o -o libnests.so");
  path_ = in_folder("libnests.so");
  EXPECT_THAT(read().files, testing::ElementsAre(std::filesystem::canonical(in_folder("src/nests.c"))));
}

TEST_F(Files, CodeThatTheLinkerDiscardedLendsNoLines) {
  // It is long enough to reach from address 0 over the code that is kept.
  std::ofstream source(in_folder("discarded.c"));
  source
      << "int main(int n, char** v) { while (*v) n += **v++; return n; }\nvoid unused(volatile long* a) {\n";
  for (int i = 0; i < 800; ++i) source << "a[" << i << "] = " << i << ";\n";
  source << '}' << std::endl;
  for (const std::string options : {"-gdwarf-4", "-gdwarf-5 -gz", "-gz=zlib-gnu"}) {
    run("gcc -O1 -g -pie -fPIE -ffunction-sections -Wl,--gc-sections discarded.c -o program " + options);
    path_ = in_folder("program");
    const profile::ModuleNames names = read();
    for (const profile::Site& site : names.sites)
      ASSERT_EQ(site.line, names.functions.at(site.function).name == "main" ? 1 : 0) << options;
  }
}

TEST_F(Files, ManyUnitsAreReadTogetherAsEachIsAlone) {
  run("gcc -O2 -g -fopenmp -fPIC -c '" + program_path("nests.c") +
      "' && for i in $(seq 24); do objcopy --prefix-symbols=copy${i}_ nests.o $i.o; done && "
      "gcc -shared -nostdlib -gz [0-9]*.o -o libnests.so");
  Request request = request_everything(in_folder("libnests.so"));
  std::erase_if(request.addresses, [](std::uint64_t address) { return address % 499 != 0; });
  const profile::ModuleNames together = resolve_one(request);
  EXPECT_GE(std::ranges::count_if(together.sites, &profile::Site::line), 24);
  for (const profile::Site& site : together.sites) {
    request.addresses = {site.address};
    const profile::ModuleNames alone = resolve_one(request);
    EXPECT_EQ(site.line, alone.sites.at(0).line);
    EXPECT_EQ(site.inlined == none, alone.sites.at(0).inlined == none);
    EXPECT_EQ(together.functions.at(site.function).line, alone.functions.at(0).line);
  }
}

TEST_F(Files, MiniDebugInfoNamesLocalFunctions) {
  SKIP_UNLESS(has_tool("xz"), "xz");
  build_whole();
  run("objcopy --only-keep-debug libnests.so mini && strip --strip-debug mini && xz mini && "
      "objcopy --strip-all --add-section .gnu_debugdata=mini.xz libnests.so");
  EXPECT_THAT(function_names(read()), Contains("calls_local").Times(1));
  EXPECT_THAT(function_names(read()), Contains("parallel_scale [OpenMP #0]"));
}

TEST_F(Files, AFileThatIsNotTheOneThatRanIsNotUsed) {
  for (const char* options : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    build_whole(options);
    Request request = request_everything(path_);
    run("touch -d 2001-01-01 libnests.so");
    EXPECT_EQ(resolve_one(request).state,
              request.module.build_id.empty() ? BinaryState::changed : BinaryState::read);

    request = request_everything(path_);
    run("cp -p libnests.so kept.so");
    build(std::string("gcc -O1 ") + options, "nests.c");
    EXPECT_TRUE((resolve_one(request) == profile::ModuleNames{request.module, BinaryState::changed}));
    run("rm libnests.so && mkfifo libnests.so");
    EXPECT_TRUE((resolve_one(request) == profile::ModuleNames{request.module, BinaryState::missing}));
    run("rm libnests.so");
    EXPECT_EQ(resolve_one(request).state, BinaryState::missing);

    request.path = in_folder("kept.so");
    EXPECT_EQ(function_names(resolve_one(request)), function_names(whole_));
    run("truncate -s -1 kept.so");
    EXPECT_EQ(resolve_one(request).state, BinaryState::changed);
  }
}

TEST_F(Files, OtherArchitecturesHaveNamesAndLinesButNoLoops) {
  build_whole();
  std::fstream(path_).seekp(offsetof(Elf64_Ehdr, e_machine)).put(EM_PPC64).put(0);
  const profile::ModuleNames names = read();
  EXPECT_THAT(names.loops, testing::IsEmpty());
  EXPECT_EQ(names.functions.at(site_on_line(names, marked_line("nests.c", "triple_body")).function).name,
            "triple");
}

void expect_consistent(const profile::ModuleNames& names, std::size_t addresses) {
  const auto valid = [](std::uint32_t index, std::size_t size) { return index == none || index < size; };
  ASSERT_EQ(names.sites.size(), addresses);
  for (const profile::Site& site : names.sites) {
    ASSERT_FALSE(names.functions.at(site.function).name.empty());
    ASSERT_TRUE(valid(site.loop, names.loops.size()) && valid(site.inlined, names.inlined_calls.size()) &&
                valid(site.file, names.files.size()));
  }
  for (std::size_t i = 0; i < names.loops.size(); ++i) ASSERT_TRUE(valid(names.loops[i].parent, i));
}

TEST_F(Files, DamageNeverGivesAnInconsistentResult) {
  const char* setting = std::getenv("OVCOLLECT_TEST_DAMAGE_ROUNDS");
  const int rounds = setting == nullptr ? 150 : std::stoi(setting);
  std::mt19937 random(1);
  for (const std::string compiler :
       {"gcc -O2 -g", "gcc -O2 -s", "clang -O2 -g", "aarch64-linux-gnu-gcc -O2 -g -gz"}) {
    if (!has_tool(compiler)) continue;
    path_ = build(compiler, "nests.c");
    Request request = request_everything(path_);
    std::erase_if(request.addresses, [](std::uint64_t address) { return address % 8 != 0; });
    request.addresses.insert(request.addresses.end(), {0, UINT64_MAX});
    const auto original = ElfFile::open(path_);
    request.module = {.path = in_folder("damaged.so")};

    for (int round = 0; round < rounds; ++round) {
      std::string bytes(original->image().begin(), original->image().end());
      // By section, since most of so small a file is padding. Section 0 stands for the headers.
      const GElf_Shdr& section = original->sections()[random() % original->sections().size()].header;
      const std::size_t headers = load<Elf64_Ehdr>(original->image()).e_shoff;
      for (unsigned changes = 1 + random() % 8; changes > 0; --changes) {
        const std::size_t position = round % 3 == 0 || section.sh_size == 0
                                         ? (headers + random() % (bytes.size() - headers + 512))
                                         : section.sh_offset + random() % section.sh_size;
        bytes[position % bytes.size()] = static_cast<char>(random() % 2 == 0 ? random() : 0xff);
      }
      if (round % 10 == 0) bytes.resize(random() % bytes.size());
      std::ofstream(request.module.path) << bytes;
      const struct stat status = ElfFile::open(request.module.path)->status();
      request.module.size = bytes.size();
      request.module.modified_ns = status.st_mtim.tv_sec * 1'000'000'000ULL + status.st_mtim.tv_nsec;
      ASSERT_NO_FATAL_FAILURE(expect_consistent(resolve_one(request), request.addresses.size()))
          << compiler << round;
    }
  }
}

TEST_F(Files, AliasesGiveThePublicName) {
  run("echo 'void PMPI_Send(void) {} void MPI_Send(void) __attribute__((weak, alias(\"PMPI_Send\")));"
      "static void _s(void) __attribute__((used, alias(\"PMPI_Send\")));' | gcc -x c -shared - -o libmpi.so");
  const std::vector<std::string> names =
      function_names(resolve_one(request_everything(in_folder("libmpi.so"))));
  EXPECT_THAT(names, Contains("MPI_Send"));
  EXPECT_THAT(names, Not(Contains("PMPI_Send")));
}

TEST(SystemFiles, LibcHasItsPublicNames) {
  void* libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
  for (const char* name : {"read", "malloc", "free", "open", "fwrite", "pthread_mutex_lock", "sched_yield"}) {
    Dl_info found;
    ASSERT_NE(dladdr(dlsym(libc, name), &found), 0);
    const auto offset =
        static_cast<std::uint64_t>(static_cast<char*>(found.dli_saddr) - static_cast<char*>(found.dli_fbase));
    const Request request{{found.dli_fname, ElfFile::open(found.dli_fname)->build_id()}, "", {offset + 1}};
    EXPECT_THAT(function_names(resolve_one(request)), testing::ElementsAre(name));
  }
}

TEST(SystemFiles, TheVdsoIsReadFromThisProcess) {
  const auto vdso = ElfFile::own_vdso();
  ASSERT_TRUE(vdso);
  Request request{{.path = "[vdso]", .build_id = vdso->build_id(), .role = ModuleRole::vdso}};
  const Range text = vdso->section(".text")->range();
  for (Address address = text.start; address < text.end; ++address) request.addresses.push_back(address);
  EXPECT_THAT(function_names(resolve_one(request)), Contains(testing::HasSubstr("clock_gettime")));
  request.module.build_id = "0123";
  EXPECT_EQ(resolve_one(request).state, BinaryState::changed);
}

TEST_F(Files, ResultsComeInTheOrderAsked) {
  const std::vector<Request> requests = {request_everything(build("g++ -O2 -g", "templates.cpp", "small.so")),
                                         {{.path = in_folder("absent.so")}, "", {1}},
                                         request_everything(build("gcc -O2 -g", "nests.c"))};
  const std::vector<profile::ModuleNames> results = resolve(requests);
  ASSERT_EQ(results.size(), requests.size());
  for (std::size_t i = 0; i < requests.size(); ++i) EXPECT_TRUE(results[i] == resolve_one(requests[i]));
}

}  // namespace
}  // namespace ov::symbols
