//! What a dynamic loader reads: symbols, their two hash tables, and `.dynamic`.

use alloc::vec;
use alloc::vec::Vec;

use elf_sections::write::{ENTRY_SIZE, Strings, SymbolEntry};
use elf_sections::{Binding, SectionFlags, SectionHeader, SectionType};

use super::layout::{Layout, Output};
use super::{Definition, Module, Symbol, Visibility};

/// The reserved sections, in the order of [`Dynamic::reserve`].
const SYMBOLS: usize = 0;
const GNU_HASH: usize = 1;
const HASH: usize = 2;
const NAMES: usize = 3;
const RELOCATIONS: usize = 5;
pub(super) const GOT: usize = 6;

const BLOOM_SHIFT: u32 = 26;

impl Symbol {
    pub(super) fn is_exported(&self) -> bool {
        self.binding != Binding::LOCAL
            && matches!(self.visibility, Visibility::Default | Visibility::Protected)
    }
}

pub(super) struct Dynamic {
    /// The index in the module of each exported symbol, and the offset of its name.
    pub(super) symbols: Vec<(usize, u32)>,
    names: Strings,
    gnu_hash: Vec<u8>,
    hash: Vec<u8>,
}

fn gnu_hash(name: &str) -> u32 {
    name.bytes().fold(5381, |hash, byte| hash.wrapping_mul(33).wrapping_add(byte.into()))
}

fn system_v_hash(name: &str) -> u32 {
    let step = |hash: u32, byte: u8| {
        let hash = (hash << 4).wrapping_add(byte.into());
        hash ^ (hash >> 24 & 0xf0)
    };
    name.bytes().fold(0, step) & 0x0fff_ffff
}

fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

impl Dynamic {
    pub(super) fn new(module: &Module) -> Self {
        let mut names = Strings::default();
        let exported = module.symbols.iter().enumerate().filter(|(_, it)| it.is_exported());
        let mut symbols: Vec<_> =
            exported.map(|(index, it)| (index, names.add(&it.name))).collect();
        let hash_of = |&(index, _): &(usize, u32)| {
            let symbol = &module.symbols[index];
            (symbol.definition != Definition::Undefined).then(|| gnu_hash(&symbol.name))
        };
        let bucket_count = (symbols.iter().filter_map(hash_of).count() as u32 / 4).max(1);
        symbols.sort_by_cached_key(|it| hash_of(it).map(|hash| hash % bucket_count));

        let hashes: Vec<_> = symbols.iter().filter_map(hash_of).collect();
        let first = (1 + symbols.len() - hashes.len()) as u32;
        let mut bloom = vec![0u64; (hashes.len() * 12 / 64 + 1).next_power_of_two()];
        let (mut buckets, mut chain) = (vec![0; bucket_count as usize], Vec::new());
        for bucket in hashes.chunk_by(|one, other| one % bucket_count == other % bucket_count) {
            buckets[(bucket[0] % bucket_count) as usize] = first + chain.len() as u32;
            for (left, hash) in (0..bucket.len()).rev().zip(bucket) {
                let word = (hash / 64) as usize % bloom.len();
                bloom[word] |= 1 << (hash % 64) | 1 << (hash >> BLOOM_SHIFT);
                chain.push(hash & !1 | u32::from(left == 0));
            }
        }
        let mut words = vec![bucket_count, first, bloom.len() as u32, BLOOM_SHIFT];
        words.extend(bloom.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]));
        let gnu_hash = bytes_of(&[words, buckets, chain].concat());

        let count = symbols.len() + 1;
        let (mut buckets, mut chain) = (vec![0; count], vec![0; count]);
        for (position, &(index, _)) in (1..).zip(&symbols) {
            let bucket = system_v_hash(&module.symbols[index].name) as usize % count;
            chain[position] = core::mem::replace(&mut buckets[bucket], position as u32);
        }
        let hash = bytes_of(&[vec![count as u32; 2], buckets, chain].concat());
        Self { symbols, names, gnu_hash, hash }
    }

    /// The sections to leave room for.
    pub(super) fn reserve(&self, relocations: Counts, slots: usize) -> Vec<Output<'static>> {
        let (read, write) = (SectionFlags::ALLOC, SectionFlags::ALLOC | SectionFlags::WRITE);
        let entries = |count: usize| count as u64 * ENTRY_SIZE;
        let tags = self.tags(relocations, |_| 0).len() as u64;
        let sections = [
            (".dynsym", SectionType::DYNSYM, read, 8, ENTRY_SIZE, entries(1 + self.symbols.len())),
            (".gnu.hash", SectionType::GNU_HASH, read, 8, 0, self.gnu_hash.len() as u64),
            (".hash", SectionType::HASH, read, 4, 4, self.hash.len() as u64),
            (".dynstr", SectionType::STRTAB, read, 1, 0, self.names.bytes().len() as u64),
            (".dynamic", SectionType::DYNAMIC, write, 8, 16, 16 * tags),
            (".rela.dyn", SectionType::RELA, read, 8, ENTRY_SIZE, entries(relocations.all)),
            (".got", SectionType::PROGBITS, write, 8, 0, 8 * slots as u64),
        ];
        let count =
            if slots > 0 { GOT + 1 } else { RELOCATIONS + usize::from(relocations.all > 0) };
        let needed = sections.into_iter().take(count);
        let outputs = needed.map(|(name, kind, flags, alignment, entry_size, size)| {
            Output::reserved(
                name,
                SectionHeader { entry_size, ..SectionHeader::new(kind, flags, alignment) },
                size,
            )
        });
        outputs.collect()
    }

    fn tags(&self, relocations: Counts, mut address: impl FnMut(usize) -> u64) -> Vec<[u64; 2]> {
        let mut tags = Vec::new();
        if relocations.all > 0 {
            let size = relocations.all as u64 * ENTRY_SIZE;
            tags.extend([
                [DT_RELA, address(RELOCATIONS)],
                [DT_RELASZ, size],
                [DT_RELAENT, ENTRY_SIZE],
            ]);
        }
        if relocations.relative > 0 {
            tags.push([DT_RELACOUNT, relocations.relative as u64]);
        }
        tags.extend([
            [DT_SYMTAB, address(SYMBOLS)],
            [DT_SYMENT, ENTRY_SIZE],
            [DT_STRTAB, address(NAMES)],
            [DT_STRSZ, self.names.bytes().len() as u64],
            [DT_GNU_HASH, address(GNU_HASH)],
            [DT_HASH, address(HASH)],
            [0, 0],
        ]);
        tags
    }

    /// Fills the reserved sections.
    pub(super) fn write(
        &self,
        module: &Module,
        layout: &mut Layout,
        counts: Counts,
        relocations: &[u8],
    ) {
        let Layout { builder, reserved, places, .. } = layout;
        let mut symbols = Vec::new();
        SymbolEntry::NULL.write(&mut symbols);
        for &(index, name) in &self.symbols {
            module.symbols[index].entry(name, |section| places[section]).write(&mut symbols);
        }
        let tags = self.tags(counts, |section| builder.header(reserved[section]).address);
        let tags: Vec<_> = tags.as_flattened().iter().flat_map(|it| it.to_le_bytes()).collect();
        let contents = [
            (&symbols[..], Some(NAMES)),
            (&self.gnu_hash, Some(SYMBOLS)),
            (&self.hash, Some(SYMBOLS)),
            (self.names.bytes(), None),
            (&tags, Some(NAMES)),
            (relocations, Some(SYMBOLS)),
        ];
        for (&index, (bytes, link)) in reserved.iter().zip(contents) {
            builder.data(index).copy_from_slice(bytes);
            builder.header(index).link = link.map_or(0, |link| reserved[link].into());
        }
        builder.header(reserved[SYMBOLS]).info = 1;
    }
}

/// How many relocations the loader applies, and how many of them need no symbol.
#[derive(Clone, Copy)]
pub(super) struct Counts {
    pub(super) all: usize,
    pub(super) relative: usize,
}

const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_RELAENT: u64 = 9;
const DT_STRSZ: u64 = 10;
const DT_SYMENT: u64 = 11;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
const DT_RELACOUNT: u64 = 0x6fff_fff9;
