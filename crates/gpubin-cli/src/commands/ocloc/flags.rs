//! ocloc's flags, which are words after one dash.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Parser;
use gpubin::ocloc_dump::Device;

const DISASM_HELP: &str = "As in ocloc, one dash before a flag is enough.\n\n\
    Example:\n  gpubin ocloc disasm -file kernels.bin -dump dump";
const ASM_HELP: &str = "As in ocloc, one dash before a flag is enough.\n\n\
    Example:\n  gpubin ocloc asm -dump dump -out kernels.bin";

#[derive(Debug, Parser)]
#[command(name = "gpubin ocloc", no_binary_name = true, bin_name = "gpubin ocloc")]
pub(crate) enum Command {
    /// Dump a patch-token program, a zebin or an archive of them to a folder
    #[command(after_help = DISASM_HELP, args_override_self = true)]
    Disasm {
        /// The binary
        #[arg(long)]
        file: PathBuf,
        /// Name the tokens and their fields in PTM.txt; the names are built in, so DIR is not read
        #[arg(long, value_name = "DIR")]
        patch: Option<PathBuf>,
        #[command(flatten)]
        common: Common,
    },
    /// Build the binary from a dump, with any edits
    #[command(after_help = ASM_HELP, args_override_self = true)]
    Asm {
        /// The binary to write
        #[arg(long, value_name = "FILE", required_unless_present = "file")]
        out: Option<PathBuf>,
        /// The same, but inside the dump folder, as ocloc does it for a zebin
        #[arg(long, value_name = "NAME", conflicts_with = "out")]
        file: Option<PathBuf>,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(Debug, clap::Args)]
pub(crate) struct Common {
    /// The dump folder
    #[arg(long, value_name = "DIR", default_value = "dump")]
    pub(super) dump: PathBuf,
    /// The GPU, such as kbl or dg2, where the binary gives only its generation
    #[arg(long)]
    pub(super) device: Option<Device>,
    /// Leave the padding of code out of a dump, or add none in a rebuild
    #[arg(long = "ignore_isa_padding")]
    pub(super) ignore_isa_padding: bool,
    /// Dump no .asm files; a rebuild assembles edited ones all the same
    #[arg(long)]
    pub(super) skip_asm_translation: bool,
    /// Print no notes
    #[arg(short, long)]
    pub(super) quiet: bool,
    /// Newer versions of ocloc take this
    #[arg(short, hide = true)]
    verbose: bool,
}

impl Command {
    /// Ends the process on a wrong flag, as the other commands do.
    pub(super) fn from_ocloc_style(words: &[OsString]) -> Self {
        Self::parse_from(crate::dashes::doubled(words, |_| true))
    }
}
