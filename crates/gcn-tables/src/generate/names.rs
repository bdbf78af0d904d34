//! The names of hardware registers, messages and buffer formats, and the aliases of mnemonics.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use anyhow::Result;

use super::strip_suffix;
use crate::llvm::{self, Target};

/// A named value: the variant of `gcn_asm`'s `Topic`, the value and its name.
pub(super) type Name = (&'static str, u32, String);

/// Has `llvm-mc` print every value of each field.
pub(super) fn names(target: Target) -> Result<BTreeSet<Name>> {
    let major = target.processor.version().major;
    let mut questions = Vec::new();
    questions
        .extend((0..64).map(|id| ("Hwreg", id, format!("s_getreg_b32 s0, {}", 31 << 11 | id))));
    for id in 0..if major >= 11 { 256 } else { 16 } {
        // A message that needs an operation is only named together with one.
        for operation in 0..if major >= 11 { 1 } else { 3 } {
            questions.push(("Message", id, format!("s_sendmsg {}", operation << 4 | id)));
        }
    }
    let format = |value| format!("tbuffer_load_format_x v0, off, s[0:3], s0 format:{value}");
    if major >= 10 {
        questions.extend((0..128).map(|value| ("Format", value, format(value))));
    } else {
        questions.extend((0..16).map(|value| ("Format", value, format(value))));
        questions.extend((1..8).map(|value| ("NumberFormat", value, format(value << 4 | 1))));
    }
    let lines: Vec<_> = questions.iter().map(|question| &question.2).collect();
    let mut names = BTreeSet::new();
    for ((topic, value, _), answer) in questions.iter().zip(target.assemble(&lines)?) {
        let Ok(answer) = answer else { continue };
        let mut words = answer.text.split(['(', ')', '[', ']', ',']);
        let name = words.find(|word| word.starts_with(|first: char| first.is_ascii_uppercase()));
        names.extend(name.map(|name| (*topic, *value, name.to_owned())));
    }
    // The default formats are never printed.
    if names.iter().any(|name| name.0 == "Format") {
        let default = if major >= 10 { "BUF_FMT_8_UNORM" } else { "BUF_DATA_FORMAT_8" };
        names.insert(("Format", 1, default.to_owned()));
        names.extend((major < 10).then(|| ("NumberFormat", 0, "BUF_NUM_FORMAT_UNORM".to_owned())));
    }
    Ok(names)
}

/// Every string in LLVM's assembler that could be a mnemonic.
pub(super) fn candidates() -> Result<BTreeSet<String>> {
    let folder = llvm::output(Command::new("llvm-config").arg("--libdir"))?;
    let library = std::fs::read(format!("{}/libLLVMAMDGPUAsmParser.a", folder.trim()))?;
    let prefixes = [
        "s_", "v_", "ds_", "lds_", "buffer_", "tbuffer_", "image_", "flat_", "global_", "scratch_",
        "exp",
    ];
    let words = library.split(|&byte| !matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    let words = words.filter_map(|word| str::from_utf8(word).ok());
    let likely = |word: &&str| word.len() < 48 && prefixes.iter().any(|it| word.starts_with(it));
    let mut names: BTreeSet<_> =
        words.filter(likely).map(|word| strip_suffix(word).to_owned()).collect();
    // The older spellings of matrix operations and their moves are not there as whole strings.
    let matrix: Vec<_> = names.iter().filter(|name| name.contains("mfma")).cloned().collect();
    for name in matrix {
        names.insert(name.replace("_1k", ""));
        names.extend(name.rsplit_once('_').map(|(shape, kind)| format!("{shape}{kind}")));
    }
    names.extend(["v_accvgpr_read", "v_accvgpr_write"].map(str::to_owned));
    Ok(names)
}

/// Finds what each candidate means for a target, given one line that assembles for each of its
/// operand lists.
pub(super) fn aliases(
    target: Target,
    candidates: &BTreeSet<String>,
    samples: &[String],
) -> Result<BTreeMap<String, String>> {
    let parts = samples.iter().map(|line| line.split_once(' ').unwrap_or((line, "")));
    let own: BTreeSet<_> = parts.clone().map(|(mnemonic, _)| strip_suffix(mnemonic)).collect();
    let foreign: Vec<_> = candidates.iter().filter(|name| !own.contains(name.as_str())).collect();
    // An alias keeps the kind of instruction, which its first letter tells.
    let kind =
        |name: &str| name.bytes().next().map(|first| if first == b'l' { b'd' } else { first });
    let lists =
        parts.filter(|(mnemonic, _)| !mnemonic.ends_with("_dpp") && !mnemonic.ends_with("_sdwa"));
    let lists: BTreeSet<_> = lists.map(|(mnemonic, operands)| (kind(mnemonic), operands)).collect();
    let mut lines = Vec::new();
    for (name, answer) in foreign.iter().zip(target.assemble(&foreign)?) {
        if !answer.is_err_and(|reason| super::is_missing(&reason)) {
            let fitting = lists.iter().filter(|list| list.0 == kind(name));
            lines.extend(fitting.map(|(_, operands)| format!("{name} {operands}")));
        }
    }
    let first_word = |line: &str| line.split(' ').next().unwrap_or_default().to_owned();
    let by_bytes = target.assemble(samples)?.into_iter().flatten();
    let by_bytes: BTreeMap<_, _> = by_bytes.map(|listed| (listed.bytes, listed.text)).collect();
    let mut aliases = BTreeMap::new();
    for (line, answer) in lines.iter().zip(target.assemble(&lines)?) {
        if let Ok(answer) = answer {
            // An old opcode that only the assembler has is echoed under its own name.
            let meaning = by_bytes.get(&answer.bytes).unwrap_or(&answer.text);
            let meaning = strip_suffix(&first_word(meaning)).to_owned();
            if meaning != first_word(line) {
                aliases.entry(first_word(line)).or_insert(meaning);
            }
        }
    }
    Ok(aliases)
}
