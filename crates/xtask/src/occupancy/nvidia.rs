//! Against `cuda_occupancy.h`, with each architecture's figures from the toolkit's `arch_traits`.

use std::fmt::Write;
use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result};

use super::{Score, kernels};
use crate::product::Product;
use crate::tool::{self, command};

const REGISTERS: [u32; 12] = [24, 32, 33, 40, 48, 56, 65, 72, 96, 128, 168, 255];
const SHARED: [u32; 7] = [4, 1000, 3100, 6400, 12700, 24576, 49152];
const BARRIERS: [u32; 3] = [2, 5, 16];
/// 0 leaves the size open.
const THREADS: [u32; 10] = [0, 1, 32, 64, 96, 128, 256, 384, 672, 1024];

/// A kernel's most registers, shared bytes and barriers.
fn sweep() -> impl Iterator<Item = [u32; 3]> {
    let by_registers = REGISTERS.into_iter().map(|registers| [registers, 0, 0]);
    let by_shared = SHARED.into_iter().flat_map(|shared| [[24, shared, 1], [56, shared, 1]]);
    by_registers.chain(by_shared).chain(BARRIERS.map(|barriers| [24, 0, barriers]))
}

fn name([registers, shared, barriers]: [u32; 3]) -> String {
    format!("r{registers}_s{shared}_b{barriers}")
}

/// Each kernel holds as many values as it may have registers.
fn source() -> String {
    let mut text = String::from(".version 6.5\n.target sm_50\n.address_size 64\n");
    for resources @ [registers, shared, barriers] in sweep() {
        let mut body = String::new();
        for index in 0..registers {
            let _ = writeln!(body, "ld.volatile.global.b32 r{index}, [p+{}];", 4 * index);
        }
        for index in 0..registers {
            let _ = writeln!(body, "st.volatile.global.b32 [p+{}], r{index};", 4 * index + 4);
        }
        if shared > 0 {
            let _ = writeln!(
                body,
                ".shared .align 4 .b8 tile[{shared}]; st.volatile.shared.b32 [tile], r0;"
            );
        }
        if barriers > 0 {
            let _ = writeln!(body, "bar.sync {};", barriers - 1);
        }
        let _ = writeln!(
            text,
            ".entry {}(.param .u64 q) .maxnreg {registers} {{\n.reg .b64 p; .reg .b32 r<{registers}>;\n\
             ld.param.u64 p, [q];\n{body}ret;\n}}",
            name(resources)
        );
    }
    text
}

pub(super) fn compare(product: &Product, folder: &Path, is_quick: bool) -> Result<()> {
    let [ptx, cubin, program, oracle, questions] =
        ["sweep.ptx", "sweep.cubin", "oracle.cpp", "oracle", "questions"].map(|it| folder.join(it));
    fs::write(&ptx, source())?;
    fs::write(&program, include_str!("nvidia.cpp"))?;
    tool::bytes(command("nvcc", &["-std=c++17", "-O1", "-o"]).args([&oracle, &program]))?;
    let listed = tool::text(&mut command("nvcc", &["--list-gpu-code"]))?;
    let all = listed.split_whitespace();
    let targets: Vec<_> =
        all.filter(|it| !is_quick || ["sm_75", "sm_86", "sm_90"].contains(it)).collect();

    let mut score = Score::default();
    for target in &targets {
        tool::bytes(command("ptxas", &["-arch", target, "-o"]).args([&cubin, &ptx]))?;
        for threads in THREADS {
            let size = threads.to_string();
            let args = if threads == 0 { vec![] } else { vec!["--block-size", &size] };
            let ours = kernels(product, &args, &cubin)?;
            let (mut text, mut asked) = (String::new(), Vec::new());
            for resources @ [_, shared, barriers] in sweep() {
                let kernel = ours.get(&name(resources)).context("a kernel is missing")?;
                writeln!(
                    text,
                    "{} {} {shared} {barriers} {threads}",
                    &target[3..],
                    kernel.registers
                )?;
                asked.push(kernel);
            }
            fs::write(&questions, text)?;
            let answers = tool::text(command(&oracle, &[]).stdin(File::open(&questions)?))?;
            for (kernel, answer) in asked.into_iter().zip(answers.lines()) {
                let (warps, excess) = answer.split_once(' ').context("no answer")?;
                let what =
                    |figure| format!("{target} {} in blocks of {threads}: {figure}", kernel.name);
                score.compare(|| what("warps"), kernel.occupancy, warps.parse().ok());
                let excess = excess.parse().ok().filter(|&count| count > 0);
                score.compare(|| what("excess registers"), kernel.excess_registers, excess);
            }
        }
    }
    score.report("NVIDIA", targets.len())
}
