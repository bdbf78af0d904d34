//! Development tasks that need the vendors' tools on `PATH`. A missing tool is a failure.

mod brig;
mod conformance;
mod edits;
mod fixtures;
mod intel;
mod listings;
mod occupancy;
mod oracle;
mod page;
mod patches;
mod peers;
mod product;
mod programs;
mod round_trip;
mod timing;
mod tool;

use std::path::{Path, PathBuf};

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Compile the fixtures again, and record what the vendors' tools say about them
    Fixtures {
        /// Keep the binaries, and only record
        #[arg(long)]
        record_only: bool,
    },
    /// Compare gpubin with the vendors' tools on files or folders
    Conformance {
        #[arg(required = true)]
        paths: Vec<PathBuf>,
    },
    /// Compare `gpubin disasm` with llvm-objdump, and assembling its text with llvm-mc
    Listings {
        #[arg(required = true)]
        paths: Vec<PathBuf>,
        /// Take only the largest code object under 2 MB for each processor of each path
        #[arg(long)]
        sample: bool,
    },
    /// Compare `gpubin asm` with llvm-mc and ld.lld
    Programs(programs::Args),
    /// Turn code objects into source and back, as they are and edited, and compare
    RoundTrip(round_trip::Options),
    Brig(brig::Args),
    Edits(edits::Args),
    Intel(intel::Args),
    Patches(patches::Args),
    /// Compare occupancy with clang's remarks and with `cuda_occupancy.h`, over a sweep
    Occupancy {
        /// Take a few processors and not all
        #[arg(long)]
        quick: bool,
    },
    /// Try the page of `gpubin size --html` in headless Chromium
    Page(page::Args),
    /// Generate or check the tables of gcn-asm; see `cargo xtask gcn help`
    Gcn {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<String>,
    },
    Peers(peers::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Fixtures { record_only } => fixtures::run(record_only),
        Task::Conformance { paths } => conformance::run(&paths),
        Task::Listings { paths, sample } => listings::run(&paths, sample),
        Task::Programs(args) => programs::run(&args),
        Task::RoundTrip(options) => round_trip::run(&options),
        Task::Brig(args) => brig::run(&args),
        Task::Edits(args) => edits::run(&args),
        Task::Intel(args) => intel::run(&args),
        Task::Patches(args) => patches::run(&args),
        Task::Occupancy { quick } => occupancy::run(quick),
        Task::Page(args) => page::run(&args),
        Task::Gcn { args } => tool::gcn(&args),
        Task::Peers(args) => peers::run(&args),
    }
}

fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("crates/xtask has a grandparent")
}
