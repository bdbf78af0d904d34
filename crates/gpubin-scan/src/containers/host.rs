//! Host libraries, executables and objects: ELF, PE and COFF, for any processor.

use alloc::sync::Arc;

use elf_sections::{Elf, SectionFlags, SectionType};
use gpubin_bytes::{Budget, Input, UntilError};
use object::read::StringTable;
use object::read::coff::{CoffHeader, SectionTable};
use object::read::pe::ImageNtHeaders;
use object::{FileKind, LittleEndian, pe};
use offload_bundle::SectionKind;

use super::search::{Expect, search};
use super::{FileFormat, Origin, amd, host_fault, hsa, intel};
use crate::ErrorKind;
use crate::error::Fault;
use crate::found::{Found, Scratch};
use crate::region::Region;

/// A larger section is searched in a task of its own, perhaps on another thread.
const SMALL_SECTION: u64 = 256 << 10;

const WRAPPERS: [&str; 2] = [cubin::WRAPPER_SECTION, offload_bundle::WRAPPER_SECTION];

/// Data that only tools and the unwinder read, so that no program can launch it.
const TOOL_SECTIONS: [&[u8]; 4] = [b".debug", b".zdebug", b".eh_frame", b".gcc_except_table"];

pub(super) const ELF: FileFormat = FileFormat {
    is_head: |head| head.starts_with(&elf_sections::MAGIC),
    open: |file, _, scratch, found| match Elf::parse(file.input()) {
        Ok(elf) if elf.section_count() > 0 => {
            let is_module = hsa::open_split(file, &elf, found);
            if found.check(file, is_module) == Some(true) {
                return Ok(());
            }
            let mut file = file.clone();
            if !elf
                .sections()
                .any(|section| WRAPPERS.iter().any(|name| section.is_named(name.as_bytes())))
            {
                Arc::make_mut(&mut file.place).lacks_wrappers = true;
            }
            open_sections(
                &file,
                elf.named_sections().map(|it| Ok(elf_section(it?))),
                scratch,
                found,
            )
        }
        // The section table comes last, so a file that is cut short has lost that first.
        without_sections => {
            found.check(file, without_sections);
            search(file, Expect::Anything, scratch, found)
        }
    },
};

pub(super) const PE_OR_COFF: FileFormat = FileFormat {
    is_head: |head| {
        use FileKind::{Coff, CoffBig, Pe32, Pe64};
        matches!(FileKind::parse(head), Ok(Coff | CoffBig | Pe32 | Pe64))
    },
    open: |file, origin, scratch, found| {
        let input = file.input();
        match coff_sections(input) {
            Ok(sections) => open_sections(file, sections, scratch, found),
            // A COFF object's magic is two bytes, which any file may start with.
            Err(_) if origin == Origin::Found && !input.bytes().starts_with(b"MZ") => Ok(()),
            Err(error) => {
                found.error(file, host_fault("PE or COFF file", input.offset(), error));
                search(file, Expect::Anything, scratch, found)
            }
        }
    },
};

/// What the walk needs of a section, whichever format it is in.
struct Section<'i> {
    name: &'i [u8],
    /// Its offset and size in the file, unless it has no bytes there.
    stored: Option<(u64, u64)>,
    /// Whether it is plain data, as opposed to instructions or the format's own tables.
    is_data: bool,
}

fn elf_section<'i>((name, section): (&'i [u8], elf_sections::Section<'i>)) -> Section<'i> {
    let header = section.header();
    let is_stored = !matches!(header.kind, SectionType::NOBITS | SectionType::NULL);
    Section {
        name,
        stored: is_stored.then_some((header.offset, header.size)),
        is_data: matches!(header.kind, SectionType::PROGBITS | SectionType::LLVM_OFFLOADING)
            && !header.flags.contains(SectionFlags::EXECINSTR),
    }
}

fn coff_sections(
    file: Input<'_>,
) -> object::Result<impl Iterator<Item = Result<Section<'_>, Fault>>> {
    fn of_image<Headers: ImageNtHeaders>(
        bytes: &[u8],
    ) -> object::Result<(SectionTable<'_>, StringTable<'_>)> {
        let mut offset = pe::ImageDosHeader::parse(bytes)?.nt_headers_offset().into();
        let (headers, _) = Headers::parse(bytes, &mut offset)?;
        let names = headers.symbols(bytes).map(|symbols| symbols.strings()).unwrap_or_default();
        Ok((headers.sections(bytes, offset)?, names))
    }
    fn of_object<Header: CoffHeader>(
        bytes: &[u8],
    ) -> object::Result<(SectionTable<'_>, StringTable<'_>)> {
        let mut offset = 0;
        let header = Header::parse(bytes, &mut offset)?;
        Ok((header.sections(bytes, offset)?, header.symbols(bytes)?.strings()))
    }

    let bytes = file.bytes();
    let kind = FileKind::parse(bytes)?;
    let (table, names) = match kind {
        FileKind::Pe32 => of_image::<pe::ImageNtHeaders32>(bytes)?,
        FileKind::Pe64 => of_image::<pe::ImageNtHeaders64>(bytes)?,
        FileKind::CoffBig => of_object::<pe::AnonObjectHeaderBigobj>(bytes)?,
        _ => of_object::<pe::ImageFileHeader>(bytes)?,
    };
    let mut budget = Budget::shared(file.len(), "the total length of the section names");
    let mut headers = table.iter();
    Ok(UntilError::new(move || {
        let Some(header) = headers.next() else { return Ok(None) };
        let stored = match kind {
            FileKind::Pe32 | FileKind::Pe64 => Some(header.pe_file_range()).filter(|it| it.1 > 0),
            _ => header.coff_file_range(),
        };
        Ok(Some(Section {
            name: budget.take(header.name(names).unwrap_or(header.raw_name()), file.offset())?,
            stored: stored.map(|(offset, size)| (offset.into(), size.into())),
            is_data: !header.characteristics.get(LittleEndian).contains(pe::IMAGE_SCN_MEM_EXECUTE),
        }))
    }))
}

fn open_sections<'a, 'i>(
    file: &Region<'a>,
    sections: impl Iterator<Item = Result<Section<'i>, Fault>>,
    scratch: &mut Scratch,
    found: &mut Found<'a>,
) -> Result<(), Fault> {
    let input = file.input();
    let mut searched = 0;
    let mut emptied = None;
    let (mut has_kpack_reference, mut has_object_bundle) = (false, false);
    for section in sections {
        let Some(Section { name, stored, is_data }) = found.check(file, section) else { continue };
        let (offset, size) = stored.unwrap_or_default();
        let data = input.skip(offset).take(size);
        let is_sequence = cubin::is_fatbin_section(name)
            || brig::is_module_section(name)
            || intel::is_sycl_section(name, data.bytes());
        let kind =
            is_sequence.then_some(SectionKind::Containers).or(SectionKind::of(name, data.bytes()));
        if kind.is_none() && (!is_data || TOOL_SECTIONS.iter().any(|it| name.starts_with(it))) {
            continue;
        }
        let region = file.section(name, data);
        if stored.is_none() {
            emptied = emptied.or(kind.and(Some(region)));
            continue;
        }
        if size > 0 {
            found.check(&region, input.slice(offset, size, "section"));
        }
        searched += data.len();
        if searched > input.len() {
            return Err(Fault::new(input.offset_of(input.len()), ErrorKind::Overlap("sections")));
        }
        let expect = if kind.is_some() { Expect::Sequence } else { Expect::Anything };
        let result = match kind {
            Some(SectionKind::KpackReference) => {
                has_kpack_reference = true;
                amd::kpack_reference(&region, found)
            }
            Some(SectionKind::ObjectEntry(id)) => {
                if !core::mem::replace(&mut has_object_bundle, true) {
                    found.container();
                }
                amd::raw_entry(&region, id, data, scratch, found)
            }
            _ if data.len() <= SMALL_SECTION => search(&region, expect, scratch, found),
            _ => {
                found.task(region, 0, move |region, scratch, found| {
                    search(region, expect, scratch, found)
                });
                continue;
            }
        };
        found.check(&region, result);
    }
    if let (Some(section), false) = (emptied, has_kpack_reference) {
        let why = "the section has no bytes here, as in a file with only debug information";
        found.report(&section, ErrorKind::CodeElsewhere(why));
    }
    Ok(())
}
