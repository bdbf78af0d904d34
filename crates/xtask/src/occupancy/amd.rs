//! Against the remarks of `clang -Rpass-analysis=kernel-resource-usage`.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Score, kernels};
use crate::product::Product;
use crate::tool::{self, command};

const QUICK: [&str; 5] = ["gfx906", "gfx942", "gfx1030", "gfx1100", "gfx1250"];
const VGPRS: [u32; 26] = [
    1, 24, 25, 29, 33, 37, 41, 48, 49, 64, 65, 72, 73, 81, 85, 96, 97, 113, 121, 128, 129, 145,
    169, 193, 217, 256,
];
const SGPRS: [u32; 12] = [44, 50, 56, 62, 70, 74, 78, 80, 82, 84, 88, 90];
const SHARED: [u32; 12] =
    [4, 1000, 1640, 2052, 4096, 5460, 6556, 10000, 13108, 16384, 21848, 32768];
/// How a kernel states the size of its workgroups.
const BOUNDS: [&str; 10] = [
    "amdgpu_flat_work_group_size(1, 64)",
    "amdgpu_flat_work_group_size(1, 192)",
    "amdgpu_flat_work_group_size(1, 256)",
    "amdgpu_flat_work_group_size(1, 640)",
    "amdgpu_flat_work_group_size(1, 1024)",
    "reqd_work_group_size(32, 1, 1)",
    "reqd_work_group_size(64, 2, 1)",
    "reqd_work_group_size(8, 8, 5)",
    "reqd_work_group_size(768, 1, 1)",
    "reqd_work_group_size(1024, 1, 1)",
];

/// Each kernel holds just the resources that its name lists.
fn source(has_agprs: bool) -> String {
    let mut text = String::new();
    let mut add = |name: String, bounds: &str, clobbers: String, shared: u32| {
        let tile = match shared / 4 {
            0 => String::new(),
            words => format!("local int tile[{words}]; __asm volatile(\"\" :: \"v\"(tile));"),
        };
        let body = format!("{tile} __asm volatile(\"\" ::: {clobbers});");
        let _ = writeln!(text, "__attribute__(({bounds})) kernel void {name}() {{ {body} }}");
    };
    for vgprs in VGPRS {
        let last = vgprs - 1;
        add(format!("v{vgprs}"), BOUNDS[0], format!("\"v{last}\""), 0);
        add(format!("v{vgprs}_lds"), BOUNDS[2], format!("\"v{last}\""), 10000);
        if has_agprs {
            add(format!("v{vgprs}_a40"), BOUNDS[0], format!("\"v{last}\", \"a39\""), 0);
        }
    }
    for sgprs in SGPRS {
        add(format!("s{sgprs}"), BOUNDS[0], format!("\"s{}\"", sgprs - 1), 0);
    }
    for (index, bounds) in BOUNDS.iter().enumerate() {
        for shared in [0].into_iter().chain(SHARED) {
            add(format!("bounds{index}_lds{shared}"), bounds, "\"v0\"".into(), shared);
        }
    }
    text
}

fn processors() -> Result<Vec<String>> {
    let output =
        command("clang", &["--target=amdgcn-amd-amdhsa", "--print-supported-cpus"]).output()?;
    let listed = String::from_utf8_lossy(&output.stderr);
    let names = listed.split_whitespace().filter(|word| word.starts_with("gfx"));
    Ok(names.map(String::from).collect())
}

pub(super) fn compare(product: &Product, folder: &Path, is_quick: bool) -> Result<()> {
    let processors = if is_quick { QUICK.map(String::from).into() } else { processors()? };
    let (file, object) = (folder.join("sweep.cl"), folder.join("sweep.hsaco"));
    let mut score = Score::default();
    for processor in &processors {
        let has_agprs = ["gfx908", "gfx90a", "gfx94", "gfx95", "gfx9-4"]
            .iter()
            .any(|it| processor.starts_with(it));
        let has_modes = processor.starts_with("gfx1") && !processor.starts_with("gfx125");
        fs::write(&file, source(has_agprs))?;
        let modes = ["-O1", "-mwavefrontsize64", "-mcumode"];
        for mode in &modes[..if has_modes { 3 } else { 1 }] {
            let flags =
                ["--target=amdgcn-amd-amdhsa", "-nogpulib", "-O1", "-w", "-fno-caret-diagnostics"];
            let mut clang = tool::command("clang", &flags);
            clang.args([
                mode,
                &*format!("-mcpu={processor}"),
                "-Rpass-analysis=kernel-resource-usage",
            ]);
            let output = clang.arg(&file).arg("-o").arg(&object).output()?;
            let remarks = String::from_utf8_lossy(&output.stderr);
            ensure!(output.status.success(), "clang failed for {processor}: {remarks}");
            let ours = kernels(product, &[], &object)?;
            for remark in remarks.split("Function Name: ").skip(1) {
                let name = remark.split_whitespace().next().context("no name")?;
                let figure =
                    remark.split_once("Occupancy [waves/SIMD]: ").context("no occupancy")?.1;
                let theirs = figure.split_whitespace().next().context("no figure")?.parse()?;
                let ours = ours.get(name).and_then(|kernel| kernel.occupancy);
                score.compare(|| format!("{processor} {mode} {name}"), ours, Some(theirs));
            }
        }
    }
    score.report("AMD", processors.len())
}
