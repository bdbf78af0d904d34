//! `gpubin completions` and `gpubin man`, both made from the definition of the arguments.

use std::io;
use std::path::{Path, PathBuf};

use clap::{Command, CommandFactory, ValueHint};

use super::ocloc::flags::Command as Ocloc;
use crate::Status;
use crate::args::Cli;
use crate::output::about;
use crate::output::atomic::write_output;

/// Print completions for a shell
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  gpubin completions bash > ~/.local/share/bash-completion/completions/gpubin"
)]
pub(crate) struct Completions {
    /// The shell
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

/// Print the man page, or write one for each command
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  gpubin man | man -l -\n  gpubin man -o ~/.local/share/man/man1"
)]
pub(crate) struct Man {
    /// The folder to write gpubin.1, gpubin-ls.1 and the others to
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub(crate) fn completions(args: &Completions) -> io::Result<Status> {
    // The generator panics if it cannot write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut definition(), "gpubin", &mut script);
    write_output(Path::new("-"), &script).and(Ok(Status::Done))
}

pub(crate) fn man(args: &Man) -> io::Result<Status> {
    let mut gpubin = definition().disable_help_subcommand(true);
    gpubin.build();
    match &args.output {
        None => write_output(Path::new("-"), &page(&gpubin)?)?,
        Some(folder) => {
            std::fs::create_dir_all(folder).map_err(|error| about(folder, error))?;
            write_pages(&gpubin, folder)?;
        }
    }
    Ok(Status::Done)
}

/// The commands, with `ocloc`'s own in place of the words that it passes on.
fn definition() -> Command {
    let with_hints = |command: Command| {
        command.mut_args(|flag| match flag.get_value_hint() {
            // Unless it is told, a shell offers file names for a target or a number.
            ValueHint::Unknown if flag.get_action().takes_values() => {
                flag.value_hint(ValueHint::Other)
            }
            _ => flag,
        })
    };
    let ocloc = |outer: Command| {
        let about = outer.get_about().cloned().unwrap_or_default();
        Command::new("ocloc").about(about).subcommands(Ocloc::command().get_subcommands().cloned())
    };
    Cli::command().mut_subcommand("ocloc", ocloc).mut_subcommands(with_hints)
}

fn write_pages(command: &Command, folder: &Path) -> io::Result<()> {
    let name = clap_mangen::Man::new(command.clone()).get_filename();
    write_output(&folder.join(name), &page(command)?)?;
    command.get_subcommands().try_for_each(|command| write_pages(command, folder))
}

fn page(command: &Command) -> io::Result<Vec<u8>> {
    let mut page = Vec::new();
    clap_mangen::Man::new(command.clone()).render(&mut page)?;
    // The generator has one heading for whatever follows the flags, and would fill its lines.
    Ok(String::from_utf8_lossy(&page).replace(".SH EXTRA\n", ".SH EXAMPLES\n.nf\n").into())
}
