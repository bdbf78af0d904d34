//! The YAML metadata of version 2, read into the types of the later versions.

use alloc::borrow::Cow;
use alloc::vec::Vec;
use core::str::FromStr;

use gpubin_bytes::Input;
use granit_parser::{Event, Parser, StrInput};

use crate::{Access, AddressSpace, Argument, Error, ErrorKind, KernelMetadata, ValueKind};

/// Hands each kernel of a note to `take`.
pub(crate) fn kernels<'a>(
    note: Input<'a>,
    mut take: impl FnMut(KernelMetadata<'a>) -> Result<(), Error>,
) -> Result<(), Error> {
    let bad = |at: usize| Error::new(note.offset_of(at as u64), ErrorKind::BadYaml);
    let text = str::from_utf8(note.bytes()).map_err(|error| bad(error.valid_up_to()))?;
    let text = text.trim_end_matches('\0');
    let mut yaml = Yaml { note, text, parser: Parser::new_from_str(text), last: 0..0 };
    while matches!(yaml.peek()?, Event::StreamStart { .. } | Event::DocumentStart { .. }) {
        yaml.next()?;
    }
    yaml.map(|yaml, key| match key {
        "Kernels" => yaml.list(|yaml| take(yaml.kernel()?)),
        _ => yaml.skip(),
    })
}

struct Yaml<'a> {
    note: Input<'a>,
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// The bytes of the last event.
    last: core::ops::Range<usize>,
}

impl<'a> Yaml<'a> {
    fn kernel(&mut self) -> Result<KernelMetadata<'a>, Error> {
        let mut it = KernelMetadata::default();
        self.map(|yaml, key| {
            match key {
                "Name" => it.name = yaml.bytes()?,
                "SymbolName" => it.symbol = yaml.bytes()?,
                "Language" => it.language = Some(yaml.bytes()?),
                "Args" => yaml.list(|yaml| {
                    let last = it.yaml_arguments.last();
                    let end = last.map_or(0, |last| last.offset.saturating_add(last.size));
                    yaml.argument(end).map(|argument| it.yaml_arguments.push(argument))
                })?,
                "Attrs" | "CodeProps" => yaml.map(|yaml, key| yaml.property(key, &mut it))?,
                _ => yaml.skip()?,
            }
            Ok(())
        })?;
        Ok(it)
    }

    fn property(&mut self, key: &str, it: &mut KernelMetadata<'a>) -> Result<(), Error> {
        match key {
            "KernargSegmentSize" => {
                it.kernarg_segment_size = Some(self.parse()?);
                // The compiler always writes this key, and leaves out the counts that are 0.
                it.sgpr_spill_count.get_or_insert(0);
                it.vgpr_spill_count.get_or_insert(0);
            }
            "GroupSegmentFixedSize" => it.group_segment_fixed_size = Some(self.parse()?),
            "PrivateSegmentFixedSize" => it.private_segment_fixed_size = Some(self.parse()?),
            "KernargSegmentAlign" => it.kernarg_segment_align = Some(self.parse()?),
            "WavefrontSize" => it.wavefront_size = Some(self.parse()?),
            "NumSGPRs" => it.sgpr_count = Some(self.parse()?),
            "NumVGPRs" => it.vgpr_count = Some(self.parse()?),
            "NumSpilledSGPRs" => it.sgpr_spill_count = Some(self.parse()?),
            "NumSpilledVGPRs" => it.vgpr_spill_count = Some(self.parse()?),
            "MaxFlatWorkGroupSize" => it.max_flat_workgroup_size = Some(self.parse()?),
            "IsDynamicCallStack" => it.uses_dynamic_stack = Some(self.parse()?),
            "ReqdWorkGroupSize" => {
                let mut sizes = Vec::new();
                self.list(|yaml| yaml.parse().map(|size| sizes.push(size)))?;
                it.reqd_workgroup_size = sizes.try_into().ok();
            }
            _ => self.skip()?,
        }
        Ok(())
    }

    /// Reads an argument. Version 2 gives no offsets: each follows the `end` of the last, aligned.
    fn argument(&mut self, end: u64) -> Result<Argument<'a>, Error> {
        let mut it = Argument::default();
        let (mut size, mut alignment) = (None, 1);
        self.map(|yaml, key| {
            match key {
                "Name" => it.name = Some(yaml.bytes()?),
                "TypeName" => it.type_name = Some(yaml.bytes()?),
                "Size" => size = Some(yaml.parse()?),
                "Align" => alignment = yaml.parse()?,
                "ValueKind" => it.kind = ValueKind::from_word(yaml.bytes()?),
                "AddrSpaceQual" => it.address_space = Some(AddressSpace::from_word(yaml.bytes()?)),
                "AccQual" => it.access = yaml.access()?,
                "ActualAccQual" => it.actual_access = yaml.access()?,
                "PointeeAlign" => it.pointee_align = Some(yaml.parse()?),
                "IsConst" => it.is_const = yaml.parse()?,
                "IsRestrict" => it.is_restrict = yaml.parse()?,
                "IsVolatile" => it.is_volatile = yaml.parse()?,
                "IsPipe" => it.is_pipe = yaml.parse()?,
                _ => yaml.skip()?,
            }
            Ok(())
        })?;
        it.size = size.ok_or_else(|| self.missing("an argument's Size"))?;
        it.offset = end.checked_next_multiple_of(alignment).unwrap_or(end);
        Ok(it)
    }

    fn access(&mut self) -> Result<Option<Access<'a>>, Error> {
        Ok(Some(self.bytes()?).filter(|word| word != b"Default").map(Access::from_word))
    }

    fn map(
        &mut self,
        mut value: impl FnMut(&mut Self, &str) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if !matches!(self.next()?, Event::MappingStart { .. }) {
            return Err(self.bad());
        }
        while !matches!(self.peek()?, Event::MappingEnd { .. }) {
            let key = self.scalar()?;
            value(self, key)?;
        }
        self.next().map(drop)
    }

    fn list(&mut self, mut item: impl FnMut(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        if !matches!(self.next()?, Event::SequenceStart { .. }) {
            return Err(self.bad());
        }
        while !matches!(self.peek()?, Event::SequenceEnd { .. }) {
            item(self)?;
        }
        self.next().map(drop)
    }

    fn skip(&mut self) -> Result<(), Error> {
        let mut depth = 0_i64;
        loop {
            match self.next()? {
                Event::MappingStart { .. } | Event::SequenceStart { .. } => depth += 1,
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => depth -= 1,
                _ => {}
            }
            if depth <= 0 {
                return Ok(());
            }
        }
    }

    fn parse<T: FromStr>(&mut self) -> Result<T, Error> {
        self.scalar()?.parse().map_err(|_| self.bad())
    }

    fn bytes(&mut self) -> Result<&'a [u8], Error> {
        self.scalar().map(str::as_bytes)
    }

    /// A scalar, borrowed from the note. One with escapes is given as it was written.
    fn scalar(&mut self) -> Result<&'a str, Error> {
        match self.next()? {
            Event::Scalar { value: Cow::Borrowed(text), .. } => Ok(text),
            Event::Scalar { .. } => {
                Ok(self.text.get(self.last.clone()).unwrap_or("").trim_matches(['\'', '"']))
            }
            _ => Err(self.bad()),
        }
    }

    fn peek(&mut self) -> Result<&Event<'a>, Error> {
        let error = self.bad();
        self.parser.peek().and_then(Result::ok).map(|(event, _)| event).ok_or(error)
    }

    fn next(&mut self) -> Result<Event<'a>, Error> {
        let (event, span) = self.parser.next().and_then(Result::ok).ok_or_else(|| self.bad())?;
        self.last = span.byte_range().unwrap_or(0..0);
        Ok(event)
    }

    fn missing(&self, what: &'static str) -> Error {
        self.note.error(self.last.start as u64, gpubin_bytes::ErrorKind::Missing { what }).into()
    }

    fn bad(&self) -> Error {
        Error::new(self.note.offset_of(self.last.start as u64), ErrorKind::BadYaml)
    }
}
