//! What the instructions of a listing refer to, without addresses.

use std::collections::{BTreeMap, HashMap};

use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, SectionKind};

pub(super) const MADE_BY_LINKER: [&str; 10] = [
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

/// A line of the listing.
pub(super) struct Line<'a> {
    address: u64,
    text: &'a str,
    pub(super) words: &'a str,
}

impl<'a> Line<'a> {
    pub(super) fn parse(line: &'a str) -> Option<Self> {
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
pub(super) struct Places<'a> {
    pub(super) file: &'a ElfFile64<'a>,
    pub(super) lines: &'a [Line<'a>],
    /// What the loader writes, by where.
    pub(super) loaded: BTreeMap<u64, String>,
}

impl Places<'_> {
    pub(super) fn name(&self, address: u64) -> String {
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

    pub(super) fn code(&self) -> Vec<String> {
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
