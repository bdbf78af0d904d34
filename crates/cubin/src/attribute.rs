//! The records of the `.nv.info` sections, and what their payloads mean.

use gpubin_bytes::{Input, UntilError};
use zerocopy::FromBytes;

use crate::{AttributeCode, Error};

/// A 32-bit value of a payload, where it lies in the file.
pub type Word = zerocopy::little_endian::U32;

/// A record's payload as it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data<'a> {
    /// Format 1: none.
    None,
    /// Format 2: one byte.
    Byte(u8),
    /// Format 3: 16 bits.
    Half(u16),
    /// Format 4: any number of bytes.
    Bytes(&'a [u8]),
}

/// One record. Records with unknown codes are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute<'a> {
    /// What it says.
    pub code: AttributeCode,
    /// Its payload, which [`value`](Self::value) interprets.
    pub data: Data<'a>,
}

/// A kernel's parameter. Cubins store no names and no types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its position in the list, from 0.
    pub ordinal: u16,
    /// Its offset from the kernel's parameter base.
    pub offset: u16,
    /// Its size in bytes.
    pub size: u16,
    /// The base-2 logarithm of the alignment of what it points to, or 0.
    pub pointee_alignment_log2: u8,
    /// The memory space that it points into, or 0.
    pub space: u8,
}

/// An indirect branch, and where it may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndirectBranch<'a> {
    /// The instruction's offset in the code.
    pub offset: u32,
    /// The offsets of its targets.
    pub targets: &'a [Word],
}

/// An attribute's payload, typed by its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// The attribute says something by being there.
    Present,
    /// A count, a size or a set of bits.
    Number(u32),
    /// Extents in x, y and z.
    Dimensions([u32; 3]),
    /// A number that belongs to a symbol, such as a function's registers.
    OfSymbol {
        /// The symbol's index.
        symbol: u32,
        /// The number.
        value: u32,
    },
    /// Indices of symbols.
    Symbols(&'a [Word]),
    /// Where the parameters lie.
    ParameterBank {
        /// The index of the symbol of the constant bank's section.
        symbol: u32,
        /// Where they start in the bank.
        base: u16,
        /// Their size.
        size: u16,
    },
    /// One parameter.
    Parameter(Parameter),
    /// Offsets of instructions in the function's code.
    CodeOffsets(&'a [Word]),
    /// Records of `width` words, each of which starts with an offset in the code.
    CodeRecords {
        /// All the records' words.
        words: &'a [Word],
        /// How many words each has.
        width: usize,
    },
    /// Pairs of a kind and an offset in the code. Kind 1 is a spill or a refill.
    Annotations(&'a [[Word; 2]]),
    /// Indirect branches, which [`IndirectBranch::all`] reads.
    IndirectBranches(&'a [Word]),
    /// Words whose meaning is not public.
    Words(&'a [Word]),
    /// A payload that is not whole words.
    Bytes(&'a [u8]),
}

impl<'a> Attribute<'a> {
    /// Its payload, typed. One that does not have its code's usual shape comes as plain words.
    #[inline]
    pub fn value(&self) -> Value<'a> {
        match self.data {
            Data::None => Value::Present,
            Data::Byte(value) => Value::Number(value.into()),
            Data::Half(value) => Value::Number(value.into()),
            Data::Bytes(bytes) => match <[Word]>::ref_from_bytes(bytes) {
                Ok(words) => typed(self.code, words),
                Err(_) => Value::Bytes(bytes),
            },
        }
    }
}

#[inline]
fn typed(code: AttributeCode, words: &[Word]) -> Value<'_> {
    use AttributeCode as C;
    let halves = |word: &Word| (word.get() as u16, (word.get() >> 16) as u16);
    let records = |width| match words.len() % width {
        0 => Value::CodeRecords { words, width },
        _ => Value::Words(words),
    };
    match (code, words) {
        (
            C::REGCOUNT
            | C::FRAME_SIZE
            | C::MIN_STACK_SIZE
            | C::MAX_STACK_SIZE
            | C::SAM_REGION_STACK_SIZE
            | C::SAMPLER_INIT
            | C::LOAD_CACHE_REQUEST,
            [symbol, value],
        ) => Value::OfSymbol { symbol: symbol.get(), value: value.get() },
        (C::PARAM_CBANK, [symbol, place]) => {
            let (base, size) = halves(place);
            Value::ParameterBank { symbol: symbol.get(), base, size }
        }
        (C::KPARAM_INFO | C::KPARAM_INFO_V2, [_, place, shape]) => {
            let (ordinal, offset) = halves(place);
            let [low, second, third, high] = shape.to_bytes();
            let (size, pointee_alignment_log2, space) = match code {
                C::KPARAM_INFO => ((shape.get() >> 18) as u16, low, second & 0xf),
                _ => (halves(shape).0, third, high),
            };
            Value::Parameter(Parameter { ordinal, offset, size, pointee_alignment_log2, space })
        }
        (C::MAX_THREADS | C::REQNTID | C::CTA_PER_CLUSTER, [x, y, z]) => {
            Value::Dimensions([x.get(), y.get(), z.get()])
        }
        (C::EXTERNS | C::SYSCALLS_FALLBACK, _) => Value::Symbols(words),
        (
            C::EXIT_INSTR_OFFSETS
            | C::S2RCTAID_INSTR_OFFSETS
            | C::LD_CACHEMOD_INSTR_OFFSETS
            | C::ATOM_SYS_INSTR_OFFSETS
            | C::COOP_GROUP_INSTR_OFFSETS
            | C::ATOMF16_EMUL_INSTR_OFFSETS
            | C::INT_WARP_WIDE_INSTR_OFFSETS
            | C::SYSCALL_OFFSETS
            | C::SW_WAR_MEMBAR_SYS_INSTR_OFFSETS
            | C::STACK_CANARY_TRAP_OFFSETS
            | C::LOCAL_CTA_ASYNC_STORE_OFFSETS
            | C::IGNOREOOB_CP_ASYNC_BULK_INSTR_OFFSETS,
            _,
        ) => Value::CodeOffsets(words),
        (C::MBARRIER_INSTR_OFFSETS, _) => records(4),
        (C::INSTR_REG_MAP, _) => records(3),
        (C::UNUSED_LOAD_BYTE_OFFSET | C::ATOM16_EMUL_INSTR_REG_MAP, _) => records(2),
        (C::ANNOTATIONS, _) if words.len().is_multiple_of(2) => {
            Value::Annotations(words.as_chunks().0)
        }
        (C::INDIRECT_BRANCH_TARGETS, _)
            if IndirectBranch::all(words).map(|it| 3 + it.targets.len()).sum::<usize>()
                == words.len() =>
        {
            Value::IndirectBranches(words)
        }
        (C::COOP_GROUP_MASK_REGIDS, _) => Value::Words(words),
        (_, [value]) => Value::Number(value.get()),
        _ => Value::Words(words),
    }
}

impl<'a> IndirectBranch<'a> {
    /// The branches in the words of a [`Value::IndirectBranches`].
    pub fn all(mut words: &'a [Word]) -> impl Iterator<Item = Self> {
        core::iter::from_fn(move || {
            let ([offset, _, count], rest) = words.split_first_chunk()?;
            let (targets, rest) = rest.split_at_checked(count.get() as usize)?;
            words = rest;
            Some(Self { offset: offset.get(), targets })
        })
    }
}

#[inline]
pub(crate) fn attributes<'a>(
    section: Result<Input<'a>, Error>,
) -> impl Iterator<Item = Result<Attribute<'a>, Error>> {
    let (mut rest, mut error) = (section.clone().unwrap_or_default(), section.err());
    UntilError::new(move || {
        if rest.is_empty() {
            return error.take().map_or(Ok(None), Err);
        }
        let &[format, code, low, high] = rest.record::<[u8; 4]>(0, "attribute")?;
        let half = u16::from_le_bytes([low, high]);
        let (data, length) = match format {
            1 => (Data::None, 0),
            2 => (Data::Byte(low), 0),
            3 => (Data::Half(half), 0),
            4 => (Data::Bytes(rest.slice(4, half.into(), "attribute")?.bytes()), half.into()),
            _ => return Err(rest.invalid(0, "attribute format", format).into()),
        };
        rest = rest.skip(4 + u64::next_multiple_of(length, 4));
        Ok(Some(Attribute { code: AttributeCode(code), data }))
    })
}
