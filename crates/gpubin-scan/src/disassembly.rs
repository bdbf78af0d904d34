//! An image as text.

use alloc::vec::Vec;

use gcn_asm::{Isa, Listing, ListingError};
use gpubin_bytes::Input;

use crate::error::Fault;
use crate::{Code, Compression, Error, ErrorKind, Format, Target};

/// The means to show an image as text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Disassembly<'a> {
    /// AMD machine code.
    Listing(Listing<'a>),
    /// An image that is text already. It may hold control characters.
    Text(&'a [u8]),
    /// NVIDIA machine code, whose encoding is not public. `nvdisasm` prints it.
    Sass {
        /// The cubin.
        cubin: &'a [u8],
        /// Each function's name and the index of its symbol, which `nvdisasm -fun` takes.
        functions: Vec<(&'a [u8], u32)>,
    },
}

impl<'a> Code<'a> {
    /// The image as text, or `None` if it is an intermediate form such as bitcode.
    pub fn disassembly(&self) -> Result<Option<Disassembly<'a>>, Error> {
        let read = |input| match self.image().format {
            Format::Cubin => sass(input, self.bytes()).map(Some),
            _ if self.image().has_kernels() => listing(input).map(Some),
            _ if self.image().compression == Some(Compression::Opaque) => Ok(None),
            Format::Ptx | Format::Assembly => Ok(Some(Disassembly::Text(self.bytes()))),
            _ => Ok(None),
        };
        self.readable().and_then(read).map_err(|fault| self.error(fault))
    }
}

fn listing(input: Input<'_>) -> Result<Disassembly<'_>, Fault> {
    match Listing::new(&hsaco::CodeObject::parse(input)?) {
        Ok(listing) => Ok(Disassembly::Listing(listing)),
        Err(ListingError::Object(error)) => Err(error.into()),
        Err(_) => Err(Fault::new(input.offset(), ErrorKind::UnknownInstructionSet)),
    }
}

fn sass<'a>(input: Input<'a>, cubin: &'a [u8]) -> Result<Disassembly<'a>, Fault> {
    let functions = cubin::Cubin::parse(input)?.functions()?;
    let functions = functions.map(|function| function.map(|it| (it.name(), it.symbol().index())));
    Ok(Disassembly::Sass { cubin, functions: functions.collect::<Result<_, _>>()? })
}

impl Target {
    /// Its instruction set, if it is an AMD processor that the disassembler knows.
    pub fn isa(&self) -> Option<Isa> {
        let name = alloc::string::ToString::to_string(self);
        Isa::new(gfx_target::TargetId::parse(&name).ok()?.processor()?)
    }
}
