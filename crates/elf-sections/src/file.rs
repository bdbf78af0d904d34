use gpubin_bytes::{Input, UntilError, limits};

use crate::table::{Decode, Table};
use crate::{
    Budget, Error, Header, Section, SectionHeader, SectionType, Segment, SegmentHeader, SymbolTable,
};

/// `SHN_XINDEX` and `PN_XNUM`: the real value is elsewhere.
pub(crate) const EXTENDED: u16 = 0xffff;

/// An ELF file whose header and tables lie within its bytes.
#[derive(Clone, Copy, Debug)]
pub struct Elf<'a> {
    input: Input<'a>,
    header: Header,
    sections: Table<'a, SectionHeader>,
    segments: Table<'a, SegmentHeader>,
    section_names: Option<Input<'a>>,
}

impl<'a> Elf<'a> {
    /// Reads the file at the start of `input`. The cost does not depend on its size.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        const SECTIONS: &str = "section header table";
        let input = input.into();
        let header = Header::parse(input)?;
        let layout = header.layout();

        let mut section_count = 0;
        let mut segment_count = header.segment_count.into();
        let mut names_index = header.section_names_index.into();
        if header.sections_offset != 0 {
            // Extended numbering keeps what does not fit the header in section 0.
            let first: SectionHeader = layout.read(input, header.sections_offset, SECTIONS)?;
            section_count =
                if header.section_count == 0 { first.size } else { header.section_count.into() };
            if header.segment_count == EXTENDED {
                segment_count = first.info.into();
            }
            if header.section_names_index == EXTENDED {
                names_index = first.link;
            }
        }
        let sections = (header.sections_offset, section_count, header.section_header_size.into());
        let segments = (header.segments_offset, segment_count, header.segment_header_size.into());
        let mut elf = Self {
            input,
            header,
            sections: Table::parse(input, layout, sections, SECTIONS)?,
            segments: Table::parse(input, layout, segments, "program header table")?,
            section_names: None,
        };
        if names_index != 0 && section_count != 0 {
            elf.section_names = Some(elf.section(names_index)?.data()?);
        }
        Ok(elf)
    }

    /// The bytes that were parsed, with whatever follows the file.
    pub fn input(&self) -> Input<'a> {
        self.input
    }

    /// The file header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// How many sections there are, the null section included.
    pub fn section_count(&self) -> u32 {
        self.sections.len()
    }

    /// The sections, in the order of their table.
    #[inline]
    pub fn sections(&self) -> impl DoubleEndedIterator<Item = Section<'a>> + Clone + use<'a> {
        let (file, names, layout) = (self.input, self.section_names, self.sections.layout);
        self.sections.iter().map(move |(index, header)| Section {
            index,
            header,
            file,
            names,
            layout,
        })
    }

    /// Each section with its name, or else why it has none.
    ///
    /// It ends with an error once the names add up to [`MAX_REUSE`](gpubin_bytes::limits::MAX_REUSE) times the file.
    pub fn named_sections(
        &self,
    ) -> impl Iterator<Item = Result<(&'a [u8], Section<'a>), Error>> + use<'a> {
        let (mut sections, names) = (self.sections(), self.section_names.unwrap_or_default());
        let mut budget = Budget::shared(self.input.len(), "the total length of the section names");
        let named = UntilError::new(move || {
            let Some(section) = sections.next() else { return Ok(None) };
            let (name, start) = (section.name(), names.skip(section.header.name_offset.into()));
            // A name without an end has been searched this far.
            let searched = start.take(limits::MAX_NAME_LENGTH).bytes();
            budget.spend(name.as_ref().unwrap_or(&searched).len() as u64, start.offset())?;
            Ok(Some(name.map(|name| (name, section))))
        });
        named.map(Result::flatten)
    }

    /// The section with this index.
    #[inline(always)]
    pub fn section(&self, index: u32) -> Result<Section<'a>, Error> {
        Ok(self.view(index, self.sections.require(index, "section")?))
    }

    /// The first section with this name.
    pub fn section_by_name(&self, name: impl AsRef<[u8]>) -> Option<Section<'a>> {
        self.sections().find(|section| section.is_named(name.as_ref()))
    }

    /// The first section of this type.
    #[inline]
    pub fn section_by_type(&self, kind: SectionType) -> Option<Section<'a>> {
        self.sections().find(|section| section.header().kind == kind)
    }

    /// The segments, in the order of the program headers.
    pub fn segments(&self) -> impl DoubleEndedIterator<Item = Segment<'a>> + Clone + use<'a> {
        let (file, layout) = (self.input, self.header.layout());
        self.segments.iter().map(move |(_, header)| Segment { header, file, layout })
    }

    /// The full symbol table. It is empty if the file has none.
    pub fn symbols(&self) -> Result<SymbolTable<'a>, Error> {
        self.first_symbol_table(SectionType::SYMTAB)
    }

    /// The dynamic symbol table. It is empty if the file has none.
    pub fn dynamic_symbols(&self) -> Result<SymbolTable<'a>, Error> {
        self.first_symbol_table(SectionType::DYNSYM)
    }

    /// What one pass over the sections and the symbols may spend on [their names](crate::Symbol::name_within).
    pub fn name_budget(&self) -> Budget {
        Budget::shared(self.input.len(), "the total length of the names")
    }

    /// Where the last of the file header, the section table and the program headers ends.
    pub fn tables_end(&self) -> u64 {
        let end = |at: u64, table: Input<'_>| if table.is_empty() { 0 } else { at + table.len() };
        Header::size(self.header.class)
            .max(end(self.header.sections_offset, self.sections.input))
            .max(end(self.header.segments_offset, self.segments.input))
    }

    /// The length of a file that is followed by other data: where its last part ends.
    ///
    /// `is_stored` can rule out sections of a processor's own types that take no room in the file.
    pub fn size(&self, is_stored: impl Fn(&SectionHeader) -> bool) -> Result<u64, Error> {
        let mut end = self.tables_end();
        let mut cover = |data: Input<'_>| {
            if !data.is_empty() {
                end = end.max(data.offset() - self.input.offset() + data.len());
            }
        };
        for section in self.sections().filter(|section| is_stored(section.header())) {
            cover(section.data()?);
        }
        if self.section_count() == 0 {
            for segment in self.segments() {
                cover(segment.data()?);
            }
        }
        Ok(end)
    }

    fn first_symbol_table(&self, kind: SectionType) -> Result<SymbolTable<'a>, Error> {
        match self.section_by_type(kind) {
            Some(section) => SymbolTable::parse(self, &section),
            None => Ok(SymbolTable::empty(self.header.layout())),
        }
    }

    #[inline]
    fn view(&self, index: u32, header: SectionHeader) -> Section<'a> {
        let layout = self.header.layout();
        Section { index, header, file: self.input, names: self.section_names, layout }
    }
}
