//! LLVM's tools.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use memchr::memmem;

use super::{Extracted, Kernel};
use crate::tool::{self, command};

pub(crate) const MACHINE: u16 = 224;
pub(super) const MAGIC: &str = "__CLANG_OFFLOAD_BUNDLE__";

pub(crate) fn has_compressed(section: &[u8]) -> bool {
    !compressed_frames(section).is_empty()
}

/// The streams of the compressed bundles in `section`, and where each bundle starts.
pub(crate) fn compressed_frames(section: &[u8]) -> Vec<(usize, &[u8])> {
    let frame = |at: usize| {
        let (header, total) = match section.get(at + 4..at + 16)? {
            [2, 0, 0..=1, 0, total @ ..] => {
                (24, u32::from_le_bytes(*total.first_chunk()?) as usize)
            }
            [3, 0, 0..=1, 0, total @ ..] => {
                (32, u64::from_le_bytes(*total.first_chunk()?) as usize)
            }
            _ => return None,
        };
        Some((at, section.get(at + header..at.checked_add(total)?)?))
    };
    memmem::find_iter(section, b"CCOB").filter_map(frame).collect()
}

/// Extracts the plain bundles of an ELF file.
pub(super) fn objdump(host: &Path, folder: &Path) -> Result<Vec<Extracted>> {
    let input = tool::link_into(folder, host)?;
    let log = tool::text(command("llvm-objdump", &["--offloading"]).arg(&input))?;
    let files = log.lines().filter_map(|line| line.strip_prefix("Extracting offload bundle: "));
    let device = files.filter_map(|file| Some((file, &file[file.rfind("-gfx")? + 1..])));
    Ok(device
        .map(|(file, target)| Extracted { file: file.into(), target: target.into() })
        .collect())
}

/// Extracts bundles of any kind, by giving `llvm-objdump` each as the plain bundle of an ELF file.
pub(super) fn bundles(section: &[u8], folder: &Path) -> Result<Vec<Extracted>> {
    let mut starts: Vec<_> =
        compressed_frames(section).into_iter().map(|(at, it)| (at, Some(it))).collect();
    let is_in_frame = |at: usize| {
        starts.iter().any(|it| (it.0..it.0 + it.1.map_or(0, <[u8]>::len)).contains(&at))
    };
    let plain: Vec<_> = memmem::find_iter(section, MAGIC).filter(|&at| !is_in_frame(at)).collect();
    starts.extend(plain.into_iter().map(|at| (at, None)));
    starts.sort();
    let mut images = Vec::new();
    for (index, &(at, frame)) in starts.iter().enumerate() {
        let folder = tempfile::tempdir_in(folder)?.keep();
        let (bundle, host) = (folder.join("bundle"), folder.join("host.o"));
        match frame {
            Some(frame) => fs::write(&bundle, tool::inflate(frame, &folder)?)?,
            None => fs::write(
                &bundle,
                &section[at..starts.get(index + 1).map_or(section.len(), |it| it.0)],
            )?,
        }
        let args = ["-I", "binary", "-O", "elf64-x86-64", "--rename-section=.data=.hip_fatbin"];
        tool::bytes(command("llvm-objcopy", &args).arg(&bundle).arg(&host))?;
        images.extend(objdump(&host, &folder)?);
        fs::remove_file(bundle).and(fs::remove_file(host))?;
    }
    Ok(images)
}

/// Extracts one entry of an object bundle.
pub(super) fn unbundle(object: &Path, id: &str, folder: &Path) -> Result<Extracted> {
    let file = folder.join("entry");
    let args = ["--unbundle", "--type=o", "--targets", id];
    tool::bytes(
        command("clang-offload-bundler", &args)
            .arg("--input")
            .arg(object)
            .arg("--output")
            .arg(&file),
    )?;
    Ok(Extracted { file, target: id.rsplit("--").next().unwrap_or(id).into() })
}

pub(super) fn offload_binaries(section: &[u8], folder: &Path) -> Result<Vec<Extracted>> {
    let input = tempfile::NamedTempFile::new_in(folder.parent().context("no parent")?)?;
    fs::write(&input, section)?;
    tool::bytes(
        command("llvm-offload-binary", &["--image=triple=amdgcn-amd-amdhsa"])
            .arg(input.path())
            .current_dir(folder),
    )?;
    let describe = |file: std::path::PathBuf| {
        let name = file.file_name()?.to_str()?;
        let target = name[name.rfind("-gfx")? + 1..].split('.').next()?.into();
        Some(Extracted { file, target })
    };
    Ok(tool::files(folder)?.into_iter().filter_map(describe).collect())
}

/// `llvm-objdump -d`, with what it must be told about this code object to be right.
pub(crate) fn disassembler(image: &Path, target: &str) -> Result<std::process::Command> {
    let is_dropped = target.starts_with("gfx940") || target.starts_with("gfx941");
    let mut objdump = command(if is_dropped { "llvm-objdump-19" } else { "llvm-objdump" }, &["-d"]);
    let mut features = Vec::new();
    if target.starts_with("gfx1") {
        let notes = tool::text(command("llvm-readelf", &["--notes"]).arg(image))?;
        features.extend(notes.contains(".wavefront_size: 64").then_some("+wavefrontsize64"));
    }
    features.extend(target.starts_with("gfx12").then_some("+real-true16"));
    objdump.args(features.iter().map(|feature| format!("--mattr={feature}"))).arg(image);
    Ok(objdump)
}

/// The kernels that `llvm-readelf` shows in the notes, with the sizes of their symbols.
pub(super) fn kernels(image: &Path) -> Result<Vec<Kernel>> {
    let text = tool::text(command("llvm-readelf", &["--notes", "--symbols", "--wide"]).arg(image))?;
    let mut sizes = HashMap::new();
    let mut kernels = Vec::<Kernel>::new();
    let mut is_in_kernels = false;
    for line in text.lines() {
        let content = line.trim_start_matches([' ', '-']);
        let depth = line.len() - content.len();
        let Some((key, value)) = content.split_once(':') else { continue };
        if key.parse::<u32>().is_ok() {
            match value.split_whitespace().collect::<Vec<_>>()[..] {
                [_, size, "FUNC", .., name] => sizes.insert(name, parse(size)?),
                [_, size, "AMDGPU_HSA_KERNEL", .., name] => sizes.insert(name, parse(size)? - 256),
                _ => None,
            };
        } else if depth == 0 {
            is_in_kernels = key == "amdhsa.kernels" || key == "Kernels";
        } else if is_in_kernels && line.starts_with("  - ") {
            kernels.push(Kernel::default());
        }
        let Some(kernel) = kernels.last_mut().filter(|_| is_in_kernels) else { continue };
        let value = value.trim().trim_start_matches("!str ").trim_matches('\'');
        let field = match (depth, key) {
            (4, ".name" | "Name") => {
                kernel.name = value.into();
                continue;
            }
            (4, "CodeProps") => {
                // Version 2 leaves out the counts that are 0.
                (kernel.spills, kernel.scalar_spills) = (Some(0), Some(0));
                (kernel.registers, kernel.scalar_registers) = (Some(0), Some(0));
                continue;
            }
            (4, ".vgpr_count") | (6, "NumVGPRs") => &mut kernel.registers,
            (4, ".sgpr_count") | (6, "NumSGPRs") => &mut kernel.scalar_registers,
            (4, ".agpr_count") => &mut kernel.accum_registers,
            (4, ".group_segment_fixed_size") | (6, "GroupSegmentFixedSize") => {
                &mut kernel.shared_bytes
            }
            (4, ".private_segment_fixed_size") | (6, "PrivateSegmentFixedSize") => {
                &mut kernel.scratch_bytes
            }
            (4, ".vgpr_spill_count") | (6, "NumSpilledVGPRs") => &mut kernel.spills,
            (4, ".sgpr_spill_count") | (6, "NumSpilledSGPRs") => &mut kernel.scalar_spills,
            (4, ".kernarg_segment_size") | (6, "KernargSegmentSize") => &mut kernel.param_bytes,
            _ => continue,
        };
        *field = Some(parse(value)?);
    }
    for kernel in &mut kernels {
        kernel.code_size = sizes.get(kernel.name.as_str()).copied();
    }
    Ok(kernels)
}

fn parse(number: &str) -> Result<u64> {
    number
        .strip_prefix("0x")
        .map_or(number.parse(), |hex| u64::from_str_radix(hex, 16))
        .with_context(|| number.to_owned())
}
