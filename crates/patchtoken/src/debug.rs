use gpubin_bytes::{Input, UntilError};

use crate::raw::{DebugHeader, KernelDebugHeader};
use crate::token::until_nul;
use crate::{Error, MAGIC};

/// What the compiler's `-g` adds to a wrapper, or writes to a `.dbg` file.
#[derive(Clone, Copy, Debug)]
pub struct DebugData<'a> {
    header: &'a DebugHeader,
    kernels: Input<'a>,
}

/// The debug data of one kernel.
#[derive(Clone, Copy, Debug)]
pub struct KernelDebugData<'a> {
    /// The kernel's name.
    pub name: &'a [u8],
    /// An ELF file with DWARF sections.
    pub dwarf: Input<'a>,
    /// The map from vISA to machine code, which newer compilers leave empty.
    pub isa_map: Input<'a>,
}

impl<'a> DebugData<'a> {
    /// Reads the header at the start of `input`.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let input = input.into();
        input.expect_magic(&MAGIC, "debug data")?;
        let header = input.record(0, "debug data header")?;
        Ok(Self { header, kernels: input.skip(size_of::<DebugHeader>() as u64) })
    }

    /// The header.
    pub fn header(&self) -> &'a DebugHeader {
        self.header
    }

    /// The data of each kernel.
    pub fn kernels(&self) -> impl Iterator<Item = Result<KernelDebugData<'a>, Error>> + use<'a> {
        let (mut rest, mut indices) = (self.kernels, 0..self.header.kernel_count.get());
        UntilError::new(move || {
            if indices.next().is_none() {
                return Ok(None);
            }
            let header: &KernelDebugHeader = rest.record(0, "kernel's debug header")?;
            rest = rest.skip(size_of::<KernelDebugHeader>() as u64);
            let mut next = |size: u32, what| {
                rest.slice(0, size.into(), what).inspect(|part| rest = rest.skip(part.len()))
            };
            Ok(Some(KernelDebugData {
                name: until_nul(next(header.name_size.get(), "kernel name")?.bytes()),
                dwarf: next(header.dwarf_size.get(), "kernel's DWARF")?,
                isa_map: next(header.isa_map_size.get(), "kernel's vISA map")?,
            }))
        })
    }
}
