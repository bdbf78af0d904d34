//! ocloc and gpubin behind the same calls, each with or without IGA.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::product::Product;
use crate::tool;

pub(super) struct Tools {
    pub(super) product: Product,
    /// A folder that has IGA under the one name that ocloc loads.
    iga_folder: PathBuf,
}

#[derive(Clone, Copy)]
pub(super) struct Tool<'a> {
    tools: &'a Tools,
    is_ocloc: bool,
    has_iga: bool,
}

impl Tools {
    pub(super) fn new(product: Product, scratch: &Path) -> Result<Self> {
        let libraries = tool::text(&mut tool::command("ldconfig", &["-p"]))?;
        let line = libraries.lines().find(|line| line.contains("libiga64.so."));
        let library = line.and_then(|line| line.split("=> ").nth(1)).context("IGA is missing")?;
        let iga_folder = scratch.join("iga");
        fs::create_dir(&iga_folder)?;
        fs::copy(library, iga_folder.join("libiga64.so"))?;
        Ok(Self { product, iga_folder })
    }

    /// gpubin, then ocloc.
    pub(super) fn pair(&self, has_iga: bool) -> [Tool<'_>; 2] {
        [false, true].map(|is_ocloc| Tool { tools: self, is_ocloc, has_iga })
    }
}

impl Tool<'_> {
    /// `ocloc VERB -q -dump DUMP/`
    fn command(self, verb: &str, dump: &Path) -> Command {
        let mut command = match self.is_ocloc {
            true => tool::command("ocloc", &[verb]),
            false => self.tools.product.command(&["ocloc"], Path::new(verb)),
        };
        match (self.is_ocloc, self.has_iga) {
            (true, true) => command.env("LD_LIBRARY_PATH", &self.tools.iga_folder),
            (false, false) => command.env("GPUBIN_IGA", "none"),
            _ => &mut command,
        };
        command.args(["-q", "-dump"]).arg(dump.join(""));
        command
    }

    /// The command that dumps a binary into a folder that exists.
    pub(super) fn disasm(self, binary: &Path, dump: &Path) -> Command {
        let mut command = self.command("disasm", dump);
        command.arg("-file").arg(binary);
        command
    }

    /// The command that builds a dump into `out`, which must be an absolute path.
    pub(super) fn asm(self, dump: &Path, out: &Path) -> Command {
        let mut command = self.command("asm", dump);
        if self.is_ocloc && is_zebin_dump(dump) {
            // ocloc puts the folder's path before this one.
            let root: PathBuf = dump.iter().map(|_| "..").collect();
            command.arg("-file").arg(root.join(out.strip_prefix("/").unwrap_or(out)));
        } else {
            command.arg("-out").arg(out);
        }
        command
    }
}

pub(super) fn is_zebin_dump(dump: &Path) -> bool {
    dump.join("sections.txt").exists()
}

/// The files of a dump.
pub(super) fn contents(dump: &Path) -> Result<BTreeMap<String, Vec<u8>>> {
    let read =
        |path: PathBuf| Ok((path.strip_prefix(dump)?.display().to_string(), fs::read(path)?));
    tool::files(dump)?.into_iter().map(read).collect()
}

pub(super) fn validate(zebin: &Path) -> Result<()> {
    let verdict = tool::text(tool::command("ocloc", &["validate", "-file"]).arg(zebin))?;
    ensure!(verdict.contains("Binary is VALID"), "ocloc validate says: {verdict}");
    Ok(())
}

pub(super) fn compile(
    source: &Path,
    device: &str,
    format: &str,
    options: &str,
    folder: &Path,
) -> Result<PathBuf> {
    let stem = source.file_stem().unwrap_or_default().display();
    let name = format!("{stem}-{device}-{format}{options}.bin");
    let flags = ["compile", "-q", "-device", device, "--format", format, "-output", &name];
    let mut command = tool::command("ocloc", &flags);
    command.args(["-output_no_suffix", "-file"]).arg(source).arg("-out_dir").arg(folder);
    if !options.is_empty() {
        command.args(["-options", options]);
    }
    tool::bytes(&mut command)?;
    Ok(folder.join(name))
}
