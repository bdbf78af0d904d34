//! The `gpubin` command. It knows no format: it filters, prints and writes what `gpubin` finds.

#![forbid(unsafe_code)]

mod args;
mod commands;
mod dashes;
mod filter;
mod input;
mod output;
mod scan;
mod survey;

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use clap::Parser;

use crate::args::{Cli, Command};

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Done = 0,
    /// There is no GPU code, or none that matches.
    No = 1,
    Error = 2,
}

/// The command line, with the flags of nvprune as clap reads them.
fn words() -> Vec<OsString> {
    let words: Vec<_> = std::env::args_os().collect();
    match words.get(1) {
        Some(command) if command == "prune" => dashes::doubled(&words, commands::prune::is_flag),
        _ => words,
    }
}

fn run() -> io::Result<Status> {
    let command = match Cli::try_parse_from(words()) {
        Ok(cli) => cli.command,
        Err(error) if error.use_stderr() => error.exit(),
        Err(help) => return help.print().map_err(output::name_stdout).and(Ok(Status::Done)),
    };
    match command {
        Command::Ls(args) => commands::ls::run(&args),
        Command::Kernels(args) => commands::kernels::run(&args),
        Command::Info(args) => commands::info::run(&args),
        Command::Disasm(args) => commands::disasm::run(&args),
        Command::Asm(args) => commands::asm::run(&args),
        Command::Extract(args) => commands::extract::run(&args),
        Command::Size(args) => commands::size::run(&args),
        Command::Diff(args) => commands::diff::run(&args),
        Command::Check(args) => commands::check::run(&args),
        Command::Completions(args) => commands::manual::completions(&args),
        Command::Man(args) => commands::manual::man(&args),
        Command::Pack(args) => commands::pack::run(&args),
        Command::Patch(args) => commands::patch::run(&args),
        Command::Replace(args) => commands::replace::run(&args),
        Command::Prune(args) => commands::prune::run(&args),
        Command::Ocloc(args) => commands::ocloc::run(&args),
    }
}

fn main() -> ExitCode {
    let status = match run() {
        Ok(status) => status,
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Status::Done,
        Err(error) => {
            output::message(output::Level::Error, error);
            Status::Error
        }
    };
    ExitCode::from(status as u8)
}
