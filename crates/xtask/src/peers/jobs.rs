//! The jobs: how gpubin does each, who else can, and what it cannot do without.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use gpubin_scan::{Gpu, Image};
use serde_json::Value;

use super::floor::Floor;
use super::input::Input;
use super::vendors::{self, Question};
use crate::oracle::amd;
use crate::programs;
use crate::timing::{Job, quietly};
use crate::tool::command;

pub(super) const NAMES: &[&str] = &[
    "ls",
    "kernels --json",
    "kernels",
    "info --json",
    "info",
    "size --by kernel",
    "check",
    "diff",
    "extract",
    "prune",
    "replace",
    "pack",
    "patch",
    "disasm",
    "disasm --source",
    "asm",
    "example scan",
    "example cuda_kernels",
    "example hip_targets",
];

pub(super) struct Case<'a> {
    /// gpubin's command, to be run in this empty folder.
    pub(super) ours: Box<dyn Fn(&Path) -> Command + 'a>,
    pub(super) peer: Option<Job<'a>>,
    pub(super) floor: Job<'a>,
}

/// `None` if the job does not apply to this input.
pub(super) fn case<'a>(
    name: &'static str,
    input: &'a Input<'_>,
    example: &dyn Fn(&str) -> Result<PathBuf>,
) -> Result<Option<Case<'a>>> {
    let path = &*input.path;
    if input.has_extension("s") {
        return (name == "asm").then(|| assemble(input)).transpose();
    }
    let typical = input.typical_image().context("the input has no cubin and no code object")?;
    let target = typical.target.as_deref().unwrap_or_default();
    let gpu = Gpu::of_target(target).context("its target is no GPU")?.to_string();
    let read = || Floor::default().reading(path);
    let kernels = || anyhow::Ok(read()?.inflating(path, Image::has_kernels));
    let ask = |question| vendors::job(input, question);
    let own = |more: &[&str]| {
        let args = name.split(' ').chain(more.iter().copied()).map(String::from);
        our(input, args.collect())
    };
    let run_example = || {
        let program = example(name.trim_start_matches("example "))?;
        let ours = move |_: &Path| command(&program, &[&path.to_string_lossy()]);
        anyhow::Ok(Box::new(ours) as Box<dyn Fn(&Path) -> Command>)
    };
    let is_editable = path.is_file() && typical.offset != Some(0);

    let (ours, peer, floor) = match name {
        "ls" => (own(&[]), ask(Question::Images), read()?),
        "kernels --json" | "kernels" | "size --by kernel" => {
            (own(&[]), ask(Question::Kernels), kernels()?)
        }
        "info --json" | "info" => {
            (own(&[]), ask(Question::Everything), read()?.inflating(path, |_| true))
        }
        "check" => (own(&["--gpu", &gpu]), ask(Question::Kernels), kernels()?),
        "diff" => {
            let twice = |job: Job<'a>| -> Job<'a> {
                Box::new(move |folder| {
                    (0..2).try_for_each(|_| job(&tempfile::tempdir_in(folder)?.keep()))
                })
            };
            let floor = kernels()?.reading(path)?.inflating(path, Image::has_kernels);
            (own(&[&path.to_string_lossy()]), ask(Question::Kernels).map(twice), floor)
        }
        "extract" => {
            let ours = own(&["-o", "out"]);
            let floor = read()?.inflating(path, |_| true).writing(&output_of(input, &ours)?)?;
            (ours, ask(Question::Files), floor)
        }
        "prune" | "replace" if is_editable => {
            let ours = match name {
                "prune" => own(&["--keep", &gpu, "-o", "out/"]),
                _ => {
                    let id = typical.id.to_string();
                    let extract =
                        our(input, ["extract", "-i", &id, "-o", "out"].map(String::from).into());
                    let image = crate::tool::files(&output_of(input, &extract)?)?.remove(0);
                    own(&["--image", &id, "--with", &image.to_string_lossy(), "-o", "out/"])
                }
            };
            let new = output_of(input, &ours)?.join(path.file_name().unwrap_or_default());
            let floor = read()?.recompressing(path, &new)?;
            let nvprune = move |folder: &Path| {
                quietly(
                    command("nvprune-12", &["-arch", &gpu, "-o", "out"])
                        .arg(path)
                        .current_dir(folder),
                )
            };
            let has_peer = name == "prune" && input.has_extension("a");
            (ours, has_peer.then(|| Box::new(nvprune) as Job<'a>), floor.writing(&new)?)
        }
        "pack" if typical.offset == Some(0) && path.is_file() => {
            (own(&["-o", "out"]), Some(vendors::pack(typical)), read()?.writing(path)?)
        }
        "patch" if input.is_bare("cubin") => {
            let kernels: Vec<Value> = input.product.records(&["kernels"], path)?;
            let kernel = kernels.last().and_then(|it| it["name"].as_str()).context("no kernel")?;
            (
                own(&["--kernel", kernel, "--barriers", "16", "-o", "out"]),
                None,
                read()?.writing(path)?,
            )
        }
        "disasm" | "disasm --source" if input.is_bare("hsaco") => {
            let objdump = RefCell::new(amd::disassembler(path, target)?);
            let peer: Job<'a> = Box::new(move |_| quietly(&mut objdump.borrow_mut()));
            (own(&[]), Some(peer), read()?)
        }
        "example scan" => (run_example()?, ask(Question::Kernels), kernels()?),
        "example cuda_kernels" if input.is_library_with(".nv_fatbin") => {
            (run_example()?, ask(Question::Kernels), kernels()?)
        }
        "example hip_targets" if input.is_library_with(".hip_fatbin") => {
            (run_example()?, ask(Question::Images), read()?)
        }
        _ => return Ok(None),
    };
    Ok(Some(Case { ours, peer, floor: floor.job() }))
}

fn assemble<'a>(input: &'a Input<'_>) -> Result<Case<'a>> {
    let path = &input.path;
    let target = programs::own_target(path)?.context("the source needs an .amdgcn_target")?;
    let peer = move |folder: &Path| {
        quietly(programs::llvm_mc(path, &target).args(["-o", "out"]).current_dir(folder))
    };
    let ours = our(input, ["asm", "--emit", "object", "-o", "out"].map(String::from).into());
    let floor = Floor::default().reading(path)?.writing(&output_of(input, &ours)?)?;
    Ok(Case { ours, peer: Some(Box::new(peer)), floor: floor.job() })
}

fn our<'a>(input: &'a Input<'_>, args: Vec<String>) -> Box<dyn Fn(&Path) -> Command + 'a> {
    Box::new(move |folder| {
        let args: Vec<_> = args.iter().map(String::as_str).collect();
        let mut command = input.product.command(&args, &input.path);
        command.current_dir(folder);
        command
    })
}

/// Runs a command that writes `out`, and gives the path of that.
fn output_of(input: &Input<'_>, ours: &dyn Fn(&Path) -> Command) -> Result<PathBuf> {
    let folder = tempfile::tempdir_in(&input.scratch)?.keep();
    quietly(&mut ours(&folder))?;
    Ok(folder.join("out"))
}
