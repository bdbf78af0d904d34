//! What `cuobjdump` and `nvdisasm` make of a cubin before and after `gpubin patch`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use cubin::Cubin;
use gpubin_testkit::patches::with_nops;

use crate::product::Product;
use crate::tool;

/// How many bytes of `NOP`s a patch adds.
const ADDED: u64 = 128;

/// What the tools say about one function.
#[derive(Clone, Debug, Default, PartialEq)]
struct Seen {
    registers: u32,
    /// The rest of its line in `-res-usage`.
    resources: String,
    barriers: u32,
    has_ctaid_z: bool,
    /// The attributes whose names end in `_OFFSETS`.
    offsets: BTreeMap<String, Vec<u64>>,
    /// Each instruction's offset and mnemonic.
    code: Vec<(u64, String)>,
}

/// Patches one kernel in several ways, and returns a line for each outcome.
pub(super) fn check(product: &Product, file: &[u8]) -> Result<Vec<String>> {
    let (cubin, folder) = (Cubin::parse(file)?, tempfile::tempdir()?);
    let (sm, kernels) = (cubin.sm()?.number, cubin.kernels()?);
    let kernel = kernels.iter().max_by_key(|it| it.attributes().count()).context("no kernel")?;
    let name = str::from_utf8(kernel.name())?;
    let [input, output, new_code] =
        ["in.cubin", "out.cubin", "new.bin"].map(|it| folder.path().join(it));
    fs::write(&input, file)?;
    // Each version of the tools complains about some unchanged cubins of the other's time.
    let (version, before) = match see(&input, "") {
        Ok(seen) => ("", seen),
        Err(newer) => ("-12", see(&input, "-12").context(newer).context("before any patch")?),
    };
    let old = before.get(name).context("the tools do not show the kernel")?;

    let mut outcomes = Vec::new();
    let mut patch = |what: &str, flags: &[&str], expected: Seen| -> Result<()> {
        let mut command = product.command(&["patch", "--kernel", name], &input);
        let run = command.args(flags).arg("-o").arg(&output).current_dir(folder.path()).output()?;
        let errors = String::from_utf8_lossy(&run.stderr);
        let is_pinned = ["a jump table", "requires blocks of", "the linked cubin"]
            .into_iter()
            .find(|it| errors.contains(it));
        if let Some(reason) = is_pinned {
            outcomes.push(format!("{what}: refused ({reason})"));
            return Ok(());
        }
        ensure!(run.status.success(), "{what}: {errors}");
        let mut after = see(&output, version).context(what.to_owned())?;
        let new = after.insert(name.into(), old.clone()).context("the kernel is gone")?;
        ensure!(new.code == expected.code, "{what}: the instructions differ");
        let brief = |seen| Seen { code: Vec::new(), ..seen };
        let (new, expected) = (brief(new), brief(expected));
        ensure!(new == expected, "{what}: the tools show {new:?}, not {expected:?}");
        ensure!(after == before, "{what}: another function changed");
        outcomes.push(format!("{what}: as the tools show it"));
        Ok(())
    };

    let (registers, barriers) = ((old.registers + 1).min(255), (old.barriers + 1).min(16));
    let mut expected = Seen { registers, barriers, has_ctaid_z: true, ..old.clone() };
    expected.offsets.insert("EXIT_INSTR".into(), [0x10, 0x30].into());
    expected.offsets.insert("S2RCTAID_INSTR".into(), [0x30].into());
    let flags = format!(
        "--registers {registers} --barriers {barriers} --ctaid-z true --exit-offsets 16,48 --ctaid-offsets 0x30"
    );
    patch("counts and lists", &flags.split(' ').collect::<Vec<_>>(), expected)?;

    let code = kernel.function().code().bytes();
    let size = code.len() as u64;
    // Beside a marked `NOP`, any of the new ones would do as well as the old.
    let is_clear = |at: &u64| old.offsets.values().all(|list| !list.contains(at));
    let middle = (size / 256 * 128..).step_by(128).find(is_clear).unwrap_or(size);
    for (what, at) in [
        ("code added at the end", size),
        ("code added at the start", 0),
        ("code added in the middle", middle),
    ] {
        fs::write(&new_code, with_nops(code, sm, at as usize, if sm < 70 { 2 } else { 1 }))?;
        patch(what, &["--code", "new.bin", "--drop-mercury"], moved(old, at))?;
    }
    if let Some(stripped) = cubin.strip_debug()? {
        fs::write(&output, stripped.to_vec())?;
        ensure!(
            see(&output, version).context("stripped")? == before,
            "stripping changes a function"
        );
        outcomes.push("stripped: as the tools show it".into());
    }
    outcomes.push(format!("cubins for {} given to the tools", cubin.sm()?));
    Ok(outcomes)
}

/// A function once [`ADDED`] bytes of `NOP`s are put in at `at`. The listing leaves those out.
fn moved(old: &Seen, at: u64) -> Seen {
    let mut new = old.clone();
    let offsets = new.offsets.values_mut().flatten().chain(new.code.iter_mut().map(|it| &mut it.0));
    offsets.filter(|offset| **offset >= at).for_each(|offset| *offset += ADDED);
    new
}

/// Runs a tool of the toolkit, which must not complain.
fn run(program: &str, flags: &[&str], file: &Path, version: &str) -> Result<String> {
    let program = format!("{program}{version}");
    let output = tool::command(&program, flags).arg(file).output().context(program.clone())?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success() && errors.is_empty(), "{program} {flags:?}: {errors}");
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn hex(word: &str) -> Option<u64> {
    u64::from_str_radix(word.trim_start_matches("0x"), 16).ok()
}

fn see(file: &Path, version: &str) -> Result<BTreeMap<String, Seen>> {
    let mut all = BTreeMap::<String, Seen>::new();
    let usage = run("cuobjdump", &["-res-usage"], file, version)?;
    for function in usage.split(" Function ").skip(1) {
        let (name, rest) = function.split_once(":\n").context("no name")?;
        let (registers, rest) =
            rest.trim().trim_start_matches("REG:").split_once(' ').context("no REG")?;
        let seen = all.entry(name.into()).or_default();
        (seen.registers, seen.resources) = (registers.parse()?, rest.into());
    }

    let (mut function, mut attribute) = (None, "");
    let dump = run("cuobjdump", &["-elf"], file, version)?;
    for line in dump.lines() {
        if line.starts_with('.') {
            function = line.strip_prefix(".nv.info.");
        }
        let Some(seen) = function.and_then(|name| all.get_mut(name)) else { continue };
        if let Some(name) = line.strip_prefix("\tAttribute:\t") {
            attribute = name.trim_start_matches("EIATTR_");
            seen.has_ctaid_z |= attribute == "CTAIDZ_USED";
        } else if let Some(values) = line.strip_prefix("\tValue:\t") {
            let mut values = values.split_whitespace().filter_map(hex);
            match attribute.strip_suffix("_OFFSETS") {
                Some(name) if name != "MBARRIER_INSTR" => {
                    _ = seen.offsets.insert(name.into(), values.collect())
                }
                _ if attribute == "NUM_BARRIERS" => {
                    seen.barriers = values.next().context("no count")? as u32
                }
                _ => {}
            }
        }
    }

    let mut seen = None;
    for line in run("nvdisasm", &["-c"], file, version)?.lines().map(str::trim) {
        if let Some(rest) = line.strip_prefix(".section\t.text.") {
            seen = all.get_mut(rest.split(',').next().unwrap_or(rest));
        }
        let Some(seen) = seen.as_deref_mut() else { continue };
        if let Some((_, count)) = line.split_once("SHF_BARRIERS=") {
            seen.barriers =
                count.split(|it: char| !it.is_ascii_digit()).next().unwrap_or(count).parse()?;
        } else if let Some((offset, text)) =
            line.strip_prefix("/*").and_then(|it| it.split_once("*/"))
        {
            let mnemonic = text
                .split([' ', ';'])
                .find(|word| word.starts_with(|it: char| it.is_ascii_uppercase()));
            seen.code.extend(hex(offset).zip(mnemonic.filter(|&it| it != "NOP").map(String::from)));
        }
    }
    ensure!(all.values().all(|it| !it.code.is_empty()), "nvdisasm shows no code for a function");
    Ok(all)
}
