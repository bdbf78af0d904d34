//! `gpubin ocloc disasm` and `gpubin ocloc asm`.

pub(super) mod flags;
mod folder;

use std::ffi::OsString;
use std::fmt::Display;
use std::io;

use gpubin::ocloc_dump::{self, Options, SystemIga};

use self::flags::{Command, Common};
use crate::output::{self, Level, about, atomic};
use crate::{Status, input};

/// Dump an Intel GPU binary to a folder, or build it again; with the flags of Intel's ocloc
#[derive(Debug, clap::Args)]
#[command(
    override_usage = "gpubin ocloc disasm -file FILE [-dump DIR] [-device DEVICE]\n       \
        gpubin ocloc asm -out FILE [-dump DIR] [-device DEVICE]",
    after_help = "Example: gpubin ocloc disasm -file kernels.bin -dump dump"
)]
pub(crate) struct Args {
    /// disasm or asm, then its flags; `gpubin ocloc disasm --help` lists them
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

pub(crate) fn run(args: &Args) -> io::Result<Status> {
    match Command::from_ocloc_style(&args.command) {
        Command::Disasm { file, patch, common } => {
            let mut options = Options { name_tokens: patch.is_some(), ..options(&common) };
            options.isa = options.isa.filter(|_| !common.skip_asm_translation);
            let binary = input::read(&file)?;
            let dump = ocloc_dump::disassemble(&binary, &options).map_err(|it| about(&file, it))?;
            folder::write(&common.dump, &dump, &file)?;
            warn(&common, &dump.warnings);
        }
        Command::Asm { out, file, common } => {
            let read = |name: &str| folder::read(&common.dump.join(name));
            let rebuilt = ocloc_dump::assemble(&read, &options(&common)).map_err(|error| {
                io::Error::other(format!("{}{error}", common.dump.join("").display()))
            })?;
            let out = out.unwrap_or_else(|| common.dump.join(file.unwrap_or_default()));
            atomic::write_output(&out, &rebuilt.binary)?;
            warn(&common, &rebuilt.warnings);
            for (name, bytes) in &rebuilt.files {
                // The binary is what was asked for, so a folder that is read-only is no failure.
                let path = common.dump.join(name);
                if let Err(error) = folder::leave(&path, bytes, &out) {
                    warn(&common, [about(&path, error)]);
                }
            }
        }
    }
    Ok(Status::Done)
}

fn options(common: &Common) -> Options<'static> {
    Options {
        isa: Some(&SystemIga),
        device: common.device,
        ignore_isa_padding: common.ignore_isa_padding,
        name_tokens: false,
    }
}

fn warn(common: &Common, warnings: impl IntoIterator<Item = impl Display>) {
    if !common.quiet {
        warnings.into_iter().for_each(|warning| output::message(Level::Note, warning));
    }
}
