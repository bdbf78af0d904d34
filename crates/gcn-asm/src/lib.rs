//! The instructions of every AMD GPU from gfx6 to gfx12.5: decode, print, parse and encode.
//!
//! ```
//! use gcn_asm::Isa;
//! use gfx_target::Processor;
//!
//! let isa = Processor::from_name("gfx942").and_then(Isa::new).unwrap();
//!
//! let add = isa.parse("v_add_f32 v0, 1.5, v2")?;
//! assert_eq!(add.words(), [0x020004ff, 0x3fc00000]);
//!
//! let code = [0x80, 0x02, 0x00, 0x7e, 0x00, 0x00, 0x81, 0xbf];
//! let text: Vec<_> = isa.decoder(&code).flatten().map(|it| it.to_string()).collect();
//! assert_eq!(text, ["v_mov_b32_e32 v0, 0", "s_endpgm"]);
//! # Ok::<(), gcn_asm::Error>(())
//! ```
//!
//! The text is that of LLVM 22. Nothing here allocates, and no table is built at run time.
//!
//! | To | Use |
//! |---|---|
//! | Decode | [`Isa::decode`], [`Isa::decoder`] |
//! | Print | `Display`, [`Instruction::write`], [`Text`] |
//! | List a whole code object | `Listing`, with the feature `listing`, which needs `alloc` |
//! | Inspect | [`Instruction::operands`], [`Instruction::class`], [`Instruction::branch_target`] |
//! | Assemble | [`Isa::parse`], or [`Isa::parse_with`] for symbols and expressions |
//! | Encode | [`Instruction::words`], [`Instruction::encode`] |
//! | Assemble a whole program | `Assembler`, with the feature `assembler`, which needs `alloc` |

#![no_std]
#![forbid(unsafe_code)]

#[cfg(any(feature = "assembler", feature = "listing"))]
extern crate alloc;

#[cfg(feature = "assembler")]
mod assembler;
mod banks;
mod constant;
mod decode;
#[cfg(any(feature = "assembler", feature = "listing"))]
mod descriptor;
mod encode;
mod encoding;
mod error;
mod form;
mod image;
mod instruction;
mod isa;
mod key;
#[cfg(any(feature = "assembler", feature = "listing"))]
pub mod limits;
mod line;
#[cfg(feature = "listing")]
mod listing;
mod named;
mod operand;
mod parse;
mod place;
mod print;
mod register;
#[cfg(feature = "listing")]
mod source;
mod table;
mod tables;
mod text;
mod validate;
mod words;

#[cfg(feature = "assembler")]
pub use assembler::{
    AssembleError, Assembler, Built, Diagnostic, Emit, HexDump, Include, Included, Location,
    Options, Severity,
};
pub use banks::VgprBanks;
pub use constant::Constant;
pub use decode::{Decoder, Undecodable};
pub use encoding::Encoding;
pub use error::{Error, ErrorKind};
pub use instruction::{Class, Encoded, Instruction};
pub use isa::Isa;
#[cfg(feature = "listing")]
pub use listing::{Listing, ListingError, Piece};
pub use operand::{Access, Immediate, Operand, SourceModifiers};
pub use parse::{Evaluated, Evaluator, Fixup, FixupKind, Numbers, Parsed};
pub use print::Warning;
pub use register::{Half, Register, RegisterFile, Special};
#[cfg(feature = "listing")]
pub use source::{Source, SourceError, SourcePiece};
pub use text::Text;

/// What code is padded with, on every processor.
#[cfg(any(feature = "assembler", feature = "listing"))]
const S_NOP_0: u32 = 0xbf80_0000;
