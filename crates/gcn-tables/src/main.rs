//! Generates the tables and test vectors of `gcn-asm` from LLVM, and compares the two.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;

#[cfg(feature = "compare")]
mod compare;
mod generate;
mod llvm;
mod probe;

/// Needs LLVM 22 (llvm-config, llvm-mc, llvm-objdump, clang++) on PATH, and llvm-mc-19 for gfx940 and gfx941.
#[derive(Parser)]
enum Command {
    /// Derive the opcode tables from LLVM and write them into gcn-asm
    Tables {
        /// Write nothing, and fail if the committed tables differ
        #[arg(long)]
        check: bool,
    },
    #[cfg(feature = "compare")]
    #[command(flatten)]
    Compare(compare::Command),
}

/// A path inside the `gcn-asm` crate.
fn in_gcn_asm(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../gcn-asm").join(path)
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::Tables { check } => generate::run(check),
        #[cfg(feature = "compare")]
        Command::Compare(command) => command.run(),
    }
}
