//! The `gpubin` command, built for release and run as a user runs it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::tool;

pub(crate) struct Product(PathBuf);

/// A line of `ls --json` or `extract --json`.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Image {
    pub(crate) path: PathBuf,
    pub(crate) member: Option<PathBuf>,
    pub(crate) id: u64,
    pub(crate) vendor: Option<String>,
    pub(crate) format: String,
    pub(crate) target: Option<String>,
    pub(crate) section: Option<String>,
    pub(crate) offset: Option<usize>,
    pub(crate) size: usize,
    pub(crate) stored_size: usize,
    pub(crate) compression: Option<String>,
    #[serde(default)]
    pub(crate) file: PathBuf,
}

/// Builds for release, and gives the path of the last executable.
pub(crate) fn built(what: &[&str]) -> Result<PathBuf> {
    let args = ["build", "--quiet", "--release", "--message-format=json"];
    let mut cargo = tool::command(env!("CARGO"), &args);
    cargo.args(what).current_dir(crate::workspace_root()).stderr(Stdio::inherit());
    let path = tool::text(&mut cargo)?.lines().rev().find_map(|line| {
        Some(serde_json::from_str::<serde_json::Value>(line).ok()?["executable"].as_str()?.into())
    });
    path.context("cargo built no executable")
}

impl Product {
    /// Builds the command, unless `GPUBIN` names one.
    pub(crate) fn build() -> Result<Self> {
        if let Some(path) = std::env::var_os("GPUBIN") {
            return Ok(Self(path.into()));
        }
        built(&["-p", "gpubin-cli"]).map(Self)
    }

    pub(crate) fn command(&self, args: &[&str], input: &Path) -> Command {
        let mut command = tool::command(&self.0, args);
        command.arg(input);
        command
    }

    /// The JSON lines of a command. Finding no GPU code is no failure, and gives no lines.
    pub(crate) fn records<T: DeserializeOwned>(
        &self,
        args: &[&str],
        input: &Path,
    ) -> Result<Vec<T>> {
        let output = self.command(args, input).arg("--json").output()?;
        let errors = String::from_utf8_lossy(&output.stderr);
        ensure!(matches!(output.status.code(), Some(0 | 1)), "gpubin {args:?} failed: {errors}");
        Ok(serde_json::Deserializer::from_slice(&output.stdout)
            .into_iter()
            .collect::<Result<_, _>>()?)
    }
}
