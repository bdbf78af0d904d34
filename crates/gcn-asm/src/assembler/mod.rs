//! The macro assembler: LLVM's assembly language, to bare code or to a code object.

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use gfx_target::{Processor, TargetId};

use crate::Isa;

mod argument;
mod conditional;
mod data;
mod debug;
mod descriptor;
mod diagnostic;
mod directive;
mod expansion;
mod expression;
mod finish;
mod instruction;
mod line;
mod macros;
mod operation;
mod run;
mod section_directive;
mod sections;
mod source;
mod symbols;
mod template;

pub use diagnostic::{Diagnostic, Location, Severity};

/// Turns source text into machine code.
///
/// ```
/// use gcn_asm::Assembler;
///
/// let assembler = Assembler::from_kfd_version(0x090402)?;
/// let code = assembler.assemble("
///     .set counter, 4
/// loop:
///     s_sub_u32 s[counter], s[counter], 1
///     s_cbranch_scc0 loop
///     s_endpgm
/// ")?;
/// assert_eq!(code, [0x04, 0x81, 0x84, 0x80, 0xfe, 0xff, 0x84, 0xbf, 0x00, 0x00, 0x81, 0xbf]);
/// # Ok::<(), gcn_asm::AssembleError>(())
/// ```
///
/// It is a small value that no call changes, so threads can share it. The [`Default`] one has no
/// target, and takes it from the source's `.amdgcn_target`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assembler {
    target: Option<Target>,
    wave64: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Target {
    isa: Isa,
    xnack: Option<bool>,
    sramecc: Option<bool>,
}

/// What to make.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Emit {
    /// A code object that the runtime loads.
    #[default]
    Hsaco,
    /// A relocatable object for `ld.lld`.
    Object,
    /// The bytes of `.text`.
    Raw,
}

/// A file that `.include` or `.incbin` asked for.
#[derive(Clone, Debug)]
pub struct Included {
    /// What to call it in messages, and in requests from it.
    pub name: String,
    /// Its contents.
    pub bytes: Vec<u8>,
}

/// Given the name in the directive and that of the file in which it stands, returns the file or
/// says why not.
pub type Include<'a> = dyn FnMut(&str, &str) -> Result<Included, String> + 'a;

/// What [`Assembler::build`] needs besides the source.
#[derive(Default)]
pub struct Options<'a> {
    /// What to make.
    pub emit: Emit,
    /// What to call the source in messages.
    pub name: &'a str,
    /// Symbols that are defined from the start.
    pub symbols: &'a [(&'a str, i64)],
    /// Where other files come from. Without it, asking for one is an error.
    pub include: Option<&'a mut Include<'a>>,
}

impl fmt::Debug for Options<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("emit", &self.emit)
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}

/// What [`Assembler::build`] made.
#[derive(Clone, Debug)]
pub struct Built {
    /// The file or the code.
    pub bytes: Vec<u8>,
    /// What the source asked to be told, and what was left out.
    pub warnings: Vec<Diagnostic>,
}

/// Why nothing was assembled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AssembleError {
    /// No known processor has this name or version, or it lacks a feature that is named.
    #[error("unknown target `{}`", .0.escape_debug())]
    UnknownTarget(String),
    /// The source has no statement, or bare code was asked for and `.text` is empty.
    #[error("the source has no code")]
    Empty,
    /// The caller's buffer is too small. It is unchanged.
    #[error("the code needs {needed} bytes, and the buffer has {available}")]
    BufferTooSmall {
        /// The size of the code.
        needed: usize,
        /// The size of the buffer.
        available: usize,
    },
    /// The errors in the source, with any warnings.
    #[error("{}", diagnostic::All(.0))]
    Source(Vec<Diagnostic>),
}

impl Target {
    fn new(id: TargetId<'_>) -> Option<Self> {
        let processor = id.processor()?;
        let has = |(name, _)| match name {
            "xnack" => processor.has_xnack(),
            "sramecc" => processor.has_sramecc(),
            _ => false,
        };
        let isa = Isa::new(processor).filter(|_| id.features().all(has))?;
        Some(Self { isa, xnack: id.xnack, sramecc: id.sramecc })
    }
}

impl Assembler {
    /// An assembler for a processor or a target id, such as `gfx942` or `gfx90a:xnack-`.
    pub fn new(target: &str) -> Result<Self, AssembleError> {
        Self::default().with_target(target)
    }

    /// An assembler for the processor with this version from the kernel driver: for gfx942, either
    /// packed (`0x090402`) or decimal as in sysfs (`90402`).
    pub fn from_kfd_version(version: u32) -> Result<Self, AssembleError> {
        Self::default().with_kfd_version(version)
    }

    /// A copy with another target. This one stays as it is.
    pub fn with_target(&self, name: &str) -> Result<Self, AssembleError> {
        let target = TargetId::parse(name).ok().and_then(Target::new);
        let target = target.ok_or_else(|| AssembleError::UnknownTarget(name.to_string()))?;
        Ok(Self { target: Some(target), ..*self })
    }

    /// A copy with another target, as [`from_kfd_version`](Self::from_kfd_version) reads it.
    pub fn with_kfd_version(&self, version: u32) -> Result<Self, AssembleError> {
        let unknown = || AssembleError::UnknownTarget(alloc::format!("{version:#x}"));
        self.with_target(Processor::from_kfd_version(version).ok_or_else(unknown)?.name())
    }

    /// A copy for waves of 64, or of 32, on the processors that have both.
    #[must_use]
    pub fn with_wave64(&self, wave64: bool) -> Self {
        Self { wave64, ..*self }
    }

    /// The processor that it assembles for.
    pub fn processor(&self) -> Option<Processor> {
        self.target.map(|target| target.isa.processor())
    }

    /// The bytes of `.text`.
    pub fn assemble(&self, source: &str) -> Result<Vec<u8>, AssembleError> {
        let options = Options { emit: Emit::Raw, name: "<source>", ..Options::default() };
        Ok(self.build(source, options)?.bytes)
    }

    /// Puts the bytes of `.text` at the start of `buffer`, and returns how many there are.
    pub fn assemble_into(&self, source: &str, buffer: &mut [u8]) -> Result<usize, AssembleError> {
        let code = self.assemble(source)?;
        let (needed, available) = (code.len(), buffer.len());
        let room =
            buffer.get_mut(..needed).ok_or(AssembleError::BufferTooSmall { needed, available })?;
        room.copy_from_slice(&code);
        Ok(needed)
    }

    /// Assembles a whole program.
    ///
    /// ```
    /// use gcn_asm::{Assembler, Emit, Included, Options};
    ///
    /// let mut include = |name: &str, _from: &str| match name {
    ///     "end.inc" => Ok(Included { name: name.into(), bytes: b"s_endpgm CODE".into() }),
    ///     _ => Err("no such file".into()),
    /// };
    /// let symbols = &[("CODE", 7)];
    /// let options = Options { emit: Emit::Raw, name: "a.s", symbols, include: Some(&mut include) };
    /// let built = Assembler::new("gfx900")?.build(".include \"end.inc\"", options)?;
    /// assert_eq!(built.bytes, [0x07, 0x00, 0x81, 0xbf]);
    /// # Ok::<(), gcn_asm::AssembleError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the source is wrong, has no code, or is past one of the [limits](crate::limits).
    pub fn build(&self, source: &str, options: Options<'_>) -> Result<Built, AssembleError> {
        run::Run::new(*self, options).program(source)
    }
}

/// Shows bytes in hex, 16 to a line after their offset.
///
/// ```
/// assert_eq!(gcn_asm::HexDump(&[0, 0, 0x81, 0xbf]).to_string(), "0x00:\t0x00 0x00 0x81 0xbf\n");
/// ```
#[derive(Clone, Copy, Debug)]
pub struct HexDump<'a>(pub &'a [u8]);

impl fmt::Display for HexDump<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (offset, row) in (0..).step_by(16).zip(self.0.chunks(16)) {
            write!(f, "{offset:#04x}:\t{:#04x}", row[0])?;
            row[1..].iter().try_for_each(|byte| write!(f, " {byte:#04x}"))?;
            writeln!(f)?;
        }
        Ok(())
    }
}
