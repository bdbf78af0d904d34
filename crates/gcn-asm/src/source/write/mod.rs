//! The text of a planned source.

use alloc::vec::Vec;
use core::fmt::{self, Write};

use elf_sections::{Binding, SectionFlags, SymbolType};

use super::layout::{Home, Symbol};
use super::plan::USUAL_SPAN;
use super::{
    Contents, KERNEL_ALIGNMENT, Kernel, Mark, Place, Reference, S_NOP_0, Source, Span, metadata,
};
use crate::isa::Generation;

mod code;

/// Some whole lines of a [`Source`].
#[derive(Clone, Copy, Debug)]
pub struct SourcePiece<'s> {
    source: &'s Source<'s>,
    part: Part<'s>,
}

#[derive(Clone, Copy, Debug)]
enum Part<'s> {
    Heading,
    Spans(&'s [Span]),
    Metadata(&'s [u8]),
}

impl Source<'_> {
    /// Its text in order. A piece stands for some tens of kilobytes of code or data, or for all of
    /// the metadata.
    pub fn pieces(&self) -> impl Iterator<Item = SourcePiece<'_>> + Send {
        let mut rest = &self.spans[..];
        let spans = core::iter::from_fn(move || {
            let mut size = 0;
            let last = rest.iter().position(|span| {
                size += (span.range.end - span.range.start).max(64);
                size >= USUAL_SPAN
            });
            let spans = rest.split_off(..last.map_or(rest.len(), |last| last + 1))?;
            (!spans.is_empty()).then_some(Part::Spans(spans))
        });
        let parts =
            [Part::Heading].into_iter().chain(spans).chain(self.metadata.map(Part::Metadata));
        parts.map(|part| SourcePiece { source: self, part })
    }
}

impl SourcePiece<'_> {
    /// Appends its text, which is printable ASCII with tabs and newlines.
    pub fn write(&self, out: &mut Vec<u8>) {
        let mut writer = Writer { source: self.source, out };
        // A vector takes all text, and the metadata was written once before.
        let _ = match self.part {
            Part::Heading => writer.heading(),
            Part::Spans(spans) => spans.iter().try_for_each(|span| writer.span(span)),
            Part::Metadata(note) => metadata::write(note, &mut writer),
        };
    }
}

struct Writer<'w> {
    source: &'w Source<'w>,
    out: &'w mut Vec<u8>,
}

impl Write for Writer<'_> {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.out.extend_from_slice(text.as_bytes());
        Ok(())
    }
}

impl Writer<'_> {
    fn heading(&mut self) -> fmt::Result {
        let Source { target, version, isa, layout, .. } = self.source;
        let is_wave64 = isa.is_wave64() && isa.generation >= Generation::Gfx10;
        let flag = if is_wave64 { " --wave64" } else { "" };
        self.write_str("; Debug information is left out. To assemble this file, run either of:\n")?;
        writeln!(self, ";   gpubin asm FILE --target {target}{flag} -o OUT")?;
        write!(self, ";   llvm-mc -triple=amdgcn-amd-amdhsa -mcpu={}", isa.processor())?;
        for (feature, is_on) in [
            ("sramecc", target.sramecc),
            ("xnack", target.xnack),
            ("wavefrontsize64", is_wave64.then_some(true)),
            ("real-true16", (isa.generation >= Generation::Gfx11).then_some(true)),
        ] {
            if let Some(is_on) = is_on {
                write!(self, " -mattr={}{feature}", if is_on { '+' } else { '-' })?;
            }
        }
        self.write_str(" -filetype=obj FILE -o OUT.o && ld.lld -shared OUT.o -o OUT\n\n")?;
        writeln!(self, "\t.amdgcn_target \"amdgcn-amd-amdhsa--{target}\"")?;
        writeln!(self, "\t.amdhsa_code_object_version {version}")?;
        for symbol in layout.symbols.iter().take_while(|it| it.home <= Home::Absolute) {
            self.attributes(symbol, symbol.visibility)?;
            match symbol.home {
                Home::Absolute => {
                    writeln!(self, "\t.set {}, {}", symbol.name, symbol.address as i64)?
                }
                _ => writeln!(self, "\t.extern {}", symbol.name)?,
            }
        }
        Ok(())
    }

    fn attributes(
        &mut self,
        Symbol { name, binding, kind, .. }: &Symbol<'_>,
        visibility: u8,
    ) -> fmt::Result {
        match *binding {
            Binding::GLOBAL => writeln!(self, "\t.globl {name}")?,
            Binding::WEAK => writeln!(self, "\t.weak {name}")?,
            _ => {}
        }
        if let Some(directive) =
            [None, Some("internal"), Some("hidden"), Some("protected")][usize::from(visibility)]
        {
            writeln!(self, "\t.{directive} {name}")?;
        }
        match *kind {
            SymbolType::FUNC => writeln!(self, "\t.type {name},@function"),
            SymbolType::OBJECT => writeln!(self, "\t.type {name},@object"),
            _ => Ok(()),
        }
    }

    fn span(&mut self, span: &Span) -> fmt::Result {
        let (source, start, end) = (self.source, span.range.start, span.range.end);
        let section = &source.layout.sections[span.section];
        if let Contents::Opening = span.contents {
            let flag = |flag, letter| if section.header.flags.contains(flag) { letter } else { "" };
            let (write, run) = (flag(SectionFlags::WRITE, "w"), flag(SectionFlags::EXECINSTR, "x"));
            writeln!(self, "\n\t.section {},\"a{write}{run}\",@{}", section.name, section.kind)?;
            return writeln!(self, "\t.p2align {}", section.header.alignment.max(1).ilog2());
        }
        let mut marks = source.marks_from((span.section, start));
        self.marks(&mut marks, (span.section, start))?;
        let bytes = section.bytes_at(start, end);
        match (span.contents, bytes) {
            (Contents::Code(isa), Some(bytes)) => {
                self.code(isa, (span.section, start), bytes, marks)
            }
            (Contents::Padding(word), _) => {
                let mut next = marks.iter().take_while(|it| it.0 == (span.section, end));
                match end - start < KERNEL_ALIGNMENT && next.any(|it| it.1 == Mark::Entry) {
                    true if word == S_NOP_0 => Ok(()),
                    true => writeln!(self, "\t.p2alignl {}, {word:#x}", KERNEL_ALIGNMENT.ilog2()),
                    false => writeln!(self, "\t.fill {}, 4, {word:#x}", (end - start) / 4),
                }
            }
            (Contents::Data, Some(bytes)) if bytes.iter().any(|&byte| byte != 0) => {
                self.data(bytes)
            }
            (Contents::Data, _) => writeln!(self, "\t.zero {}", end - start),
            (Contents::Address, _) => {
                source.references_from(start).iter().take(1).try_for_each(|it| {
                    self.write_str("\t.quad ")?;
                    self.reference(span.section, &it.1)?;
                    self.write_char('\n')
                })
            }
            (Contents::Descriptor(kernel), _) => self.descriptor(&source.kernels[kernel]),
            _ => Ok(()),
        }
    }

    /// Writes and takes those of `marks` that are at `place`.
    #[inline]
    fn marks(&mut self, marks: &mut &[(Place, Mark)], place: Place) -> fmt::Result {
        let symbols = &self.source.layout.symbols;
        while let Some(((_, mark), rest)) = marks.split_first().filter(|it| it.0.0 <= place) {
            *marks = rest;
            match *mark {
                Mark::SymbolEnd(at) => writeln!(self, "\t.size {0}, .-{0}", symbols[at].name)?,
                Mark::Filler => {}
                Mark::Entry => writeln!(self, "\n\t.p2align {}", KERNEL_ALIGNMENT.ilog2())?,
                Mark::Symbol(at) => {
                    self.attributes(&symbols[at], symbols[at].visibility)?;
                    writeln!(self, "{}:", symbols[at].name)?;
                }
                Mark::Label => writeln!(self, "{}:", self.source.label(place))?,
            }
        }
        Ok(())
    }

    fn descriptor(&mut self, kernel: &Kernel<'_>) -> fmt::Result {
        let Source { layout, isa, target, .. } = self.source;
        let function = &layout.symbols[kernel.function.ok_or(fmt::Error)?];
        self.write_char('\n')?;
        self.attributes(function, layout.symbols[kernel.symbol].visibility)?;
        writeln!(self, "\t.amdhsa_kernel {}", function.name)?;
        for (key, value) in kernel.descriptor.keys(*isa, target.xnack).ok_or(fmt::Error)? {
            writeln!(self, "\t\t.amdhsa_{key} {value}")?;
        }
        self.write_str("\t.end_amdhsa_kernel\n")
    }

    fn data(&mut self, bytes: &[u8]) -> fmt::Result {
        let (words, tail) = bytes.as_chunks::<4>();
        for row in words.chunks(8) {
            self.words(row.iter().map(|word| u32::from_le_bytes(*word)))?;
            self.write_char('\n')?;
        }
        tail.iter().try_for_each(|byte| writeln!(self, "\t.byte {byte:#04x}"))
    }

    fn words(&mut self, words: impl Iterator<Item = u32>) -> fmt::Result {
        let separators = ["\t.long "].into_iter().chain(core::iter::repeat(", "));
        words.zip(separators).try_for_each(|(word, before)| write!(self, "{before}{word:#010x}"))
    }
}

impl Source<'_> {
    fn marks_from(&self, place: Place) -> &[(Place, Mark)] {
        &self.marks[self.marks.partition_point(|it| it.0 < place)..]
    }

    fn references_from(&self, address: u64) -> &[(u64, Reference)] {
        &self.references[self.references.partition_point(|it| it.0 < address)..]
    }

    fn label(&self, (section, address): Place) -> Label {
        let is_shared = self.layout.section_at(address) != Some(section);
        Label { address, ends: is_shared.then_some(section) }
    }
}

/// A label is named for the address that it had.
struct Label {
    address: u64,
    /// The section that ends here, if another starts here too.
    ends: Option<usize>,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, ".L_{:x}", self.address)?;
        self.ends.map_or(Ok(()), |section| write!(f, "_end{section}"))
    }
}
