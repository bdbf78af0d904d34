//! Compares `gpubin asm` with llvm-mc, and its loadable output with what ld.lld makes of llvm-mc's.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};
use object::read::elf::{ElfFile64, FileHeader, Rela, SectionHeader, Sym};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, SymbolIndex};
use rayon::prelude::*;

use crate::product::Product;
use crate::{oracle, tool};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files, or folders of `.s` files
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Try each of these on a file that has no `.amdgcn_target`
    #[arg(long = "target", value_delimiter = ',')]
    targets: Vec<String>,
    /// Options for both assemblers: -I and --defsym
    #[arg(last = true)]
    options: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Refused,
    /// ld.lld refuses the object, or it has an undefined symbol.
    SameObject,
    SameLoadable,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let product = Product::build()?;
    let mut cases = Vec::new();
    for path in &args.paths {
        for file in tool::files(&path.canonicalize()?)?
            .into_iter()
            .filter(|it| it.extension().is_some_and(|it| it == "s"))
        {
            let targets = own_target(&file)?.map_or(args.targets.clone(), |own| vec![own]);
            cases.extend(targets.into_iter().map(|target| (file.clone(), target)));
        }
    }
    let outcome = |(file, target): &(PathBuf, String)| {
        let report = |error: &_| println!("FAILED {} for {target}: {error:#}", file.display());
        compare(&product, file, target, &args.options).inspect_err(report).ok()
    };
    let outcomes: Vec<_> = cases.par_iter().map(outcome).collect();
    let count = |outcome| outcomes.iter().filter(|&&it| it == outcome).count();
    let [loadable, object, refused] =
        [Outcome::SameLoadable, Outcome::SameObject, Outcome::Refused].map(|it| count(Some(it)));
    println!(
        "programs: {loadable} the same when linked, {object} as objects only, {refused} refused by both, {} different",
        count(None)
    );
    ensure!(
        count(None) == 0 && loadable + object > 0,
        "gpubin and LLVM differ, or nothing assembled"
    );
    Ok(())
}

pub(crate) fn own_target(file: &Path) -> Result<Option<String>> {
    let text = String::from_utf8_lossy(&std::fs::read(file)?).into_owned();
    let line = text.lines().find(|line| line.trim_start().starts_with(".amdgcn_target"));
    Ok(line.and_then(|line| Some(line.split_once("--")?.1.split_once('"')?.0.to_owned())))
}

pub(crate) fn llvm_mc(file: &Path, target: &str) -> Command {
    let mut parts = target.split(':');
    let processor = parts.next().unwrap_or(target);
    let features: Vec<_> = parts
        .map(|it| it.split_at(it.len() - 1))
        .map(|(name, sign)| format!("{sign}{name}"))
        .collect();
    let program = if ["gfx940", "gfx941"].contains(&processor) { "llvm-mc-19" } else { "llvm-mc" };
    let mut command =
        tool::command(program, &["-triple=amdgcn-amd-amdhsa", "-filetype=obj", "-mcpu", processor]);
    // The default of LLVM 19 is version 5.
    command.args(["--amdhsa-code-object-version=6", "-I"]).arg(file.parent().unwrap_or(file));
    command.arg(format!("-mattr={}", features.join(","))).arg(file);
    command
}

fn compare(product: &Product, file: &Path, target: &str, options: &[String]) -> Result<Outcome> {
    let scratch = tempfile::tempdir()?;
    let [their_object, their_loadable] = ["a.o", "a.hsaco"].map(|it| scratch.path().join(it));
    let folder = format!("-I{}", file.parent().unwrap_or(file).display());
    let ours = |emit| {
        tool::bytes(
            product
                .command(&["asm", "-t", target, "--emit", emit, "-o-", &folder], file)
                .args(options),
        )
    };

    let mut assemble = llvm_mc(file, target);
    assemble.args(options).arg("-o").arg(&their_object);
    match (ours("object"), tool::bytes(&mut assemble)) {
        (Err(ours), Err(theirs)) => {
            ensure!(
                is_same_line(&ours.to_string(), &theirs.to_string()),
                "llvm-mc refuses it, but not here: {ours:.900}"
            );
            return Ok(Outcome::Refused);
        }
        (Err(error), _) | (_, Err(error)) => bail!("{:.900}", error.to_string()),
        (Ok(ours), Ok(_)) => same(&ours, &std::fs::read(&their_object)?)?,
    }
    let mut link = tool::command("ld.lld", &["-shared", "--no-undefined", "-o"]);
    if tool::bytes(link.args([&their_loadable, &their_object])).is_err() {
        return Ok(Outcome::SameObject);
    }
    same(&ours("hsaco")?, &std::fs::read(&their_loadable)?).map_err(|it| it.context("linked"))?;
    Ok(Outcome::SameLoadable)
}

/// Whether llvm-mc also shows the line of our first error. If not, it may hide a fault of ours.
fn is_same_line(ours: &str, theirs: &str) -> bool {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let first =
        ours.lines().filter_map(|line| line.split_once('|')).find(|it| !it.0.trim().is_empty());
    // For a missing key we show the start of the descriptor, and llvm-mc its end.
    let line = first
        .map(|(_, line)| if line.contains(".amdhsa_kernel") { ".end_amdhsa_kernel" } else { line });
    line.is_none_or(|line| squeezed(theirs).contains(&squeezed(line)))
}

fn same(ours: &[u8], theirs: &[u8]) -> Result<()> {
    let (ours, theirs) = (facts(ours)?, facts(theirs)?);
    let only =
        |one: &BTreeSet<String>, other| one.difference(other).take(3).cloned().collect::<Vec<_>>();
    ensure!(
        ours == theirs,
        "\n  only ours:   {:?}\n  only theirs: {:?}",
        only(&ours, &theirs),
        only(&theirs, &ours)
    );
    Ok(())
}

/// All that a linker or a loader reads, without the order of tables.
fn facts(bytes: &[u8]) -> Result<BTreeSet<String>> {
    let file = ElfFile64::<Endianness>::parse(bytes)?;
    let (endian, header) = (file.endian(), file.elf_header());
    let mut facts = BTreeSet::from([format!(
        "{:?} {:?} {:?}",
        header.e_ident(),
        header.e_type(endian),
        header.e_flags(endian)
    )]);
    let section_name = |index: Option<_>| {
        index.and_then(|it| file.section_by_index(it).ok()?.name().ok()).unwrap_or("")
    };
    for symbol in file.symbols().chain(file.dynamic_symbols()) {
        let (name, raw) = (symbol.name()?, symbol.elf_symbol());
        if symbol.is_local()
            && (name.starts_with(".amdgcn.") || name.starts_with(".L") || name == "_DYNAMIC")
            || name.is_empty()
            || symbol.kind() == object::SymbolKind::File
        {
            continue;
        }
        let place = (section_name(symbol.section_index()), symbol.address(), symbol.size());
        facts.insert(format!("symbol {name} {place:x?} {:?} {:?}", raw.st_info(), raw.st_other()));
    }
    for section in file.sections() {
        let (name, raw) = (section.name()?, section.elf_section_header());
        if let Some((relocations, link)) = raw.rela(endian, bytes)? {
            let symbols = file.elf_section_table().symbol_table_by_index(endian, bytes, link)?;
            for it in relocations {
                let index = SymbolIndex(it.r_sym(endian, false) as usize);
                let symbol = symbols.symbol(index).ok();
                let own_name = symbol
                    .map(|it| symbols.symbol_name(endian, it))
                    .transpose()?
                    .unwrap_or_default();
                let section = section_name(
                    symbol.and_then(|it| symbols.symbol_section(endian, it, index).ok()?),
                );
                let numbers = (it.r_offset(endian), it.r_type(endian, false), it.r_addend(endian));
                facts.insert(format!("{name} {numbers:x?} {section} {}", own_name.escape_ascii()));
            }
        } else if ![
            ".symtab",
            ".strtab",
            ".shstrtab",
            ".comment",
            ".group",
            ".llvm_addrsig",
            ".relro_padding",
        ]
        .contains(&name)
            && section.size() > 0
            // ld.lld puts the strings of DWARF in another order.
            && !(file.kind() == object::ObjectKind::Dynamic && name.starts_with(".debug_"))
        {
            // The names of dynamic symbols may be in another order.
            let contents = (![".dynsym", ".dynstr", ".hash", ".gnu.hash"].contains(&name))
                .then(|| section.data().map(oracle::fingerprint));
            let layout = (section.address(), section.size(), section.align(), raw.sh_type(endian));
            facts.insert(format!("section {name} {layout:x?} {contents:x?}"));
        }
    }
    Ok(facts)
}
