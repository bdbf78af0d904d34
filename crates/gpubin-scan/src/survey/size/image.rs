//! Dividing one image into its parts, on any thread.

use alloc::sync::Arc;
use alloc::vec::Vec;

use elf_sections::{Elf, Section, SectionFlags, SectionType};
use hashbrown::{DefaultHashBuilder, HashMap};

use super::copies::Fingerprint;
use super::{Detail, Part, take};
use crate::found::Mark;
use crate::region::text;
use crate::survey::{Names, Reading, Settings, mangled};
use crate::{Code, Error, Image, Kernel, Place};

pub(super) enum Found<'a> {
    /// A file or a member starts.
    File(Arc<Place>),
    Images(Vec<Measured<'a>>),
}

pub(super) struct Measured<'a> {
    pub(super) image: Image,
    pub(super) fingerprint: Option<Fingerprint<'a>>,
    pub(super) parts: Parts,
}

/// An image's inflated bytes, divided.
#[derive(Default)]
pub(super) struct Parts {
    /// Each part with its size and its count of kernels.
    pub(super) sizes: Vec<(Part, u64, u64)>,
    /// At [`Detail::Kernels`], each kernel with the index of its part and its size there.
    pub(super) kernels: Vec<(usize, u64, Kernel<'static>)>,
    pub(super) names: Names,
}

pub(super) fn measure<'a>(
    mut reading: Reading<'_, 'a>,
    detail: Detail,
    hasher: &DefaultHashBuilder,
) -> Found<'a> {
    let (unit, settings) = (reading.unit, reading.settings);
    if unit.mark == Some(Mark::Start) {
        return Found::File(unit.place().clone());
    }
    let is_shared = unit.images().iter().any(|image| image.range != (0..unit.size()));
    let read = |code: Code<'_>| {
        let fingerprint = is_shared.then(|| Fingerprint::of(code.bytes(), hasher));
        Ok((divide(code, detail, settings)?, fingerprint))
    };
    let images = reading.each_image(|image| is_shared || image.has_kernels(), read);
    let measured = images.into_iter().map(|(image, found)| {
        let (parts, fingerprint) = found.unwrap_or_else(|| (undivided(&image, settings), None));
        let fingerprint =
            if is_shared { fingerprint } else { Some(Fingerprint::of_unit(unit, hasher)) };
        Measured { image, fingerprint, parts }
    });
    Found::Images(measured.collect())
}

fn undivided(image: &Image, settings: &Settings<'_>) -> Parts {
    let part = if image.has_kernels() { Part::Code } else { Part::Intermediate };
    let sizes = settings.kernels.is_none().then_some((part, image.size, 0));
    Parts { sizes: sizes.into_iter().collect(), ..Parts::default() }
}

fn divide(code: Code<'_>, detail: Detail, settings: &Settings<'_>) -> Result<Parts, Error> {
    if !code.image().has_kernels() {
        return Ok(undivided(code.image(), settings));
    }
    let kernels = settings.kernels_of(&code)?;
    let mut parts = Parts::default();
    // Sections may overlap and kernels may share their code, so each takes from what is left.
    let mut left = code.image().size;
    let [mut machine_code, data, debug] = section_sizes(code.bytes());
    if machine_code == 0 {
        let sizes = kernels.iter().filter_map(|kernel| kernel.code_size);
        machine_code = sizes.fold(0, u64::saturating_add);
    }
    let mut code_left = take(&mut left, machine_code);

    let (mut indices, mut stem) = (HashMap::<Vec<u8>, usize>::new(), Vec::new());
    for kernel in &kernels {
        if detail >= Detail::Templates {
            mangled::template(kernel.name, &mut stem);
        }
        let index = *indices.entry_ref(&stem[..]).or_insert_with(|| {
            let part =
                if stem.is_empty() { Part::Code } else { Part::Template(text(&stem).into()) };
            parts.sizes.push((part, 0, 0));
            parts.sizes.len() - 1
        });
        let size = take(&mut code_left, kernel.code_size.unwrap_or(0));
        parts.sizes[index].1 += size;
        parts.sizes[index].2 += 1;
        if detail == Detail::Kernels {
            parts.kernels.push((index, size, kernel.resources()));
        }
    }
    if detail == Detail::Kernels {
        parts.names = Names::default().next(&kernels);
    }
    if settings.kernels.is_none() {
        let (data, debug) = (take(&mut left, data), take(&mut left, debug));
        let rest = [
            (Part::Code, code_left),
            (Part::Data, data),
            (Part::Debug, debug),
            (Part::Metadata, left),
        ];
        parts
            .sizes
            .extend(rest.into_iter().filter(|it| it.1 > 0).map(|(part, size)| (part, size, 0)));
    }
    Ok(parts)
}

/// The sizes of the code, the data and the debug information, if the image is an ELF file.
fn section_sizes(image: &[u8]) -> [u64; 3] {
    let mut sizes = [0_u64; 3];
    let Ok(elf) = Elf::parse(image) else { return sizes };
    for section in elf.sections() {
        if let Some(kind) = section_kind(&elf, &section) {
            sizes[kind] = sizes[kind].saturating_add(section.header().size);
        }
    }
    sizes
}

fn section_kind(elf: &Elf<'_>, section: &Section<'_>) -> Option<usize> {
    const CODE: [&[u8]; 2] = [b".text", b".nv.capmerc."];
    const DATA: [&[u8]; 4] = [b".rodata", b".data", b".nv.constant", b".nv.global.init"];
    let is_among = |starts: &[&[u8]]| starts.iter().any(|start| section.name_starts_with(start));
    let header = section.header();
    match header.kind {
        SectionType::NOBITS => None,
        SectionType::REL | SectionType::RELA => {
            is_debug(&elf.section(header.info).ok()?).then_some(2)
        }
        _ if header.flags.contains(SectionFlags::EXECINSTR) || is_among(&CODE) => Some(0),
        _ if is_among(&DATA) => Some(1),
        _ => is_debug(section).then_some(2),
    }
}

/// What stripping removes from any vendor's image, and the part of a patch-token wrapper that it cannot.
fn is_debug(section: &Section<'_>) -> bool {
    cubin::is_debug_section(section) || section.is_named(b"Intel(R) OpenCL Device Debug")
}
