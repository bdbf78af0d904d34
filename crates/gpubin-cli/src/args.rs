//! The commands, and the flags that several of them have. Each command has its own beside it.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use gpubin::Target;
use regex::bytes::Regex;

use crate::commands;
use crate::output::Encoding;

const AFTER_HELP: &str = "\
Examples:
  gpubin ls torch-*.whl                      which GPUs is it for?
  gpubin kernels librocblas.so --spills      what spills?
  gpubin check torch-*.whl --gpu rtx5090     will it run there?
  gpubin prune torch-*.whl --keep h100 -o small/

Exit status: 0 done; 1 the answer is no (no GPU code, no match, a regression); 2 an error.";

/// Read, compare, edit and shrink the GPU code in libraries, executables, wheels and folders
#[derive(Debug, Parser)]
#[command(name = "gpubin", version, after_help = AFTER_HELP, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    Ls(commands::ls::Args),
    Kernels(commands::kernels::Args),
    Info(commands::info::Args),
    Extract(commands::extract::Args),
    Disasm(commands::disasm::Args),
    Asm(commands::asm::Args),
    Size(commands::size::Args),
    Diff(commands::diff::Args),
    Check(commands::check::Args),
    Pack(commands::pack::Args),
    Patch(commands::patch::Args),
    Replace(commands::replace::Args),
    Prune(commands::prune::Args),
    Ocloc(commands::ocloc::Args),
    Completions(commands::manual::Completions),
    Man(commands::manual::Man),
}

pub(crate) const PATH_HELP: &str = "A library, executable, object, wheel, folder, bundle, fatbin or \
    image; a file:// URI from ROCm's tools; or - for standard input";

/// What to read, and which parts of it.
#[derive(Debug, Args)]
pub(crate) struct Selection {
    #[arg(required = true, value_name = "PATH", help = PATH_HELP)]
    pub(crate) paths: Vec<PathBuf>,
    /// Check each compressed bundle against its hash, which takes several times as long
    #[arg(long)]
    pub(crate) verify: bool,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    pub(crate) filters: Filters,
}

#[derive(Debug, Args)]
pub(crate) struct Filters {
    /// Only images built for this target or product: gfx942, sm_86, 8.6, compute_90, dg2, mi300x, h100
    #[arg(
        short,
        long = "target",
        value_name = "T",
        value_delimiter = ',',
        help_heading = "Filters"
    )]
    pub(crate) targets: Vec<Target>,

    /// Only the image with this id, as `ls --all` shows it
    #[arg(
        short,
        long = "image",
        value_name = "ID",
        value_delimiter = ',',
        help_heading = "Filters"
    )]
    pub(crate) images: Vec<u64>,

    /// Only kernels whose mangled or demangled name matches, and the images that hold one
    #[arg(short, long = "kernel", value_name = "REGEX", help_heading = "Filters")]
    pub(crate) kernels: Vec<Regex>,

    /// Only images in this section of the host file
    #[arg(long = "section", value_name = "NAME", help_heading = "Filters")]
    pub(crate) sections: Vec<String>,
}

#[derive(Debug, Args)]
pub(crate) struct Threads {
    /// How many threads to use; 0 is one for each core
    #[arg(short = 'j', long = "threads", value_name = "N", default_value_t = 0)]
    count: u16,
}

impl Threads {
    pub(crate) fn count(&self) -> NonZeroUsize {
        let cores = || std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        NonZeroUsize::new(self.count.into()).unwrap_or_else(cores)
    }
}

impl Selection {
    pub(crate) fn threads(&self) -> NonZeroUsize {
        self.threads.count()
    }
}

#[derive(Debug, Args)]
#[group(multiple = false)]
pub(crate) struct Records {
    /// Print one JSON object on each line
    #[arg(long)]
    json: bool,

    /// Print CSV, with the JSON keys as its header
    #[arg(long)]
    csv: bool,
}

impl Records {
    /// How to print for a program, or `None` to print for a person.
    pub(crate) fn encoding(&self) -> Option<Encoding> {
        self.json.then_some(Encoding::Json).or(self.csv.then_some(Encoding::Csv))
    }
}

#[derive(Debug, Args)]
pub(crate) struct BlockSize {
    /// Work out occupancy for blocks of this many threads [default: the kernel's own, or the best]
    #[arg(long = "block-size", id = "block_size", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1024))]
    pub(crate) threads: Option<u32>,
}
