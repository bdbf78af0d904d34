//! The listing of a code object, as `llvm-objdump -d` prints it.

mod line;
mod piece;
mod symbols;

use alloc::borrow::Cow;
use alloc::vec::Vec;
use core::ops::Range;

use elf_sections::{SectionFlags, SymbolType};
use hsaco::{CodeObject, Descriptor, Input};
pub use piece::Piece;
use symbols::{Name, Symbols};

use crate::Isa;
use crate::limits::{ANY_RATIO_TARGET_NAMES, MAX_TARGET_NAMES_RATIO};

/// Why a code object cannot be listed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ListingError {
    /// It is damaged, or past a [limit](crate::limits).
    #[error(transparent)]
    Object(#[from] hsaco::Error),
    /// Its processor, which has this machine number, is newer than the tables.
    #[error("the instruction set of the processor with the number {0:#04x} is not known")]
    UnknownProcessor(u8),
}

impl From<elf_sections::Error> for ListingError {
    fn from(error: elf_sections::Error) -> Self {
        Self::Object(error.into())
    }
}

/// The text of all code in a code object: that of `llvm-objdump -d` from its line
/// `Disassembly of section` on.
///
/// It comes in [pieces](Self::pieces) of bounded size, which can be written on any thread.
///
/// ```
/// # let path = "../../fixtures/amd/gfx1100.hsaco";
/// let file = std::fs::read(path)?;
/// let listing = gcn_asm::Listing::new(&hsaco::CodeObject::parse(&file)?)?;
/// let mut text = Vec::new();
/// listing.pieces().for_each(|piece| piece.write(&mut text));
/// assert!(text.starts_with(b"\nDisassembly of section .text:\n\n0000000000001d00 <saxpy>:\n"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Listing<'a> {
    sections: Vec<Section<'a>>,
    regions: Vec<Region<'a>>,
    symbols: Symbols<'a>,
}

#[derive(Clone, Debug)]
struct Section<'a> {
    index: u32,
    /// Bare instruction words have none.
    name: Option<Name<'a>>,
    address: u64,
    code: &'a [u8],
}

/// The bytes from one symbol to the next.
#[derive(Clone, Debug)]
struct Region<'a> {
    /// An index into the listing's sections.
    section: usize,
    range: Range<usize>,
    label: Option<Name<'a>>,
    /// The functions that start here, and whether each has any code.
    functions: Vec<(&'a [u8], bool)>,
    contents: Contents,
    isa: Isa,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Contents {
    Code,
    /// An `amd_kernel_code_t`, and then code.
    V2Kernel,
    Data,
}

impl<'a> Listing<'a> {
    /// Prepares the listing of a code object. Each kernel is read in the wave size that its
    /// descriptor has, and other code in that of the kernels if they all agree.
    ///
    /// # Errors
    ///
    /// If its processor is not known, its sections or symbols are damaged, or its names are past
    /// the [limits](crate::limits). Bytes that are no instruction are listed as data.
    pub fn new(object: &CodeObject<'a>) -> Result<Self, ListingError> {
        let processor = object.target()?.and_then(|target| target.processor());
        let isa =
            processor.and_then(Isa::new).ok_or(ListingError::UnknownProcessor(object.machine()))?;
        let elf = object.elf();
        let mut names = elf.name_budget();
        let symbols = Symbols::read(elf, &mut names)?;
        let mut listing = Self { sections: Vec::new(), regions: Vec::new(), symbols };
        let waves = wave_sizes(object);
        let common = isa.with_wave64(!waves.is_empty() && waves.iter().all(|wave| wave.1));

        let mut total = 0;
        for section in
            elf.sections().filter(|it| it.header().flags.contains(SectionFlags::EXECINSTR))
        {
            let data = section.data()?;
            // Sections that overlap could make a listing of any length from a small file.
            total += data.len();
            elf.input().slice(0, total, "the code of all sections").map_err(hsaco::Error::from)?;
            let (index, address) = (section.index(), section.header().address);
            let name = symbols::printable(section.name_within(&mut names)?);
            listing.sections.push(Section {
                index,
                name: Some(name.clone()),
                address,
                code: data.bytes(),
            });
            let mut isa = common;
            listing.add_regions(name, |start, is_function| {
                let kernel =
                    waves.binary_search_by_key(&data.offset_of(start as u64), |wave| wave.0);
                match kernel {
                    Ok(at) => isa = common.with_wave64(waves[at].1),
                    Err(_) if is_function => isa = common,
                    // A label inside a kernel changes nothing.
                    Err(_) => {}
                }
                isa
            });
        }
        listing.check_target_names(elf.input())?;
        Ok(listing)
    }

    /// Each branch prints a name, so a long name and many branches would multiply.
    fn check_target_names(&self, file: Input<'_>) -> Result<(), hsaco::Error> {
        let limit = ANY_RATIO_TARGET_NAMES.max(MAX_TARGET_NAMES_RATIO * file.len());
        let most_branches = file.len() / 4;
        if most_branches.saturating_mul(self.symbols.longest_name as u64) <= limit {
            return Ok(());
        }
        let total = self.regions.iter().map(|region| self.target_names_length(region)).sum();
        let what = "the length of the names of all branches' targets";
        Ok(gpubin_bytes::limits::check(total, limit, what, file.offset())?)
    }

    /// To spare decoding all code, this takes a literal that looks like a branch for one.
    fn target_names_length(&self, region: &Region<'_>) -> u64 {
        /// The top four bits of SOPK and SOPP, the encodings that have branches.
        const MAY_BRANCH: u8 = 0xb;
        let Section { index, address, code, .. } = self.sections[region.section];
        let name_length = |at: usize| {
            code.get(at + 3).filter(|&&top| top >> 4 == MAY_BRANCH)?;
            let instruction = region.isa.decode(&code[at..])?;
            let target = instruction.branch_target(address.wrapping_add(at as u64))?;
            let label = self.symbols.label_at(index, target);
            Some(label.or_else(|| self.symbols.before(index, target))?.name.len() as u64)
        };
        region.range.clone().step_by(4).filter_map(name_length).sum()
    }

    /// Prepares the listing of bare instruction words, which start at the address 0.
    pub fn raw(isa: Isa, code: &'a [u8]) -> Self {
        let (range, contents) = (0..code.len(), Contents::Code);
        Self {
            sections: alloc::vec![Section { index: 0, name: None, address: 0, code }],
            regions: alloc::vec![Region {
                section: 0,
                range,
                label: None,
                functions: Vec::new(),
                contents,
                isa
            }],
            symbols: Symbols::default(),
        }
    }

    /// Keeps only the functions whose names pass `is_wanted`, with the labels inside them.
    pub fn retain_functions(&mut self, mut is_wanted: impl FnMut(&[u8]) -> bool) {
        let mut is_inside = false;
        self.regions.retain_mut(|region| {
            if region.functions.is_empty() {
                return is_inside;
            }
            // An empty kernel has the address of the next one, whose code is not its own.
            let wanted = region.functions.iter().filter(|it| is_wanted(it.0)).max_by_key(|it| it.1);
            is_inside = wanted.is_some_and(|wanted| wanted.1);
            if let Some(&(name, has_code)) = wanted {
                region.label = Some(symbols::printable(name));
                region.range.end = if has_code { region.range.end } else { region.range.start };
            }
            wanted.is_some()
        });
    }

    /// Cuts the last section at its symbols.
    fn add_regions(&mut self, name: Name<'a>, mut isa_at: impl FnMut(usize, bool) -> Isa) {
        let section = self.sections.len() - 1;
        let Section { index, address, code, .. } = self.sections[section];
        if !code.is_empty() {
            self.symbols.name_start(index, address, name);
        }
        let first = self.regions.len();
        for (start, group) in self.symbols.in_section(index, address, code.len()) {
            if let Some(last) = self.regions[first..].last_mut() {
                last.range.end = start;
            }
            let is_code = |it: &&symbols::Symbol<'_>| {
                !matches!(it.kind, SymbolType::OBJECT | SymbolType::COMMON)
            };
            let shown = group.iter().rfind(is_code);
            let contents = match shown {
                None => Contents::Data,
                Some(_) if group.iter().any(|it| it.kind == symbols::V2_KERNEL) => {
                    Contents::V2Kernel
                }
                Some(_) => Contents::Code,
            };
            let functions =
                group.iter().filter(|it| matches!(it.kind, SymbolType::FUNC | symbols::V2_KERNEL));
            let has_sizes = functions.clone().any(|it| it.size > 0);
            let functions: Vec<_> =
                functions.map(|it| (it.raw_name, it.size > 0 || !has_sizes)).collect();
            let entry =
                start + if contents == Contents::V2Kernel { piece::V2_HEADER_SIZE } else { 0 };
            let isa = isa_at(entry, !functions.is_empty());
            let label = shown.or(group.last()).map(|it| Cow::clone(&it.name));
            self.regions.push(Region {
                section,
                range: start..code.len(),
                label,
                functions,
                contents,
                isa,
            });
        }
    }
}

/// Where each kernel's code starts in the file, and whether it is wave64. Sorted.
fn wave_sizes(object: &CodeObject<'_>) -> Vec<(u64, bool)> {
    // Damaged metadata is no reason to withhold the instructions.
    let kernels = object.kernels().unwrap_or_default();
    let wave = |kernel: &hsaco::Kernel<'_>| {
        let is_wave64 = match kernel.descriptor()? {
            Descriptor::Current(descriptor) => !descriptor.is_wave32(),
            Descriptor::V2(header) => header.wavefront_size != 5,
        };
        Some((kernel.code().filter(|code| !code.is_empty())?.offset(), is_wave64))
    };
    let mut waves: Vec<_> = kernels.iter().filter_map(wave).collect();
    waves.sort_unstable();
    waves
}
