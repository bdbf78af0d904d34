use gpubin_bytes::msgpack::Reader;
use gpubin_bytes::{ErrorKind, Input, UntilError};

use crate::read_ahead::ReadAhead;
use crate::{Argument, Error};

const WHAT: &str = "metadata";

/// One MessagePack metadata note.
#[derive(Clone, Copy, Debug)]
pub struct Metadata<'a>(Input<'a>);

impl<'a> Metadata<'a> {
    /// Takes the contents of a note. They are checked as they are read.
    pub fn new(note: impl Into<Input<'a>>) -> Self {
        Self(note.into())
    }

    /// A cursor at its top map, for the keys that have no method here.
    pub fn reader(&self) -> Reader<'a> {
        Reader::new(self.0)
    }

    /// `amdhsa.version`.
    pub fn version(&self) -> Result<Option<[u32; 2]>, Error> {
        let value = self.reader().find("amdhsa.version", WHAT)?;
        value.map(|mut value| numbers(&mut value, "amdhsa.version")).transpose()
    }

    /// `amdhsa.target`: the triple and the target id. It is there from version 4.
    pub fn target(&self) -> Result<Option<&'a [u8]>, Error> {
        let value = self.reader().find("amdhsa.target", WHAT)?;
        Ok(value.map(|mut value| value.str("amdhsa.target")).transpose()?)
    }

    /// `amdhsa.kernels`.
    pub fn kernels(&self) -> impl Iterator<Item = Result<KernelMetadata<'a>, Error>> + use<'a> {
        let mut list = List::in_map(self.reader(), "amdhsa.kernels");
        let mut ahead = ReadAhead::new(self.0);
        UntilError::new(move || {
            let list = list.as_mut().map_err(|error| error.clone())?;
            ahead.of(list.reader.offset());
            list.next(KernelMetadata::read)
        })
    }
}

/// The items of an array that are still to be read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct List<'a> {
    reader: Reader<'a>,
    remaining: u32,
}

impl<'a> List<'a> {
    fn open(mut reader: Reader<'a>, what: &'static str) -> Result<Self, Error> {
        let remaining = reader.array(what)?;
        Ok(Self { reader, remaining })
    }

    fn in_map(map: Reader<'a>, key: &'static str) -> Result<Self, Error> {
        map.find(key, WHAT)?.map_or(Ok(Self::default()), |value| Self::open(value, key))
    }

    #[inline]
    fn next<T>(
        &mut self,
        read: impl FnOnce(&mut Reader<'a>) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        let Some(remaining) = self.remaining.checked_sub(1) else { return Ok(None) };
        self.remaining = remaining;
        read(&mut self.reader).map(Some)
    }
}

/// What the compiler recorded about one kernel. A field is named as its key is, and is `None`
/// where the file does not have that key.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct KernelMetadata<'a> {
    /// The name, mangled if the source was C++.
    pub name: &'a [u8],
    /// The descriptor's symbol: usually the name and `.kd`.
    pub symbol: &'a [u8],
    /// The source language. HIP says `OpenCL C`.
    pub language: Option<&'a [u8]>,
    /// Scalar registers used.
    pub sgpr_count: Option<u32>,
    /// Vector registers used. Where the processor has AGPRs this covers them: never add the two.
    pub vgpr_count: Option<u32>,
    /// Accumulation registers used.
    pub agpr_count: Option<u32>,
    /// How many scalar registers are spilled.
    pub sgpr_spill_count: Option<u32>,
    /// How many vector registers are spilled.
    pub vgpr_spill_count: Option<u32>,
    /// Static LDS, in bytes for each workgroup.
    pub group_segment_fixed_size: Option<u64>,
    /// Scratch, in bytes for each work-item. With a dynamic stack it is a lower bound.
    pub private_segment_fixed_size: Option<u64>,
    /// Whether the stack's size is unknown until run time.
    pub uses_dynamic_stack: Option<bool>,
    /// The size of the arguments, the hidden ones included.
    pub kernarg_segment_size: Option<u64>,
    /// The alignment of the arguments.
    pub kernarg_segment_align: Option<u32>,
    /// 32 or 64.
    pub wavefront_size: Option<u32>,
    /// The largest workgroup that it may be launched with.
    pub max_flat_workgroup_size: Option<u32>,
    /// The only workgroup shape that it may be launched with.
    pub reqd_workgroup_size: Option<[u32; 3]>,
    /// Whether a workgroup may spread over both halves of a workgroup processor.
    pub workgroup_processor_mode: Option<bool>,
    /// Whether the grid must be a multiple of the workgroup.
    pub uniform_work_group_size: Option<bool>,
    pub(crate) map: Option<Reader<'a>>,
    pub(crate) packed_arguments: List<'a>,
    #[cfg(feature = "alloc")]
    pub(crate) yaml_arguments: alloc::vec::Vec<Argument<'a>>,
}

impl<'a> KernelMetadata<'a> {
    /// Its arguments, in order.
    pub fn arguments(&self) -> impl Iterator<Item = Result<Argument<'a>, Error>> {
        let mut list = self.packed_arguments;
        let arguments = UntilError::new(move || list.next(Argument::read));
        #[cfg(feature = "alloc")]
        let arguments = arguments.chain(self.yaml_arguments.iter().copied().map(Ok));
        arguments
    }

    /// A cursor at its MessagePack map, for the keys that have no field here.
    pub fn reader(&self) -> Option<Reader<'a>> {
        self.map
    }

    fn read(map: &mut Reader<'a>) -> Result<Self, Error> {
        let mut reader = *map;
        let mut kernel = Self { map: Some(reader), ..Self::default() };
        let mut name = None;
        macro_rules! fields {
            ($key:expr; $($field:ident: $read:ident),*) => {
                match $key {
                    $(key if key == concat!(".", stringify!($field)).as_bytes() => {
                        kernel.$field = Some(reader.$read(concat!(".", stringify!($field)))?);
                    })*
                    _ => reader.skip()?,
                }
            };
        }
        for _ in 0..reader.map("kernel metadata")? {
            match reader.str("kernel metadata key")? {
                b".name" => name = Some(reader.str(".name")?),
                b".symbol" => kernel.symbol = reader.str(".symbol")?,
                b".args" => {
                    kernel.packed_arguments = List::open(reader, ".args")?;
                    reader.skip()?;
                }
                b".reqd_workgroup_size" => {
                    kernel.reqd_workgroup_size =
                        Some(numbers(&mut reader, ".reqd_workgroup_size")?);
                }
                key => fields!(key;
                    language: str, sgpr_count: unsigned, vgpr_count: unsigned, agpr_count: unsigned,
                    sgpr_spill_count: unsigned, vgpr_spill_count: unsigned,
                    group_segment_fixed_size: unsigned, private_segment_fixed_size: unsigned,
                    uses_dynamic_stack: flag, kernarg_segment_size: unsigned,
                    kernarg_segment_align: unsigned, wavefront_size: unsigned,
                    max_flat_workgroup_size: unsigned, workgroup_processor_mode: flag,
                    uniform_work_group_size: flag
                ),
            }
        }
        kernel.name =
            name.ok_or_else(|| map.error(ErrorKind::Missing { what: "a kernel's .name" }))?;
        *map = reader;
        Ok(kernel)
    }
}

fn numbers<const N: usize>(reader: &mut Reader<'_>, what: &'static str) -> Result<[u32; N], Error> {
    let mut numbers = [0; N];
    for index in 0..reader.array(what)? {
        let number = reader.unsigned(what)?;
        if let Some(slot) = numbers.get_mut(index as usize) {
            *slot = number;
        }
    }
    Ok(numbers)
}

impl core::fmt::Debug for KernelMetadata<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("KernelMetadata")
            .field("name", &gpubin_bytes::quoted(self.name))
            .field("vgpr_count", &self.vgpr_count)
            .field("sgpr_count", &self.sgpr_count)
            .field("agpr_count", &self.agpr_count)
            .field("vgpr_spill_count", &self.vgpr_spill_count)
            .field("sgpr_spill_count", &self.sgpr_spill_count)
            .field("group_segment_fixed_size", &self.group_segment_fixed_size)
            .field("private_segment_fixed_size", &self.private_segment_fixed_size)
            .field("kernarg_segment_size", &self.kernarg_segment_size)
            .field("wavefront_size", &self.wavefront_size)
            .finish_non_exhaustive()
    }
}
