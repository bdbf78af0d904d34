use gpubin_bytes::{Input, limits};
use zerocopy::little_endian::U32;

use crate::raw::KernelHeader;
use crate::token::{self, until_nul};
use crate::{Error, ErrorKind, Token, checksum};

const HEADER_SIZE: u64 = size_of::<KernelHeader>() as u64;

/// One kernel of a program.
#[derive(Clone, Copy, Debug)]
pub struct Kernel<'a> {
    header: &'a KernelHeader,
    input: Input<'a>,
    name: Input<'a>,
    /// The kernel heap, then the general, dynamic and surface state heaps.
    heaps: [Input<'a>; 4],
    tokens: Input<'a>,
}

impl<'a> Kernel<'a> {
    /// Reads the kernel at the start of `input`.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let input = input.into();
        let header: &KernelHeader = input.record(0, "kernel header")?;
        let mut end = HEADER_SIZE;
        let mut next = |size: U32, what| {
            input.slice(end, size.get().into(), what).inspect(|part| end += part.len())
        };
        let name = next(header.name_size, "kernel name")?;
        limits::check(name.len(), limits::MAX_NAME_LENGTH, "name length", name.offset())?;
        let heaps = [
            next(header.kernel_heap_size, "kernel heap")?,
            next(header.general_heap_size, "general state heap")?,
            next(header.dynamic_heap_size, "dynamic state heap")?,
            next(header.surface_heap_size, "surface state heap")?,
        ];
        let tokens = next(header.tokens_size, "kernel's token list")?;
        heaps[0].slice(0, header.code_size.get().into(), "kernel's code")?;
        Ok(Self { header, input: input.take(end), name, heaps, tokens })
    }

    /// Checks its checksum.
    pub fn verify(&self) -> Result<(), Error> {
        let stored = self.header.checksum.get();
        let computed = checksum(self.input.skip(HEADER_SIZE).bytes());
        if stored != computed {
            let kind = ErrorKind::WrongChecksum { stored, computed };
            return Err(Error::new(self.input.offset(), kind));
        }
        Ok(())
    }

    /// Its bytes, from its header to its last token.
    pub fn input(&self) -> Input<'a> {
        self.input
    }

    /// Its header.
    pub fn header(&self) -> &'a KernelHeader {
        self.header
    }

    /// Its name.
    pub fn name(&self) -> &'a [u8] {
        until_nul(self.name.bytes())
    }

    /// Its name with the NUL and the padding that follow it.
    pub fn padded_name(&self) -> &'a [u8] {
        self.name.bytes()
    }

    /// Whether it is no real kernel, but the holder of the program's functions and symbols.
    pub fn holds_functions(&self) -> bool {
        self.name() == b"Intel_Symbol_Table_Void_Program"
    }

    /// Its machine code.
    pub fn code(&self) -> Input<'a> {
        self.kernel_heap().take(self.header.code_size.get().into())
    }

    /// Its machine code and the padding after it, into which the GPU prefetches.
    pub fn kernel_heap(&self) -> Input<'a> {
        self.heaps[0]
    }

    /// Its general state heap, which compilers leave empty.
    pub fn general_heap(&self) -> Input<'a> {
        self.heaps[1]
    }

    /// Its sampler states and its interface descriptor.
    pub fn dynamic_heap(&self) -> Input<'a> {
        self.heaps[2]
    }

    /// Its surface states and its binding table.
    pub fn surface_heap(&self) -> Input<'a> {
        self.heaps[3]
    }

    /// Its tokens.
    pub fn tokens(&self) -> impl Iterator<Item = Result<Token<'a>, Error>> + Clone + use<'a> {
        token::tokens(self.tokens)
    }
}
