//! Compares `gcn-asm` with LLVM.

use std::path::PathBuf;

use anyhow::{Context, Result};
use gcn_asm::Isa;

use crate::llvm::Target;

mod conformance;
mod differences;
mod judge;
mod listing;
mod reassemble;
mod vary;
mod vectors;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Record the test vectors of gcn-asm from llvm-mc
    Vectors,
    /// Compare every opcode, random words and changed lines with LLVM, for each processor
    Conformance {
        /// Take fewer of each, and one processor of each instruction set
        #[arg(long)]
        quick: bool,
        /// Only these processors
        processors: Vec<String>,
    },
    /// Check that each instruction of some code objects assembles as it does with llvm-mc
    Reassemble {
        /// Code objects
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        crate::llvm::require_22("llvm-mc")?;
        match self {
            Self::Vectors => vectors::run(),
            Self::Conformance { quick, processors } => conformance::run(quick, &processors),
            Self::Reassemble { files } => reassemble::run(&files),
        }
    }
}

impl Target {
    fn isa(self) -> Result<Isa> {
        let isa = Isa::new(self.processor).with_context(|| format!("gcn-asm lacks {self}"))?;
        Ok(isa.with_wave64(self.wave64))
    }

    fn has_disassembler(self) -> bool {
        self.processor.version().major >= 8
    }
}

/// Bytes as the words of a listing.
fn hex(bytes: &[u8]) -> String {
    let words = bytes.as_chunks().0.iter().map(|word| format!("{:08x}", u32::from_le_bytes(*word)));
    words.collect::<Vec<_>>().join(" ")
}
