//! Times both directions, on a small program and on one with many kernels.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::FORMATS;
use super::tools::{self, Tools};
use crate::timing::{Job, medians, quietly};

const MANY_KERNELS: usize = 500;

pub(super) fn run(tools: &Tools, scratch: &Path, runs: usize) -> Result<()> {
    let (small, many) =
        (crate::workspace_root().join("fixtures/intel/src/kernels.cl"), scratch.join("many.cl"));
    fs::write(&many, (0..MANY_KERNELS).map(kernel).collect::<String>())?;
    println!(
        "| Kernels | Format | IGA | Job | gpubin | ocloc | Ratio |\n|--:|---|---|---|--:|--:|--:|"
    );
    for (count, source) in [(3, small), (MANY_KERNELS, many)] {
        for format in FORMATS {
            let binary = tools::compile(&source, "tgllp", format, "", scratch)?;
            for (has_iga, iga) in [(false, "no"), (true, "yes")] {
                let report = |job: &str, jobs: &[Job<'_>]| {
                    let times = medians(jobs, runs)?;
                    let (ours, theirs) = (1e3 * times[0], 1e3 * times[1]);
                    let figures = format!("{ours:.1} ms | {theirs:.1} ms | {:.1}x", theirs / ours);
                    println!("| {count} | {format} | {iga} | {job} | {figures} |");
                    anyhow::Ok(())
                };
                time_pair(tools, has_iga, &binary, report)?;
            }
        }
    }
    Ok(())
}

fn time_pair(
    tools: &Tools,
    has_iga: bool,
    binary: &Path,
    report: impl Fn(&str, &[Job<'_>]) -> Result<()>,
) -> Result<()> {
    let pair = tools.pair(has_iga);
    let dumps = [tempfile::tempdir()?, tempfile::tempdir()?];
    for (tool, dump) in pair.iter().zip(&dumps) {
        quietly(&mut tool.disasm(binary, dump.path()))?;
    }
    let disasm = |index: usize| -> Job<'_> {
        Box::new(move |folder| quietly(&mut pair[index].disasm(binary, folder)))
    };
    let asm = |index: usize, dump: usize| -> Job<'_> {
        let dump = dumps[dump].path();
        Box::new(move |folder| quietly(&mut pair[index].asm(dump, &folder.join("out.bin"))))
    };
    report("disasm", &[disasm(0), disasm(1)])?;
    report("asm", &[asm(0, 0), asm(1, 1)])?;
    if has_iga {
        // ocloc's dump has text alone, so all of it is assembled, as if all had been edited.
        report("asm of all text", &[asm(0, 1), asm(1, 1)])?;
    }
    Ok(())
}

fn kernel(index: usize) -> String {
    format!(
        "kernel void step{index}(global float *out, global const float *in, int count) {{
            float sum = {index};
            for (int i = 0; i < count; i++) sum = sum * in[i] + {index};
            out[get_global_id(0)] = sum;
        }}\n"
    )
}
