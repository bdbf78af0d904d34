//! The command, run as a user runs it.

mod asm;
mod disasm;
mod edit;
mod extract;
#[cfg(unix)]
mod files;
mod listing;
#[cfg(unix)]
mod manual;
mod ocloc;
mod patch;
mod source;
mod survey;

use std::path::Path;

use gpubin_testkit::fixtures;
use serde_json::Value;
use snapbox::cmd::{Command, cargo_bin};

fn gpubin_in(folder: &Path, args: &str) -> Command {
    Command::new(cargo_bin!("gpubin")).current_dir(folder).args(args.split_whitespace())
}

/// Runs in the folder of the fixtures.
fn gpubin(args: &str) -> Command {
    gpubin_in(&fixtures(), args)
}

/// What `command` prints with `--json`, which must be one object on each line.
fn records(command: Command) -> Vec<Value> {
    let output = command.arg("--json").assert().success().get_output().stdout.clone();
    let lines = output.split_inclusive(|&byte| byte == b'\n');
    lines.map(|line| serde_json::from_slice(line).unwrap()).collect()
}

fn column(command: Command, key: &str) -> Value {
    records(command).iter().map(|record| record[key].clone()).collect()
}
