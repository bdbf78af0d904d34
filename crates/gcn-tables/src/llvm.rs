//! Runs LLVM's tools.

use std::collections::HashMap;
use std::fmt;
use std::io::Write;
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use gfx_target::Processor;

/// The processors that `gfx-target` lists and LLVM 22 does not.
const NEWER: &[&str] = &["gfx1154", "gfx117", "gfx11-7", "gfx12-5", "gfx13"];

/// Every processor that has an oracle.
pub(crate) fn processors() -> impl Iterator<Item = Processor> {
    Processor::all().filter(|it| !NEWER.iter().any(|newer| it.name().starts_with(newer)))
}

/// The standard output of a command that must succeed.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let output = spawn(command)?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed: {messages}");
    Ok(String::from_utf8(output.stdout)?)
}

fn spawn(command: &mut Command) -> Result<Output> {
    command.output().with_context(|| format!("cannot run {:?}", command.get_program()))
}

/// Fails unless the tool on PATH belongs to LLVM 22.
pub(crate) fn require_22(tool: &str) -> Result<()> {
    let version = output(Command::new(tool).arg("--version"))?;
    let is_22 = version.split_whitespace().any(|word| word.starts_with("22."));
    ensure!(is_22, "{tool} on PATH is not from LLVM 22");
    Ok(())
}

/// An instruction as `llvm-mc -show-encoding` lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Listed {
    pub(crate) text: String,
    pub(crate) bytes: Vec<u8>,
}

impl Listed {
    /// A line with a fixup has letters for bytes, and is no answer.
    pub(crate) fn from_line(line: &str) -> Option<Self> {
        let (text, bytes) = line.split_once("; encoding: [")?;
        let bytes = bytes.trim_end().strip_suffix(']')?.split(',');
        let bytes = bytes.map(|byte| u8::from_str_radix(byte.strip_prefix("0x")?, 16).ok());
        Some(Self { text: text.trim().to_owned(), bytes: bytes.collect::<Option<_>>()? })
    }
}

/// What `llvm-mc` makes of a line: an instruction, or its reason for refusing.
pub(crate) type Assembled = Result<Listed, String>;

/// The reason recorded for a line on which `llvm-mc` dies.
pub(crate) const CRASH: &str = "llvm-mc crashes";

/// A processor in one wave size.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Target {
    pub(crate) processor: Processor,
    pub(crate) wave64: bool,
    /// Whether LLVM spells 16-bit registers as `v1.l`, and not as `v1`.
    pub(crate) true16: bool,
}

impl Target {
    /// A processor in its default wave size.
    pub(crate) fn usual(processor: Processor) -> Self {
        Self { processor, wave64: !processor.has_wave32(), true16: true }
    }

    /// Each wave size of a processor, the default first.
    pub(crate) fn all(processor: Processor) -> impl Iterator<Item = Self> {
        let sizes =
            [false, true].into_iter().map(move |wave64| Self { wave64, ..Self::usual(processor) });
        sizes.filter(move |target| match target.wave64 {
            false => processor.has_wave32(),
            true => !target.processor.is_gfx125(),
        })
    }

    /// Whether only LLVM 19 knows it.
    pub(crate) fn is_retired(self) -> bool {
        matches!(self.processor.name(), "gfx940" | "gfx941")
    }

    /// The target whose instructions it has, according to LLVM 22.
    pub(crate) fn in_llvm_22(self) -> Self {
        let successor = Processor::from_name("gfx942").filter(|_| self.is_retired());
        Self { processor: successor.unwrap_or(self.processor), ..self }
    }

    pub(crate) fn features(self) -> String {
        let wave64 = (self.wave64 && self.processor.has_wave32()).then_some("+wavefrontsize64");
        let true16 = if self.true16 { "+real-true16" } else { "-real-true16" };
        let true16 = (self.processor.version().major >= 11).then_some(true16);
        wave64.into_iter().chain(true16).collect::<Vec<_>>().join(",")
    }

    /// Runs `llvm-mc -show-encoding` on `input`. `None` means that it crashed.
    fn llvm_mc(self, input: &str) -> Result<Option<(String, String)>> {
        let mut file = tempfile::NamedTempFile::new()?;
        file.write_all(input.as_bytes())?;
        let mut command = Command::new(if self.is_retired() { "llvm-mc-19" } else { "llvm-mc" });
        command.args(["-triple=amdgcn-amd-amdhsa", "-show-encoding"]).arg(file.path());
        command.arg(format!("-mcpu={}", self.processor)).arg(format!("-mattr={}", self.features()));
        // It writes messages a few bytes at a time, which a file takes much faster than a pipe.
        let messages = tempfile::NamedTempFile::new()?;
        let output =
            spawn(command.env("LLVM_DISABLE_SYMBOLIZATION", "1").stderr(messages.reopen()?))?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let messages = text(&std::fs::read(messages.path())?);
        Ok(matches!(output.status.code(), Some(0 | 1)).then(|| (text(&output.stdout), messages)))
    }

    /// Assembles each line on its own.
    pub(crate) fn assemble(self, lines: &[impl AsRef<str>]) -> Result<Vec<Assembled>> {
        if lines.is_empty() {
            return Ok(Vec::new());
        }
        // A label before each line shows where its answer begins.
        let input: String = lines.iter().flat_map(|line| ["1: ", line.as_ref(), "\n"]).collect();
        let Some((listing, messages)) = self.llvm_mc(&input)? else {
            if lines.len() <= 1 {
                return Ok(vec![Err(CRASH.to_owned())]);
            }
            let (first, second) = lines.split_at(lines.len() / 2);
            return Ok([self.assemble(first)?, self.assemble(second)?].concat());
        };
        let mut errors = HashMap::new();
        for (place, reason) in messages.lines().filter_map(|line| line.split_once(": error: ")) {
            let line = place.rsplit(':').nth(1).and_then(|line| line.parse::<usize>().ok());
            errors.entry(line.with_context(|| format!("{place}: {reason}"))?).or_insert(reason);
        }
        let listed: Vec<_> = listing.split(".Ltmp").skip(1).collect();
        ensure!(listed.len() == lines.len(), "llvm-mc skipped a line for {self}");
        let answer = |line: usize| match errors.get(&line) {
            Some(&reason) => Err(reason.to_owned()),
            None => listed[line - 1]
                .lines()
                .find_map(Listed::from_line)
                .ok_or_else(|| "a fixup".to_owned()),
        };
        Ok((1..=lines.len()).map(answer).collect())
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let wave = if self.wave64 && self.processor.has_wave32() { "-wave64" } else { "" };
        f.pad(&format!("{}{wave}", self.processor))
    }
}
