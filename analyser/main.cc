// ovcollect-analyser TRIPLE CPU: what LLVM's machine-code analyser knows of each instruction on a processor.
// It is a program of its own so that reports work without LLVM, and survive a crash in it.
//
// Each line of input is an instruction's address and bytes, in hexadecimal. The output has a line that
// describes the processor, and then a line for each instruction:
//
//   WIDTH NAME UNITS NAME UNITS ...                   micro-operations a cycle, then the ports and their
//   groups UOPS LATENCY FULL_LATENCY PORT CYCLES ... | TEXT  PORT counts from 0, and a group includes its
//   members' use
//
// LATENCY counts from the instruction's register operands, and FULL_LATENCY from its address. An instruction
// that the model lacks has only `| TEXT`.
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/MCA/InstrBuilder.h>

#include <iostream>

extern "C" {
void LLVMInitializeX86TargetInfo();
void LLVMInitializeX86TargetMC();
void LLVMInitializeX86Disassembler();
void LLVMInitializeAArch64TargetInfo();
void LLVMInitializeAArch64TargetMC();
void LLVMInitializeAArch64Disassembler();
}

namespace {

using std::unique_ptr;

// LLVM 22 changed the triple from a string to a type.
#if LLVM_VERSION_MAJOR >= 22
const llvm::Triple& as_argument(const llvm::Triple& triple) {
  return triple;
}
#else
const std::string& as_argument(const llvm::Triple& triple) {
  return triple.str();
}
#endif

void print_costs(llvm::mca::InstrBuilder& builder, const llvm::MCSubtargetInfo& processor,
                 const llvm::MCInst& code) {
  auto instruction = builder.createInstruction(code, {});
  if (!instruction) return llvm::consumeError(instruction.takeError());
  const llvm::mca::InstrDesc& costs = (*instruction)->getDesc();
  const llvm::MCSchedClassDesc* const schedule =
      processor.getSchedModel().getSchedClassDesc(costs.SchedClassID);
  // An operand that is read late, after a load or by an accumulator's shortcut, waits for less of the
  // latency.
  int read_late = 0;
  for (const llvm::MCReadAdvanceEntry& entry : processor.getReadAdvanceEntries(*schedule))
    read_late = std::max(read_late, entry.Cycles);
  std::cout << costs.NumMicroOps << ' ' << std::max(0, static_cast<int>(costs.MaxLatency) - read_late) << ' '
            << costs.MaxLatency;
  for (const auto* use = processor.getWriteProcResBegin(schedule);
       use != processor.getWriteProcResEnd(schedule); ++use)
    std::cout << ' ' << use->ProcResourceIdx - 1 << ' ' << use->ReleaseAtCycle - use->AcquireAtCycle;
}

}  // namespace

int main(int argc, char** argv) {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86Disassembler();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64Disassembler();
  const llvm::Triple triple(argc == 3 ? argv[1] : "");
  std::string error;
  const llvm::Target* const target = llvm::TargetRegistry::lookupTarget(as_argument(triple), error);
  if (target == nullptr) {
    std::cerr << "Usage: ovcollect-analyser x86_64|aarch64 CPU. `ovcollect report` runs it for the bounds of "
                 "loops.\n";
    return 2;
  }
  const unique_ptr<llvm::MCRegisterInfo> registers(target->createMCRegInfo(as_argument(triple)));
  const unique_ptr<llvm::MCAsmInfo> syntax(
      target->createMCAsmInfo(*registers, as_argument(triple), llvm::MCTargetOptions()));
  const unique_ptr<llvm::MCInstrInfo> opcodes(target->createMCInstrInfo());
  const unique_ptr<llvm::MCInstrAnalysis> idioms(target->createMCInstrAnalysis(opcodes.get()));
  const unique_ptr<llvm::MCSubtargetInfo> processor(
      target->createMCSubtargetInfo(as_argument(triple), argv[2], triple.isAArch64() ? "+all" : ""));
  llvm::MCContext context(triple, syntax.get(), registers.get(), processor.get());
  const unique_ptr<llvm::MCDisassembler> decoder(target->createMCDisassembler(*processor, context));
  const unique_ptr<llvm::MCInstPrinter> printer(
      target->createMCInstPrinter(triple, 0, *syntax, *opcodes, *registers));
  printer->setPrintBranchImmAsAddress(true);
  const llvm::mca::InstrumentManager instruments(*processor, *opcodes);
  llvm::mca::InstrBuilder builder(*processor, *opcodes, *registers, idioms.get(), instruments, 1);

  const llvm::MCSchedModel& model = processor->getSchedModel();
  std::ios::sync_with_stdio(false);
  std::cout << model.IssueWidth;
  for (unsigned port = 1; port < model.getNumProcResourceKinds(); ++port) {
    const llvm::MCProcResourceDesc& each = *model.getProcResource(port);
    std::cout << ' ' << each.Name << ' ' << each.NumUnits;
  }
  std::cout << std::endl;
  for (std::string address, hexadecimal; std::cin >> address >> hexadecimal;) {
    std::vector<std::uint8_t> bytes;
    for (std::size_t i = 0; i + 1 < hexadecimal.size(); i += 2)
      bytes.push_back(std::strtoul(hexadecimal.substr(i, 2).c_str(), nullptr, 16));
    const std::uint64_t start = std::strtoull(address.c_str(), nullptr, 16);
    llvm::MCInst code;
    std::uint64_t length = 0;
    std::string text;
    llvm::raw_string_ostream text_stream(text);
    if (decoder->getInstruction(code, length, bytes, start, llvm::nulls()) == llvm::MCDisassembler::Success) {
      if (model.hasInstrSchedModel()) print_costs(builder, *processor, code);
      printer->printInst(&code, start, "", *processor, text_stream);
    }
    std::ranges::replace_if(
        text, [](char c) { return c == '\t' || c == '\n'; }, ' ');
    // Flushed, so that the reader can tell which instruction LLVM crashed on.
    std::cout << " |" << text << std::endl;
  }
}
