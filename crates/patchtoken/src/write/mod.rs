//! Builds programs and wrappers, anew or from ones that were read.
//!
//! Sizes, counts and checksums are never given: they follow from the contents.
//!
//! ```
//! use patchtoken::write::ProgramBuilder;
//! use patchtoken::{Program, TokenKind};
//!
//! # let path = "../../fixtures/intel/dg2.gen";
//! let file = std::fs::read(path)?;
//! let mut builder = ProgramBuilder::from_program(&Program::parse(&file)?)?;
//! assert_eq!(builder.to_bytes()?, file);
//!
//! for token in &mut builder.kernels[0].tokens {
//!     if token.kind == TokenKind::EXECUTION_ENVIRONMENT {
//!         token.set("NumGRFRequired", 256)?;
//!     }
//! }
//! let edited = builder.to_bytes()?;
//! let kernel = Program::parse(&edited)?.kernels().next().unwrap();
//! kernel.verify()?;
//! assert_eq!(kernel.resources()?.grf_count, Some(256));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod wrapper;

use alloc::borrow::Cow;
use alloc::vec::Vec;

use gpubin_bytes::limits;
pub use wrapper::WrapperBuilder;
use zerocopy::IntoBytes;
use zerocopy::little_endian::U32;

use crate::raw::{KernelHeader, ProgramHeader, TokenHeader};
use crate::{Error, ErrorKind, Kernel, MAGIC, Program, Token, TokenKind, checksum};

/// The zeros that a compiler puts after code of this size, because the GPU fetches ahead.
pub fn usual_padding(code_size: usize) -> &'static [u8] {
    const PREFETCH: usize = 128;
    const ALIGNMENT: usize = 64;
    &[0; PREFETCH + ALIGNMENT][..(code_size + PREFETCH).next_multiple_of(ALIGNMENT) - code_size]
}

fn size(size: usize, what: &'static str) -> Result<U32, Error> {
    limits::check(size as u64, u32::MAX.into(), what, 0)?;
    Ok(U32::new(size as u32))
}

/// A program that can be changed.
#[derive(Clone, Debug, Default)]
pub struct ProgramBuilder<'a> {
    /// The version of the tokens' layouts, which a driver wants to be its own.
    pub version: u32,
    /// The core family.
    pub core: u32,
    /// 4 or 8.
    pub pointer_size: u32,
    /// The device's stepping.
    pub stepping: u32,
    /// The tokens of the program's own scope.
    pub tokens: Vec<TokenBuilder<'a>>,
    /// The kernels.
    pub kernels: Vec<KernelBuilder<'a>>,
}

impl<'a> ProgramBuilder<'a> {
    /// Starts from a program, whose bytes it borrows.
    pub fn from_program(program: &Program<'a>) -> Result<Self, Error> {
        let header = program.header();
        let kernels = program.kernels().map(|kernel| KernelBuilder::from_kernel(&kernel));
        Ok(Self {
            version: header.version.get(),
            core: header.core.get(),
            pointer_size: header.pointer_size.get(),
            stepping: header.stepping.get(),
            tokens: TokenBuilder::list(program.tokens())?,
            kernels: kernels.collect::<Result<_, _>>()?,
        })
    }

    /// The program.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let kernels: Result<Vec<_>, _> = self.kernels.iter().map(KernelBuilder::to_bytes).collect();
        self.with_kernels(&kernels?)
    }

    /// The program with these kernels in place of its own, so that threads can share their writing.
    pub fn with_kernels(&self, kernels: &[impl AsRef<[u8]>]) -> Result<Vec<u8>, Error> {
        let mut tokens = Vec::new();
        self.tokens.iter().try_for_each(|token| token.write(&mut tokens))?;
        let header = ProgramHeader {
            magic: MAGIC,
            version: self.version.into(),
            core: self.core.into(),
            pointer_size: self.pointer_size.into(),
            kernel_count: size(kernels.len(), "kernel count")?,
            stepping: self.stepping.into(),
            tokens_size: size(tokens.len(), "size of a token list")?,
        };
        let parts =
            [header.as_bytes(), &tokens].into_iter().chain(kernels.iter().map(AsRef::as_ref));
        Ok(parts.collect::<Vec<_>>().concat())
    }
}

/// A kernel that can be changed.
#[derive(Clone, Debug, Default)]
pub struct KernelBuilder<'a> {
    /// The compiler's hash of the program's source.
    pub shader_hash: u64,
    /// The name, a NUL and padding. [`set_name`](Self::set_name) makes it.
    pub padded_name: Cow<'a, [u8]>,
    /// The machine code. [`set_code`](Self::set_code) also sets the padding.
    pub code: Cow<'a, [u8]>,
    /// The rest of the kernel heap.
    pub padding: Cow<'a, [u8]>,
    /// The general state heap.
    pub general_heap: Cow<'a, [u8]>,
    /// The dynamic state heap.
    pub dynamic_heap: Cow<'a, [u8]>,
    /// The surface state heap.
    pub surface_heap: Cow<'a, [u8]>,
    /// The tokens.
    pub tokens: Vec<TokenBuilder<'a>>,
}

impl<'a> KernelBuilder<'a> {
    /// Starts from a kernel, whose bytes it borrows.
    pub fn from_kernel(kernel: &Kernel<'a>) -> Result<Self, Error> {
        Ok(Self {
            shader_hash: kernel.header().shader_hash.get(),
            padded_name: kernel.padded_name().into(),
            code: kernel.code().bytes().into(),
            padding: kernel.kernel_heap().skip(kernel.code().len()).bytes().into(),
            general_heap: kernel.general_heap().bytes().into(),
            dynamic_heap: kernel.dynamic_heap().bytes().into(),
            surface_heap: kernel.surface_heap().bytes().into(),
            tokens: TokenBuilder::list(kernel.tokens())?,
        })
    }

    /// Sets the name, padded as a compiler pads it.
    pub fn set_name(&mut self, name: &[u8]) {
        self.padded_name = [name, &[0; 4][name.len() % 4..]].concat().into();
    }

    /// Sets the code, with the [usual padding](usual_padding). Offsets in tokens stay as they are.
    pub fn set_code(&mut self, code: impl Into<Cow<'a, [u8]>>) {
        self.code = code.into();
        self.padding = usual_padding(self.code.len()).into();
    }

    /// The kernel.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        const HEADER_SIZE: usize = size_of::<KernelHeader>();
        let mut bytes = [
            &[0; HEADER_SIZE][..],
            &self.padded_name,
            &self.code,
            &self.padding,
            &self.general_heap,
            &self.dynamic_heap,
            &self.surface_heap,
        ]
        .concat();
        let tokens_at = bytes.len();
        self.tokens.iter().try_for_each(|token| token.write(&mut bytes))?;
        let heap_size = |bytes| size(bytes, "size of a heap");
        let header = KernelHeader {
            checksum: checksum(&bytes[HEADER_SIZE..]).into(),
            shader_hash: self.shader_hash.into(),
            name_size: size(self.padded_name.len(), "name length")?,
            tokens_size: size(bytes.len() - tokens_at, "size of a token list")?,
            kernel_heap_size: heap_size(self.code.len() + self.padding.len())?,
            general_heap_size: heap_size(self.general_heap.len())?,
            dynamic_heap_size: heap_size(self.dynamic_heap.len())?,
            surface_heap_size: heap_size(self.surface_heap.len())?,
            code_size: heap_size(self.code.len())?,
        };
        bytes[..HEADER_SIZE].copy_from_slice(header.as_bytes());
        Ok(bytes)
    }
}

/// A token that can be changed.
#[derive(Clone, Debug)]
pub struct TokenBuilder<'a> {
    /// What it is about.
    pub kind: TokenKind,
    /// The bytes after its header.
    pub data: Cow<'a, [u8]>,
    /// The bytes that the field `InlineDataSize` counts. Other tokens cannot have any.
    pub inline_data: Cow<'a, [u8]>,
}

impl<'a> TokenBuilder<'a> {
    /// A token whose fields are all 0.
    pub fn new(kind: TokenKind) -> Self {
        let data = alloc::vec![0; kind.layout().iter().map(|field| field.1).sum()];
        Self { kind, data: data.into(), inline_data: Cow::default() }
    }

    /// Starts from a token, whose bytes it borrows.
    pub fn from_token(token: &Token<'a>) -> Self {
        Self {
            kind: token.kind(),
            data: token.data().into(),
            inline_data: token.inline_data().into(),
        }
    }

    fn list(tokens: impl Iterator<Item = Result<Token<'a>, Error>>) -> Result<Vec<Self>, Error> {
        tokens.map(|token| Ok(Self::from_token(&token?))).collect()
    }

    /// Sets the field that has this name in [`TokenKind::layout`].
    ///
    /// # Errors
    ///
    /// If the token has no such field, or the value does not fit it.
    pub fn set(&mut self, name: &str, value: u64) -> Result<(), Error> {
        let layout = self.kind.layout();
        let index = layout.iter().position(|field| field.0 == name).unwrap_or(layout.len());
        let at = layout[..index].iter().map(|field| field.1).sum();
        let field =
            layout.get(index).and_then(|field| self.data.to_mut().get_mut(at..at + field.1));
        match field {
            Some(field) if u128::from(value) >> (8 * field.len()) == 0 => {
                field.copy_from_slice(&value.to_le_bytes()[..field.len()]);
                Ok(())
            }
            _ => Err(Error::new(at as u64, ErrorKind::UnfitField { value })),
        }
    }

    fn write(&self, list: &mut Vec<u8>) -> Result<(), Error> {
        let token_size = size(size_of::<TokenHeader>() + self.data.len(), "size of a token")?;
        list.extend_from_slice(
            TokenHeader { kind: self.kind.0.into(), size: token_size }.as_bytes(),
        );
        let data_at = list.len();
        list.extend_from_slice(&self.data);
        let inline_size = size(self.inline_data.len(), "size of inline data")?;
        let field = self.kind.inline_size_offset().map(|at| data_at + at);
        match field.and_then(|at| list.get_mut(at..at + 4)) {
            Some(field) => field.copy_from_slice(inline_size.as_bytes()),
            None => limits::check(inline_size.get().into(), 0, "size of inline data", 0)?,
        }
        list.extend_from_slice(&self.inline_data);
        Ok(())
    }
}
