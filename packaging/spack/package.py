"""A Spack recipe for ovcollect. UNTESTED: it has never been run. docs/install.md says how to use it."""

# mypy: ignore-errors
from spack.package import CMakePackage, conflicts, depends_on, license, requires, variant, version


class Ovcollect(CMakePackage):
    """A sampling profiler for MPI+OpenMP programs."""

    license("MIT")

    # There is no release to download: `spack dev-build` builds the checkout that it is run in.
    version("0.2.0")

    variant("mpi", default=True, description="Build the example and the distributed merge")

    requires("platform=linux")
    requires("target=x86_64:", "target=aarch64:", policy="one_of")
    conflicts("%gcc@:11", msg="ovcollect needs C++20")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.21:", type="build")
    depends_on("pkgconfig", type="build")
    for headers in ["cli11", "nlohmann-json", "protozero", "robin-map", "xxhash"]:
        depends_on(headers, type="build")
    for library in ["abseil-cpp", "elfutils", "fmt", "hwloc@2:", "libdeflate", "libpfm4"]:
        depends_on(library)
    variant("llvm", default=False, description="The bounds of loops, from LLVM's processor models")
    depends_on("llvm@19: targets=x86,aarch64", when="+llvm", type="build")
    for library in ["libiberty+pic", "xz", "zlib-api", "zstd", "zydis@4"]:
        depends_on(library)
    depends_on("mpi", when="+mpi")

    def cmake_args(self):
        # With no value, CMake would take any llvm-config that it finds on the host.
        llvm_config = self.spec["llvm"].prefix.bin.join("llvm-config") if "+llvm" in self.spec else False
        return [
            self.define("CMAKE_DISABLE_FIND_PACKAGE_MPI", self.spec.satisfies("~mpi")),
            self.define("LLVM_CONFIG", llvm_config),
        ]
