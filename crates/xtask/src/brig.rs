//! Compares `disasm` on BRIG with `HSAILasm -disassemble`, and times the two.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::product::Product;
use crate::timing::{self, Job};
use crate::tool;

/// The module that is made for timing has this many kernels, of about 60 instructions each.
const TIMED_KERNELS: usize = 4000;

/// Compare `disasm` on BRIG with `HSAILasm`, byte for byte
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Modules, HSAIL sources to assemble first, or folders of both [default: the fixtures]
    paths: Vec<PathBuf>,
    /// Also time both tools: on these inputs, or with none on a large module that is made for it
    #[arg(long)]
    time: bool,
    /// How often each tool is timed
    #[arg(long, default_value_t = 9)]
    runs: usize,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (product, scratch) = (Product::build()?, tempfile::tempdir()?);
    let fixtures = crate::workspace_root().join("fixtures/brig");
    let paths = match (&args.paths[..], args.time) {
        ([], false) => vec![fixtures],
        ([], true) => vec![large_source(&fixtures, scratch.path())?],
        (paths, _) => paths.to_vec(),
    };
    let (mut modules, mut lines, mut different) = (0, 0, 0);
    for path in &paths {
        for file in tool::files(path)? {
            let Some(module) = module(&file, scratch.path())? else { continue };
            let name = file.display();
            modules += 1;
            match compare(&product, &module, scratch.path()) {
                Ok(text) => {
                    lines += text.lines().count();
                    if args.time {
                        println!("{name}: {}", time(&product, &module, &text, args.runs)?);
                    }
                }
                Err(error) => {
                    different += 1;
                    eprintln!("{name}: {error:#}");
                }
            }
        }
    }
    println!("brig: {} of {modules} modules are identical, in {lines} lines", modules - different);
    ensure!(modules > 0, "no module was found");
    ensure!(different == 0, "{different} modules differ");
    Ok(())
}

/// The module that `file` is or assembles to, or `None` if it is something else.
fn module(file: &Path, scratch: &Path) -> Result<Option<PathBuf>> {
    if file.extension().is_some_and(|it| it == "hsail") {
        let module = scratch.join("module.brig");
        tool::bytes(tool::command("HSAILasm", &["-o"]).arg(&module).arg(file))?;
        return Ok(Some(module));
    }
    let bytes = tool::map(file)?;
    let has_sections = || memchr::memmem::find(&bytes, b"hsa_operand").is_some();
    let is_module =
        bytes.starts_with(b"HSA BRIG") || bytes.starts_with(b"\x7fELF") && has_sections();
    Ok(is_module.then(|| file.to_owned()))
}

fn disassembler(module: &Path, output: &Path) -> Command {
    let mut command = tool::command("HSAILasm", &["-disassemble", "-o"]);
    command.arg(output).arg(module);
    command
}

/// The text, if both tools print the same.
fn compare(product: &Product, module: &Path, scratch: &Path) -> Result<String> {
    let output = scratch.join("module.txt");
    tool::bytes(&mut disassembler(module, &output))?;
    let theirs = fs::read_to_string(output)?;
    let ours = tool::text(&mut product.command(&["disasm"], module))?;
    let mut pairs = (1..).zip(ours.split_inclusive('\n').zip(theirs.split_inclusive('\n')));
    if let Some((line, (ours, theirs))) = pairs.find(|(_, (ours, theirs))| ours != theirs) {
        bail!("line {line} is {ours:?}, and HSAILasm has {theirs:?}");
    }
    ensure!(ours == theirs, "{} bytes of text, and HSAILasm has {}", ours.len(), theirs.len());
    Ok(ours)
}

/// Both tools write to the null device.
fn time(product: &Product, module: &Path, text: &str, runs: usize) -> Result<String> {
    let jobs: [Job<'_>; 2] = [
        Box::new(|_| timing::quietly(&mut product.command(&["disasm", "-j1"], module))),
        Box::new(|_| timing::quietly(&mut disassembler(module, Path::new("/dev/null")))),
    ];
    let times = timing::medians(&jobs, runs)?;
    let (ours, theirs) = (1000.0 * times[0], 1000.0 * times[1]);
    Ok(format!(
        "{} instructions with operands, gpubin {ours:.1} ms, HSAILasm {theirs:.1} ms, {:.1}x",
        instructions(text),
        theirs / ours
    ))
}

/// Only an instruction has a tab after its first word.
fn instructions(text: &str) -> usize {
    text.lines().filter(|line| line.trim_start().contains('\t')).count()
}

/// Writes a source that repeats the fixture's kernel with every format of instruction.
fn large_source(fixtures: &Path, scratch: &Path) -> Result<PathBuf> {
    let text = fs::read_to_string(fixtures.join("src/kinds.hsail"))?;
    let (head, kernel) = text.split_once("prog kernel &formats").context("no kernel to repeat")?;
    let copies = 0..TIMED_KERNELS;
    let kernels: String = copies.map(|index| format!("kernel &k{index}{kernel}")).collect();
    let path = scratch.join("large.hsail");
    fs::write(&path, head.to_owned() + &kernels)?;
    Ok(path)
}
