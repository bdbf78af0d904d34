//! The limits on what a source or a code object may ask for. Input past one is refused.

#[cfg(feature = "assembler")]
pub use assembler::*;
#[cfg(feature = "listing")]
pub use listing::*;

#[cfg(feature = "assembler")]
mod assembler {
    pub use hsaco::write::MAX_SECTIONS;

    /// The most bytes that macros, repetitions and included files may add to a source. Each
    /// expansion, each statement and each thing that stays in memory counts for some bytes too.
    pub const MAX_EXPANSION: usize = 256 << 20;

    /// The most bytes that all sections may have together.
    pub const MAX_OUTPUT: usize = 1 << 30;

    /// The most bytes of a file that `.fill`, `.zero`, `.org` and alignments may ask for. What
    /// `.bss` holds is not in the file.
    pub const MAX_FILL: usize = 256 << 20;

    /// How deep macros, repetitions and included files may be inside one another.
    pub const MAX_NESTING: usize = 100;

    /// How deep macros may call macros, as in LLVM.
    pub const MAX_OPEN_MACROS: usize = 20;

    /// How many `.if` may be open at once.
    pub const MAX_OPEN_CONDITIONS: usize = 1 << 16;

    /// The most parameters of a macro.
    pub const MAX_PARAMETERS: usize = 256;

    /// How deep parentheses and signs may be.
    pub const MAX_EXPRESSION_DEPTH: usize = 100;

    /// How many operators and symbols a value that is known only later may lie behind.
    pub const MAX_VALUE_DEPTH: usize = 400;

    /// How many errors are told, and how many warnings.
    pub const MAX_DIAGNOSTICS: usize = 20;
}

#[cfg(feature = "listing")]
mod listing {
    /// A listing names the target of each branch. These names may always add up to this many bytes.
    pub const ANY_RATIO_TARGET_NAMES: u64 = 1 << 30;

    /// Past [`ANY_RATIO_TARGET_NAMES`], how many times longer than the code object they may be.
    pub const MAX_TARGET_NAMES_RATIO: u64 = 1024;

    /// How many reads of the program counter may wait at once for the addition that makes an address
    /// of them. Compilers leave one.
    pub const MAX_OPEN_COUNTERS: usize = 8;
}
