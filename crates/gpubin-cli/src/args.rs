use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use gpubin::Target;
use gpubin::gcn_asm::{Evaluator, Numbers};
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
    /// List the GPU images, summed up by target
    #[command(after_help = "Example:\n  gpubin ls libcublasLt.so --all --target sm_90")]
    Ls(Ls),
    /// List the kernels and the resources that they use
    #[command(after_help = "Example:\n  gpubin kernels librocsparse.so -t mi250 --sort registers")]
    Kernels(Kernels),
    /// Show all that is known: arguments, attributes, descriptors
    #[command(after_help = "Example:\n  gpubin info libcurand.so -t a100 --kernel gen_sequenced")]
    Info(Info),
    /// Write each image, or each kernel's code, to a file
    #[command(after_help = "Examples:\n  gpubin extract librocrand.so -t gfx90a -o out\n  \
        gpubin extract 'file:///opt/rocm/lib/librocrand.so#offset=8192&size=1024' -o out")]
    Extract(Extract),
    /// Print the instructions: AMD's, PTX and HSAIL, SASS by nvdisasm, and Intel's by IGA
    #[command(after_help = "Examples:\n  gpubin disasm librocrand.so -t mi250 -k generate\n  \
        gpubin disasm --raw -t gfx1100 shader.bin")]
    Disasm(Disasm),
    /// Assemble AMD source into a loadable code object, with no linker
    #[command(after_help = "Examples:\n  gpubin asm kernel.s -t mi300x -o kernel.hsaco\n  \
        gpubin asm shader.s -t gfx1100 --emit raw -o shader.bin")]
    Asm(Asm),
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

#[derive(Debug, Args)]
pub(crate) struct Ls {
    /// List each image, as --json and --csv always do
    #[arg(short, long)]
    pub(crate) all: bool,
    #[command(flatten)]
    pub(crate) records: Records,
    #[command(flatten)]
    pub(crate) selection: Selection,
}

#[derive(Debug, Args)]
pub(crate) struct Kernels {
    /// Sort by this key: numbers worst first, names from A to Z
    #[arg(long, value_name = "KEY", ignore_case = true)]
    pub(crate) sort: Option<SortKey>,
    /// Only kernels that spill registers
    #[arg(long)]
    pub(crate) spills: bool,
    /// Add the key `demangled` to JSON and CSV; the table always demangles
    #[arg(short = 'C', long)]
    pub(crate) demangle: bool,
    /// Show names in the table as they are in the file, and whole
    #[arg(long, conflicts_with = "demangle")]
    pub(crate) mangled: bool,
    #[command(flatten)]
    pub(crate) block_size: BlockSize,
    #[command(flatten)]
    pub(crate) records: Records,
    #[command(flatten)]
    pub(crate) selection: Selection,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub(crate) enum SortKey {
    Name,
    Target,
    #[value(aliases = ["code-size", "code", "size"])]
    CodeSize,
    #[value(aliases = ["regs", "vgprs"])]
    Registers,
    #[value(aliases = ["scalar-registers", "sregs", "sgprs"])]
    ScalarRegisters,
    #[value(aliases = ["accum-registers", "agprs"])]
    AccumRegisters,
    #[value(aliases = ["shared-bytes", "shared", "lds"])]
    SharedBytes,
    #[value(aliases = ["scratch-bytes", "scratch", "stack"])]
    ScratchBytes,
    Spills,
    #[value(alias = "scalar-spills")]
    ScalarSpills,
    #[value(aliases = ["param-bytes", "params"])]
    ParamBytes,
    #[value(alias = "occ")]
    Occupancy,
}

#[derive(Debug, Args)]
pub(crate) struct Info {
    #[command(flatten)]
    pub(crate) records: Records,
    #[command(flatten)]
    pub(crate) selection: Selection,
}

#[derive(Debug, Args)]
pub(crate) struct Extract {
    /// The folder to write to. It is made if need be, and files of the same name are replaced
    #[arg(short, long = "output", value_name = "DIR")]
    pub(crate) output: PathBuf,
    /// Write each kernel's machine code in place of whole images
    #[arg(long)]
    pub(crate) code: bool,
    #[command(flatten)]
    pub(crate) records: Records,
    #[command(flatten)]
    pub(crate) selection: Selection,
}

#[derive(Debug, Args)]
pub(crate) struct Disasm {
    /// Take each file as bare instruction words of the one --target
    #[arg(long, requires = "targets", conflicts_with_all = ["images", "kernels", "sections", "verify"])]
    pub(crate) raw: bool,
    /// Print one AMD code object as source that assembles again, also after edits
    #[arg(long, conflicts_with_all = ["raw", "kernels"])]
    pub(crate) source: bool,
    /// With --raw, read them as wave64. A code object says which each of its kernels is
    #[arg(long, requires = "raw")]
    pub(crate) wave64: bool,
    #[command(flatten)]
    pub(crate) selection: Selection,
}

#[derive(Debug, Args)]
pub(crate) struct Asm {
    /// Source in the language of llvm-mc, or - for standard input
    pub(crate) file: PathBuf,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    pub(crate) output: PathBuf,
    /// The target or product: gfx942, gfx90a:xnack-, mi300x [default: that of `.amdgcn_target`]
    #[arg(short, long, value_name = "T")]
    pub(crate) target: Option<Target>,
    /// What to write
    #[arg(long, value_enum, default_value_t = Emit::Hsaco)]
    pub(crate) emit: Emit,
    /// Assemble for waves of 64, on a processor that has both sizes
    #[arg(long)]
    pub(crate) wave64: bool,
    /// Look for included files in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    pub(crate) include_folders: Vec<PathBuf>,
    /// Define a symbol as a number
    #[arg(long = "defsym", value_name = "NAME=N", value_parser = symbol)]
    pub(crate) symbols: Vec<(String, i64)>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum Emit {
    /// A code object that the runtime loads
    Hsaco,
    /// A relocatable object for ld.lld
    Object,
    /// The bytes of .text
    Raw,
}

fn symbol(text: &str) -> Result<(String, i64), &'static str> {
    let read = || {
        let (name, digits) = text.split_once('=').filter(|(name, _)| !name.is_empty())?;
        let number = Numbers.evaluate(digits, false).ok().filter(|it| it.length == digits.len())?;
        Some((name.to_owned(), number.value?))
    };
    read().ok_or("expected a name, `=` and an integer")
}
