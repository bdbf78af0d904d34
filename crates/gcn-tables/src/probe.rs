//! Builds and runs `probe.cpp`, and reads what it prints.

use std::collections::HashMap;
use std::fs;
use std::process::Command;
use std::rc::Rc;

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use crate::llvm::{self, Target};

/// A register class, with the few members that tell what it holds.
#[derive(Default)]
pub(crate) struct Class {
    pub(crate) bits: u32,
    members: Vec<String>,
}

impl Class {
    pub(crate) fn has(&self, member: &str) -> bool {
        self.members.iter().any(|it| it == member)
    }

    pub(crate) fn has_prefix(&self, prefix: &str) -> bool {
        self.members.iter().any(|it| it.starts_with(prefix))
    }
}

/// What happened when one operand took another value.
pub(crate) struct Trial {
    /// The register that was tried, or the number of the bit that was flipped.
    pub(crate) label: String,
    /// The bits of the instruction that changed.
    pub(crate) bits: Vec<u32>,
    /// The first token of the text that changed: its index and what it became.
    pub(crate) token: Option<(usize, String)>,
}

pub(crate) struct Operand {
    /// LLVM's number for the operand's type.
    pub(crate) kind: u32,
    pub(crate) class: Option<Rc<Class>>,
    pub(crate) tied_to: Option<usize>,
    pub(crate) trials: Vec<Trial>,
}

impl Operand {
    pub(crate) fn trial(&self, label: &str) -> Option<&Trial> {
        self.trials.iter().find(|trial| trial.label == label)
    }
}

/// One of LLVM's opcodes, with every operand zero.
pub(crate) struct Opcode {
    /// LLVM's internal name.
    pub(crate) name: String,
    pub(crate) flags: u64,
    /// How many of the first operands it writes.
    pub(crate) outputs: usize,
    pub(crate) bytes: Vec<u8>,
    pub(crate) reads: Vec<String>,
    pub(crate) writes: Vec<String>,
    pub(crate) tokens: Vec<String>,
    pub(crate) operands: Vec<Operand>,
    /// The bits that the disassembler does not look at.
    pub(crate) ignored: Vec<u32>,
}

impl Opcode {
    /// The opcode's text as the assembler takes it.
    pub(crate) fn sample(&self) -> String {
        let mut line = self.tokens.join(" ");
        // LLVM prints the long `v_nop` and its kin as it prints the short ones.
        if self.tokens.len() == 1 && self.name.contains("_e64") && !line.ends_with("_e64") {
            line += "_e64";
        }
        // Only a large offset makes gfx7 take the long form of a scalar load.
        if self.name.ends_with("_IMM_ci") {
            line += "1000";
        }
        if line.starts_with("image_") && !line.contains("dmask") && !line.contains("bvh") {
            let dmask = if line.contains("cmpswap") { " dmask:3" } else { " dmask:1" };
            let operands = line.rfind(']').map_or(0, |last| last + 1);
            line.insert_str(operands, dmask);
        }
        line
    }

    /// The first four words.
    pub(crate) fn bits(&self) -> u128 {
        self.bytes.iter().take(16).rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
    }
}

pub(crate) struct Probe(TempDir);

impl Probe {
    pub(crate) fn build() -> Result<Self> {
        llvm::require_22("llvm-config")?;
        let flags =
            llvm::output(Command::new("llvm-config").args(["--cxxflags", "--ldflags", "--libs"]))?;
        let folder = TempDir::new()?;
        let mut compile = Command::new("clang++");
        compile.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/probe.cpp")).arg("-O1");
        llvm::output(
            compile.args(flags.split_whitespace()).arg("-o").arg(folder.path().join("probe")),
        )?;
        Ok(Self(folder))
    }

    pub(crate) fn ask(&self, mode: &str, target: Target, input: &[u8]) -> Result<String> {
        let path = self.0.path().join("input");
        fs::write(&path, input)?;
        let mut probe = Command::new(self.0.path().join("probe"));
        probe.stdin(fs::File::open(path)?);
        llvm::output(probe.args([mode, target.in_llvm_22().processor.name(), &target.features()]))
    }

    /// The names of the target's opcodes: enough to tell instruction sets apart.
    pub(crate) fn list(&self, target: Target) -> Result<String> {
        self.ask("list", target, &[])
    }

    pub(crate) fn describe(&self, target: Target) -> Result<Vec<Opcode>> {
        fn words<T: std::str::FromStr>(text: &str) -> Vec<T> {
            text.split_whitespace().filter_map(|word| word.parse().ok()).collect()
        }
        let owned = |fields: &[&str]| fields.iter().map(|&field| field.to_owned()).collect();
        let answer = self.ask("describe", target, &[])?;
        let mut classes = HashMap::new();
        let mut opcodes: Vec<Opcode> = Vec::new();
        for line in answer.lines() {
            match (&line.split('\t').collect::<Vec<_>>()[..], opcodes.last_mut()) {
                (["class", name, bits, members @ ..], _) => {
                    let class = Class { bits: bits.parse()?, members: owned(members) };
                    classes.insert(*name, Rc::new(class));
                }
                (["opcode", name, flags, outputs, bytes, reads, writes, tokens @ ..], _) => {
                    opcodes.push(Opcode {
                        name: (*name).to_owned(),
                        flags: flags.parse()?,
                        outputs: outputs.parse()?,
                        bytes: words(bytes),
                        reads: words(reads),
                        writes: words(writes),
                        tokens: owned(tokens),
                        operands: Vec::new(),
                        ignored: Vec::new(),
                    });
                }
                (["operand", kind, class, tied_to], Some(opcode)) => {
                    opcode.operands.push(Operand {
                        kind: kind.parse()?,
                        class: classes.get(class).cloned(),
                        tied_to: tied_to.parse().ok(),
                        trials: Vec::new(),
                    });
                }
                (["trial", label, bits, token @ ..], Some(opcode)) => {
                    let token = match token {
                        [index, token] => Some((index.parse()?, (*token).to_owned())),
                        _ => None,
                    };
                    let trial = Trial { label: (*label).to_owned(), bits: words(bits), token };
                    opcode.operands.last_mut().context("a trial of nothing")?.trials.push(trial);
                }
                (["ignored", bits], Some(opcode)) => opcode.ignored = words(bits),
                _ => bail!("the probe printed {line:?}"),
            }
        }
        Ok(opcodes)
    }
}
