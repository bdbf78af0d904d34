//! Turns code objects into source and back, and compares the result with the original.
//!
//! The comparison reads the files with the `object` crate and their code from the plain listing,
//! so it shares no analysis with `disasm --source`.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use object::read::elf::ElfFile64;
use object::{
    Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget, SectionKind,
};

use crate::product::{Image, Product};
use crate::{listings, tool};

/// An `s_nop` that no compiler writes, and its word.
const INSERTED: (&str, &str) = ("\ts_nop 0x7abc\n", "BF807ABC");
/// `s_nop 0`, zero and `s_code_end`: the words whose number an edit may change.
const PADDING: [&str; 3] = ["BF800000", "00000000", "BF9F0000"];
const MADE_BY_LINKER: [&str; 10] = [
    ".dynsym",
    ".dynstr",
    ".hash",
    ".gnu.hash",
    ".dynamic",
    ".rela.dyn",
    ".got",
    ".relro_padding",
    ".eh_frame",
    ".eh_frame_hdr",
];

#[derive(clap::Args)]
pub(crate) struct Options {
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Take only the largest code object under 2 MB for each processor of each path
    #[arg(long)]
    sample: bool,
    /// Assemble with llvm-mc and ld.lld, and not with `gpubin asm`
    #[arg(long)]
    llvm: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let product = Product::build()?;
    let mut failed = 0;
    for path in &options.paths {
        let scratch = tempfile::tempdir()?;
        let images = listings::code_objects(&product, path, options.sample, scratch.path())?;
        let (mut instructions, mut different) = (0, 0);
        for image in &images {
            match round_trip(&product, image, options.llvm, scratch.path()) {
                Ok(count) => instructions += count,
                Err(error) => {
                    different += 1;
                    let Image { path, id, target, .. } = image;
                    println!(
                        "FAILED {} image {id} ({target:?}): {:.600}",
                        path.display(),
                        format!("{error:#}")
                    );
                }
            }
        }
        let (path, count) = (path.display(), images.len());
        println!(
            "{path}: {count} distinct code objects, {different} failed; {instructions} instructions kept"
        );
        failed += different;
    }
    ensure!(failed == 0, "{failed} code objects did not come back the same");
    Ok(())
}

/// Returns how many instructions there are.
fn round_trip(product: &Product, image: &Image, with_llvm: bool, scratch: &Path) -> Result<usize> {
    let source = tool::text(&mut product.command(&["disasm", "--source"], &image.file))?;
    let original = Summary::of(product, &image.file)?;
    let again = Summary::of(product, &assemble(product, &source, with_llvm, scratch)?)?;
    original.compare(&again)?;
    same("size", &original.sizes, &again.sizes)?;

    let (edited, count) = insert_nops(&source);
    let file = assemble(product, &edited, with_llvm, scratch)?;
    let edited = Summary::of(product, &file)?;
    ensure!(
        edited.inserted == count,
        "{} of {count} inserted instructions are there",
        edited.inserted
    );
    original.compare(&edited).context("after inserting instructions")?;

    let source = tool::text(&mut product.command(&["disasm", "--source"], &file))?;
    let file = assemble(product, &source.replace(INSERTED.0, ""), with_llvm, scratch)?;
    let restored = Summary::of(product, &file)?;
    ensure!(restored.inserted == 0, "{} removed instructions are there", restored.inserted);
    original.compare(&restored).context("after removing instructions")?;
    Ok(original.code.len())
}

/// Inserts one after each read of the program counter, and before every 100th instruction.
fn insert_nops(source: &str) -> (String, usize) {
    let (mut edited, mut instructions, mut count) = (String::new(), 0, 0);
    let mut follows_read = false;
    for line in source.split_inclusive('\n') {
        if line.starts_with("\ts_") || line.starts_with("\tv_") {
            if follows_read || instructions % 100 == 0 {
                edited += INSERTED.0;
                count += 1;
            }
            instructions += 1;
            follows_read = line.starts_with("\ts_getpc") || line.starts_with("\ts_get_pc");
        }
        edited += line;
    }
    (edited, count)
}

/// Uses the flags that the comment at the top of the source gives.
fn assemble(product: &Product, source: &str, with_llvm: bool, scratch: &Path) -> Result<PathBuf> {
    let [file, object, linked] = ["again.s", "again.o", "again.hsaco"].map(|it| scratch.join(it));
    fs::write(&file, source)?;
    let flags = |after: &str, before: &str| {
        let flags = source.split_once(after).and_then(|it| it.1.split_once(before));
        flags
            .map(|it| it.0.split_whitespace().collect::<Vec<_>>())
            .context("no flags in the source")
    };
    if with_llvm {
        let flags = flags("llvm-mc ", " FILE")?;
        let is_dropped = flags.iter().any(|it| ["-mcpu=gfx940", "-mcpu=gfx941"].contains(it));
        let mut llvm_mc = tool::command(if is_dropped { "llvm-mc-19" } else { "llvm-mc" }, &flags);
        tool::bytes(llvm_mc.arg(&file).arg("-o").arg(&object))?;
        tool::bytes(tool::command("ld.lld", &["-shared", "-o"]).arg(&linked).arg(&object))?;
    } else {
        let mut asm = product.command(&["asm"], &file);
        tool::bytes(asm.args(flags("asm FILE ", " -o")?).arg("-o").arg(&linked))?;
    }
    Ok(linked)
}

/// A code object without its addresses.
#[derive(Default)]
struct Summary {
    identity: String,
    /// The words of each instruction, or its text with what it refers to.
    code: Vec<String>,
    /// The bytes of each data section, with zeros for the entry offsets of descriptors.
    data: BTreeMap<String, Vec<u8>>,
    symbols: BTreeSet<String>,
    /// What data refers to.
    references: BTreeSet<String>,
    /// What only an edit may change.
    sizes: BTreeSet<String>,
    inserted: usize,
}

/// A line of the listing.
struct Line<'a> {
    address: u64,
    text: &'a str,
    words: &'a str,
}

impl<'a> Line<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (text, comment) = line.strip_prefix('\t')?.rsplit_once("// ")?;
        let (address, words) = comment.split_once(": ")?;
        let words = words.split(['<', ';']).next()?.trim_end();
        Some(Self { address: u64::from_str_radix(address, 16).ok()?, text: text.trim_end(), words })
    }

    fn word(&self, index: usize) -> Option<u64> {
        u64::from_str_radix(self.words.split(' ').nth(index)?, 16).ok()
    }

    fn mnemonic(&self) -> &'a str {
        self.text.split(' ').next().unwrap_or("")
    }

    /// The number of the first SGPR that it writes.
    fn destination(&self) -> u64 {
        self.word(0).unwrap_or(0) >> 16 & 0x7f
    }
}

/// Names addresses in ways that an edit does not change.
struct Places<'a> {
    file: &'a ElfFile64<'a>,
    lines: &'a [Line<'a>],
    /// What the loader writes, by where.
    loaded: BTreeMap<u64, String>,
}

impl Places<'_> {
    fn name(&self, address: u64) -> String {
        let sections = self.file.sections().filter(|it| {
            let name = it.name().unwrap_or("");
            it.address() != 0 && (name == ".got" || !MADE_BY_LINKER.contains(&name))
        });
        // A compiler may fold an index into an address, which then lies outside its section.
        let distance = |start: u64, size| address.abs_diff(address.clamp(start, start + size));
        let nearest = sections.min_by_key(|it| (distance(it.address(), it.size()), !it.address()));
        let Some(section) = nearest else {
            return format!("{address:#x}");
        };
        match section.name().unwrap_or("") {
            ".got" => format!("slot of {:?}", self.loaded.get(&address)),
            _ if section.kind() == SectionKind::Text => {
                format!("instruction {}", self.lines.partition_point(|it| it.address < address))
            }
            name => format!("{name}{:+}", address.wrapping_sub(section.address()) as i64),
        }
    }

    fn code(&self) -> Vec<String> {
        let mut open: HashMap<u64, (u64, Option<u64>)> = HashMap::new();
        let mut last_read = None;
        let describe = |line: &Line<'_>| {
            let just_read = last_read.take();
            let (mnemonic, register, first) = (line.mnemonic(), line.destination(), line.word(0)?);
            let target = match mnemonic {
                "s_getpc_b64" | "s_get_pc_i64" => {
                    open.insert(register, (line.address + 4, None));
                    last_read = Some(register);
                    return None;
                }
                "s_add_i32" | "s_add_co_i32" => {
                    let added: i64 = line.text.rsplit_once(' ')?.1.parse().ok()?;
                    let distance = i64::from(line.word(1)? as i32) + added;
                    open.remove(&just_read?)?.0.wrapping_add_signed(distance)
                }
                "s_sub_u32" | "s_sub_co_u32" => {
                    open.remove(&register)?.0.wrapping_sub(line.word(1)?)
                }
                "s_add_u32" | "s_add_co_u32" => {
                    open.get_mut(&register)?.1 = line.word(1);
                    return Some(format!("{first:x}"));
                }
                "s_addc_u32" | "s_add_co_ci_u32" => {
                    let (base, low) = open.remove(&register.checked_sub(1)?)?;
                    let inline = if line.text.ends_with("-1") { u64::from(u32::MAX) } else { 0 };
                    base.wrapping_add(line.word(1).unwrap_or(inline) << 32 | low?)
                }
                "s_add_pc_i64" => {
                    (line.address + 12).wrapping_add(line.word(2)? << 32 | line.word(1)?)
                }
                "s_add_nc_u64" => {
                    open.remove(&register)?.0.wrapping_add(line.word(2)? << 32 | line.word(1)?)
                }
                _ if ["s_branch", "s_cbranch", "s_call", "s_subvector"]
                    .iter()
                    .any(|it| mnemonic.starts_with(it)) =>
                {
                    let target =
                        (line.address + 4).wrapping_add_signed(4 * i64::from(first as i16));
                    return Some(format!("{:x} to {}", first >> 16, self.name(target)));
                }
                _ => return None,
            };
            Some(format!("{first:x} to {}", self.name(target)))
        };
        let described = self.lines.iter().map(describe).zip(self.lines);
        described.map(|(text, line)| text.unwrap_or_else(|| line.words.to_owned())).collect()
    }
}

impl Summary {
    fn of(product: &Product, path: &Path) -> Result<Self> {
        let (bytes, listing) =
            (fs::read(path)?, tool::text(&mut product.command(&["disasm"], path))?);
        let file = ElfFile64::parse(&*bytes)?;
        let mut lines: Vec<_> = listing.lines().filter_map(Line::parse).collect();
        let inserted = lines.iter().filter(|it| it.words == INSERTED.1).count();
        lines.retain(|it| it.words != INSERTED.1 && !PADDING.contains(&it.words));
        let mut places = Places { file: &file, lines: &lines, loaded: BTreeMap::new() };
        for (address, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let value = match relocation.target() {
                RelocationTarget::Symbol(index) => {
                    let table = file.dynamic_symbol_table().context("no dynamic symbols")?;
                    format!("{}{:+}", table.symbol_by_index(index)?.name()?, relocation.addend())
                }
                _ => places.name(relocation.addend() as u64),
            };
            places.loaded.insert(address, value);
        }
        let mut summary =
            Self { identity: identity(&file), code: places.code(), inserted, ..Self::default() };
        let loaded =
            places.loaded.iter().map(|(&at, value)| format!("{}: {value}", places.name(at)));
        summary.references.extend(loaded.filter(|it| !it.starts_with("slot")));
        summary.add_sections(&file)?;
        summary.add_symbols(&places)?;
        Ok(summary)
    }

    fn add_sections(&mut self, file: &ElfFile64<'_>) -> Result<()> {
        for section in file.sections().filter(|it| it.address() != 0 && it.size() != 0) {
            let name = section.name()?;
            if !MADE_BY_LINKER.contains(&name) {
                self.sizes.insert(format!(
                    "{name}: {} aligned to {}",
                    section.size(),
                    section.align()
                ));
                if section.kind() != SectionKind::Text {
                    self.data.insert(name.to_owned(), section.data()?.to_vec());
                }
            }
        }
        Ok(())
    }

    fn add_symbols(&mut self, places: &Places<'_>) -> Result<()> {
        let file = places.file;
        let tables = file
            .symbols()
            .map(|it| ("all", it))
            .chain(file.dynamic_symbols().map(|it| ("dynamic", it)));
        for (table, symbol) in tables {
            let (name, address) = (symbol.name()?, symbol.address());
            // The source numbers local symbols that have one name.
            let name =
                name.rsplit_once(".copy").filter(|_| symbol.is_local()).map_or(name, |it| it.0);
            let is_marker =
                matches!(symbol.kind(), object::SymbolKind::File | object::SymbolKind::Section);
            // An assembler defines `.amdgcn.*` and its kin itself.
            if is_marker
                || name == "_DYNAMIC"
                || name.starts_with(".L")
                || name.starts_with(".amdgcn.")
            {
                continue;
            }
            let section = symbol.section_index().map(|it| file.section_by_index(it)).transpose()?;
            let [start, end] = [address, address + symbol.size()]
                .map(|it| if section.is_some() { places.name(it) } else { it.to_string() });
            let is_code = section.as_ref().is_some_and(|it| it.kind() == SectionKind::Text);
            let end = if is_code { end } else { symbol.size().to_string() };
            self.symbols.insert(format!("{table} {name}: {start} to {end}, {:?}", symbol.flags()));
            let offset = address - section.as_ref().map_or(0, |it| it.address());
            self.sizes.insert(format!("{name}: {} at {offset:#x}", symbol.size()));
            if let Some(section) = section.filter(|_| table == "dynamic" && name.ends_with(".kd")) {
                let data = self.data.get_mut(section.name()?);
                let field =
                    data.and_then(|it| it.get_mut(offset as usize + 16..)?.first_chunk_mut());
                let entry = address.wrapping_add(u64::from_le_bytes(std::mem::take(
                    field.context("a short descriptor")?,
                )));
                ensure!(entry.is_multiple_of(256), "the entry of {name} is not aligned");
                self.references.insert(format!("{name}: {}", places.name(entry)));
                // Firmware that preloads arguments starts 256 bytes later.
                let preloads =
                    section.data()?.get(offset as usize + 58).is_some_and(|it| it & 0x7f != 0);
                let text = file.sections().find_map(|it| it.data_range(entry + 248, 8).ok()?);
                if preloads && text == Some(&[0, 0, 0x80, 0xbf].repeat(2)) {
                    self.references
                        .insert(format!("{name}, preloaded: {}", places.name(entry + 256)));
                }
            }
        }
        Ok(())
    }

    fn compare(&self, other: &Self) -> Result<()> {
        same("header", [&self.identity], [&other.identity])?;
        same("instruction", &self.code, &other.code)?;
        same("section", self.data.keys(), other.data.keys())?;
        self.data.iter().try_for_each(|(name, bytes)| same(name, bytes, &other.data[name]))?;
        same("symbol", &self.symbols, &other.symbols)?;
        same("reference", &self.references, &other.references)
    }
}

/// Compilers differ on whether gfx1250 has xnack. "Unsupported" and "any" both run anywhere.
fn identity(file: &ElfFile64<'_>) -> String {
    const XNACK: u32 = 0x300;
    const XNACK_ANY: u32 = 0x100;
    let mut flags = file.flags();
    if let object::FileFlags::Elf { e_flags, .. } = &mut flags
        && e_flags.0 & XNACK == 0
    {
        e_flags.0 |= XNACK_ANY;
    }
    format!("{flags:?} {:?}", file.kind())
}

fn same<I: IntoIterator<Item: PartialEq + Debug>>(what: &str, before: I, after: I) -> Result<()> {
    let (mut before, mut after, mut index) = (before.into_iter(), after.into_iter(), 0);
    loop {
        match (before.next(), after.next()) {
            (None, None) => return Ok(()),
            (before, after) if before == after => index += 1,
            (before, after) => bail!("{what} {index} was {before:?} and is {after:?}"),
        }
    }
}
