//! Cutting a listing into pieces, and writing one.

use alloc::vec::Vec;

use super::{Contents, Listing, Region, Section, line};
use crate::{Instruction, Text, VgprBanks};

pub(super) const V2_HEADER_SIZE: usize = 256;

/// A piece takes whole functions until it has this much code.
const USUAL_CODE: usize = 16 << 10;
/// A function is cut only where its text could pass this size, because finding a place to cut
/// takes decoding it once more.
const MOST_TEXT: usize = 32 << 20;
/// The longest line without a symbol's name.
const LONGEST_LINE: usize = 512;
/// From this many zero bytes on, `...` stands for them.
const FEWEST_ZEROS: usize = 8;

/// A place in a listing where a line starts.
#[derive(Clone, Copy, Debug, Default)]
struct Cursor {
    region: usize,
    /// How far into the region.
    done: usize,
    banks: VgprBanks,
}

/// Some whole lines of a [`Listing`].
#[derive(Clone, Copy, Debug)]
pub struct Piece<'l> {
    listing: &'l Listing<'l>,
    start: Cursor,
    end: Cursor,
}

impl Listing<'_> {
    /// Its text in order, as pieces of typically a few hundred kilobytes and at most 64 MiB.
    pub fn pieces(&self) -> impl Iterator<Item = Piece<'_>> + Send {
        let most_code = 4 * (MOST_TEXT / (LONGEST_LINE + self.symbols.longest_name)).max(2);
        let usual_code = USUAL_CODE.min(most_code);
        let mut end = Cursor::default();
        core::iter::from_fn(move || {
            let (start, mut code) = (end, 0);
            while let Some(region) = self.regions.get(end.region).filter(|_| code < usual_code) {
                let rest = region.range.len() - end.done;
                code += rest.max(4);
                end = match rest > most_code {
                    true => self.cut(region, end, end.done + usual_code.next_multiple_of(8)),
                    false => Cursor { region: end.region + 1, ..Cursor::default() },
                };
            }
            (code > 0).then_some(Piece { listing: self, start, end })
        })
    }

    /// The first place in `region` from `done` on where a line starts.
    fn cut(&self, region: &Region<'_>, mut cursor: Cursor, done: usize) -> Cursor {
        if region.contents == Contents::Data {
            return Cursor { done, ..cursor };
        }
        let code = self.sections[region.section].code;
        cursor.done = cursor.done.max(region.header_size());
        while cursor.done < done {
            let step = region.step(code, region.range.start + cursor.done);
            match &step {
                Step::Instruction(instruction) => cursor.banks.follow(instruction),
                Step::Undecodable(_) => cursor.banks = VgprBanks::default(),
                Step::Zeros(_) => {}
            }
            cursor.done += step.size();
        }
        if cursor.done < region.range.len() {
            cursor
        } else {
            Cursor { region: cursor.region + 1, ..Cursor::default() }
        }
    }
}

/// What one line stands for.
enum Step<'a> {
    Instruction(Instruction),
    Undecodable(&'a [u8]),
    Zeros(usize),
}

impl Step<'_> {
    #[inline]
    fn size(&self) -> usize {
        match self {
            Self::Instruction(instruction) => instruction.size(),
            Self::Undecodable(bytes) => bytes.len(),
            Self::Zeros(size) => *size,
        }
    }
}

impl Region<'_> {
    fn header_size(&self) -> usize {
        if self.contents == Contents::V2Kernel { V2_HEADER_SIZE.min(self.range.len()) } else { 0 }
    }

    #[inline(always)]
    fn step<'a>(&self, section: &'a [u8], at: usize) -> Step<'a> {
        let own = &section[at..self.range.end];
        if own.starts_with(&[0; FEWEST_ZEROS]) {
            return Step::Zeros(own.iter().take_while(|&&byte| byte == 0).count() & !3);
        }
        // As in LLVM, an instruction may run past the next symbol.
        let rest = &section[at..];
        self.isa
            .decode(rest)
            .map_or_else(|| Step::Undecodable(&rest[..rest.len().min(4)]), Step::Instruction)
    }
}

impl Piece<'_> {
    /// Appends its text, which is UTF-8 without control characters other than tabs and newlines.
    pub fn write(&self, out: &mut Vec<u8>) {
        let Listing { sections, regions, .. } = self.listing;
        let mut cursor = self.start;
        while (cursor.region, cursor.done) < (self.end.region, self.end.done) {
            let region = &regions[cursor.region];
            let section = &sections[region.section];
            if cursor.done == 0 {
                let is_first =
                    cursor.region == 0 || regions[cursor.region - 1].section != region.section;
                write_heading(section, is_first, region, out);
            }
            let end =
                if cursor.region == self.end.region { self.end.done } else { region.range.len() };
            let range = region.range.start + cursor.done.max(region.header_size())
                ..region.range.start + end;
            if region.contents == Contents::Data {
                line::data(
                    section.address.wrapping_add(range.start as u64),
                    &section.code[range],
                    out,
                );
            } else {
                self.write_code(section, region, range, cursor.banks, out);
            }
            cursor = Cursor { region: cursor.region + 1, ..Cursor::default() };
        }
    }

    fn write_code(
        &self,
        section: &Section<'_>,
        region: &Region<'_>,
        range: core::ops::Range<usize>,
        mut banks: VgprBanks,
        out: &mut Vec<u8>,
    ) {
        let mut text = Text::new();
        let mut at = range.start;
        while at < range.end {
            let address = section.address.wrapping_add(at as u64);
            let step = region.step(section.code, at);
            match &step {
                Step::Instruction(instruction) => {
                    banks.print(instruction, &mut text);
                    match instruction.branch_target(address) {
                        None => {
                            line::instruction(text.as_bytes(), address, instruction.words(), out)
                        }
                        Some(target) => {
                            self.write_branch(section, instruction, &text, [address, target], out)
                        }
                    }
                    if let Some(warning) = instruction.warning() {
                        line::formatted(format_args!(" ; {warning}"), out);
                    }
                    out.push(b'\n');
                }
                Step::Undecodable(bytes) => {
                    banks = VgprBanks::default();
                    line::undecodable(address, bytes, out);
                }
                Step::Zeros(_) => out.extend_from_slice(b"\t\t...\n"),
            }
            at += step.size();
        }
    }

    fn write_branch(
        &self,
        section: &Section<'_>,
        instruction: &Instruction,
        text: &Text,
        [address, target]: [u64; 2],
        out: &mut Vec<u8>,
    ) {
        let (symbols, text) = (&self.listing.symbols, text.as_bytes());
        // The distance is the last operand.
        let start =
            &text[..text.iter().rposition(|&byte| byte == b' ').map_or(0, |space| space + 1)];
        if let Some(label) = symbols.label_at(section.index, target) {
            return line::instruction(
                &[start, &line::quoted(&label.name)].concat(),
                address,
                instruction.words(),
                out,
            );
        }
        line::instruction(text, address, instruction.words(), out);
        // LLVM names no target for a call.
        if let Some(symbol) =
            symbols.before(section.index, target).filter(|_| !start.ends_with(b", "))
        {
            line::target(&symbol.name, target - symbol.address, out);
        }
    }
}

fn write_heading(section: &Section<'_>, is_first: bool, region: &Region<'_>, out: &mut Vec<u8>) {
    if let Some(name) = section.name.as_ref().filter(|_| is_first) {
        out.extend([b"\nDisassembly of section ", &name[..], b":\n"].concat());
    }
    let Some(label) = &region.label else { return };
    line::label(section.address.wrapping_add(region.range.start as u64), label, out);
    if region.header_size() > 0 {
        line::v2_header(label, &section.code[region.range.start..][..region.header_size()], out);
    }
}
