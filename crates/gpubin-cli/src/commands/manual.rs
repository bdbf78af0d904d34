//! `gpubin completions` and `gpubin man`, both made from the definition of the arguments.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::CommandFactory;

use crate::Status;
use crate::args::Cli;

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
    clap_complete::generate(args.shell, &mut Cli::command(), "gpubin", &mut script);
    io::stdout().write_all(&script).and(Ok(Status::Done))
}

pub(crate) fn man(args: &Man) -> io::Result<Status> {
    let Some(folder) = &args.output else {
        return clap_mangen::Man::new(Cli::command())
            .render(&mut io::stdout())
            .and(Ok(Status::Done));
    };
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
        .map_err(|error| io::Error::other(format!("cannot write {}: {error}", folder.display())))?;
    Ok(Status::Done)
}
