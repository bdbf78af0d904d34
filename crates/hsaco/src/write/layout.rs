//! Where the sections of a loadable object go. It follows ld.lld, so that addresses agree.

use alloc::vec;
use alloc::vec::Vec;

use elf_sections::write::Builder;
use elf_sections::{
    SectionFlags, SectionHeader, SectionType, SegmentFlags, SegmentHeader, SegmentType,
};

use super::Module;

const PAGE: u64 = 0x1000;
const HEADER_SIZE: u64 = 64;
const SEGMENT_HEADER_SIZE: u64 = 56;

/// `.text.x` becomes part of `.text`, and so on.
const MERGED: [&str; 7] =
    [".text", ".rodata", ".data.rel.ro", ".data", ".bss", ".init_array", ".fini_array"];

/// The segments, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Region {
    Constant,
    Code,
    /// What only the loader writes.
    Relocated,
    Variable,
    NotLoaded,
}

/// A section of the file.
pub(super) struct Output<'a> {
    name: &'a str,
    header: SectionHeader,
    /// The sections of the module in it, each with its offset.
    parts: Vec<(usize, u64)>,
}

impl<'a> Output<'a> {
    /// A section of zeros, to fill in once addresses are known.
    pub(super) fn reserved(name: &'a str, header: SectionHeader, size: u64) -> Self {
        Self { name, header: SectionHeader { size, ..header }, parts: Vec::new() }
    }

    fn region(&self) -> Region {
        let has = |flag| self.header.flags.contains(flag);
        match self.name {
            _ if !has(SectionFlags::ALLOC) => Region::NotLoaded,
            _ if has(SectionFlags::EXECINSTR) => Region::Code,
            _ if !has(SectionFlags::WRITE) => Region::Constant,
            ".data.rel.ro" | ".init_array" | ".fini_array" | ".dynamic" | ".got" => {
                Region::Relocated
            }
            _ => Region::Variable,
        }
    }

    fn rank(&self) -> (Region, u8) {
        let rank = match self.header.kind {
            SectionType::NOTE => 0,
            SectionType::NOBITS => 3,
            _ if self.parts.is_empty() && self.region() == Region::Constant => 1,
            _ => 2,
        };
        (self.region(), rank)
    }
}

/// A file with every section in place.
pub(super) struct Layout {
    pub(super) builder: Builder,
    pub(super) segments: Vec<SegmentHeader>,
    /// For each section of the module, the index of the one that holds it and its address.
    pub(super) places: Vec<(u16, u64)>,
    /// The index of each reserved section.
    pub(super) reserved: Vec<u16>,
}

fn merge(module: &Module) -> Vec<Output<'_>> {
    let mut outputs: Vec<Output> = Vec::new();
    let mut by_name = hashbrown::HashMap::new();
    let mut sections: Vec<_> = module.sections.iter().enumerate().collect();
    // Constructors run in the order of the number at the end of their section's name.
    sections.sort_by_key(|(_, it)| match it.kind {
        SectionType::INIT_ARRAY | SectionType::FINI_ARRAY => {
            it.name.rsplit('.').next().and_then(|it| it.parse().ok()).unwrap_or(u32::MAX)
        }
        _ => 0,
    });
    for (index, section) in sections {
        let is_in = |name: &&str| {
            section.name.strip_prefix(name).is_some_and(|it| it.is_empty() || it.starts_with('.'))
        };
        let name = MERGED.into_iter().find(is_in).unwrap_or(&section.name);
        let flags =
            section.flags & (SectionFlags::ALLOC | SectionFlags::WRITE | SectionFlags::EXECINSTR);
        let position = *by_name.entry((name, section.kind.0, flags.bits())).or_insert_with(|| {
            outputs.push(Output::reserved(name, SectionHeader::new(section.kind, flags, 1), 0));
            outputs.len() - 1
        });
        let Output { header, parts, .. } = &mut outputs[position];
        let offset = header.size.next_multiple_of(section.alignment);
        header.alignment = header.alignment.max(section.alignment);
        header.size = offset + section.data.len() as u64;
        parts.push((index, offset));
    }
    outputs
}

fn segment(
    kind: SegmentType,
    flags: SegmentFlags,
    header: &SectionHeader,
    alignment: u64,
) -> SegmentHeader {
    let (offset, address, memory_size) = (header.offset, header.address, header.size);
    let file_size = if header.kind == SectionType::NOBITS { 0 } else { memory_size };
    SegmentHeader {
        kind,
        flags,
        offset,
        address,
        physical_address: address,
        file_size,
        memory_size,
        alignment,
    }
}

impl Layout {
    /// `reserved` must have a `.dynamic`.
    pub(super) fn new<'a>(module: &'a Module, reserved: Vec<Output<'a>>) -> Self {
        let reserved_count = reserved.len();
        let own = merge(module).into_iter().map(|output| (output, None));
        let mut outputs: Vec<_> = own.chain(reserved.into_iter().zip((0..).map(Some))).collect();
        outputs.sort_by_key(|(output, _)| output.rank());
        let regions = || outputs.chunk_by(|one, other| one.0.region() == other.0.region());
        let is_loaded = |output: &Output| output.region() != Region::NotLoaded;
        let is_note =
            |output: &Output| is_loaded(output) && output.header.kind == SectionType::NOTE;
        let loads = regions().filter(|region| is_loaded(&region[0].0)).count();
        let count = 4 + loads + outputs.iter().filter(|it| is_note(&it.0)).count();

        let mut layout = Self {
            builder: Builder::new(count as u16),
            segments: Vec::new(),
            places: vec![(0, 0); module.sections.len()],
            reserved: vec![0; reserved_count],
        };
        let (read, write) = (SegmentFlags::READ, SegmentFlags::READ | SegmentFlags::WRITE);
        let nothing = SectionHeader::new(SectionType::NULL, SectionFlags::empty(), 0);
        let size = count as u64 * SEGMENT_HEADER_SIZE;
        let table = SectionHeader { offset: HEADER_SIZE, address: HEADER_SIZE, size, ..nothing };
        layout.segments.push(segment(SegmentType::PHDR, read, &table, 8));
        let (mut others, mut notes) = (Vec::new(), Vec::new());
        let mut end = layout.builder.offset();
        for region in regions() {
            let kind = region[0].0.region();
            let flags = match kind {
                Region::Constant | Region::NotLoaded => read,
                Region::Code => read | SegmentFlags::EXECUTE,
                Region::Relocated | Region::Variable => write,
            };
            // A segment starts on a new page in memory, but not in the file.
            let alignment = region.iter().map(|it| it.0.header.alignment).fold(PAGE, u64::max);
            let mut load = segment(SegmentType::LOAD, flags, &nothing, alignment);
            if kind != Region::Constant {
                let (offset, first) = (layout.builder.offset(), region[0].0.header.alignment);
                load.offset = offset.next_multiple_of(first);
                load.address =
                    (end.next_multiple_of(alignment) + offset % alignment).next_multiple_of(first);
                (load.physical_address, end) = (load.address, load.address);
            }
            for (output, reserved) in region {
                let mut header = output.header;
                if is_loaded(output) {
                    header.address = end.next_multiple_of(header.alignment);
                    end = header.address + header.size;
                    load.memory_size = end - load.address;
                    if header.kind != SectionType::NOBITS {
                        layout.builder.pad_to(load.offset + header.address - load.address);
                        load.file_size = load.memory_size;
                    }
                }
                let index = layout.add(module, output, header);
                reserved.iter().for_each(|&it: &usize| layout.reserved[it] = index);
                let header = layout.builder.header(index);
                if is_note(output) {
                    notes.push(segment(SegmentType::NOTE, read, header, header.alignment));
                } else if header.kind == SectionType::DYNAMIC {
                    others.push(segment(SegmentType::DYNAMIC, write, header, 8));
                }
            }
            if kind == Region::Relocated {
                load.memory_size = end.next_multiple_of(PAGE) - load.address;
                others.push(SegmentHeader {
                    kind: SegmentType::GNU_RELRO,
                    flags: read,
                    alignment: 1,
                    ..load
                });
            }
            layout.segments.extend((kind != Region::NotLoaded).then_some(load));
        }
        others.push(segment(SegmentType::GNU_STACK, write, &nothing, 0));
        layout.segments.extend(others.into_iter().chain(notes));
        layout
    }

    fn add(&mut self, module: &Module, output: &Output, header: SectionHeader) -> u16 {
        let has_bytes = header.kind != SectionType::NOBITS;
        let index = self.builder.section(output.name, header, &[]);
        let added = self.builder.header(index);
        added.size = header.size;
        let end = added.offset + if has_bytes { header.size } else { 0 };
        self.builder.pad_to(end);
        for &(section, offset) in &output.parts {
            self.places[section] = (index, header.address + offset);
            if has_bytes {
                let data = &module.sections[section].data;
                self.builder.data(index)[offset as usize..][..data.len()].copy_from_slice(data);
            }
        }
        index
    }

    /// The bytes of a section of the file from an address on.
    pub(super) fn bytes_at(&mut self, index: u16, address: u64) -> &mut [u8] {
        let offset = address - self.builder.header(index).address;
        &mut self.builder.data(index)[offset as usize..]
    }
}
