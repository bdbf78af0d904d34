//! An image as text.

use alloc::string::String;
use alloc::vec::Vec;

use brig::{Module, TextError};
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
    /// A BRIG module.
    Hsail(Hsail<'a>),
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
            Format::Brig => Ok(Some(Disassembly::Hsail(Hsail(*self)))),
            Format::Cubin => sass(input, self.bytes()).map(Some),
            _ if self.image().has_kernels() => listing(input).map(Some),
            _ if self.image().compression == Some(Compression::Opaque) => Ok(None),
            Format::Ptx | Format::Assembly => Ok(Some(Disassembly::Text(self.bytes()))),
            _ => Ok(None),
        };
        self.readable().and_then(read).map_err(|fault| self.error(fault))
    }
}

/// A BRIG module, to be printed as HSAIL.
#[derive(Clone, Copy, Debug)]
pub struct Hsail<'a>(Code<'a>);

impl<'a> Hsail<'a> {
    /// The text of the whole module.
    pub fn text(&self) -> Result<String, Error> {
        self.write(|module, text| module.write_hsail(text))
    }

    /// The text of the kernels and functions whose names pass.
    pub fn text_of(&self, mut is_wanted: impl FnMut(&[u8]) -> bool) -> Result<String, Error> {
        self.write(|module, text| {
            let mut executables = module.executables().collect::<Result<Vec<_>, _>>()?;
            executables.retain(|it| it.has_body() && is_wanted(it.name()));
            module.write_executables(executables, text)
        })
    }

    fn write(
        &self,
        write: impl FnOnce(Module<'a>, &mut String) -> Result<(), TextError>,
    ) -> Result<String, Error> {
        let mut text = String::new();
        let written =
            self.0.readable().and_then(|input| match write(Module::open(input)?, &mut text) {
                Err(TextError::Module(error)) => Err(error.into()),
                // Writing to a string does not fail.
                _ => Ok(()),
            });
        written.map(|()| text).map_err(|fault| self.0.error(fault))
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
