//! An image as text.

use alloc::string::String;
use alloc::vec::Vec;

use gcn_asm::{Isa, Listing, ListingError};
use gpubin_bytes::Input;

use crate::error::Fault;
use crate::target::intel_device;
use crate::{Code, Compression, Error, ErrorKind, Format, Kernel, Target};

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
    /// Intel machine code, which Intel's IGA library prints.
    Iga {
        /// IGA's number for the instruction set.
        generation: u32,
        /// The kernels.
        kernels: Vec<Kernel<'a>>,
    },
    /// A BRIG module. See [`Code::hsail`].
    Hsail,
}

impl<'a> Code<'a> {
    /// The image as text, or `None` if it is an intermediate form such as bitcode.
    pub fn disassembly(&self) -> Result<Option<Disassembly<'a>>, Error> {
        if matches!(self.image().format, Format::Patchtoken | Format::Zebin) {
            let generation = intel_device(self.image()).and_then(zebin::Device::iga_generation);
            let offset = self.readable().map_or(0, Input::offset);
            let unknown = || self.error(Fault::new(offset, ErrorKind::UnknownInstructionSet));
            let (generation, kernels) = (generation.ok_or_else(unknown)?, self.kernels()?);
            return Ok(Some(Disassembly::Iga { generation, kernels }));
        }
        let read = |input: Input<'a>| match self.image().format {
            Format::Brig => Ok(Some(Disassembly::Hsail)),
            Format::Cubin => sass(input, self.bytes()).map(Some),
            _ if self.image().has_kernels() => listing(input).map(Some),
            _ if self.image().compression == Some(Compression::Opaque) => Ok(None),
            Format::Ptx | Format::Assembly => Ok(Some(Disassembly::Text(self.bytes()))),
            _ => Ok(None),
        };
        self.readable().and_then(read).map_err(|fault| self.error(fault))
    }

    /// The text of a BRIG module: all of it, or the kernels and functions whose names pass `only`.
    pub fn hsail(&self, only: Option<&mut dyn FnMut(&[u8]) -> bool>) -> Result<String, Error> {
        let write = |input| {
            let (module, mut text) = (brig::Module::open(input)?, String::new());
            let result = match only {
                None => module.write_hsail(&mut text),
                Some(is_wanted) => {
                    let mut executables = module.executables().collect::<Result<Vec<_>, _>>()?;
                    executables.retain(|it| it.has_body() && is_wanted(it.name()));
                    module.write_executables(executables, &mut text)
                }
            };
            match result {
                Err(brig::TextError::Module(error)) => Err(error.into()),
                // Writing to a string does not fail.
                _ => Ok(text),
            }
        };
        self.readable().and_then(write).map_err(|fault| self.error(fault))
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
