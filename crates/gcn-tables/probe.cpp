// Asks LLVM's AMDGPU target what it knows about one processor. `src/probe.rs` reads the answer.
//
//   probe list CPU FEATURES      the name of each opcode that the processor has
//   probe describe CPU FEATURES  each opcode, and what each operand does to its bits and its text
//   probe decode CPU FEATURES    the size and text of the instruction in each 20 bytes of the input
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCFixup.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCInstrInfo.h"
#include "llvm/MC/MCRegisterInfo.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include <csetjmp>
#include <csignal>
#include <map>
using namespace llvm;
using Bytes = SmallVector<char, 32>;

static MCRegisterInfo *registers;
static MCInstrInfo *opcodes;
static MCSubtargetInfo *processor;
static MCCodeEmitter *emitter;
static MCInstPrinter *printer;
static MCDisassembler *disassembler; // null for gfx6 and gfx7, which have none
static sigjmp_buf recovery;

// Some opcodes and some bits crash LLVM.
template <class Work> static bool survives(Work work) {
  if (sigsetjmp(recovery, 0)) return false;
  return work();
}

static bool encode(const MCInst &inst, Bytes &bytes) {
  SmallVector<MCFixup, 2> fixups;
  bytes.clear();
  return survives([&] { return emitter->encodeInstruction(inst, bytes, fixups, *processor), true; });
}

static bool decode(Bytes bytes, MCInst &inst) {
  uint64_t expected = bytes.size(), size = 0;
  bytes.resize(32);
  ArrayRef<uint8_t> input((uint8_t *)bytes.data(), bytes.size());
  inst = MCInst();
  return survives([&] { return disassembler->getInstruction(inst, size, input, 0, nulls()) && size == expected; });
}

// The text of an instruction, cut at the spaces that are outside brackets.
static std::vector<std::string> tokens(const MCInst &inst) {
  std::string text;
  raw_string_ostream stream(text);
  survives([&] { return printer->printInst(&inst, 0, "", *processor, stream), true; });
  std::vector<std::string> result(1);
  int depth = 0;
  for (char c : text) {
    depth += (c == '(' || c == '[') - (c == ')' || c == ']');
    if (depth || !strchr(" \t,", c)) result.back() += c;
    else if (!result.back().empty()) result.emplace_back();
  }
  if (result.back().empty()) result.pop_back();
  return result;
}

static const MCRegisterClass *classOf(const MCOperandInfo &operand) {
  int id = opcodes->getOpRegClassID(operand, processor->getHwMode(MCSubtargetInfo::HwMode_RegInfo));
  return id < 0 ? nullptr : &registers->getRegClass(id);
}

// The members of a class that are worth trying, by label.
static const std::map<std::string, MCRegister> &samples(const MCRegisterClass *set) {
  static std::map<const MCRegisterClass *, std::map<std::string, MCRegister>> known;
  if (!known.count(set))
    for (MCRegister reg : *set) {
      StringRef name = registers->getName(reg);
      std::string label = name.split('_').first.str() + (name.ends_with("_HI16") ? "H" : "");
      if (!name.contains("GPR") || name.contains("NULL")) label = name.str();
      if (StringRef(label).ends_with("GPR0") || label == "VGPR0H" || label == "VGPR1" || label == "AGPR1" ||
          StringRef(label).ends_with("GPR32") || label == "VGPR128" || !name.contains("GPR") || name.contains("NULL"))
        known[set].emplace(label, reg);
    }
  return known[set];
}

static MCInst blank(unsigned opcode) {
  MCInst inst;
  inst.setOpcode(opcode);
  for (auto &operand : opcodes->get(opcode).operands()) {
    MCOperand value = MCOperand::createImm(0);
    if (auto *set = classOf(operand)) {
      value = MCOperand::createReg(*set->begin());
      for (auto label : {"AGPR0", "SGPR0", "VGPR0"})
        if (samples(set).count(label)) value = MCOperand::createReg(samples(set).at(label));
    }
    inst.addOperand(value);
  }
  // The last operand of a DPP8 form is the marker that stands in the first source.
  if (opcodes->getName(opcode).contains("_dpp8")) inst.getOperand(inst.size() - 1) = MCOperand::createImm(233);
  return inst;
}

// Finds an instance of the opcode that the disassembler reads back as the same opcode.
static bool instance(unsigned opcode, MCInst &found) {
  StringRef name = opcodes->getName(opcode);
  found = blank(opcode);
  // With no disassembler to set it, an atomic that returns needs its `glc` from here.
  if (!disassembler && name.contains("ATOMIC") && name.contains("_RTN")) found.getOperand(found.size() - 1).setImm(1);
  if (!disassembler) // The caller has llvm-mc sift these.
    return name.contains("_gfx6") || name.contains("_gfx7") || name.ends_with("_si") || name.ends_with("_ci") ||
           (name.starts_with("IMAGE_") && !name.contains("_gfx") && !name.ends_with("_vi"));
  const MCInst zeros = found;
  Bytes bytes;
  // An opcode that another hides while its immediates are zero shows with one of their bits set.
  for (int bit = -1; bit < 6 * int(zeros.size()); bit++) {
    MCInst inst = zeros;
    if (bit >= 0 && !inst.getOperand(bit / 6).isImm()) continue;
    if (bit >= 0) inst.getOperand(bit / 6).setImm(inst.getOperand(bit / 6).getImm() | 1 << bit % 6);
    if (!encode(inst, bytes) || !decode(bytes, found)) {
      if (bit < 0) return false;
      continue;
    }
    if (found.getOpcode() == opcode && (bit < 0 || bit % 6 == 0 || !name.starts_with("IMAGE_"))) {
      bool symbolic = any_of(found, [](auto &operand) { return operand.isExpr(); });
      if (found.size() != inst.size() || symbolic || name.contains("_dpp8")) found = inst;
      return true;
    }
    if (bit < 0 && opcodes->getName(found.getOpcode()).take_front(6) != name.take_front(6)) return false;
  }
  return false;
}

// A 64-bit operation takes few DPP controls, and prints a comment in place of the others.
static MCInst withValidControl(const MCInst &inst) {
  auto commented = [](const MCInst &inst) { return is_contained(tokens(inst), "/*"); };
  for (unsigned index = 0; index < inst.size() && commented(inst); index++) {
    MCInst other = inst;
    if (other.getOperand(index).isImm()) other.getOperand(index).setImm(0x150);
    if (!commented(other)) return other;
  }
  return inst;
}

static void describe(const MCInst &base) {
  const MCInstrDesc &info = opcodes->get(base.getOpcode());
  Bytes bytes, other;
  if (!encode(base, bytes)) return;
  auto text = tokens(base);
  outs() << "opcode\t" << opcodes->getName(base.getOpcode()) << '\t' << info.TSFlags << '\t' << info.getNumDefs() << '\t';
  for (char byte : bytes) outs() << unsigned(uint8_t(byte)) << ' ';
  outs() << '\t';
  for (auto reg : info.implicit_uses()) outs() << registers->getName(reg) << ' ';
  outs() << '\t';
  for (auto reg : info.implicit_defs()) outs() << registers->getName(reg) << ' ';
  for (auto &token : text) outs() << '\t' << token;
  outs() << '\n';
  for (unsigned index = 0; index < info.getNumOperands(); index++) {
    auto &operand = info.operands()[index];
    auto *set = classOf(operand);
    outs() << "operand\t" << unsigned(operand.OperandType) << '\t' << (set ? registers->getRegClassName(set) : "") << '\t'
           << info.getOperandConstraint(index, MCOI::TIED_TO) << '\n';
    auto attempt = [&](const std::string &label, MCOperand value, bool always) {
      MCInst inst = base;
      inst.getOperand(index) = value;
      if (!encode(inst, other) || other.size() != bytes.size() || (other == bytes && !always)) return;
      outs() << "trial\t" << label << '\t';
      for (unsigned bit = 0; bit < bytes.size() * 8; bit++)
        if ((bytes[bit / 8] ^ other[bit / 8]) >> bit % 8 & 1) outs() << bit << ' ';
      auto changed = tokens(inst);
      auto [was, is] = std::mismatch(text.begin(), text.end(), changed.begin(), changed.end());
      if (changed != text) outs() << '\t' << was - text.begin() << '\t' << (changed.size() < text.size() ? *was : *is);
      outs() << '\n';
    };
    if (set) {
      for (auto label : {"VGPR32", "VGPR0H", "AGPR0", "AGPR32", "SGPR0", "SGPR32", "SRC_SCC", "SRC_SHARED_BASE"})
        if (samples(set).count(label)) attempt(label, MCOperand::createReg(samples(set).at(label)), true);
      if (operand.OperandType >= MCOI::OPERAND_FIRST_TARGET) attempt("zero", MCOperand::createImm(0), false);
    } else if (base.getOperand(index).isImm())
      for (int bit = 0; bit < 32; bit++)
        attempt(std::to_string(bit), MCOperand::createImm(base.getOperand(index).getImm() ^ 1ll << bit), false);
  }
  MCInst inst;
  if (!disassembler || !decode(bytes, inst)) return;
  text = tokens(inst);
  outs() << "ignored\t";
  for (unsigned bit = 0; bit < bytes.size() * 8; bit++) {
    other = bytes;
    other[bit / 8] ^= 1 << bit % 8;
    if (decode(other, inst) && inst.getOpcode() == base.getOpcode() && tokens(inst) == text) outs() << bit << ' ';
  }
  outs() << '\n';
}

int main(int, char **arguments) {
  LLVMInitializeAMDGPUTargetInfo(), LLVMInitializeAMDGPUTargetMC(), LLVMInitializeAMDGPUDisassembler();
  Triple triple("amdgcn-amd-amdhsa");
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  StringRef mode = arguments[1], cpu = arguments[2];
  registers = target->createMCRegInfo(triple);
  opcodes = target->createMCInstrInfo();
  processor = target->createMCSubtargetInfo(triple, cpu, arguments[3]);
  auto *syntax = target->createMCAsmInfo(*registers, triple, MCTargetOptions());
  MCContext context(triple, syntax, registers, processor);
  emitter = target->createMCCodeEmitter(*opcodes, context);
  printer = target->createMCInstPrinter(triple, 0, *syntax, *opcodes, *registers);
  if (!cpu.starts_with("gfx6") && !cpu.starts_with("gfx7")) disassembler = target->createMCDisassembler(*processor, context);

  struct sigaction action = {};
  action.sa_handler = [](int) { siglongjmp(recovery, 1); };
  action.sa_flags = SA_NODEFER;
  for (int signal : {SIGSEGV, SIGABRT, SIGILL, SIGTRAP, SIGBUS}) sigaction(signal, &action, nullptr);

  if (mode == "decode") {
    for (uint8_t bytes[20]; fread(bytes, sizeof bytes, 1, stdin);) {
      MCInst inst;
      uint64_t size = 0;
      std::string text;
      raw_string_ostream stream(text);
      bool answered = survives([&] {
        if (!disassembler->getInstruction(inst, size, bytes, 0, nulls())) size = 0;
        else printer->printInst(&inst, 0, "", *processor, stream);
        return true;
      });
      if (answered) outs() << size << ' ' << StringRef(text).trim();
      outs() << '\n';
    }
    return 0;
  }
  if (mode == "describe")
    for (auto &set : registers->regclasses()) {
      outs() << "class\t" << registers->getRegClassName(&set) << '\t' << set.getSizeInBits();
      for (auto &[label, reg] : samples(&set)) outs() << '\t' << label;
      outs() << '\n';
    }
  for (unsigned opcode = 0; opcode < opcodes->getNumOpcodes(); opcode++) {
    MCInst inst;
    if (opcodes->get(opcode).isPseudo() || !instance(opcode, inst)) continue;
    if (mode == "describe") describe(withValidControl(inst));
    else outs() << opcodes->getName(opcode) << '\n';
  }
}
